"""Seeded flood fill, at a cost that grows with the region and not with the image.

The fill repeats on every step of a drag, and up to 12 times for one click. On 0.5 x 0.5 x 1 mm
voxels, a fill that leaks stops here after 35 ms; `skimage.segmentation.flood` cannot stop early and
takes 260 ms, and `scipy.ndimage.label` takes over 200 ms for any fill.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, Point
from radiogui.core.volume import Mask, Volume

MAX_FILL_RADIUS_MM = 80.0  # a fill that extends this far from its seed has leaked
_MAX_VOLUME_ML = 300.0
_MAX_AREA_MM2 = 6000.0


@dataclass(frozen=True)
class FloodFillResult:
    mask: Mask  # cropped, and aligned with the grid of the filled image
    leaked: bool  # it exceeded the size limits; `mask` is then partial and not a valid ROI
    trimmed: bool = False  # it was cut at narrow channels through which it would have leaked


def flood_fill(
    volume: Volume, point: Point, tolerance: float, axis: int | None = None
) -> FloodFillResult:
    """Fill the face-connected voxels within ``tolerance`` of the value at ``point``.

    With ``axis``, fill only the slice perpendicular to that array axis.
    """
    value = sample_seed_value(volume, point)
    return flood_fill_range(volume, point, value - tolerance, value + tolerance, axis)


def sample_seed_value(volume: Volume, point: Point) -> float:
    """Return the median of the in-plane 3 x 3 voxels at ``point``, which suppresses noise."""
    i, j, k = find_voxel_index(volume.grid, point)
    if np.isnan(volume.data[i, j, k]):
        raise RoiError("The image has no value (NaN) at that point.")
    return float(np.nanmedian(volume.data[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2, k]))


def estimate_tolerance(volume: Volume, point: Point) -> float:
    """Return a default tolerance: a third of the intensity range within 15 mm of ``point``."""
    sample_seed_value(volume, point)
    low, high = np.nanpercentile(volume.data[volume.grid.compute_bounding_box(point, 15)], [2, 98])
    return float(high - low) / 3


def flood_fill_range(
    volume: Volume,
    point: Point,
    low: float,
    high: float,
    axis: int | None = None,
    max_radius_mm: float = MAX_FILL_RADIUS_MM,
) -> FloodFillResult:
    """Fill the voxel at ``point`` and the connected voxels with values from ``low`` to ``high``."""
    grid, start = volume.grid, np.array(find_voxel_index(volume.grid, point))
    radius = np.ceil(max_radius_mm / grid.spacing_mm).astype(int) + 1
    max_voxels = 1000 * _MAX_VOLUME_ML / grid.spacing_mm.prod()
    if axis is not None:
        radius[axis] = 0
        max_voxels = _MAX_AREA_MM2 / np.delete(grid.spacing_mm, axis).prod()
    first, last = np.maximum(start - radius, 0), np.minimum(start + radius + 1, grid.shape)
    i, j, k = map(slice, first.tolist(), last.tolist(), strict=True)
    cropped = volume.crop((i, j, k))
    data = np.lib.stride_tricks.as_strided(
        cropped.data.astype(np.float32, copy=False), writeable=False
    )
    filled = np.zeros(cropped.grid.shape, bool)
    queue = np.empty((min(int(max_voxels), filled.size) + 7, 3), np.int32)
    queue[0] = start - first
    count, leaked = _fill_breadth_first(
        data, low, high, grid.spacing_mm / max_radius_mm, filled, queue
    )
    i, j, k = (slice(int(indices.min()), int(indices.max()) + 1) for indices in queue[:count].T)
    return FloodFillResult(Mask(filled[i, j, k].copy(), cropped.grid.crop((i, j, k))), leaked)


def find_voxel_index(grid: Grid, point: Sequence[float] | np.ndarray) -> tuple[int, int, int]:
    """Return the index of the voxel at ``point``. Raises ``RoiError`` if it is outside ``grid``."""
    if not (np.isfinite(point).all() and grid.contains(point)):
        coordinates = ", ".join(f"{value:g}" for value in np.round(point, 1))
        raise RoiError(f"The point ({coordinates}) lies outside the image.")
    i, j, k = np.rint(grid.to_index(point)).astype(int).tolist()
    return i, j, k


def contains_point(mask: Mask, point: Point) -> bool:
    return mask.grid.contains(point) and bool(mask.data[find_voxel_index(mask.grid, point)])


@numba.njit(
    numba.types.Tuple((numba.int64, numba.boolean))(
        numba.types.Array(numba.float32, 3, "A", readonly=True),
        numba.float64,
        numba.float64,
        numba.float64[::1],
        numba.boolean[:, :, ::1],
        numba.int32[:, ::1],
    ),
    cache=True,
    nogil=True,
)
def _fill_breadth_first(
    data: np.ndarray,
    low: float,
    high: float,
    step: np.ndarray,
    filled: np.ndarray,
    queue: np.ndarray,
) -> tuple[int, bool]:
    """Fill from ``queue[0]``; return the voxel count and whether a limit stopped the fill.

    ``step`` is the voxel spacing divided by the maximum radius.
    """
    a, b, c = queue[0, 0], queue[0, 1], queue[0, 2]
    filled[a, b, c] = True
    head, count = 0, 1
    while head < count:
        x, y, z = queue[head, 0], queue[head, 1], queue[head, 2]
        head += 1
        distance_sq = ((x - a) * step[0]) ** 2 + ((y - b) * step[1]) ** 2 + ((z - c) * step[2]) ** 2
        if distance_sq > 1 or count + 6 > len(queue):
            return count, True
        for side in range(6):
            i = x + (side == 0) - (side == 1)
            j = y + (side == 2) - (side == 3)
            k = z + (side == 4) - (side == 5)
            inside = 0 <= i < data.shape[0] and 0 <= j < data.shape[1] and 0 <= k < data.shape[2]
            if inside and not filled[i, j, k] and low <= data[i, j, k] <= high:
                filled[i, j, k] = True
                queue[count, 0], queue[count, 1], queue[count, 2] = i, j, k
                count += 1
    return count, False
