"""Register a head affinely to the template."""

from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from radiogui.analysis.registration.optimiser import AffinePrior, PatchMetric
from radiogui.analysis.registration.pose_search import (
    build_transform,
    find_local_optima,
    sample_start_poses,
)
from radiogui.analysis.registration.pyramid import ImagePyramid, sample_points
from radiogui.core.progress import Progress
from radiogui.core.records import Alignment
from radiogui.core.volume import Template, Volume

_VOXEL_MM = 2
_PRIOR = AffinePrior(stiffness=1, scale=0.92)  # ICBM152 is larger than most brains
_PITCHES_DEGREES = (0, -20, 20)  # head pitch varies more than yaw or roll
# Heads reach 0.03 to 0.16 at this shift; limbs, test objects and noise stay under 0.01.
_CHECK_SHIFT_MM = 6
_MIN_PROMINENCE = 0.018
_CONFIDENT_PROMINENCE = 0.04
_MIN_OVERLAP = 0.25  # of the template's brain
_NO_BRAIN_MESSAGE = "The image could not be matched to a brain."


@lru_cache(1)
def _build_template_pyramid(template: Template) -> ImagePyramid:
    return ImagePyramid(template.t1, _VOXEL_MM)


def fit_template(volume: Volume, template: Template, progress: Progress) -> Alignment:
    """Register ``volume`` to ``template``, sampling only its brain to ignore scalp and neck."""
    progress(0, "Finding the brain")
    brain, head = _build_template_pyramid(template), ImagePyramid(volume, _VOXEL_MM)
    if head.is_blank:
        return Alignment.from_matrix(np.eye(4), _NO_BRAIN_MESSAGE)
    smoothed = head.fine.apply_blur(1.5)  # match the blur of the averaged template
    coarse = PatchMetric.from_levels(
        brain.coarse, sample_points(brain.tissue, 400), 10, head.coarse
    )
    middle = PatchMetric.from_levels(
        brain.middle, sample_points(brain.tissue, 1000), 5, head.middle
    )
    fine = PatchMetric.from_levels(brain.fine, sample_points(brain.tissue, 4000), 3, smoothed)
    validation = PatchMetric.from_levels(
        brain.fine, sample_points(brain.interior, 3000), 3, smoothed
    )

    def refine_and_validate(optima: list[np.ndarray]) -> tuple[float, np.ndarray]:
        fits = [middle.optimise_transform(optimum, 0.2, _PRIOR) for optimum in optima[:5]]
        best = fine.optimise_transform(max(fits, key=middle.compute_score), 0.03, _PRIOR)
        overlaps = validation.compute_overlap(best) >= _MIN_OVERLAP
        return validation.compute_prominence(best, _CHECK_SHIFT_MM) if overlaps else 0, best

    rotations = [
        Rotation.from_euler("x", angle, degrees=True).as_matrix() for angle in _PITCHES_DEGREES
    ]
    guesses = [
        build_transform(brain.crown_centre, head.crown_centre, _PRIOR.scale * rotation)
        for rotation in rotations
    ]
    guesses.append(build_transform(brain.tissue.centroid, head.tissue.centroid, guesses[0][:3, :3]))
    progress(0.2, "Finding the brain")
    starts = guesses + sample_start_poses(coarse, guesses, np.array([6, 8, 15]))
    fit = refine_and_validate(find_local_optima(coarse, starts, 0.5))
    if fit[0] < _CONFIDENT_PROMINENCE:
        # At the coarse level the brain's outline can match the scalp's, so retry on the interior.
        progress(0.6, "Finding the brain")
        inner = PatchMetric.from_levels(
            brain.middle, sample_points(brain.interior, 400), 7, head.middle
        )
        starts = sample_start_poses(inner, guesses, np.array([6, 8, 12]))
        fit = max(
            fit,
            refine_and_validate(find_local_optima(inner, starts, 0.5)),
            key=lambda candidate: candidate[0],
        )
    if fit[0] < _MIN_PROMINENCE:
        return Alignment.from_matrix(np.eye(4), _NO_BRAIN_MESSAGE)
    return Alignment.from_matrix(np.linalg.inv(fit[1]))
