"""Correct each volume of a diffusion series for head motion and eddy currents."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from radiogui.analysis.diffusion.shells import group_shells
from radiogui.analysis.imaging.kernels import interpolate_cubic
from radiogui.analysis.registration.optimiser import (
    AffinePrior,
    PatchMetric,
    compute_displacement_mm,
)
from radiogui.analysis.registration.pyramid import PyramidLevel, downsample_volume, sample_points
from radiogui.analysis.threads import map_parallel
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.volume import DiffusionImage, Mask, Volume

_PROGRESS_MESSAGE = "Correcting motion"
_VOXEL_MM = 2.5
_EDDY_PRIOR = AffinePrior(stiffness=5)
_MIN_VOLUMES_TO_AVERAGE = 6
_MIN_BRAIN_ML = 50
_MIN_PROMINENCE = 0.02  # a volume with too little structure to register is not moved
_MIN_MOTION_MM = 0.1


def correct_diffusion_motion(
    diffusion: DiffusionImage, brain: Mask, mask: Mask, progress: Progress = ignore_progress
) -> DiffusionImage:
    """Align every volume to the first b = 0 volume, and rotate its gradient to match.

    Voxels outside ``mask`` are unchanged.
    """
    matrices = estimate_motion(diffusion, brain, scale_progress(progress, 0, 0.8))
    grid = diffusion.grid
    selection = np.ascontiguousarray(mask.data.T)
    sample = np.unravel_index(np.flatnonzero(selection)[::100], selection.shape)
    points = grid.to_world(np.column_stack(sample[::-1]))
    data = np.empty(diffusion.data.shape, np.float32, order="F")
    affine = grid.affine[:, [2, 1, 0, 3]]  # of a transposed volume, which is C-ordered

    def resample_volume(n: int) -> None:
        data[..., n] = diffusion.data[..., n]
        if (
            points.size
            and compute_displacement_mm(matrices[n], np.eye(4), points) >= _MIN_MOTION_MM
        ):
            values = data[..., n].T
            interpolate_cubic(
                values, np.linalg.inv(affine) @ matrices[n] @ affine, selection, values
            )

    map_parallel(
        resample_volume, range(len(matrices)), scale_progress(progress, 0.8, 1), _PROGRESS_MESSAGE
    )
    # Gradients are fixed to the scanner, not the head (Leemans and Jones, MRM 2009;61:1336).
    rotations = np.array([linalg.polar(matrix[:3, :3])[0] for matrix in matrices])
    directions = np.einsum("nab,na->nb", rotations, diffusion.directions)
    return DiffusionImage(data, grid, diffusion.b_values, directions)


def estimate_motion(
    diffusion: DiffusionImage, brain: Mask, progress: Progress = ignore_progress
) -> list[np.ndarray]:
    """Return, per volume, the affine from points of the first b = 0 volume to that volume."""
    count = len(diffusion.b_values)
    if brain.volume_ml < _MIN_BRAIN_ML or min(diffusion.grid.shape) < 8:
        return [np.eye(4)] * count
    shells = group_shells(diffusion.b_values)

    def build_level(n: int) -> PyramidLevel:
        return downsample_volume(
            Volume(diffusion.data[..., n], diffusion.grid), _VOXEL_MM
        ).apply_blur(1)

    levels = map_parallel(
        build_level, range(count), scale_progress(progress, 0, 0.1), _PROGRESS_MESSAGE
    )
    centres = sample_points(brain, 1500)
    b0 = levels[shells[0][0]]
    fine = PatchMetric.from_levels(b0, centres, 3, b0)
    coarse = PatchMetric.from_levels(b0.apply_blur(3), centres[::4], 7, b0)

    def register_to_b0(n: int) -> np.ndarray:
        if levels[n] is b0:
            return np.eye(4)
        start = replace(coarse, target=levels[n].apply_blur(3)).optimise_transform(np.eye(4), 0.3)
        metric = replace(fine, target=levels[n])
        start = max(start, np.eye(4), key=metric.compute_similarity)
        return _refine_transform(metric, start, None if n in shells[0] else _EDDY_PRIOR, np.eye(4))

    matrices = map_parallel(
        register_to_b0, range(count), scale_progress(progress, 0.1, 0.6), _PROGRESS_MESSAGE
    )

    # The mean of a shell has its volumes' own contrast, so a second pass to it is more precise.
    shell_metrics: dict[int, PatchMetric] = {}
    for group in (group.tolist() for group in shells[1:] if len(group) >= _MIN_VOLUMES_TO_AVERAGE):
        mean = _average_aligned_levels(
            [levels[n] for n in group], [matrices[n] for n in group], brain
        )
        shell_metrics |= dict.fromkeys(group, PatchMetric.from_levels(mean, centres, 3, mean))

    def register_to_shell_mean(n: int) -> np.ndarray:
        if n not in shell_metrics:
            return matrices[n]
        return _refine_transform(
            replace(shell_metrics[n], target=levels[n]), matrices[n], _EDDY_PRIOR, matrices[n]
        )

    return map_parallel(
        register_to_shell_mean, range(count), scale_progress(progress, 0.6, 1), _PROGRESS_MESSAGE
    )


def _refine_transform(
    metric: PatchMetric, start: np.ndarray, prior: AffinePrior | None, fallback: np.ndarray
) -> np.ndarray:
    matrix = metric.optimise_transform(start, 0.03, prior)
    return matrix if metric.compute_prominence(matrix, 6) >= _MIN_PROMINENCE else fallback


def _average_aligned_levels(
    levels: list[PyramidLevel], matrices: list[np.ndarray], brain: Mask
) -> PyramidLevel:
    full_grid = levels[0].grid
    grid = full_grid.crop(full_grid.compute_bounding_box(brain.crop_to_content().grid.corners, 8))
    all_voxels = np.ones(grid.shape, bool)

    def resample_level(n: int) -> np.ndarray:
        values = np.empty(grid.shape, np.float32)
        interpolate_cubic(
            levels[n].data, levels[n].grid.inverse @ matrices[n] @ grid.affine, all_voxels, values
        )
        return values

    first, *rest = map_parallel(
        resample_level, range(len(levels)), ignore_progress, _PROGRESS_MESSAGE
    )
    return PyramidLevel(sum(rest, first) / len(levels), grid)
