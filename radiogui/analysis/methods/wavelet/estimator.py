"""Implement the learner of Wu et al. 2022: a t-test, then linear SVM subset selection.

The paper tries every subset. Beyond ten candidates, beam search is used instead.
"""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning.classical import build_svm
from radiogui.analysis.learning.filters import select_significant
from radiogui.analysis.learning.learner import Learner, PublishedProtocolResult
from radiogui.analysis.learning.predictor import Standardiser
from radiogui.analysis.learning.published_protocols import PROGRESS_MESSAGE, compute_pooled_auc
from radiogui.analysis.learning.svm_folds import assign_stratified_folds
from radiogui.analysis.learning.variants import (
    Variants,
    find_columns_by_mask,
    find_columns_by_name,
    parse_variant,
)
from radiogui.analysis.methods.wavelet.subset_search import find_best_subset
from radiogui.core.progress import Progress, ignore_progress

SIGNIFICANCE = 0.001
FOLD_COUNT = 5
MAX_CANDIDATES = 30  # the paper had 21
PUBLISHED_FEATURES = (
    "t1c.original.mean",
    "t1c.original.skewness",
    "t1c.original.kurtosis",
    "flair.dtcwt_p15.skewness",
    "flair.dtcwt_p45.skewness",
    "flair.dtcwt_p45.kurtosis",
    "flair.dtcwt_m45.skewness",
    "flair.dtcwt_m15.entropy",
    "flair.dtcwt_m15.kurtosis",
)
VARIANTS: Variants = {
    **{bands: ("features", bands) for bands in ("original", "haar", "dtcwt")},
    "published": ("features", "published"),
}


class WaveletClassifier(Learner):
    variants = VARIANTS

    def __init__(self, names: tuple[str, ...] = (), features: str = "all") -> None:
        self.names = names
        self.features = features

    @property
    def description(self) -> str:  # type: ignore[override]
        if self.features == "published":
            return "A linear SVM on the nine published features."
        return (
            f"A linear SVM on the best subset of {self.features} features with p under "
            f"{SIGNIFICANCE} in a t-test (or the best one if none is)."
        )

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if self.features == "published":
            return find_columns_by_name(PUBLISHED_FEATURES, self.names)
        columns = np.arange(table.shape[1])
        if self.features != "all":
            columns = find_columns_by_mask(
                [f".{self.features}" in name for name in self.names],
                f"the {self.features} features of the wavelet method",
            )
        filtered = columns[
            select_significant(table[:, columns], labels, SIGNIFICANCE)[:MAX_CANDIDATES]
        ]
        candidates = Standardiser.from_values(table[:, filtered]).apply(table[:, filtered])
        return filtered[list(find_best_subset(candidates, labels, _assign_folds(labels)))]

    def build_steps(self) -> list[BaseEstimator]:
        return [StandardScaler(), build_svm("linear")]

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult:
        progress(0, PROGRESS_MESSAGE)
        selected = table[:, self.select_features(table, labels)]
        leakage_note = (
            "" if self.features == "published" else ", on the folds that chose the features"
        )
        return PublishedProtocolResult(
            f"5-fold cross-validation{leakage_note}",
            compute_pooled_auc(
                self.build_steps(), selected, labels, _assign_folds(labels), progress
            ),
        )


def _assign_folds(labels: np.ndarray) -> np.ndarray:
    return assign_stratified_folds(labels, FOLD_COUNT, np.random.default_rng(0))


def build_estimator(names: tuple[str, ...], variant: str = "") -> WaveletClassifier:
    return WaveletClassifier(names, **parse_variant(variant, VARIANTS))
