"""Compute the IBSI intensity statistics and histogram features, keyed by IBSI tag."""

import math

import numpy as np
from numba import njit

from radiogui.analysis.features.statistics import (
    compute_central_moments,
    compute_entropy_bits,
    compute_moments,
)


def compute_intensity_features(values: np.ndarray) -> dict[str, float]:
    ordered = np.sort(values).astype(float)
    features = _describe_distribution(ordered, None)
    mean_square = features["var"] + features["mean"] ** 2
    features |= {"energy": mean_square * ordered.size, "rms": math.sqrt(mean_square)}
    return {f"stat_{name}": value for name, value in features.items()}


def compute_histogram_features(counts: np.ndarray) -> dict[str, float]:
    levels = np.arange(1.0, counts.size + 1)
    p = counts / counts.sum()
    gradient = np.gradient(counts)
    modes = levels[counts == counts.max()]
    features = _describe_distribution(levels, counts) | {
        "mode": modes[np.argmin(np.abs(modes - p @ levels))],
        "entropy": compute_entropy_bits(p),
        "uniformity": p @ p,
        "max_grad": gradient.max(),
        "max_grad_g": levels[gradient.argmax()],
        "min_grad": gradient.min(),
        "min_grad_g": levels[gradient.argmin()],
    }
    return {f"ih_{name}": float(value) for name, value in features.items()}


def _describe_distribution(ordered: np.ndarray, counts: np.ndarray | None) -> dict[str, float]:
    """Summarise the ascending values ``ordered``, weighted by ``counts`` if given."""
    mean, variance, skewness, kurtosis = compute_moments(ordered, counts)
    weights = np.empty(0) if counts is None else counts
    p10, q1, median, q3, p90 = _compute_percentiles(ordered, weights).tolist()
    robust = slice(ordered.searchsorted(p10), ordered.searchsorted(p90, "right"))
    middle = ordered[robust], weights[robust]
    return {
        "mean": mean,
        "var": variance,
        "skew": skewness,
        "kurt": kurtosis - 3,
        "median": median,
        "min": float(ordered[0]),
        "p10": p10,
        "p90": p90,
        "max": float(ordered[-1]),
        "iqr": q3 - q1,
        "range": float(ordered[-1] - ordered[0]),
        "mad": _compute_mean_deviation(ordered, weights, mean),
        "rmad": _compute_mean_deviation(*middle, compute_central_moments(*middle)[0]),
        "medad": _compute_mean_deviation(ordered, weights, median),
        "cov": math.sqrt(variance) / mean if mean else 0.0,
        "qcod": (q3 - q1) / (q3 + q1) if q3 + q1 else 0.0,
    }


@njit(cache=True, nogil=True)
def _compute_percentiles(ordered: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute percentiles 10, 25, 50, 75 and 90. Empty ``weights`` means equal weights."""
    percentiles, total = np.zeros(5), 0.0 if weights.size else float(ordered.size)
    for weight in weights:
        total += weight
    for n, quantile in enumerate((0.1, 0.25, 0.5, 0.75, 0.9)):
        rank = (total - 1) * quantile
        below = _get_value_at_rank(ordered, weights, np.floor(rank))
        above = _get_value_at_rank(ordered, weights, np.ceil(rank))
        percentiles[n] = below + (above - below) * (rank - np.floor(rank))
    return percentiles


@njit(cache=True, nogil=True)
def _get_value_at_rank(ordered: np.ndarray, weights: np.ndarray, rank: float) -> float:
    for n in range(weights.size):
        rank -= weights[n]
        if rank < 0:
            return ordered[n]
    return ordered[int(rank)]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _compute_mean_deviation(values: np.ndarray, weights: np.ndarray, centre: float) -> float:
    """Compute the mean absolute deviation from ``centre``, or 0 if ``values`` is empty."""
    count = total = 0.0
    for n in range(values.size):
        weight = weights[n] if weights.size else 1.0
        count, total = count + weight, total + weight * abs(values[n] - centre)
    return total / count if count else 0.0
