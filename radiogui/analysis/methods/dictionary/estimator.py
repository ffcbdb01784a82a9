"""Implement the learner of Qian et al., Med Phys 2016.

It applies DL-COPAR, pooling, DX ranking and an RBF SVM. Dictionary learning is supervised, so it
runs inside each training fold.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from radiogui.analysis.learning.classical import build_svm
from radiogui.analysis.learning.filters import compute_dx_scores
from radiogui.analysis.learning.learner import Learner, PublishedProtocolResult
from radiogui.analysis.learning.pipeline import StepEstimator, export_steps
from radiogui.analysis.learning.predictor import Step
from radiogui.analysis.learning.published_protocols import PROGRESS_MESSAGE, compute_repeated_auc
from radiogui.analysis.learning.scorers import compute_squared_distances
from radiogui.analysis.learning.svm_folds import assign_stratified_folds, cross_validate_svm
from radiogui.analysis.learning.variants import Variants, parse_variant
from radiogui.analysis.methods.dictionary.copar import CoparLearner
from radiogui.analysis.methods.dictionary.pixel_columns import parse_pixel_shape
from radiogui.analysis.methods.dictionary.sparse_features import (
    POOLINGS,
    SparseEncoder,
    extract_patches,
)
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress, scale_progress

FOLD_COUNT = 10
PATCHES_PER_ATOM = 20  # sampled from each class to learn its dictionary
MAX_FEATURES = 200
COSTS = 2.0 ** np.arange(-5, 16, 2)  # the grid of LIBSVM's guide
GAMMAS = 2.0 ** np.arange(-15, 4, 2)

VARIANTS: Variants = {
    "one-visit": ("visits", 1),
    "two-visits": ("visits", 2),
    "three-visits": ("visits", 3),
    **{name: ("pooling", (name,)) for name in POOLINGS},
    "combined": ("pooling", ("max", "sqrt", "mean", "sum")),
}


class DictionaryClassifier(Learner):
    """Use the last ``visits`` visits; by default, as many as every patient has."""

    repeat_count = 1
    variants = VARIANTS

    def __init__(
        self,
        names: tuple[str, ...] = (),
        visits: int | None = None,
        pooling: tuple[str, ...] = ("max",),
        patch_size: int = 13,
        stride: int = 4,
        class_atoms: int = 100,
    ) -> None:
        self.names = names
        self.visits = visits
        self.pooling = pooling
        self.patch_size = patch_size
        self.stride = stride
        self.class_atoms = class_atoms

    @property
    def description(self) -> str:  # type: ignore[override]
        visits = ("one visit", "two visits", "three visits")[self._get_input_shape()[0] - 1]
        return (
            f"An RBF SVM on DL-COPAR codes of FA patches at {visits}, "
            f"pooled by {', '.join(self.pooling)} and ranked by DX score."
        )

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.arange(table.shape[1], dtype=np.int32)[-np.prod(self._get_input_shape()) :]

    def build_steps(self) -> list[BaseEstimator]:
        return [self._build_encoder(), StandardScaler(), StepEstimator(_fit_tuned_svm)]

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult:
        progress(0, PROGRESS_MESSAGE)
        pixels = table[:, self.select_features(table, labels)]
        features = self._build_encoder().fit_transform(pixels, labels)
        steps = [StandardScaler(), _tune_svm(StandardScaler().fit_transform(features), labels)]
        return PublishedProtocolResult(
            "10 × 10-fold cross-validation, after learning the dictionaries, the features and "
            "the SVM's settings on all patients",
            compute_repeated_auc(
                steps, features, labels, 10, FOLD_COUNT, scale_progress(progress, 0.8, 1)
            ),
        )

    def _get_input_shape(self) -> tuple[int, int, int]:
        available, rows, columns = parse_pixel_shape(self.names)
        if self.visits and self.visits > available:
            raise InputError(f"This variant needs FA at {self.visits} visits for every patient.")
        return self.visits or available, rows, columns

    def _build_encoder(self) -> DictionaryEncoder:
        return DictionaryEncoder(
            self._get_input_shape(), self.pooling, self.patch_size, self.stride, self.class_atoms
        )


@dataclass(eq=False, repr=False)
class DictionaryEncoder(TransformerMixin, BaseEstimator):
    """Learn the class dictionaries, and keep the pooled codes that an SVM classifies best."""

    shape: tuple[int, int, int]  # visits, rows, columns
    pooling: tuple[str, ...]
    patch_size: int
    stride: int
    class_atoms: int

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        encoder = self._learn_dictionaries(X, y, np.random.default_rng(0))
        pooled = encoder.apply(X)
        ranked = np.argsort(-compute_dx_scores(pooled, y), kind="stable")[:MAX_FEATURES]
        values = StandardScaler().fit_transform(pooled[:, ranked])
        feature_count = max(
            range(1, len(ranked) + 1),
            key=lambda count: _score_svm(values[:, :count], y, 1 / count, 1),
        )
        self.encoder_ = replace(encoder, selected=ranked[:feature_count])
        return pooled[:, ranked[:feature_count]]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_.apply(X)

    def _learn_dictionaries(
        self, pixels: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> SparseEncoder:
        shape, k = self.shape, self.class_atoms

        def sample_patches(label: int) -> np.ndarray:
            patients = np.flatnonzero(labels == label)
            per_patient = -(-PATCHES_PER_ATOM * k // len(patients))
            patch_sets = (
                extract_patches(pixels[row].reshape(shape), self.patch_size, self.stride)[0]
                for row in patients
            )
            return np.vstack(
                [patches[rng.permutation(len(patches))[:per_patient]] for patches in patch_sets]
            )

        atoms, _ = CoparLearner(k, max(k // 10, 1)).learn_dictionaries(
            (sample_patches(0), sample_patches(1)), rng
        )
        atoms /= np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), 1e-12)
        all_features = np.arange(2 * k * len(self.pooling))
        return SparseEncoder(
            atoms, k, shape, self.patch_size, self.stride, self.pooling, all_features
        )


def _score_svm(x: np.ndarray, labels: np.ndarray, gamma: float, cost: float) -> tuple[float, float]:
    fold = assign_stratified_folds(labels, FOLD_COUNT, np.random.default_rng(0))
    return cross_validate_svm(np.exp(-gamma * compute_squared_distances(x, x)), labels, fold, cost)


def _tune_svm(x: np.ndarray, labels: np.ndarray) -> SVC:
    gamma, cost = max(product(GAMMAS, COSTS), key=lambda pair: _score_svm(x, labels, *pair))
    return build_svm("rbf", float(gamma), float(cost))


def _fit_tuned_svm(x: np.ndarray, labels: np.ndarray) -> tuple[Step, ...]:
    return export_steps(_tune_svm(x, labels).fit(x, labels))


def build_estimator(names: tuple[str, ...], variant: str = "") -> DictionaryClassifier:
    return DictionaryClassifier(names, **parse_variant(variant, VARIANTS))
