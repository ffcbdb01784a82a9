"""Apply a patch drawn on one series to an ROI that may be on another grid."""

from itertools import product

import numpy as np

from radiogui.analysis.imaging.resample import find_centres_inside, subtract_masks, unite_masks
from radiogui.analysis.imaging.slicing import match_axes, subdivide_grid
from radiogui.core.grid import Grid, transform_points
from radiogui.core.volume import Mask

_MAX_VOXEL_MM = 1.3  # larger voxels are subdivided before an unaligned patch is applied
_TIE_TOLERANCE_VOXELS = 1e-3  # above the rounding error of the float32 indices used for display


def apply_patch(roi: Mask, patch: Mask, add: bool) -> Mask:
    """Add ``patch`` to ``roi`` or subtract it, in one frame. Other voxels are unchanged."""
    patch = patch.crop_to_content()
    if not patch.voxel_count:
        return roi
    if aligned := match_axes(patch, roi.grid):
        patch = Mask(aligned.data, aligned.grid)
    else:
        roi = _subdivide_mask(roi)
        patch = _rasterise_patch(patch, roi.grid)
    return unite_masks(roi, patch) if add else subtract_masks(roi, patch)


def _subdivide_mask(roi: Mask) -> Mask:
    """Return the same region on voxels no larger than ``_MAX_VOXEL_MM``."""
    factors = np.ceil(roi.grid.spacing_mm / _MAX_VOXEL_MM - 1e-6).astype(int)
    data = roi.data
    for axis, factor in enumerate(factors):
        data = data.repeat(factor, axis)
    return Mask(data, subdivide_grid(roi.grid, factors))


def _rasterise_patch(patch: Mask, target_grid: Grid) -> Mask:
    """Return the voxels of ``target_grid`` that ``patch`` covers or has a voxel centre in.

    Without the latter, a slice thinner than the target's voxels could select none. A centre
    on a voxel boundary selects both sides, since the display may sample either.
    """
    grid = target_grid.cover_points(patch.grid.corners)
    data = find_centres_inside(patch, grid)
    centres = transform_points(grid.inverse @ patch.grid.affine, np.argwhere(patch.data))
    for offset in product((-_TIE_TOLERANCE_VOXELS, _TIE_TOLERANCE_VOXELS), repeat=3):
        data[tuple(np.rint(centres + offset).astype(int).T)] = True
    return Mask(data, grid)
