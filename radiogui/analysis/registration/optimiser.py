"""Maximise the patchwise similarity of two images over rigid or affine transforms.

Similarity is the mean squared correlation of small patches. It is invariant to contrast inversion
and coil shading, and a patch with no counterpart (a cavity, a stripped scalp, a flexed neck)
contributes nothing rather than biasing the fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.registration.patch_metric import correlate_patches, sample_patches
from radiogui.analysis.registration.pyramid import PyramidLevel
from radiogui.core.grid import transform_points

_NOISE_FRACTION = 0.025  # of typical tissue intensity: a flatter patch is treated as noise
_CHANCE_SIMILARITY = 0.15  # of unrelated smooth images
_MIN_PATCHES = 20
_MAX_ITERATIONS = 40
_IDENTITY = np.eye(4)


def _build_generators() -> np.ndarray:
    """Return the affine generators: three each of translation, rotation, shear and scaling."""
    generators = np.zeros((12, 4, 4))
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        generators[axis, axis, 3] = 1
        generators[3 + axis, [a, b], [b, a]] = -1, 1
        generators[6 + axis, [a, b], [b, a]] = 1
        generators[9 + axis, axis, axis] = 1
    return generators


_GENERATORS = _build_generators()


@dataclass(frozen=True)
class AffinePrior:
    """An elastic penalty on the deviation of an affine from a rigid transform times ``scale``."""

    stiffness: float  # similarity lost per squared strain
    scale: float = 1


@dataclass(frozen=True, eq=False)
class PatchMetric:
    """The similarity of source patches to ``target``, as a function of a 4 x 4 transform."""

    centres: np.ndarray  # (n, 3), with the patches adjacent in memory
    patterns: np.ndarray  # (27, n), normalised for `correlate_patches`
    step_mm: float  # between the points of a patch
    target: PyramidLevel

    @classmethod
    def from_levels(
        cls, source: PyramidLevel, centres: np.ndarray, step_mm: float, target: PyramidLevel
    ) -> PatchMetric:
        centres, step_mm = np.asfortranarray(centres), float(step_mm)
        values = sample_patches(source.data, source.grid.inverse, centres.T, step_mm)
        values -= values.mean(axis=0)
        values /= np.sqrt(
            np.sum(values**2, axis=0) + _estimate_noise_variance(source) * len(values)
        )
        return cls(centres, values.astype(np.float32), step_mm, target)

    def compute_overlap(self, matrix: np.ndarray) -> float:
        """Return the fraction of the patches that lie in the target's field of view."""
        return float(self.target.contains_points(self.centres, matrix).mean())

    def compute_similarity(self, matrix: np.ndarray) -> float:
        """Return the similarity, from 0 to 1, of the patches in the target's field of view."""
        subset = self._restrict_to_overlap(matrix)
        return subset._evaluate_metric(matrix)[0] if subset else 0

    def compute_score(self, matrix: np.ndarray) -> float:
        """Return the overlap-weighted similarity above chance, for ranking distant poses."""
        subset = self._restrict_to_overlap(matrix)
        if not subset:
            return -1
        return (subset._evaluate_metric(matrix)[0] - _CHANCE_SIMILARITY) * (
            len(subset.centres) / len(self.centres)
        ) ** 0.5

    def compute_prominence(self, matrix: np.ndarray, shift_mm: float) -> float:
        """Return the mean similarity drop at ``shift_mm``; near 0 unless the anatomy matches."""
        return float(np.mean(self.compute_drops(matrix, shift_mm)))

    def compute_drops(self, matrix: np.ndarray, shift_mm: float) -> list[float]:
        """Return the similarity drop for a shift of ``shift_mm`` each way along each axis."""
        subset = self._restrict_to_overlap(matrix)
        if not subset:
            return [0]
        shifted = np.tile(matrix, (6, 1, 1))
        shifted[:, :3, 3] += shift_mm * np.vstack([np.eye(3), -np.eye(3)])
        similarity = subset._evaluate_metric(matrix)[0]
        return [similarity - subset._evaluate_metric(trial)[0] for trial in shifted]

    def optimise_transform(
        self, matrix: np.ndarray, tolerance_mm: float, prior: AffinePrior | None = None
    ) -> np.ndarray:
        """Return the local optimum nearest to ``matrix``; affine with a ``prior``, else rigid.

        Only the patches that start inside the target are used, so that the optimiser gains nothing
        by changing the overlap.
        """
        subset = self._restrict_to_overlap(matrix)
        return subset._run_bfgs(matrix, tolerance_mm, prior) if subset else matrix

    def _restrict_to_overlap(self, matrix: np.ndarray) -> PatchMetric | None:
        indices = np.flatnonzero(self.target.contains_points(self.centres, matrix))
        if len(indices) < _MIN_PATCHES:
            return None
        if len(indices) == len(self.centres):
            return self
        centres = self.centres.T.take(indices, axis=1).T
        patterns = self.patterns.take(indices, axis=1)
        return replace(self, centres=centres, patterns=patterns)

    def _evaluate_metric(self, matrix: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the similarity and its gradient with respect to ``matrix[:3]``."""
        image, to_index = self.target.data, self.target.grid.inverse
        value, gradient = correlate_patches(
            image,
            to_index @ matrix,
            self.centres.T,
            self.step_mm,
            self.patterns,
            _estimate_noise_variance(self.target),
        )
        return value, to_index[:3, :3].T @ gradient

    def _scale_generators(self, count: int) -> np.ndarray:
        """Return generators about the patches' centroid, scaled to 1 mm RMS displacement."""
        centre, covariance = self.centres.mean(axis=0), np.eye(4)
        offsets = self.centres - centre
        within_patch = _IDENTITY[:3, :3] * 2 / 3 * self.step_mm**2
        covariance[:3, :3] = offsets.T @ offsets / len(offsets) + within_patch
        generators = _GENERATORS[:count].copy()
        generators /= np.sqrt(np.einsum("kab,bc,kac->k", generators, covariance, generators))[
            :, None, None
        ]
        generators[:, :3, 3] -= generators[:, :3, :3] @ centre
        return generators

    def _run_bfgs(
        self, matrix: np.ndarray, tolerance_mm: float, prior: AffinePrior | None
    ) -> np.ndarray:
        generators = self._scale_generators(12 if prior else 6)
        top_rows = generators[:, :3].reshape(len(generators), 12)

        def evaluate_objective(matrix: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._evaluate_metric(matrix)
            linear = matrix[:3, :3]
            gradient = linear.T @ gradient
            if prior:
                metric = linear.T @ linear / prior.scale**2
                strain = (metric - _IDENTITY[:3, :3]) / 2
                value -= prior.stiffness * float(np.sum(strain**2)) / 2
                gradient[:, :3] -= prior.stiffness * metric @ strain
            return value, top_rows @ gradient.ravel()

        value, gradient = evaluate_objective(matrix)
        inv_hessian = np.eye(len(generators)) * 6 * self.step_mm**2  # a peak is about a step wide
        small_steps = 0
        for _ in range(_MAX_ITERATIONS):
            step = inv_hessian @ gradient
            step *= self.step_mm / max(float(np.sqrt(step @ step)), self.step_mm)
            while True:
                half = (step / 2 @ generators.reshape(-1, 16)).reshape(4, 4)
                # The Cayley transform keeps a rotation exactly orthogonal.
                trial = matrix @ np.linalg.solve(_IDENTITY - half, _IDENTITY + half)
                trial_value, trial_gradient = evaluate_objective(trial)
                if trial_value > value:
                    break
                step /= 3
                if not step @ step > (tolerance_mm / 3) ** 2:
                    return matrix
            change = gradient - trial_gradient
            if (curvature := step @ change) > 0:
                update = np.eye(len(step)) - np.outer(step, change) / curvature
                inv_hessian = update @ inv_hessian @ update.T + np.outer(step, step) / curvature
            else:
                inv_hessian *= 2
            matrix, value, gradient = trial, trial_value, trial_gradient
            small_steps = small_steps + 1 if step @ step < tolerance_mm**2 else 0
            if small_steps == 2:
                break
        return matrix


def compute_displacement_mm(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> float:
    """Return the mean distance between ``points`` transformed by ``first`` and by ``second``."""
    return float(np.linalg.norm(transform_points(first - second, points), axis=1).mean())


def _estimate_noise_variance(level: PyramidLevel) -> float:
    low, high = level.intensity_range
    return (_NOISE_FRACTION * (high - low)) ** 2 + 1e-30
