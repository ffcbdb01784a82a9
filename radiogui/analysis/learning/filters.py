"""Provide univariate feature filters."""

import numpy as np
from scipy.special import stdtr


def compute_t_test_p(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's two-sided pooled-variance t-test p-value; 1 if it is constant."""
    first, second = x[y == 0], x[y == 1]
    dof = len(y) - 2
    pooled = (first.var(axis=0) * len(first) + second.var(axis=0) * len(second)) / dof
    error = np.sqrt(pooled * len(y) / (len(first) * len(second)))
    t = np.abs(first.mean(axis=0) - second.mean(axis=0)) / np.maximum(error, 1e-150)
    return np.where(np.ptp(x, axis=0) > 0, 2 * stdtr(dof, -t), 1)


def select_significant(x: np.ndarray, y: np.ndarray, alpha: float) -> np.ndarray:
    """Return the columns with p under ``alpha``, smallest first, or else the best column."""
    p = compute_t_test_p(x, y)
    return np.argsort(p, kind="stable")[: max(np.count_nonzero(p < alpha), 1)]


def prune_correlated(x: np.ndarray, ranked: np.ndarray, max_correlation: float) -> np.ndarray:
    """Greedily select from ``ranked``, dropping those with |r| over ``max_correlation``."""
    centred = x - x.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-150)
    selected = []
    while len(ranked):
        best, rest = ranked[0], ranked[1:]
        selected.append(best)
        ranked = rest[np.abs(unit[:, best] @ unit[:, rest]) <= max_correlation]
    return np.array(selected)


def compute_dx_scores(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute Qian 2016, equation 10: the squared mean difference over the summed variances."""
    first, second = x[y == 0], x[y == 1]
    variance = first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1)
    return (first.mean(axis=0) - second.mean(axis=0)) ** 2 / np.maximum(variance, 1e-30)
