"""Define the base class of the methods' scikit-learn estimators."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from radiogui.analysis.learning.pipeline import ColumnSelector, export_predictor
from radiogui.core.progress import Progress, ignore_progress

_DTYPES = (np.float64, np.float32)  # a float32 table of pixels is not copied


@dataclass(frozen=True)
class PublishedProtocolResult:
    """The AUC under a paper's own protocol. Shown only as optimism, never on a report."""

    protocol: str  # as in "leave-one-out, after selecting features on all patients"
    auc: float


class Learner(ClassifierMixin, BaseEstimator):
    """Fit a ``Pipeline`` that holds every step that sees labels, and export it as ``predictor_``.

    Parameters are set in `__init__` as scikit-learn asks, and fitting is deterministic. Training
    fits clones in several threads at once.
    """

    # Of the nested cross-validation. One repeat costs 15 fits, so a slow learner asks for one.
    repeat_count: ClassVar[int] = 5
    # Whether a verdict is given only at core volumes that each class of the cohort covered.
    requires_volume_overlap: ClassVar[bool] = False
    # One sentence for the card.
    description: ClassVar[str]

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the indices of the columns to use, given a finite ``table`` and 0/1 ``labels``."""
        return np.arange(table.shape[1])

    def build_steps(self) -> list[BaseEstimator]:
        """Return the unfitted steps after selection; ``export_steps`` lists the possible kinds."""
        raise NotImplementedError

    def build_pipeline(self) -> Pipeline:
        return make_pipeline(ColumnSelector(self.select_features), *self.build_steps())

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult | None:
        """Run the paper's validation, including its leakage; return None if there is none."""
        return None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, y = validate_data(self, X, y, dtype=_DTYPES, ensure_min_samples=4)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        self.predictor_ = export_predictor(self.build_pipeline().fit(X, labels))
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.predictor_.score_table(validate_data(self, X, dtype=_DTYPES, reset=False))

    def predict(self, X: np.ndarray) -> np.ndarray:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
