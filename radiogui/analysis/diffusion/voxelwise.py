"""Fit a model to the log signal of each voxel of a diffusion series."""

from collections.abc import Callable

import numpy as np

from radiogui.analysis.threads import map_parallel
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.volume import DiffusionImage, Mask

_CHUNK_VOXELS = 6000  # keeps the working arrays in the processor's cache


def fit_voxelwise(
    diffusion: DiffusionImage,
    mask: Mask,
    fit: Callable[[np.ndarray], np.ndarray],
    map_count: int,
    progress: Progress = ignore_progress,
) -> np.ndarray:
    """Return maps of shape (i, j, k, map_count) that are 0 outside ``mask``.

    ``fit`` maps log signals (volumes, voxels) to (map_count, voxels), and must be thread-safe.
    """
    order = np.argsort(np.abs(diffusion.data.strides[:3]), kind="stable")[::-1]
    # Transposing to memory order usually avoids a copy.
    signals = np.ascontiguousarray(diffusion.data.transpose(3, *order), np.float32)
    maps = np.zeros((map_count, *signals.shape[1:]), np.float32)
    voxels = np.flatnonzero(mask.data.transpose(order))

    def fit_chunk(start: int) -> None:
        chunk = voxels[start : start + _CHUNK_VOXELS]
        logs = _log_normalise(signals.reshape(len(signals), -1).take(chunk, axis=1, mode="clip"))
        for flat_map, values in zip(maps.reshape(map_count, -1), fit(logs), strict=True):
            flat_map[chunk] = values

    map_parallel(fit_chunk, range(0, len(voxels), _CHUNK_VOXELS), progress, "Fitting the signal")
    return maps.transpose(*(np.argsort(order) + 1), 0)


def find_undefined_voxels(diffusion: DiffusionImage) -> np.ndarray:
    """Return a boolean (i, j, k) array of the voxels that are not finite in some volume."""
    return ~np.isfinite(diffusion.data).all(axis=3)


def _log_normalise(signals: np.ndarray) -> np.ndarray:
    """Take the log of each signal over its voxel's maximum, in place.

    A zero, negative or non-finite signal is replaced with 0.2% of the maximum.
    """
    maxima = signals.max(axis=0)
    all_valid = signals.min() > 0 and maxima.max() < np.inf
    if not all_valid:
        signals[~np.isfinite(signals)] = 0
        maxima = signals.max(axis=0)
    signals /= np.maximum(maxima, np.float32(1e-20))
    if not all_valid:
        signals[signals <= 0] = 0.002
    return np.log(signals, out=signals)
