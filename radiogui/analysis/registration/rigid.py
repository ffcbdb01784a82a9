"""Register two images of one patient rigidly, whatever their contrast and coverage."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from radiogui.analysis.registration.optimiser import PatchMetric, compute_displacement_mm
from radiogui.analysis.registration.patch_metric import PATCH_OFFSETS, sample_patches
from radiogui.analysis.registration.pose_search import (
    build_transform,
    find_local_optima,
    sample_start_poses,
)
from radiogui.analysis.registration.pyramid import ImagePyramid, sample_points
from radiogui.analysis.threads import map_parallel
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Alignment
from radiogui.core.volume import Mask, Volume

# At this shift, correct fits reach 0.05 to 0.5, and two different heads up to 0.056.
_CHECK_SHIFT_MM = 4
_MIN_PROMINENCE = 0.048
_CONFIDENT_PROMINENCE = 0.07  # above this there is no need to search further
_MAX_OCTANT_DRIFT_MM = 2  # of a weaker fit; echo-planar distortion causes up to 1.9
_MIN_OVERLAP = 0.2  # of the image with less tissue
_COPY_OVERLAP, _COPY_R = 0.8, 0.9995  # a blurred image with any noise is ambiguous by millimetres
_FULL_WEIGHT_ML = 300
_MIN_MOTION_MM = 0.15  # a smaller motion does not justify the interpolation blur
_MIN_SCORE_GAIN = 0.002  # in similarity; fitting to noise gains half of this
_MIN_EDGE_DROP = 0.15


@dataclass(frozen=True)
class _RigidCandidate:
    matrix: np.ndarray
    prominence: float


def register_rigid(
    fixed: Volume, moving: Volume, progress: Progress = ignore_progress
) -> Alignment:
    """Register ``moving`` to ``fixed``. On failure, return the identity with the reason."""
    progress(0, "Registering")
    # 2 mm voxels locate a head to 0.2 mm; a small field of view needs finer ones.
    field_mm = min(np.cbrt(1000 * v.grid.voxel_ml * v.data.size) for v in (fixed, moving))
    pixel_mm = max(v.grid.spacing_mm.min() for v in (fixed, moving))
    voxel_mm = float(np.clip(max(field_mm / 70, pixel_mm), 1, 2))
    images = map_parallel(lambda volume: ImagePyramid(volume, voxel_mm), (fixed, moving))
    if any(image.is_blank for image in images):
        return Alignment.from_matrix(np.eye(4), "One of the two images is blank.")

    # Sample patches from the image with less tissue, such as a slab or a skull-stripped brain,
    # so that every patch has a counterpart.
    source, target = sorted(images, key=lambda image: image.tissue.volume_ml)
    search = _RigidSearch(source, target)
    fit = search.find_transform(progress)
    if fit.prominence < _MIN_PROMINENCE and not search.is_same_image(fit.matrix):
        if _do_edges_coincide(source, target):
            return Alignment.from_matrix(np.eye(4))
        return Alignment.from_matrix(
            np.eye(4), "The same anatomy could not be found in both images."
        )
    matrix = fit.matrix
    if search.is_identity_equivalent(matrix):
        return Alignment.from_matrix(np.eye(4))
    return Alignment.from_matrix(matrix if source is images[1] else np.linalg.inv(matrix))


class _RigidSearch:
    """Search progressively wider for the transform. The first stage nearly always succeeds."""

    def __init__(self, source: ImagePyramid, target: ImagePyramid) -> None:
        self.source, self.target = source, target
        self.voxel_mm = mm = source.voxel_mm
        region = source.rigid_region
        self.coarse = PatchMetric.from_levels(
            source.coarse, sample_points(region, 300), 5 * mm, target.coarse
        )
        self.middle = PatchMetric.from_levels(
            source.middle, sample_points(region, 600), 2.5 * mm, target.middle
        )
        source_fine, target_fine = (image.fine.upsample_slices(mm) for image in (source, target))
        # Dilation samples both sides of each edge with bone or air, which lowers the worst error.
        dilated = Mask(ndimage.binary_dilation(region.data), region.grid)
        self.fine = PatchMetric.from_levels(
            source_fine, sample_points(dilated, 6000), mm, target_fine
        )
        # All heads have similar outlines, so only the interior can validate a fit.
        self.validation = PatchMetric.from_levels(
            source.fine, sample_points(source.interior, 1500), 1.25 * mm, target.fine
        )

    def find_transform(self, progress: Progress) -> _RigidCandidate:
        source, target, mm = self.source, self.target, self.voxel_mm
        guesses = [
            np.eye(4),
            build_transform(source.tissue.centroid, target.tissue.centroid),
            build_transform(source.crown_centre, target.crown_centre),
        ]
        progress(0.3, "Registering")
        fit = self._refine_and_validate(
            self.middle, [np.eye(4), *find_local_optima(self.coarse, guesses, mm / 4)]
        )
        if fit.prominence >= _CONFIDENT_PROMINENCE:
            return fit

        progress(0.5, "Searching more widely")
        starts = sample_start_poses(self.coarse, guesses, np.array([6, 8, 12]) * mm)
        wide_fit = self._refine_and_validate(
            self.middle, find_local_optima(self.coarse, starts, mm / 4)[:6]
        )
        fit = max(fit, wide_fit, key=lambda candidate: candidate.prominence)
        if fit.prominence >= _MIN_PROMINENCE:
            return fit

        # With blur, a low-contrast brain matches the scalp's outline, so retry at a sharper level.
        inner = PatchMetric.from_levels(
            source.middle, sample_points(source.interior, 400), 2 * mm, target.middle
        )
        rounds = [guesses[2], guesses[1], wide_fit.matrix] * 2
        for n, guess in enumerate(rounds):
            progress(0.7 + 0.3 * n / len(rounds), "Searching more widely")
            starts = sample_start_poses(inner, [guess], np.array([2, 3, 3]) * mm, seed=n // 3)
            fit = self._refine_and_validate(inner, starts)
            if fit.prominence >= _MIN_PROMINENCE:
                break
        return fit

    def is_identity_equivalent(self, matrix: np.ndarray) -> bool:
        """Return whether ``matrix`` is no better than the identity, as for a symmetric object."""
        identity = np.eye(4)
        if compute_displacement_mm(matrix, identity, self.fine.centres) < _MIN_MOTION_MM:
            return True
        return self.fine.compute_score(matrix) - self.fine.compute_score(identity) < _MIN_SCORE_GAIN

    def is_same_image(self, matrix: np.ndarray) -> bool:
        """Detect a copy of the source, which has no prominent optimum if it is blurred."""
        if self.middle.compute_overlap(matrix) < _COPY_OVERLAP:
            return False
        centres, step_mm = self.middle.centres, self.middle.step_mm
        points = centres + step_mm * PATCH_OFFSETS[:, None]
        inside = self.target.fine.contains_points(points.reshape(-1, 3), matrix)
        source_values, target_values = (
            sample_patches(level.data, level.grid.inverse @ transform, centres.T, step_mm).ravel()[
                inside
            ]
            for level, transform in ((self.source.fine, np.eye(4)), (self.target.fine, matrix))
        )
        return bool(
            source_values.std()
            and target_values.std()
            and np.corrcoef(source_values, target_values)[0, 1] > _COPY_R
        )

    def _refine_and_validate(
        self, metric: PatchMetric, starts: list[np.ndarray]
    ) -> _RigidCandidate:
        best = self.fine.optimise_transform(
            find_local_optima(metric, starts, self.voxel_mm / 10)[0], self.voxel_mm / 100
        )
        overlap = self.validation.compute_overlap(best)
        if overlap < _MIN_OVERLAP:
            return _RigidCandidate(best, 0)
        # A smaller overlap is more likely to match by chance.
        weight = min(1, np.sqrt(overlap * self.source.interior.volume_ml / _FULL_WEIGHT_ML))
        prominence = weight * self.validation.compute_prominence(best, _CHECK_SHIFT_MM)
        is_weak = _MIN_PROMINENCE <= prominence < _CONFIDENT_PROMINENCE
        if is_weak and self._measure_octant_drift_mm(best) > _MAX_OCTANT_DRIFT_MM:
            return _RigidCandidate(best, 0)
        return _RigidCandidate(best, prominence)

    def _measure_octant_drift_mm(self, matrix: np.ndarray) -> float:
        """Refit each octant of the source from `matrix`, and return the median displacement.

        The octants of one head agree on a rigid transform; those of two different heads do not.
        """
        centres = self.validation.centres
        octants = (centres > np.median(centres, axis=0)) @ (1, 2, 4)
        drifts_mm = []
        for octant in np.unique(octants):
            points = centres[octants == octant]
            metric = PatchMetric.from_levels(
                self.source.fine, points, self.validation.step_mm, self.target.fine
            )
            drifts_mm.append(
                compute_displacement_mm(
                    metric.optimise_transform(matrix, self.voxel_mm / 40), matrix, points
                )
            )
        return float(np.median(drifts_mm))


def _do_edges_coincide(source: ImagePyramid, target: ImagePyramid) -> bool:
    """Return whether the sharpest edges coincide in scanner coordinates, in every direction.

    If so, images that show only a lesion or an outline are accepted with the identity.
    """
    level = source.middle
    gradient = ndimage.gaussian_gradient_magnitude(level.data, 0.5, mode="nearest")
    sharpest = np.unravel_index(np.argsort(gradient, axis=None)[-200:], level.grid.shape)
    centres = level.grid.to_world(np.column_stack(sharpest))
    metric = PatchMetric.from_levels(source.fine, centres, 1.25 * source.voxel_mm, target.fine)
    return min(metric.compute_drops(np.eye(4), _CHECK_SHIFT_MM)) >= _MIN_EDGE_DROP
