"""Represent a fitted estimator as plain arrays, which is what a classifier file stores.

A predictor uses only NumPy and radiogui's kernels, so its scores do not depend on the scikit-learn
version. The estimator also predicts through it, so validation and inference use the same code.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Step(Protocol):
    """A frozen dataclass, listed in `STEP_SCHEMA`, in a module that imports no scikit-learn.

    Each field is a numeric array, a number, a string, a predictor, a step, or a tuple of these.
    """

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Transform independent patient rows from (n, in) to (n, out), or (n,) if last."""


class Encoder(Step, Protocol):
    """A learnt step that converts raw values, such as pixels, to features."""

    @property
    def names(self) -> tuple[str, ...]:
        """The display names of the output features."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Select ``columns`` of X, apply ``encoder`` if any, and apply ``steps`` to get a score.

    The score increases with the odds of class 1, on a scale that is comparable between fits (log
    odds, or a margin). It is uncalibrated.
    """

    columns: np.ndarray  # indices into X; no other column is ever extracted for a patient
    steps: tuple[Step, ...]
    encoder: Encoder | None = None

    def score_table(self, table: np.ndarray) -> np.ndarray:
        """Score ``table``, which has every column that the estimator was fitted on."""
        return self.score_features(self.encode_features(np.asarray(table)[:, self.columns]))

    def encode_features(self, inputs: np.ndarray) -> np.ndarray:
        """Convert ``inputs``, the values of ``columns``, to the features that are scored."""
        return np.asarray(self.encoder.apply(inputs) if self.encoder else inputs, float)

    def list_feature_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """List the names of the scored features, given the ``names`` of all columns of X."""
        return self.encoder.names if self.encoder else tuple(names[i] for i in self.columns)

    def score_features(self, features: np.ndarray) -> np.ndarray:
        for step in self.steps:
            features = step.apply(features)
        return features

    def compute_contributions(self, features: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """Return the drop in one patient's score when each feature is set to ``baseline``."""
        contributions = np.zeros(features.size)
        score = self.score_features(features[None])[0]
        for start in range(0, features.size, 256):  # bounds the memory of a wide table
            indices = np.arange(start, min(start + 256, features.size))
            rows = np.tile(features, (indices.size, 1))
            rows[np.arange(indices.size), indices] = baseline[indices]
            contributions[indices] = score - self.score_features(rows)
        return contributions


@dataclass(frozen=True, eq=False)
class Standardiser:
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def from_values(cls, values: np.ndarray) -> Standardiser:
        """Fit a scaling to zero mean and unit SD. A constant column is only centred."""
        centre, sd = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        return cls(centre, np.where(sd > 1e-12 * np.abs(centre) + 1e-150, sd, 1.0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class QuantileMapper:
    """Map each column piecewise linearly from ``knots`` to ``levels``, clipping outside.

    An outlier therefore moves the score no further than the outermost knot does.
    """

    knots: np.ndarray  # (levels, columns), ascending
    levels: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        mapped = np.full(values.shape, self.levels[0], float)
        for low, high, increment in zip(
            self.knots, self.knots[1:], np.diff(self.levels), strict=False
        ):
            tied = high <= low
            fraction = (np.clip(values, low, high) - low) / np.where(tied, 1, high - low)
            fraction[:, tied] = (np.sign(values[:, tied] - low[tied]) + 1) / 2
            mapped += increment * fraction
        return mapped


@dataclass(frozen=True, eq=False)
class LinearScorer:
    weights: np.ndarray
    intercept: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights + self.intercept
