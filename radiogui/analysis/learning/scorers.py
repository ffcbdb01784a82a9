"""Define the fitted non-linear classifiers that end a predictor's steps."""

from dataclasses import dataclass

import numpy as np

from radiogui.analysis.learning.calibration import apply_sigmoid

MAX_LOG_ODDS = 10.0  # Gaussian tails give thousands, which would dominate the calibration


def compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the squared distance from each row of ``first`` to each row of ``second``."""
    squared_norms = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    return np.maximum(squared_norms - 2 * first @ second.T, 0)


@dataclass(frozen=True, eq=False)
class RbfSvm:
    support: np.ndarray
    weights: np.ndarray
    intercept: float
    gamma: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        kernel = np.exp(-self.gamma * compute_squared_distances(values, self.support))
        return kernel @ self.weights + self.intercept


@dataclass(frozen=True, eq=False)
class GaussianScorer:
    """The log likelihood ratio of two normal distributions: QDA, or naive Bayes if diagonal."""

    means: np.ndarray  # (2, features)
    covariances: np.ndarray  # (2, features, features)

    def apply(self, values: np.ndarray) -> np.ndarray:
        offsets = values - self.means[:, None]
        distances = np.vecdot(offsets @ np.linalg.inv(self.covariances), offsets)
        first, second = distances + np.linalg.slogdet(self.covariances).logabsdet[:, None]
        # A smooth bound preserves the ranking.
        log_odds = (first - second) / 2
        return log_odds / np.hypot(1, log_odds / MAX_LOG_ODDS)


@dataclass(frozen=True, eq=False)
class NeighbourScorer:
    """The mean vote of the k nearest training patients; class 0 votes below zero."""

    points: np.ndarray
    votes: np.ndarray
    k: int

    def apply(self, values: np.ndarray) -> np.ndarray:
        nearest = compute_squared_distances(values, self.points).argsort(axis=1, kind="stable")
        return self.votes[nearest[:, : self.k]].mean(axis=1)


@dataclass(frozen=True, eq=False)
class LogisticLayer:
    """The hidden layer of a neural network."""

    weights: np.ndarray  # (features, units)
    biases: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        return apply_sigmoid(values @ self.weights + self.biases)


@dataclass(frozen=True, eq=False)
class StumpEnsemble:
    """AdaBoost's weighted vote, from -1 to 1."""

    columns: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray  # (stumps, 2): at or below the threshold, and above it

    def apply(self, values: np.ndarray) -> np.ndarray:
        above = values[:, self.columns] > self.thresholds
        return np.where(above, self.votes[:, 1], self.votes[:, 0]).sum(axis=1)
