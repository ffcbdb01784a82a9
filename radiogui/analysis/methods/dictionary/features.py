"""Sample an axial FA slice in template space, and the mean FA of a region."""

import numpy as np

from radiogui.analysis.imaging.resample import (
    find_centres_inside,
    find_covered_voxels,
    resample_mask_cropped,
    resample_volume,
)
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Template, Volume

ROWS, COLUMNS = 164, 143  # the crop of Qian 2016
PIXEL_MM = 1.125  # at which that crop holds the whole of our template's brain
_CENTRE_MM = (0.0, 17.0)  # of that brain, in LPS


def build_slice_grid(level_mm: float) -> Grid:
    """Build the slice's grid, with column index increasing leftwards, row posteriorly."""
    corner = np.array(_CENTRE_MM) - PIXEL_MM * (np.array([COLUMNS, ROWS]) - 1) / 2
    return Grid.from_spacing((COLUMNS, ROWS, 1), (PIXEL_MM, PIXEL_MM, 1), (*corner, level_mm))


def find_widest_level_mm(region: Mask) -> float:
    """Return the z of the largest axial section of ``region``, which is in template space.

    A thick slice gives a run of nearly equal sections; the middle one is used.
    """
    axial = resample_mask_cropped(region, Grid.from_points(np.rint(region.grid.corners), 1, 1))
    if not axial.voxel_count:
        return float(region.centroid[2])
    areas = axial.data.sum(axis=(0, 1))
    widest = np.flatnonzero(areas >= 0.98 * areas.max())
    return float(axial.grid.to_world((0, 0, widest[len(widest) // 2]))[2])


def sample_brain_slice(fa: Volume, template: Template, level_mm: float) -> tuple[np.ndarray, float]:
    """Return FA as (rows, columns), zero outside the brain, and the brain fraction scanned."""
    grid = build_slice_grid(level_mm)
    brain = find_centres_inside(template.brain, grid)
    in_view = find_covered_voxels(fa.grid, grid)[brain]
    pixels = _clip_fa(resample_volume(fa, grid).data) * brain
    return pixels[:, :, 0].T, float(in_view.mean()) if in_view.size else 0.0


def build_sphere_mask(centre: np.ndarray, radius_mm: int) -> Mask:
    offsets = np.indices((2 * radius_mm + 1,) * 3) - radius_mm
    inside = np.linalg.norm(offsets, axis=0) <= radius_mm
    return Mask(inside, Grid.from_spacing(inside.shape, 1, centre - radius_mm))


def compute_mean_fa(fa: Volume, region: Mask) -> float | None:
    """Average the ``fa`` voxels at least half inside ``region``; None if there are none."""
    resampled = resample_mask_cropped(region, fa.grid)
    if not resampled.voxel_count:
        return None
    return float(_clip_fa(resample_volume(fa, resampled.grid).data)[resampled.data].mean())


def _clip_fa(fa: np.ndarray) -> np.ndarray:
    """Clip ``fa`` from 0 to 1 and zero its NaNs, which noisy tensor fits produce."""
    return np.clip(np.nan_to_num(fa), 0, 1).astype(np.float32)
