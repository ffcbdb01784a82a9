"""Segment the head from the background, coarsely and without a template."""

import numpy as np

from radiogui.analysis.features.region import round_spacing_mm
from radiogui.analysis.imaging.components import fill_array_holes, select_largest_component
from radiogui.analysis.imaging.resample import find_centres_inside, reduce_blocks, reorient_to_lps
from radiogui.core.volume import Mask, Volume

_BLOCK_MM = 3


def segment_head(volume: Volume) -> Mask:
    """Return the largest bright component with its holes filled, in blocks of about 3 mm."""
    block_max = _downsample_blocks(volume, np.fmax)
    low, high = np.percentile(np.nan_to_num(block_max.data), (2, 98))
    head = select_largest_component(block_max.data > low + 0.1 * (high - low))
    # Slice by slice, since the field of view often cuts the head open above and below.
    return Mask(fill_array_holes(head, axis=2), block_max.grid)


def compute_head_range(head: Mask, volume: Volume) -> tuple[float, float]:
    """Return the range of ``volume`` within ``head``; (inf, -inf) if they do not overlap."""
    block_min, block_max = _downsample_blocks(volume, np.fmin), _downsample_blocks(volume, np.fmax)
    inside = find_centres_inside(head, block_min.grid) & np.isfinite(
        block_min.data + block_max.data
    )
    return (
        float(block_min.data[inside].min(initial=np.inf)),
        float(block_max.data[inside].max(initial=-np.inf)),
    )


def _downsample_blocks(volume: Volume, reducer: np.ufunc) -> Volume:
    volume = reorient_to_lps(volume)
    block_shape = np.maximum(np.rint(_BLOCK_MM / round_spacing_mm(volume.grid)), 1).astype(int)
    return reduce_blocks(volume, block_shape, reducer)
