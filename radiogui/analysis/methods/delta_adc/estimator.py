"""Implement the learner of Gao et al. (ISMRM): stable mRMR, then one of three classifiers.

The abstract names neither its mRMR criterion nor its SVM kernel; MID and a linear kernel are used.
"""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning import classical
from radiogui.analysis.learning.learner import Learner, PublishedProtocolResult
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.published_protocols import compute_repeated_auc
from radiogui.analysis.learning.variants import (
    Variants,
    find_columns_by_mask,
    find_columns_by_name,
    parse_variant,
)
from radiogui.analysis.methods.delta_adc.mrmr import select_most_stable
from radiogui.core.progress import Progress, ignore_progress

REPEAT_COUNT, FOLD_COUNT = 50, 5
PUBLISHED_FEATURES = ("t1.glcm_homogeneity", "t2.p10", "r31.entropy", "d21.volume")

CLASSIFIERS: dict[str, tuple[str, BaseEstimator]] = {
    "svm": ("A linear SVM", classical.build_svm("linear")),
    "logistic": ("Logistic regression", classical.build_logistic_regression()),
    "adaboost": ("AdaBoost", StepEstimator(classical.fit_adaboost)),
}
VARIANTS: Variants = {
    **{name: ("classifier", name) for name in CLASSIFIERS},
    **{name: ("features", name) for name in ("t1", "t2", "t3", "published")},
}


class DeltaAdcClassifier(Learner):
    variants = VARIANTS

    def __init__(
        self, names: tuple[str, ...] = (), classifier: str = "svm", features: str = "all"
    ) -> None:
        self.names = names
        self.classifier = classifier
        self.features = features

    @property
    def description(self) -> str:  # type: ignore[override]
        classifier = CLASSIFIERS[self.classifier][0]
        if self.features == "published":
            return f"{classifier} on the four published features."
        scope = "" if self.features == "all" else f" of time point {self.features[1]}"
        return f"{classifier} on the four features{scope} that mRMR chooses most often."

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if self.features == "published":
            return find_columns_by_name(PUBLISHED_FEATURES, self.names)
        candidates = np.arange(table.shape[1])
        if self.features != "all":
            candidates = find_columns_by_mask(
                [name.partition(".")[0] == self.features for name in self.names],
                f"the {self.features} features of the delta-adc method",
            )
        rng = np.random.default_rng(0)
        return candidates[
            select_most_stable(
                table[:, candidates], labels, len(PUBLISHED_FEATURES), rng, REPEAT_COUNT, FOLD_COUNT
            )
        ]

    def build_steps(self) -> list[BaseEstimator]:
        return [StandardScaler(), clone(CLASSIFIERS[self.classifier][1])]

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult:
        selected = table[:, self.select_features(table, labels)]
        leakage_note = (
            "" if self.features == "published" else ", after selecting features on all patients"
        )
        return PublishedProtocolResult(
            f"{REPEAT_COUNT} × {FOLD_COUNT}-fold cross-validation{leakage_note}",
            compute_repeated_auc(
                self.build_steps(), selected, labels, REPEAT_COUNT, FOLD_COUNT, progress
            ),
        )


def build_estimator(names: tuple[str, ...], variant: str = "") -> DeltaAdcClassifier:
    return DeltaAdcClassifier(names, **parse_variant(variant, VARIANTS))
