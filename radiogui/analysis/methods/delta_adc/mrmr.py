"""Select features by minimum redundancy, maximum relevance (Ding and Peng 2005)."""

import numpy as np
from scipy.special import xlogy

from radiogui.analysis.learning.svm_folds import assign_stratified_folds


def discretise_ternary(x: np.ndarray) -> np.ndarray:
    """Return 0, 1 or 2 for values below, within or above half an SD of the column's mean."""
    centred, threshold = x - x.mean(axis=0), x.std(axis=0) / 2
    return 1 + (centred > threshold).astype(np.int8) - (centred < -threshold)


def select_mrmr(x: np.ndarray, y: np.ndarray, count: int) -> list[int]:
    """Return ``count`` columns in selection order, by mutual information difference (MID)."""
    n, column_count = x.shape
    states = discretise_ternary(x)
    indicators = np.hstack([states == state for state in range(3)]).astype(np.float32)
    n_log_n = xlogy(np.arange(n + 1), np.arange(n + 1))
    marginal_term = n_log_n[indicators.sum(axis=0).astype(int)].reshape(3, column_count).sum(axis=0)

    def compute_mutual_information(other: np.ndarray) -> np.ndarray:
        joint = ((np.arange(3)[:, None] == other).astype(np.float32) @ indicators).astype(int)
        joint_term = n_log_n[joint].reshape(9, column_count).sum(axis=0)
        return (joint_term - marginal_term - n_log_n[np.bincount(other)].sum() + n_log_n[n]) / n

    # A constant column has no redundancy, so would be selected after the informative ones.
    relevance = np.where(np.ptp(states, axis=0) > 0, compute_mutual_information(y), -1e6)
    selected, redundancy = [int(relevance.argmax())], np.zeros(column_count)
    while len(selected) < min(count, column_count):
        redundancy += compute_mutual_information(states[:, selected[-1]])
        relevance[selected[-1]] = -np.inf
        selected.append(int((relevance - redundancy / len(selected)).argmax()))
    return selected


def select_most_stable(
    x: np.ndarray,
    y: np.ndarray,
    count: int,
    rng: np.random.Generator,
    repeat_count: int = 50,
    fold_count: int = 5,
    top_count: int = 10,
) -> list[int]:
    """Return the ``count`` columns most often in mRMR's ``top_count`` across training folds.

    Ties are broken by selection order.
    """
    votes = np.zeros(x.shape[1])
    for _ in range(repeat_count):
        fold = assign_stratified_folds(y, fold_count, rng)
        for test_fold in range(fold.max() + 1):
            selected = select_mrmr(x[fold != test_fold], y[fold != test_fold], top_count)
            votes[selected] += 1 - np.arange(len(selected)) / (
                top_count * repeat_count * fold_count
            )
    return np.argsort(-votes, kind="stable")[:count].tolist()
