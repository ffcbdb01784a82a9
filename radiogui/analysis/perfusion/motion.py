"""Correct a DSC series for rigid head motion."""

from dataclasses import replace

import numpy as np

from radiogui.analysis.imaging.kernels import interpolate_cubic
from radiogui.analysis.registration.optimiser import PatchMetric, compute_displacement_mm
from radiogui.analysis.registration.pyramid import PyramidLevel, downsample_volume, sample_points
from radiogui.analysis.threads import map_parallel
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.volume import Mask, Volume

_MESSAGE = "Correcting motion"
_VOXEL_MM = 2.5
_PATCH_COUNT = 1000
_MIN_DISPLACEMENT_MM = 0.15  # below this, interpolation costs more than the motion does


def estimate_motion(
    series: Volume, brain: Mask, progress: Progress = ignore_progress
) -> list[np.ndarray]:
    """Return, per volume of ``series``, the 4 x 4 rigid transform from the first volume to it.

    The metric is local correlation, which the passage of the bolus does not displace.
    """
    volume_count = series.data.shape[3]

    def build_level(index: int) -> PyramidLevel:
        return downsample_volume(
            Volume(series.data[..., index], series.grid), _VOXEL_MM
        ).apply_blur(1.5)

    fixed, centres = build_level(0), sample_points(brain, _PATCH_COUNT)
    fine = PatchMetric.from_levels(fixed, centres, 3, fixed)
    coarse = PatchMetric.from_levels(fixed, centres[::4], 7, fixed)

    def register_volume(index: int) -> np.ndarray:
        moving = build_level(index)
        start = replace(coarse, target=moving).optimise_transform(np.eye(4), 0.3)
        matrix = replace(fine, target=moving).optimise_transform(start, 0.05)
        is_still = compute_displacement_mm(matrix, np.eye(4), centres) < _MIN_DISPLACEMENT_MM
        return np.eye(4) if is_still else matrix

    return [np.eye(4), *map_parallel(register_volume, range(1, volume_count), progress, _MESSAGE)]


def sample_brain(
    series: Volume, brain: Mask, transforms: list[np.ndarray], progress: Progress = ignore_progress
) -> np.ndarray:
    """Return the motion-corrected signal (volume, voxel) of the voxels of ``brain``.

    Voxels are in the order of ``brain.data.T``. ``transforms`` is from `estimate_motion`.
    """
    selected = np.ascontiguousarray(brain.data.T)
    affine = series.grid.affine[:, [2, 1, 0, 3]]  # of a transposed volume
    signals = np.empty((len(transforms), brain.voxel_count), np.float32)

    def sample_volume(index: int) -> None:
        values = np.array(series.data[..., index].T, np.float32, order="C")
        if not np.array_equal(transforms[index], np.eye(4)):
            interpolate_cubic(
                values, np.linalg.inv(affine) @ transforms[index] @ affine, selected, values
            )
        signals[index] = np.nan_to_num(values[selected], copy=False, posinf=0, neginf=0)

    map_parallel(sample_volume, range(len(transforms)), progress, _MESSAGE)
    return signals
