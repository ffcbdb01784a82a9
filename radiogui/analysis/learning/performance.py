"""Summarise the performance of held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radiogui.analysis.learning import metrics
from radiogui.analysis.learning.calibration import NO_DECISION
from radiogui.analysis.learning.patient_groups import (
    compute_row_weights,
    count_patients_by_class,
    index_patient_labels,
)
from radiogui.core.card import Performance

_ROC_FPRS = np.linspace(0, 1, 51)
_PATIENTS_PER_BIN, _MAX_BINS = 15, 8


@dataclass(frozen=True, eq=False)
class FoldPrediction:
    """One fitted and calibrated predictor's output on its held-out rows."""

    rows: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray  # of class 1
    decisions: np.ndarray


def average_by_patient(
    scores: np.ndarray, groups: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the label and the mean score of each patient."""
    pair_index, label = index_patient_labels(groups, labels)
    return label, np.bincount(pair_index, scores) / np.bincount(pair_index)


def compute_performance(
    predictions: Sequence[FoldPrediction],
    groups: np.ndarray,
    labels: np.ndarray,
    error_scale: float = 1,
) -> Performance:
    """Compute the metrics, ranking scores within each fold because their scales may differ."""
    fold_scores = [
        average_by_patient(fold.scores, groups[fold.rows], labels[fold.rows])
        for fold in predictions
    ]
    counts = count_patients_by_class(groups, labels)
    patient_count = len(set(groups))
    rows = np.concatenate([fold.rows for fold in predictions])
    predicted = np.concatenate([fold.probabilities for fold in predictions])
    decisions = np.concatenate([fold.decisions for fold in predictions])
    truth, weight = labels[rows], compute_row_weights(groups, labels)[rows]
    correct = np.where(predicted == 0.5, 0.5, (predicted > 0.5) == truth)

    def compute_rate(selected: np.ndarray, label: int) -> float:
        return float(np.average(selected, weights=weight * (truth == label)))

    specificity, sensitivity = (
        metrics.estimate_proportion(compute_rate(correct, k), counts[k]) for k in (0, 1)
    )
    first, second = (
        (
            compute_rate(decisions == k, k),
            compute_rate(decisions == 1 - k, k),
            compute_rate(decisions == NO_DECISION, k),
        )
        for k in (0, 1)
    )
    curve = np.mean([metrics.interpolate_roc(*pair, _ROC_FPRS) for pair in fold_scores], axis=0)
    auc = float(np.mean([metrics.compute_auc(*pair) for pair in fold_scores]))
    return Performance(
        patient_count,
        counts,
        metrics.estimate_auc_interval(auc, counts, error_scale),
        sensitivity,
        specificity,
        metrics.estimate_proportion(float(np.average(correct, weights=weight)), patient_count),
        metrics.estimate_balanced_error(sensitivity, specificity),
        (first, second),
        ((0.0, 0.0), *zip(_ROC_FPRS.tolist(), curve.tolist(), strict=True)),
        _compute_calibration_curve(
            predicted, truth, weight / np.array(counts)[truth], patient_count
        ),
    )


def _compute_calibration_curve(
    predicted: np.ndarray, truth: np.ndarray, weight: np.ndarray, patient_count: int
) -> tuple[tuple[float, float], ...]:
    """Return (predicted, observed) per quantile bin; ``weight`` balances the classes."""
    bin_count = int(np.clip(patient_count // _PATIENTS_PER_BIN, 3, _MAX_BINS))
    bin_index = np.digitize(predicted, np.quantile(predicted, np.arange(1, bin_count) / bin_count))
    return tuple(
        (
            float(np.average(predicted, weights=weight * (bin_index == index))),
            float(np.average(truth, weights=weight * (bin_index == index))),
        )
        for index in np.unique(bin_index)
    )
