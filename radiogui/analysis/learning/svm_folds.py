"""Cross-validate a small SVM in microseconds, for feature and hyperparameter searches.

The solver is LIBSVM's (Fan, Chen and Lin 2005), without its per-call overhead.
"""

import numpy as np
from numba import njit

from radiogui.analysis.learning.metrics import compute_class_weights

_TOLERANCE = 1e-3  # LIBSVM's
_MAX_STEPS_PER_PATIENT = 200  # a search tolerates a non-converged fit at an extreme cost C


def assign_stratified_folds(y: np.ndarray, max_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each patient's fold index, using fewer folds if a class is too small."""
    shuffled = rng.permutation(len(y))
    fold = np.empty(len(y), np.int64)
    fold_count = max(2, min(max_folds, int(np.bincount(y).min())))
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % fold_count
    return fold


def cross_validate_svm(
    kernel: np.ndarray, y: np.ndarray, fold: np.ndarray, cost: float = 1
) -> tuple[float, float]:
    """Return the balanced accuracy and, as a tie-breaker, the negated hinge loss."""
    sign, weights = 2.0 * y - 1, compute_class_weights(y)
    margins = sign * compute_held_out_scores(kernel, sign, cost * weights, fold)
    accuracy, hinge = weights @ (margins > 0), weights @ np.maximum(1 - margins, 0)
    return round(accuracy / len(y), 9), -hinge / len(y)


@njit(cache=True, nogil=True)
def compute_held_out_scores(
    kernel: np.ndarray, sign: np.ndarray, costs: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Return each patient's out-of-fold SVM decision value. ``sign`` is the label as ±1."""
    n, fold_count = len(sign), 0
    for i in range(n):
        fold_count = max(fold_count, fold[i] + 1)
    scores, low, high = np.empty(n), np.empty(n), np.empty(n)
    for test_fold in range(fold_count):
        for i in range(n):
            bound = 0.0 if fold[i] == test_fold else sign[i] * costs[i]
            low[i], high[i] = min(bound, 0.0), max(bound, 0.0)
        fitted = _solve_smo(kernel, sign, low, high)
        for i in range(n):
            if fold[i] == test_fold:
                scores[i] = fitted[i]
    return scores


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_smo(
    kernel: np.ndarray, sign: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Fit signed dual weights in [``low``, ``high``] by SMO; return the decision values."""
    n = len(sign)
    dual, residual = np.zeros(n), sign.copy()
    max_residual = min_residual = 0.0
    for _ in range(_MAX_STEPS_PER_PATIENT * n):
        up, max_residual = -1, -np.inf
        for i in range(n):
            if dual[i] < high[i] and residual[i] > max_residual:
                up, max_residual = i, residual[i]
        down, min_residual, gain, step = -1, np.inf, 0.0, 0.0
        for i in range(n):
            if dual[i] > low[i]:
                min_residual = min(min_residual, residual[i])
                gap = max_residual - residual[i]
                if gap > 0:
                    curvature = max(kernel[up, up] + kernel[i, i] - 2 * kernel[up, i], 1e-12)
                    if gap * gap > gain * curvature:
                        down, gain, step = i, gap * gap / curvature, gap / curvature
        if down < 0 or max_residual - min_residual < _TOLERANCE:
            break
        slack_up, slack_down = high[up] - dual[up], dual[down] - low[down]
        step = min(step, slack_up, slack_down)
        dual[up] = high[up] if step == slack_up else dual[up] + step
        dual[down] = low[down] if step == slack_down else dual[down] - step
        for i in range(n):
            residual[i] -= step * (kernel[up, i] - kernel[down, i])
    intercept = (
        (max_residual + min_residual) / 2 if np.isfinite(max_residual + min_residual) else 0.0
    )
    for i in range(n):
        residual[i] = sign[i] - residual[i] + intercept
    return residual
