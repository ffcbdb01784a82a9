"""Reproduce the papers' cross-validation, on features selected from all patients."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from radiogui.analysis.learning.metrics import compute_auc
from radiogui.analysis.learning.svm_folds import assign_stratified_folds
from radiogui.core.progress import Progress, scale_progress

PROGRESS_MESSAGE = "Validating as the paper did"


def compute_pooled_auc(
    steps: list[BaseEstimator], x: np.ndarray, y: np.ndarray, fold: np.ndarray, progress: Progress
) -> float:
    """Compute the AUC of the out-of-fold scores, pooled over all folds."""
    scores, fold_count = np.empty(len(y)), fold.max() + 1
    for test_fold in range(fold_count):
        progress(test_fold / fold_count, PROGRESS_MESSAGE)
        test = fold == test_fold
        pipeline = clone(make_pipeline(*steps)).fit(x[~test], y[~test])
        scores[test] = pipeline.decision_function(x[test])
    return float(compute_auc(y, scores))


def compute_repeated_auc(
    steps: list[BaseEstimator],
    x: np.ndarray,
    y: np.ndarray,
    repeat_count: int,
    fold_count: int,
    progress: Progress,
) -> float:
    rng = np.random.default_rng(0)
    callbacks = (
        scale_progress(progress, index / repeat_count, (index + 1) / repeat_count)
        for index in range(repeat_count)
    )
    aucs = [
        compute_pooled_auc(steps, x, y, assign_stratified_folds(y, fold_count, rng), callback)
        for callback in callbacks
    ]
    return float(np.mean(aucs))
