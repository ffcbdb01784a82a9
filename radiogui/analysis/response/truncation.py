"""Detect a lesion that the scanned volume does not wholly contain."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume

_INDEX_TOLERANCE = 1e-3  # NIfTI stores geometry in float32
# Of the largest cross-section. The outermost 7 mm of a skull-stripped brain have up to a fifth.
_CUT_SECTION_FRACTION = 0.3
_CANDIDATE_FACET_COUNT = 12
_MAX_SAMPLED_VOXELS = 400_000
_MIN_LAYER_MM = 3
_CUT_MARGIN_VOXELS = 1.75  # the last layer, and one that interpolation has faded
_MIN_CUT_AREA_MM2 = 1500
# Volume of the outermost layer over that of the next: 1/3 on a curved surface, 1 at a plane.
_MIN_CUT_LAYER_RATIO = 0.7


def find_scanned_grid(image: Volume) -> Grid:
    """Return the grid of ``image`` less blank end slices that stand in for unscanned anatomy.

    Blank slices count as unscanned where the anatomy next to them ends at a wide cross-section.
    """
    nonzero, box = np.abs(image.data) > 0, []
    for other_axes in ((1, 2), (0, 2), (0, 1)):
        areas = np.count_nonzero(nonzero, axis=other_axes)
        if not areas.any():
            return image.grid
        first, last = np.flatnonzero(areas)[[0, -1]]
        is_cut = areas >= _CUT_SECTION_FRACTION * areas.max()
        box.append(slice(first if is_cut[first] else 0, last + 1 if is_cut[last] else len(areas)))
    i, j, k = box
    return image.grid.crop((i, j, k))


def reaches_boundary(mask: Mask, image_grid: Grid) -> bool:
    """Test whether ``mask`` enters the outermost voxel layer of ``image_grid``, or passes it.

    Both are in the same frame, on any two lattices. All six faces count.
    """
    indices = image_grid.to_index(mask.points)
    # A mask voxel that is larger than an image voxel extends beyond the one under its centre.
    extent = np.abs((image_grid.inverse @ mask.grid.affine)[:3, :3]).sum(axis=1)
    margin = 0.5 + np.maximum(extent - 1, 0) / 2 - _INDEX_TOLERANCE
    last_index = np.array(image_grid.shape) - 1
    return bool(((indices < margin) | (indices > last_index - margin)).any())


def find_cut_voxels(mask: Mask, image: Volume) -> np.ndarray:
    """Flag each of ``mask.points`` that lies at a zero-filled cut, or beyond it.

    A cut is a plane at any angle, as resampling a scan onto a larger grid leaves. The curved
    surface of a skull-stripped brain is not one. Both images are in the same frame.
    """
    points = mask.points
    is_cut = np.zeros(len(points), bool)
    box = image.grid.compute_bounding_box(points, 3 * image.grid.spacing_mm.max())
    if (np.abs(image.data[box]) > 0).all():
        return is_cut
    for normal, offset_mm in _find_cut_planes(image):
        extent_mm = max(_compute_extent_mm(grid, normal) for grid in (image.grid, mask.grid))
        is_cut |= points @ normal + offset_mm > -_CUT_MARGIN_VOXELS * extent_mm
    return is_cut


def _compute_extent_mm(grid: Grid, normal: np.ndarray) -> float:
    """Return the extent of one voxel of ``grid`` along the unit vector ``normal``."""
    return float(np.abs(normal @ grid.affine[:3, :3]).sum())


def _find_cut_planes(image: Volume) -> list[tuple[np.ndarray, float]]:
    """Return the outward normal and offset of each flat face of the non-zero region."""
    nonzero, grid = np.abs(image.data) > 0, image.grid
    columns = np.argwhere(nonzero.any(axis=2))
    i, j = columns.T
    ends = nonzero.argmax(axis=2), grid.shape[2] - 1 - nonzero[:, :, ::-1].argmax(axis=2)
    surface = grid.to_world(np.vstack([np.column_stack([columns, k[i, j]]) for k in ends]))
    try:
        hull = ConvexHull(surface)
    except QhullError, ValueError:  # a single slice, or a blank image
        return []
    a, b, c = surface[hull.simplices].transpose(1, 0, 2)
    equations, groups = np.unique(hull.equations.round(4), axis=0, return_inverse=True)
    areas = np.bincount(groups, np.linalg.norm(np.cross(b - a, c - a), axis=1))
    tissue = Mask(nonzero, grid)
    sample = tissue.sample_points(_MAX_SAMPLED_VOXELS)
    planes = []
    for equation in equations[np.argsort(-areas)[:_CANDIDATE_FACET_COUNT]]:
        normal, offset_mm = equation[:3], equation[3]
        extent_mm = _compute_extent_mm(grid, normal)
        layer_mm = extent_mm * np.ceil(_MIN_LAYER_MM / extent_mm)
        layers = (0.01 - offset_mm - sample @ normal) // layer_mm
        outer, inner = np.mean(layers <= 0), np.mean(layers == 1)
        area_mm2 = 1000 * tissue.volume_ml * outer / layer_mm
        if area_mm2 >= _MIN_CUT_AREA_MM2 and outer >= _MIN_CUT_LAYER_RATIO * inner:
            planes.append((normal, offset_mm))
    return planes
