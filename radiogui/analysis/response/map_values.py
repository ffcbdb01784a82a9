"""Measure a lesion's median and hot-spot values on a parameter map, such as ADC or rCBV."""

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import (
    compute_covered_fraction,
    resample_mask,
    resample_mask_cropped,
)
from radiogui.core.volume import Mask, Volume

_HOT_SPOT_DIAMETER_MM = 6  # like a hand-placed ROI, so one noisy voxel cannot dominate
_MIN_COVERED_FRACTION = 0.9
_MIN_DEFINED_FRACTION = 0.5  # of the region's voxels; the others are NaN and are excluded


def compute_roi_median(volume: Volume, region: Mask) -> float | None:
    """Return the median on the grid of ``volume``; None if it covers ``region`` too poorly."""
    values, inside = _sample_region(volume, region)
    return float(np.median(values[inside])) if inside.any() else None


def compute_hot_spot(volume: Volume, region: Mask) -> float | None:
    """Return the maximum mean over a small ball, counting only the voxels of ``region``."""
    values, inside = _sample_region(volume, region)
    if not inside.any():
        return None
    spacing = volume.grid.spacing_mm
    radius = (_HOT_SPOT_DIAMETER_MM / 2 / spacing + 1e-6).astype(int)
    offsets = np.moveaxis(np.indices(2 * radius + 1), 0, -1) - radius
    ball = (np.linalg.norm(offsets * spacing, axis=-1) <= _HOT_SPOT_DIAMETER_MM / 2 + 1e-6).astype(
        float
    )
    total, count = (
        ndimage.correlate(array.astype(float), ball, mode="constant")[inside]
        for array in (np.where(inside, values, 0), inside)
    )
    is_valid = count >= count.max() / 2  # at a tip, the ball holds too few voxels to average
    return float(np.max(total[is_valid] / count[is_valid]))


def _sample_region(volume: Volume, region: Mask) -> tuple[np.ndarray, np.ndarray]:
    inside = resample_mask_cropped(region, volume.grid)
    if (
        not inside.voxel_count
        or compute_covered_fraction(region, volume.grid) < _MIN_COVERED_FRACTION
    ):
        return np.zeros(0), np.zeros(0, bool)
    cropped = volume.crop(volume.grid.compute_bounding_box(inside.grid.corners))
    defined = resample_mask(inside, cropped.grid).data & np.isfinite(cropped.data)
    return cropped.data, defined & (defined.sum() >= _MIN_DEFINED_FRACTION * inside.voxel_count)
