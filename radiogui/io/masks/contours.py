"""Rasterise planar contours. A voxel is inside a contour if its centre is."""

from collections import defaultdict
from collections.abc import Container

import numpy as np

from radiogui.analysis.imaging.contours import compute_winding_numbers
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from radiogui.io import limits

_SLICE_TOLERANCE = 0.2  # of a slice
_PLANE_TOLERANCE_MM = 0.05
_PIXEL_SPACING_MM = 0.5


def fill_contours(
    structures: list[list[np.ndarray]],
    all_contours: list[np.ndarray],
    reference_grid: Grid,
    xor_indices: Container[int] = (),
) -> Mask:
    """Rasterise the union of ``structures``, each a list of LPS polygons.

    Within a structure, crossing contours give their union and a nested contour is a hole. The
    structures at ``xor_indices`` are CLOSEDPLANAR_XOR, whose contours combine by exclusive or
    (PS3.3, C.8.8.6.3).

    The result is on ``reference_grid`` if the contours lie on its slices. That is decided from
    ``all_contours`` of the file, since one small structure may not show the slice step.
    """
    grid = (
        reference_grid
        if _is_aligned_with(reference_grid, all_contours)
        else _build_contour_grid(all_contours, structures, reference_grid)
    )
    limits.check_size(grid.shape)
    data = np.zeros(grid.shape, bool)
    for index, polygons in enumerate(structures):
        slices: dict[int, list[np.ndarray]] = defaultdict(list)
        for polygon in map(grid.to_index, polygons):
            k = round(polygon[:, 2].mean())
            if np.abs(polygon[:, 2] - k).max() > 0.5:
                raise InputError("The contours do not lie on parallel slices.")
            if 0 <= k < grid.shape[2]:
                slices[k].append(polygon[:, :2])
        for k, contours in slices.items():
            contours.sort(key=_compute_area, reverse=True)
            regions = [
                compute_winding_numbers(contour, grid.shape[1::-1]).T % 2 == 1
                for contour in contours
            ]
            if index in xor_indices:
                data[..., k] |= np.logical_xor.reduce(regions)
            else:
                data[..., k] |= _combine_regions(regions, list(map(_compute_area, contours)))
    return Mask(data, grid)


def _compute_area(polygon: np.ndarray) -> float:
    x, y = polygon.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def _combine_regions(regions: list[np.ndarray], areas: list[float]) -> np.ndarray:
    """Unite the boolean `regions` of one slice, given in order of decreasing `areas`.

    A region inside a larger one is a hole in it, and a region inside a hole is foreground again.
    A repeated contour has the same area, so it is no hole.
    """
    solids = [region.copy() for region in regions]
    depths = [0] * len(regions)
    for inner, region in enumerate(regions):
        pixels = np.nonzero(region)
        for outer in range(inner):
            if areas[inner] < 0.999 * areas[outer] and regions[outer][pixels].all():
                solids[outer][pixels] = False
                depths[inner] = max(depths[inner], depths[outer] + 1)
    return np.any([solids[index] for index, depth in enumerate(depths) if depth % 2 == 0], axis=0)


def _is_aligned_with(grid: Grid, contours: list[np.ndarray]) -> bool:
    slice_coordinates = grid.to_index(np.vstack(contours))[:, 2]
    slices = np.unique(np.rint(slice_coordinates))
    is_adjacent = len(slices) < 3 or np.diff(slices).min() == 1
    return bool(
        is_adjacent
        and np.abs(slice_coordinates - np.rint(slice_coordinates)).max() < _SLICE_TOLERANCE
    )


def _build_contour_grid(
    all_contours: list[np.ndarray], structures: list[list[np.ndarray]], reference_grid: Grid
) -> Grid:
    """Build a grid whose slices match contours that were drawn on another series."""
    centred = np.vstack([contour - contour.mean(axis=0) for contour in all_contours])
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    row_direction = np.cross(normal, np.eye(3)[np.argmin(np.abs(normal))])
    row_direction /= np.linalg.norm(row_direction)
    axes = np.array([row_direction, np.cross(normal, row_direction), normal])
    gaps = np.diff(np.sort([contour.mean(axis=0) @ normal for contour in all_contours]))
    gaps = gaps[gaps > _PLANE_TOLERANCE_MM]
    step_mm = gaps[gaps < 1.5 * gaps.min()].mean() if gaps.size else reference_grid.spacing_mm[2]
    points = np.vstack([polygon for polygons in structures for polygon in polygons]) @ axes.T
    spacing = np.array([_PIXEL_SPACING_MM, _PIXEL_SPACING_MM, step_mm])
    low = points.min(axis=0) + spacing * [0.5, 0.5, 0]
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes.T * spacing, low @ axes])
    i, j, k = np.maximum(np.rint((points.max(axis=0) - low) / spacing), 0) + 1
    return Grid((i, j, k), affine)
