"""Convert scores to probabilities at equal prior odds, and probabilities to decisions."""

from dataclasses import dataclass

import numpy as np

from radiogui.analysis.learning.metrics import Z_95

NO_DECISION = -1
_BOUNDARY_POINTS = 48


def apply_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


@dataclass(frozen=True, eq=False)
class Calibration:
    """Platt's sigmoid, fitted to held-out scores."""

    score_range: np.ndarray  # scores outside it are clipped
    coefficients: np.ndarray  # log-odds intercept and slope, for scores scaled to ±1
    boundary: np.ndarray  # coefficients on the boundary of the 95% likelihood region
    max_probability: float  # the highest that the cohort size supports

    @classmethod
    def from_scores(
        cls, scores: np.ndarray, labels: np.ndarray, row_weights: np.ndarray
    ) -> Calibration:
        """Fit the sigmoid. ``row_weights`` is the fraction of a patient that each score is."""
        counts = np.bincount(labels, row_weights, 2)
        balance = (counts.sum() / 2 / counts)[labels]
        # Platt's softened targets keep the slope finite when the classes do not overlap.
        max_probability = float((counts.min() + 1) / (counts.min() + 2))
        soft = (counts.sum() / 2 + 1) / (counts.sum() / 2 + 2)
        targets = np.where(labels, soft, 1 - soft)
        score_range = np.percentile(scores, [1, 99])
        design = _build_design_matrix(scores, score_range)
        weights = row_weights * balance
        coefficients = _fit_coefficients(design[:, 1:], targets, weights)
        fitted = apply_sigmoid(design @ coefficients)
        covariance = np.linalg.pinv((design.T * (weights * fitted * (1 - fitted))) @ design)
        # Unequal weights reduce the effective sample size.
        efficiency = counts.sum() / (row_weights @ balance**2)
        boundary = _find_likelihood_boundary(
            coefficients, covariance, design, targets, weights * efficiency
        )
        if coefficients[1] < 0:  # a negative slope is treated as noise, not inverted
            coefficients[:] = 0
        return cls(score_range, coefficients, boundary, max_probability)

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return class 1 probabilities as three rows: value, and 95% lower and upper bound."""
        design = _build_design_matrix(scores, self.score_range)
        value = np.clip(
            apply_sigmoid(design @ self.coefficients),
            1 - self.max_probability,
            self.max_probability,
        )
        candidates = apply_sigmoid(design @ self.boundary.T)
        patients = (2 * self.max_probability - 1) / (1 - self.max_probability)
        wilson_bound = patients / (patients + Z_95**2)  # when every prediction was correct
        low = np.minimum(candidates.min(axis=1), np.minimum(value, wilson_bound))
        high = np.maximum(candidates.max(axis=1), np.maximum(value, 1 - wilson_bound))
        return np.array([value, low, high])


def compute_indeterminate_range(min_ratios: tuple[float, float]) -> tuple[float, float]:
    """Return the class 1 probabilities between which neither of ``min_ratios`` is met."""
    return 1 / (1 + min_ratios[0]), min_ratios[1] / (1 + min_ratios[1])


def decide_classes(probabilities: np.ndarray, min_ratios: tuple[float, float]) -> np.ndarray:
    """Return each patient's class, or ``NO_DECISION``.

    A decision needs the class's likelihood ratio in ``min_ratios`` and an interval that excludes
    0.5.
    """
    value, low, high = probabilities
    below, above = compute_indeterminate_range(min_ratios)
    is_class_0, is_class_1 = (value <= below) & (high < 0.5), (value >= above) & (low > 0.5)
    return np.select([is_class_0, is_class_1], [0, 1], NO_DECISION)


def _fit_coefficients(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the intercept and slope of the log odds for fractional ``targets``."""
    from sklearn.linear_model import LogisticRegression  # slow to import; only training needs it

    model = LogisticRegression(alpha=1e-6, solver="newton-cholesky", tol=1e-8).fit(
        np.vstack([scores, scores]),
        np.repeat([1, 0], len(scores)),
        np.r_[weights * targets, weights * (1 - targets)],
    )
    return np.r_[model.intercept_, model.coef_[0]]


def _build_design_matrix(scores: np.ndarray, score_range: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(scores)), np.interp(scores, score_range, [-1, 1])])


def _find_likelihood_boundary(
    coefficients: np.ndarray,
    covariance: np.ndarray,
    design: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Find the boundary of the 95% likelihood region by bisection.

    A normal approximation is far too wide when the classes are well separated.
    """

    def compute_deviance(candidates: np.ndarray) -> np.ndarray:
        log_odds = candidates @ design.T
        return 2 * (np.logaddexp(0, log_odds) - targets * log_odds) @ weights

    variances, axes = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, _BOUNDARY_POINTS, endpoint=False)
    directions = (
        np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(np.abs(variances)) @ axes.T
    )
    limit = compute_deviance(coefficients) + Z_95**2
    low, high = np.zeros((_BOUNDARY_POINTS, 1)), np.full((_BOUNDARY_POINTS, 1), 16.0)
    for _ in range(14):
        middle = (low + high) / 2
        outside = (compute_deviance(coefficients + middle * directions) > limit)[:, None]
        low, high = np.where(outside, low, middle), np.where(outside, middle, high)
    return coefficients + high * directions
