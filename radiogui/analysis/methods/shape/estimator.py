"""Implement the learner of Yang et al., NMR Biomed 2014.

It applies a t-test and correlation pruning, then one of five classifiers. k and the number of
hidden units are the paper's, and are not tuned.
"""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning import classical
from radiogui.analysis.learning.filters import prune_correlated, select_significant
from radiogui.analysis.learning.learner import Learner, PublishedProtocolResult
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.published_protocols import compute_pooled_auc
from radiogui.analysis.learning.variants import Variants, find_columns_by_name, parse_variant
from radiogui.core.progress import Progress, ignore_progress

FAMILY_WISE_ERROR = 0.05  # Bonferroni, over all the features
MAX_CORRELATION = 0.7
PUBLISHED_FEATURES = ("extent.q1", "eccentricity.max", "perimeter.max", "extent.sd", "solidity.max")

CLASSIFIERS: dict[str, tuple[str, BaseEstimator]] = {
    "network": (
        "A neural network with 9 hidden units",
        StepEstimator(partial(classical.fit_neural_network, unit_count=9)),
    ),
    "qda": ("Quadratic discriminant analysis", StepEstimator(classical.fit_qda)),
    "naive-bayes": ("Naive Bayes", StepEstimator(classical.fit_naive_bayes)),
    "knn": (
        "The 10 nearest neighbours",
        StepEstimator(partial(classical.fit_nearest_neighbours, k=10)),
    ),
    "svm": ("An RBF SVM", classical.build_svm("rbf", gamma=0.5)),  # sigma = 1
}
VARIANTS: Variants = {
    **{name: ("classifier", name) for name in CLASSIFIERS},
    "published": ("features", PUBLISHED_FEATURES),
    "mean-extent": ("features", ("extent.mean",)),
}


class ShapeClassifier(Learner):
    variants = VARIANTS

    def __init__(
        self,
        names: tuple[str, ...] = (),
        classifier: str = "network",
        features: tuple[str, ...] = (),
    ) -> None:
        self.names = names
        self.classifier = classifier
        self.features = features

    @property
    def description(self) -> str:  # type: ignore[override]
        features = ", ".join(self.features) or (
            "the features that pass a t-test (or the best one if none does), pruned by correlation"
        )
        return f"{CLASSIFIERS[self.classifier][0]} on {features}."

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if self.features:
            return find_columns_by_name(self.features, self.names)
        ranked = select_significant(table, labels, FAMILY_WISE_ERROR / table.shape[1])
        return prune_correlated(table, ranked, MAX_CORRELATION)

    def build_steps(self) -> list[BaseEstimator]:
        return [StandardScaler(), clone(CLASSIFIERS[self.classifier][1])]

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult:
        selected = table[:, self.select_features(table, labels)]
        return PublishedProtocolResult(
            "leave-one-out"
            + ("" if self.features else ", after selecting features on all patients"),
            compute_pooled_auc(
                self.build_steps(), selected, labels, np.arange(len(labels)), progress
            ),
        )


def build_estimator(names: tuple[str, ...], variant: str = "") -> ShapeClassifier:
    return ShapeClassifier(names, **parse_variant(variant, VARIANTS))
