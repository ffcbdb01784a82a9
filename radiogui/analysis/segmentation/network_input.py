"""Encode the segmenter's input, identically for training and inference."""

from collections.abc import Callable

import numpy as np

from radiogui.core.records import Role
from radiogui.core.volume import Volume

SEQUENCES = (Role.T1C, Role.FLAIR, Role.T2)
CHANNEL_COUNT = 10

Segmenter = Callable[[np.ndarray], np.ndarray]
"""Maps (CHANNEL_COUNT, i, j, k) to the log odds (2, i, j, k) of the seeded region and the whole
lesion. Each side is a multiple of 8."""

_SAMPLE_OFFSETS_MM = np.arange(-57.5, 60, 5)
_TISSUE_FLOOR = 0.3  # of the upper quintile: darker voxels are air or bone


def estimate_tissue_level(volume: Volume, centre: np.ndarray) -> float:
    """Return the median tissue signal within about 6 cm of ``centre``; 0 if there is no tissue."""
    offsets = np.stack(np.meshgrid(*[_SAMPLE_OFFSETS_MM] * 3), axis=-1).reshape(-1, 3)
    index = np.rint(volume.grid.to_index(centre + offsets)).astype(int)
    values = volume.data[tuple(index[((index >= 0) & (index < volume.grid.shape)).all(axis=1)].T)]
    values = values[np.isfinite(values) & (values > 0)]
    if not values.size:
        return 0.0
    return float(np.median(values[values > _TISSUE_FLOOR * np.percentile(values, 80)]))


def encode_input(
    images: np.ndarray, spacing_mm: float, ends: np.ndarray | None, cavity: bool = False
) -> np.ndarray:
    """Build the segmenter's input channels for one window of isotropic voxels.

    ``images`` (3, i, j, k) are the ``SEQUENCES`` divided by their tissue levels, NaN where not
    acquired. ``ends`` (2, 3) are the stroke's ends as voxel indices, equal for a click. If it is
    None, the seed channels are zero.
    """
    channels = np.zeros((CHANNEL_COUNT, *images.shape[1:]), np.float32)
    acquired = ~np.isnan(images)
    channels[:3] = 2 * np.log(0.2 + 0.8 * np.clip(np.where(acquired, images, 1), 0, 8))
    channels[3:5] = acquired[1:]
    if ends is not None:
        channels[5:8] = _compute_seed_maps(images.shape[1:], ends)
    channels[8] = np.log(spacing_mm / 1.5)
    channels[9] = cavity
    return channels


def _compute_seed_maps(shape: tuple[int, ...], ends: np.ndarray) -> list[np.ndarray]:
    """Return proximity maps to the seed, to its centre, and to that in seed lengths."""
    centre, half = ends.mean(axis=0), (ends[1] - ends[0]) / 2
    half_length = float(np.linalg.norm(half))
    i, j, k = np.ix_(
        *(np.arange(n, dtype=np.float32) - float(centre[a]) for a, n in enumerate(shape))
    )
    squared = i * i + j * j + k * k
    distance = np.sqrt(squared)
    relative = np.zeros_like(squared)
    if half_length:
        a, b, c = (half / half_length).astype(np.float32)
        axial = np.abs(a * i + b * j + c * k)
        squared = squared - axial**2 + np.maximum(axial - half_length, 0) ** 2
        relative = np.maximum(2.5 - distance / half_length, 0)
    return [2 / (1 + squared / 4), 1 - np.minimum(distance / 20, 2), relative]
