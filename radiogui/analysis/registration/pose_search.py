"""Search from multiple starts for the global optimum of a registration metric."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from radiogui.analysis.registration.optimiser import PatchMetric, compute_displacement_mm

_POSE_COUNT = 400
_START_COUNT = 16
_ROTATION_SD_DEGREES = 15
_MIN_OPTIMUM_DISTANCE_MM = 4


def build_transform(
    point: np.ndarray, target: np.ndarray, linear: np.ndarray | None = None
) -> np.ndarray:
    """Return the affine that maps ``point`` to ``target``, with the 3 x 3 part ``linear``."""
    matrix = np.eye(4)
    if linear is not None:
        matrix[:3, :3] = linear
    matrix[:3, 3] = target - matrix[:3, :3] @ point
    return matrix


def sample_start_poses(
    metric: PatchMetric, guesses: Sequence[np.ndarray], shift_sd_mm: np.ndarray, seed: int = 0
) -> list[np.ndarray]:
    """Return the best of many random poses near ``guesses``. ``shift_sd_mm`` is per LPS axis."""
    rng = np.random.default_rng(seed)
    rotations = Rotation.from_rotvec(
        rng.normal(0, _ROTATION_SD_DEGREES, (_POSE_COUNT, 3)), degrees=True
    )
    shifts = rng.normal(0, shift_sd_mm, (_POSE_COUNT, 3))
    centre = metric.centres.mean(axis=0)
    poses = []
    for n, (rotation, shift) in enumerate(zip(rotations.as_matrix(), shifts, strict=True)):
        guess = guesses[n % len(guesses)]
        target = guess[:3, :3] @ centre + guess[:3, 3] + shift
        poses.append(build_transform(centre, target, rotation @ guess[:3, :3]))
    return sorted(poses, key=metric.compute_score, reverse=True)[:_START_COUNT]


def find_local_optima(
    metric: PatchMetric, starts: Sequence[np.ndarray], tolerance_mm: float
) -> list[np.ndarray]:
    """Optimise rigidly from each of ``starts`` and return the distinct optima, best first."""
    # The second pass includes the points that the first brought into the overlap.
    optima = [
        metric.optimise_transform(metric.optimise_transform(start, 2 * tolerance_mm), tolerance_mm)
        for start in starts
    ]
    distinct: list[np.ndarray] = []
    for optimum in sorted(optima, key=metric.compute_score, reverse=True):
        if all(
            compute_displacement_mm(optimum, other, metric.centres) > _MIN_OPTIMUM_DISTANCE_MM
            for other in distinct
        ):
            distinct.append(optimum)
    return distinct
