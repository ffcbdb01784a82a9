"""Apply include and exclude clicks, each of which acts locally, up to image edges."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from radiogui.analysis.segmentation.network_window import WindowPrediction
from radiogui.core.grid import Point

_MAX_LOG_ODDS = 6.0
_CLICK_LOG_ODDS = 4.0  # the minimum log odds in favour of a click at its own voxel
_RADIUS_VOXELS = 8  # about a quarter of the lesion, since the window is fitted to it
_VOXELS_PER_CONTRAST = 12.0  # geodesic cost of an intensity step equal to the brain signal


def apply_click_corrections(
    prediction: WindowPrediction,
    log_odds: np.ndarray,
    include: Sequence[Point],
    exclude: Sequence[Point],
) -> np.ndarray:
    """Return ``log_odds``, shifted near each click enough to give its voxel the clicked label."""
    log_odds = np.clip(log_odds, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    for sign, clicks in ((1, include), (-1, exclude)):
        for click in filter(prediction.grid.contains, clicks):
            voxel = np.rint(prediction.grid.to_index(click)).astype(int)
            if (deficit := _CLICK_LOG_ODDS - sign * log_odds[tuple(voxel)]) > 0:
                low = np.maximum(voxel - 2 * _RADIUS_VOXELS, 0)
                box = tuple(map(slice, low, voxel + 2 * _RADIUS_VOXELS + 1, strict=True))
                distance = _compute_geodesic_distance(
                    np.nan_to_num(prediction.images[:, *box], nan=1), voxel - low
                )
                log_odds[box] += sign * deficit * np.exp(-((distance / _RADIUS_VOXELS) ** 2))
    return log_odds


def _compute_geodesic_distance(images: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    """Return the distance in voxels from ``voxel``, penalised by intensity changes on the path."""
    smooth = ndimage.gaussian_filter(np.sqrt(np.maximum(images, 0)), (0, 0.6, 0.6, 0.6))
    changes = [np.linalg.norm(np.diff(smooth, axis=axis + 1), axis=0) for axis in range(3)]
    cost = np.full(images.shape[1:], np.inf, np.float32)
    cost[tuple(voxel)] = 0
    for _ in range(2):
        for axis, change in enumerate(changes):
            for direction in (1, -1):
                rows, steps = (np.moveaxis(a, axis, 0)[::direction] for a in (cost, change))
                for n, step in enumerate(steps):
                    np.minimum(rows[n + 1], rows[n] + step, out=rows[n + 1])
    euclidean = np.linalg.norm(np.indices(cost.shape).T - voxel, axis=-1).T
    return np.hypot(euclidean, 2 * _VOXELS_PER_CONTRAST * cost)
