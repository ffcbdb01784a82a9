"""Compute first-order statistics of the values in an ROI."""

import numpy as np
from numba import njit

MAX_RATIO = 100


def compute_bounded_ratio(numerator: float, denominator: float) -> float:
    """Divide, clipping to ±``MAX_RATIO`` for a denominator near zero. 0 / 0 is 1."""
    if numerator == denominator:
        return 1.0
    return float(
        numerator / np.copysign(max(abs(denominator), abs(numerator) / MAX_RATIO), denominator)
    )


def compute_moments(values: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, ...]:
    """Return mean, population variance, skewness and kurtosis (3 if Gaussian or constant)."""
    weights = np.empty(0) if counts is None else np.asarray(counts, float)
    mean, variance, third, fourth = compute_central_moments(
        np.ascontiguousarray(values, float), weights
    )
    if variance <= (1e-12 * mean) ** 2:
        return mean, 0.0, 0.0, 3.0
    return mean, variance, third / variance**1.5, fourth / variance**2


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def compute_central_moments(
    values: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float, float]:
    """Return the mean and central moments 2 to 4. Empty ``weights`` means equal weights."""
    count = total = second = third = fourth = 0.0
    origin = values[0] if values.size else 0.0  # so that the mean of equal values is exact
    for n in range(values.size):
        weight = weights[n] if weights.size else 1.0
        count, total = count + weight, total + weight * (values[n] - origin)
    mean = origin + total / count
    for n in range(values.size):
        centred = values[n] - mean
        square = centred * centred * (weights[n] if weights.size else 1.0)
        second, third = second + square, third + square * centred
        fourth += square * centred * centred
    return mean, second / count, third / count, fourth / count


def assign_equal_width_bins(values: np.ndarray, bin_count: int) -> np.ndarray:
    """Return each value's bin, from 1, with the bins spanning the range of ``values``."""
    low = values.min()
    return _assign_bins(values, float(low), float(values.max() - low) or 1.0, bin_count)


@njit(cache=True, nogil=True, error_model="numpy")
def _assign_bins(values: np.ndarray, low: float, span: float, bin_count: int) -> np.ndarray:
    levels = np.empty(values.size, np.uint16)
    for n in range(values.size):
        # Multiplying first keeps a whole number that lies on an edge exactly on it.
        levels[n] = 1 + int(min((values[n] - low) * bin_count / span, bin_count - 1.0))
    return levels


def compute_histogram(values: np.ndarray, bin_count: int) -> np.ndarray:
    return np.bincount(assign_equal_width_bins(values, bin_count), minlength=bin_count + 1)[1:]


def compute_entropy_bits(p: np.ndarray, axis: int | tuple[int, ...] = -1) -> np.ndarray:
    """Compute the entropy in bits of probabilities ``p`` that sum to 1 over ``axis``."""
    terms = np.maximum(p, 1e-300)
    np.log2(terms, out=terms)
    terms *= p
    return 0.0 - terms.sum(axis=axis)
