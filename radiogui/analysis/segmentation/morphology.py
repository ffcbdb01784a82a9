"""Edit an ROI morphologically. Edits return a cropped mask aligned with the input's grid."""

import math
from itertools import pairwise

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.components import fill_array_holes
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, Point
from radiogui.core.volume import Mask

_CLICK_TOLERANCE_MM = 3.0  # the maximum distance from a click to an island


def fill_holes(mask: Mask, axis: int | None = None) -> Mask:
    """Fill the holes of ``mask`` in 3D, or in each slice perpendicular to the array ``axis``."""
    mask = mask.crop_to_content()
    return Mask(fill_array_holes(mask.data, axis), mask.grid) if mask.voxel_count else mask


def keep_island(mask: Mask, point: Point) -> Mask:
    return Mask(_select_island(mask, point), mask.grid).crop_to_content()


def remove_island(mask: Mask, point: Point) -> Mask:
    return Mask(mask.data & ~_select_island(mask, point), mask.grid).crop_to_content()


def dilate_mask(mask: Mask, radius_mm: float, bounds: Grid | None = None) -> Mask:
    """Add the voxels whose centres lie within ``radius_mm`` of ``mask``, cropped to ``bounds``."""
    if not mask.voxel_count:
        return mask.crop_to_content()
    mask = pad_mask(mask.crop_to_content(), radius_mm)
    dilated = ndimage.distance_transform_edt(~mask.data, mask.grid.spacing_mm) <= radius_mm + 1e-4
    result = Mask(dilated, mask.grid)
    return (
        result.crop(mask.grid.compute_bounding_box(bounds.corners)) if bounds else result
    ).crop_to_content()


def erode_mask(mask: Mask, radius_mm: float) -> Mask:
    """Remove the voxels whose centres lie within ``radius_mm`` of a background voxel."""
    mask = pad_mask(mask.crop_to_content(), 0)
    depth_mm = ndimage.distance_transform_edt(mask.data, mask.grid.spacing_mm)
    return Mask(depth_mm > radius_mm + 1e-4, mask.grid).crop_to_content()


def pad_mask(mask: Mask, margin_mm: float) -> Mask:
    """Pad ``mask`` with at least ``margin_mm`` and one voxel of background on every side."""
    margins = (margin_mm // mask.grid.spacing_mm).astype(int) + 1
    i, j, k = (slice(-m, n + m) for m, n in zip(margins, mask.grid.shape, strict=True))
    return Mask(np.pad(mask.data, [(m, m) for m in margins]), mask.grid.crop((i, j, k)))


def interpolate_slices(mask: Mask, axis: int) -> Mask:
    """Fill the empty slices between those drawn across the array `axis`.

    Signed distance maps are blended (Raya and Udupa 1990), each first moved to the blended
    centroid, so that outlines which do not overlap are still joined.
    """
    if not mask.voxel_count:
        return mask.crop_to_content()
    mask = pad_mask(mask.crop_to_content(), 0)
    result = mask.data.copy()
    slices, pixel_mm = np.moveaxis(result, axis, 0), np.delete(mask.grid.spacing_mm, axis)
    for first, last in pairwise(np.flatnonzero(slices.any(axis=(1, 2)))):
        if last - first == 1:
            continue
        ends = slices[first], slices[last]
        before, after = (
            ndimage.distance_transform_edt(end, pixel_mm)
            - ndimage.distance_transform_edt(~end, pixel_mm)
            for end in ends
        )
        drift = np.subtract(*(ndimage.center_of_mass(end) for end in ends[::-1]))
        for index in range(first + 1, last):
            weight = (index - first) / (last - first)
            depth = (1 - weight) * ndimage.shift(before, weight * drift, order=1, mode="nearest")
            depth += weight * ndimage.shift(after, (weight - 1) * drift, order=1, mode="nearest")
            slices[index] = depth >= min(1e-9, depth.max())
    return Mask(result, mask.grid).crop_to_content()


def find_nearest_voxel(
    mask: Mask, point: Point, radius_mm: float, axis: int | None = None
) -> Point | None:
    """Return the voxel centre of ``mask`` nearest to ``point``, searching ``radius_mm`` around it.

    With ``axis``, search only the slice of ``point``. Returns None if there is no such voxel.
    """
    box = mask.grid.compute_bounding_box(point, radius_mm)
    indices = np.argwhere(mask.data[box]) + [side.start for side in box]
    if axis is not None:
        indices = indices[indices[:, axis] == np.rint(mask.grid.to_index(point)[axis])]
    if not len(indices):
        return None
    x, y, z = min(mask.grid.to_world(indices).tolist(), key=lambda voxel: math.dist(voxel, point))
    return x, y, z


def _select_island(mask: Mask, point: Point) -> np.ndarray:
    """Return the 26-connected component of ``mask`` nearest to ``point``."""
    nearest = find_nearest_voxel(mask, point, _CLICK_TOLERANCE_MM)
    if nearest is None:
        raise RoiError("There is no part of the ROI at that point.")
    labels, _ = ndimage.label(mask.data, np.ones((3, 3, 3)))
    return labels == labels[tuple(np.rint(mask.grid.to_index(nearest)).astype(int))]
