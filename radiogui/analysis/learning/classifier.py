"""Define a trained classifier: its predictor, training range, calibration and card."""

from dataclasses import dataclass, field

import numpy as np

from radiogui.analysis.learning.calibration import Calibration
from radiogui.analysis.learning.predictor import Predictor
from radiogui.core.card import ModelCard

# A new patient of the same kind often lies a little beyond a small cohort's extremes, and among
# hundreds of features always does so in a few.
RANGE_MARGIN = 0.25
MAX_OUTLIER_FRACTION = 0.05
TOP_FEATURE_COUNT = 12


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A predictor with the range and median of its features in the training set."""

    predictor: Predictor
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    # Of the training rows, sorted. An evaluation uses them to detect overlap with training.
    fingerprints: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def top_columns(self) -> np.ndarray:
        """The columns of X whose range changes the score most. Valid only without an encoder."""
        effect = sum(
            np.abs(self.predictor.compute_contributions(self.median, bound))
            for bound in (self.low, self.high)
        )
        return self.predictor.columns[np.argsort(-effect, kind="stable")[:TOP_FEATURE_COUNT]]

    def encode_features(self, inputs: np.ndarray) -> np.ndarray:
        """Encode ``inputs``, the predictor's columns, replacing NaN with the training median."""
        features = self.predictor.encode_features(inputs)
        return np.where(np.isnan(features), self.median, features)

    def compute_fingerprints(self, features: np.ndarray) -> np.ndarray:
        """Project each row to one number, from which its features cannot be recovered."""
        weights = np.cos(np.arange(self.low.size)) / np.where(
            self.high > self.low, self.high - self.low, np.inf
        )
        return (features - self.median) @ weights

    def is_training_row(self, features: np.ndarray) -> np.ndarray:
        """Flag the rows seen in training; none if the features do not distinguish rows."""
        if len(np.unique(self.fingerprints)) <= 0.9 * len(self.fingerprints):
            return np.zeros(len(features), bool)
        fingerprints = self.compute_fingerprints(features)
        nearest = np.searchsorted(
            (self.fingerprints[1:] + self.fingerprints[:-1]) / 2, fingerprints
        )
        return np.abs(self.fingerprints[nearest] - fingerprints) < 1e-9

    def compute_range_excess(self, features: np.ndarray) -> np.ndarray:
        """Return each feature's distance outside the training range, in range widths."""
        width = np.where(self.high > self.low, self.high - self.low, np.inf)
        return np.maximum(self.low - features, features - self.high) / width

    def is_out_of_range(self, features: np.ndarray) -> np.ndarray:
        outlier_count = (self.compute_range_excess(features) > RANGE_MARGIN).sum(axis=-1)
        return outlier_count > int(MAX_OUTLIER_FRACTION * self.low.size)


@dataclass(frozen=True, eq=False)
class Classifier:
    card: ModelCard
    columns: tuple[str, ...]  # the names of `model.predictor.columns`: its required features
    model: FittedModel
    calibration: Calibration
    cohort_probabilities: tuple[np.ndarray, np.ndarray]  # held out, by class, sorted
    digest: str = ""  # of the file it was read from
    fallback: Classifier | None = None  # for a patient who lacks some of `columns`; not stored

    @property
    def method(self) -> str:
        return self.card.method

    @property
    def question(self) -> str:
        return self.card.question

    @property
    def feature_names(self) -> tuple[str, ...]:
        encoder = self.model.predictor.encoder
        return encoder.names if encoder else self.columns

    def compute_probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return class 1 probabilities as three rows: value, and 95% lower and upper bound."""
        return self.calibration.compute_probabilities(self.model.predictor.score_features(features))


def is_outside_volume_range(
    volumes_ml: np.ndarray, range_ml: tuple[float, float] | None
) -> np.ndarray:
    """Flag the ``volumes_ml`` outside ``range_ml``. NaN is not flagged."""
    low, high = range_ml or (-np.inf, np.inf)
    return (volumes_ml < low) | (volumes_ml > high)
