"""Provide a ridge learner that selects among feature families by cross-validation."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning.bootstrap_logistic import fit_draws
from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.metrics import compute_class_weights
from radiogui.analysis.learning.patient_groups import assign_grouped_folds
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.predictor import LinearScorer, QuantileMapper
from radiogui.analysis.learning.ridge import fit_ridge_logistic

_PENALTIES = (3.0, 10.0)
_INNER_FOLDS = 5
# `fit_draws` penalises the intercept too. Scaling the features and the penalty down frees it.
_FEATURE_SCALE = 1e-3
_CLIP_PERCENTILES = (2.5, 97.5)


class CoreOedemaClassifier(Learner):
    """Select the set of columns in ``candidates`` with the lowest held-out log loss."""

    repeat_count = 10
    requires_volume_overlap = True
    description = (
        "Class-balanced ridge logistic regression on clipped, standardised features. An inner "
        "cross-validation chooses the families of features and the penalty."
    )

    def __init__(self, candidates: tuple[tuple[int, ...], ...] = ()) -> None:
        self.candidates = candidates

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if not self.candidates:
            return np.arange(table.shape[1])
        values = StandardScaler().fit_transform(_fit_clipping(table, labels)[0].apply(table))
        losses = [_tune_penalty(values[:, columns], labels)[0] for columns in self.candidates]
        return np.array(self.candidates[np.argmin(losses)])

    def build_steps(self) -> list[BaseEstimator]:
        return [StepEstimator(_fit_clipping), StandardScaler(), StepEstimator(_fit_tuned_ridge)]


def _fit_clipping(table: np.ndarray, labels: np.ndarray) -> tuple[QuantileMapper]:
    return (QuantileMapper(np.percentile(table, _CLIP_PERCENTILES, axis=0), np.array([0.0, 1.0])),)


def _fit_tuned_ridge(values: np.ndarray, labels: np.ndarray) -> tuple[LinearScorer]:
    return (fit_ridge_logistic(values, labels, _tune_penalty(values, labels)[1]),)


def _tune_penalty(values: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the lowest class-balanced, cross-validated log loss and the penalty that gives it."""
    fold_count = min(_INNER_FOLDS, int(np.bincount(labels).min()))
    fold = assign_grouped_folds(
        np.arange(len(labels)), labels, fold_count, np.random.default_rng(0)
    )

    # One column of weights per fold: the batched solver fits all folds in one call, which makes
    # training several times faster than a scikit-learn fit for each.
    weights = np.zeros((len(labels), fold_count))
    for index in range(fold_count):
        weights[fold != index, index] = compute_class_weights(labels[fold != index])

    scaled = values * _FEATURE_SCALE

    def compute_loss(penalty: float) -> float:
        coefficients = fit_draws(scaled, labels, weights, penalty * _FEATURE_SCALE**2)[:, fold]
        scores = coefficients[0] + np.vecdot(scaled, coefficients[1:].T)
        losses = np.logaddexp(0, np.where(labels, -scores, scores))
        return float(losses[labels == 0].mean() + losses[labels == 1].mean())

    return min((compute_loss(penalty), penalty) for penalty in _PENALTIES)
