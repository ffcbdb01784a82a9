"""Provide the learners' pipeline steps, and export a fitted pipeline as a ``Predictor``."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from radiogui.analysis.learning.predictor import LinearScorer, Predictor, Standardiser, Step
from radiogui.analysis.learning.scorers import RbfSvm


class ColumnSelector(TransformerMixin, BaseEstimator):
    """Keep the columns whose indices ``select(X, y)`` returns, in that order."""

    def __init__(self, select: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.select = select

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.columns_ = self.select(X, y)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.columns_]


class StepEstimator(TransformerMixin, BaseEstimator):
    """Fit predictor steps that scikit-learn has no estimator for, with ``fit_steps(X, y)``."""

    def __init__(self, fit_steps: Callable[[np.ndarray, np.ndarray], tuple[Step, ...]]) -> None:
        self.fit_steps = fit_steps

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.steps_ = self.fit_steps(X, y)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        for step in self.steps_:
            X = step.apply(X)
        return X

    decision_function = transform


def export_predictor(pipeline: Pipeline) -> Predictor:
    """Convert a fitted ``pipeline`` that starts with a ``ColumnSelector`` to plain arrays.

    A second step with an ``encoder_`` attribute becomes the predictor's encoder.
    """
    selector, *estimators = (estimator for _, estimator in pipeline.steps)
    encoder = estimators.pop(0).encoder_ if hasattr(estimators[0], "encoder_") else None
    steps = tuple(step for estimator in estimators for step in export_steps(estimator))
    return Predictor(selector.columns_, steps, encoder)


def export_steps(estimator: BaseEstimator) -> tuple[Step, ...]:
    """Return the steps that compute what the fitted ``estimator`` does, or raise ``TypeError``."""
    match estimator:
        case StepEstimator():
            return estimator.steps_
        case StandardScaler():
            return (Standardiser(estimator.mean_, estimator.scale_),)
        case LogisticRegression() | SVC(kernel="linear"):
            return (LinearScorer(estimator.coef_[0], float(estimator.intercept_[0])),)
        case SVC(kernel="rbf", gamma=float(gamma)):
            intercept = float(estimator.intercept_[0])
            return (RbfSvm(estimator.support_vectors_, estimator.dual_coef_[0], intercept, gamma),)
    raise TypeError(f"A classifier file cannot store {estimator!r}.")
