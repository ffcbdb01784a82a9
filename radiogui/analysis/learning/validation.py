"""Run nested cross-validation, grouped by patient.

Selection and tuning are part of the learner, so they see only training folds. So does calibration:
fold i's is fitted to the scores of each other fold j from a predictor fitted without both i and j.
That predictor is reused for fold j, which saves two fits in five.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from sklearn.base import clone

from radiogui.analysis.learning.calibration import NO_DECISION, Calibration, decide_classes
from radiogui.analysis.learning.classifier import FittedModel, is_outside_volume_range
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.patient_groups import assign_grouped_folds, compute_row_weights
from radiogui.analysis.learning.performance import FoldPrediction
from radiogui.analysis.threads import iter_parallel
from radiogui.core.progress import Progress

FOLD_COUNT = 5
# Folds share training patients, so a cross-validated AUC scatters more than one from a fixed
# classifier. tests/analysis/learning/test_validation.py checks the coverage that this gives.
CV_ERROR_SCALE = 1.2
_OUTLIER_WIDTHS = 4  # from the median, in widths of the middle 90%
_VOLUME_MARGIN = 2  # a factor of about 1.25 in diameter


@dataclass(frozen=True, eq=False)
class HeldOutFit:
    """A model fitted without some rows; the arrays are filled only at those rows."""

    scores: np.ndarray
    out_of_range: np.ndarray
    model: FittedModel


def impute_medians(table: np.ndarray) -> np.ndarray:
    """Replace each NaN with its column's median."""
    missing = np.isnan(table)
    if not missing.any():
        return table
    return np.where(missing, np.nanmedian(np.where(missing.all(axis=0), 0, table), axis=0), table)


def fit_model(learner: Learner, table: np.ndarray, labels: np.ndarray) -> FittedModel:
    """Fit a clone of ``learner``, and record its features' ranges and row fingerprints."""
    table = impute_medians(table)
    predictor = clone(learner).fit(table, labels).predictor_
    features = predictor.encode_features(table[:, predictor.columns])
    # Exclude outliers, so that one faulty value does not widen the training range.
    low, median, high = np.percentile(features, [5, 50, 95], axis=0)
    is_outlier = (np.abs(features - median) > _OUTLIER_WIDTHS * (high - low)) & (high > low)
    inliers = np.where(is_outlier, median, features)
    model = FittedModel(predictor, inliers.min(axis=0), median, inliers.max(axis=0))
    return replace(model, fingerprints=np.sort(model.compute_fingerprints(features)))


def compute_volume_range(
    learner: Learner, dataset: Dataset, rows: np.ndarray
) -> tuple[float, float] | None:
    """Return the core volumes, in mL, at which a model fitted to ``rows`` gives a verdict."""
    if dataset.volumes_ml is None:
        return None
    known = rows & (dataset.volumes_ml > 0)
    first, second = (dataset.volumes_ml[known & (dataset.labels == k)] for k in (0, 1))
    if not first.size or not second.size:
        return None
    if learner.requires_volume_overlap:
        return float(max(first.min(), second.min())), float(min(first.max(), second.max()))
    volumes = dataset.volumes_ml[known]
    return float(volumes.min() / _VOLUME_MARGIN), float(volumes.max() * _VOLUME_MARGIN)


def fit_held_out(
    learner: Learner, table: np.ndarray, labels: np.ndarray, test_masks: Sequence[np.ndarray]
) -> Iterator[HeldOutFit]:
    """Yield a fit without each of ``test_masks``, in order. Closing cancels pending fits."""

    def fit_without_rows(rows: np.ndarray) -> HeldOutFit:
        model = fit_model(learner, table[~rows], labels[~rows])
        features = model.encode_features(table[np.ix_(rows, model.predictor.columns)])
        scores, out_of_range = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
        scores[rows] = model.predictor.score_features(features)
        out_of_range[rows] = model.is_out_of_range(features)
        return HeldOutFit(scores, out_of_range, model)

    return iter_parallel(fit_without_rows, test_masks)


def cross_validate_nested(
    learner: Learner,
    dataset: Dataset,
    groups: np.ndarray,
    min_likelihood_ratios: tuple[float, float],
    progress: Progress,
) -> tuple[list[FoldPrediction], list[np.ndarray]]:
    """Return the predictions and the top-ranked columns of each fold of each repeat."""
    labels, weights = dataset.labels, compute_row_weights(groups, dataset.labels)
    fold_pairs = [(i, i) for i in range(FOLD_COUNT)] + list(combinations(range(FOLD_COUNT), 2))
    rng = np.random.default_rng(0)
    predictions, fold_columns = [], []
    for repeat in range(learner.repeat_count):
        fold = assign_grouped_folds(groups, labels, FOLD_COUNT, rng)
        fits = {}
        test_masks = [np.isin(fold, pair) for pair in fold_pairs]
        for index, held_out in enumerate(fit_held_out(learner, dataset.table, labels, test_masks)):
            i, j = fold_pairs[index]
            fits[i, j] = fits[j, i] = held_out
            progress((repeat + index / len(fold_pairs)) / learner.repeat_count, "Cross-validating")
        for i in range(FOLD_COUNT):
            test = fold == i
            scores = np.choose(fold, [fits[i, j].scores for j in range(FOLD_COUNT)])
            calibration = Calibration.from_scores(scores[~test], labels[~test], weights[~test])
            probabilities = calibration.compute_probabilities(scores[test])
            out_of_range = fits[i, i].out_of_range
            if dataset.volumes_ml is not None:
                out_of_range |= is_outside_volume_range(
                    dataset.volumes_ml, compute_volume_range(learner, dataset, ~test)
                )
            decisions = np.where(
                out_of_range[test],
                NO_DECISION,
                decide_classes(probabilities, min_likelihood_ratios),
            )
            predictions.append(
                FoldPrediction(np.flatnonzero(test), scores[test], probabilities[0], decisions)
            )
            if not fits[i, i].model.predictor.encoder:
                fold_columns.append(fits[i, i].model.top_columns)
    return predictions, fold_columns
