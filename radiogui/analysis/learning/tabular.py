"""Provide the learner for a generic table of numeric features.

With 100 to 200 patients tuning mostly overfits its folds, so ridge fits with different fixed
hyperparameters are averaged instead. Radiomic features are heavy-tailed, so each is first replaced
by its normal score.
"""

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.predictor import LinearScorer, QuantileMapper
from radiogui.analysis.learning.ridge import fit_ridge_logistic

MAX_COLUMNS = 2000
_LEVELS = np.linspace(0.02, 0.98, 13)
# The power of |t| by which each column is scaled, and the penalty for a total variance of 1.
_ENSEMBLE_PARAMETERS = ((0, 0.03), (1, 0.03), (1, 0.2), (2, 0.07))


class TabularClassifier(Learner):
    description = (
        "The mean of four class-balanced ridge logistic regressions on the features' normal "
        "scores, which favour to different degrees the features that separate the classes alone."
    )

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if table.shape[1] <= MAX_COLUMNS:
            return np.arange(table.shape[1])
        scores = (
            StandardScaler().fit_transform(_fit_normal_scores(block, labels)[0].apply(block))
            for block in np.array_split(table, table.shape[1] // MAX_COLUMNS + 1, axis=1)
        )
        t_values = np.concatenate([_compute_abs_t(block, labels) for block in scores])
        return np.sort(np.argsort(-t_values, kind="stable")[:MAX_COLUMNS])

    def build_steps(self) -> list[BaseEstimator]:
        return [StepEstimator(_fit_normal_scores), StandardScaler(), StepEstimator(_fit_ensemble)]


def _fit_normal_scores(table: np.ndarray, labels: np.ndarray) -> tuple[QuantileMapper]:
    knots = np.sort(table, axis=0)[np.rint(_LEVELS * (len(table) - 1)).astype(int)]
    return (QuantileMapper(knots.astype(float), ndtri(_LEVELS)),)


def _fit_ensemble(values: np.ndarray, labels: np.ndarray) -> tuple[LinearScorer]:
    t_values = _compute_abs_t(values, labels)
    weights, intercept = np.zeros(values.shape[1]), 0.0
    for power, penalty in _ENSEMBLE_PARAMETERS:
        scale = t_values**power / max(float(np.linalg.norm(t_values**power)), 1e-12)
        model = fit_ridge_logistic(values * scale, labels, penalty)
        weights += model.weights * scale / len(_ENSEMBLE_PARAMETERS)
        intercept += model.intercept / len(_ENSEMBLE_PARAMETERS)
    return (LinearScorer(weights, intercept),)


def _compute_abs_t(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Compute the absolute value of Welch's t for each column."""
    first, second = values[labels == 0], values[labels == 1]
    error = first.var(axis=0) / len(first) + second.var(axis=0) / len(second)
    return np.abs(second.mean(axis=0) - first.mean(axis=0)) / np.sqrt(error + 1e-4)
