"""Compute performance metrics, with intervals based on patient counts, not on folds."""

import math

import numpy as np

from radiogui.core.card import Estimate

Z_95 = 1.959964


def compute_auc(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Compute the ROC AUC of ``scores`` for class 1, along the last axis."""
    from scipy.stats import rankdata  # slow to import, and classifying does not need it

    positive = np.asarray(labels) == 1
    n1, n0 = positive.sum(), (~positive).sum()
    return (rankdata(scores, axis=-1)[..., positive].sum(axis=-1) - n1 * (n1 + 1) / 2) / (n1 * n0)


def estimate_auc_interval(
    value: float, class_counts: tuple[int, int], error_scale: float = 1
) -> Estimate:
    """Add Newcombe's score interval (Stat Med 2006;25:559), which stays wide at AUC 1."""
    n0, n1 = class_counts
    candidates = np.arange(10_001) / 10_000
    ties = ((n0 + n1) / 2 - 1) * (
        (1 - candidates) / (2 - candidates) + candidates / (1 + candidates)
    )
    error = np.sqrt(candidates * (1 - candidates) * (1 + ties) / (n0 * n1))
    inside = candidates[np.abs(candidates - value) <= Z_95 * error_scale * error]
    return Estimate(value, float(inside.min(initial=value)), float(inside.max(initial=value)))


def estimate_proportion(value: float, patient_count: int) -> Estimate:
    """Return the proportion ``value`` with Wilson's score interval."""
    shrink = Z_95**2 / patient_count
    centre = (value + shrink / 2) / (1 + shrink)
    half_width = math.sqrt(shrink * value * (1 - value) + shrink**2 / 4) / (1 + shrink)
    return Estimate(value, max(centre - half_width, 0.0), min(centre + half_width, 1.0))


def estimate_balanced_error(sensitivity: Estimate, specificity: Estimate) -> Estimate:
    """Return the balanced error, combining the intervals by Newcombe's square-and-add."""
    estimates = (sensitivity, specificity)
    value = 1 - (sensitivity.value + specificity.value) / 2
    below = math.hypot(*(estimate.high - estimate.value for estimate in estimates)) / 2
    above = math.hypot(*(estimate.value - estimate.low for estimate in estimates)) / 2
    return Estimate(value, value - below, value + above)


def interpolate_roc(
    labels: np.ndarray, scores: np.ndarray, false_positive_rates: np.ndarray
) -> np.ndarray:
    """Return the sensitivity at each of ``false_positive_rates``."""
    thresholds = np.r_[np.inf, np.unique(scores)[::-1]]
    fpr, tpr = (
        1 - np.searchsorted(np.sort(scores[labels == k]), thresholds) / np.sum(labels == k)
        for k in (0, 1)
    )
    return np.interp(false_positive_rates, fpr, tpr)


def compute_class_weights(y: np.ndarray) -> np.ndarray:
    """Return sample weights with mean 1 that give both classes the same total."""
    return len(y) / (2 * np.bincount(y)[y])
