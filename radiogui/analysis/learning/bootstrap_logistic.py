"""Fit logistic regression to many bootstrap draws at once.

A draw is a column of counts, so all draws share one design matrix. Each Newton step is three matrix
products and one Cholesky solve, vectorised across the draws.
"""

import numpy as np
from numba import njit

RIDGE = 0.01  # on standardised features: separation is common, and would have no finite fit
_LANES = 128  # draws fitted together, which keeps their working arrays in the cache
_MAX_STEPS = 60
_TOLERANCE = 1e-7  # the Newton decrement, which is twice the log-likelihood still to gain


def fit_draws(x: np.ndarray, y: np.ndarray, counts: np.ndarray, ridge: float = RIDGE) -> np.ndarray:
    """Return coefficients (1 + features, draws), intercept first.

    ``counts`` is (patients, draws). Minimise the negative log-likelihood plus ``ridge`` / 2 times
    the squared coefficients.
    """
    design = np.ones((len(x), x.shape[1] + 1))
    design[:, 1:] = x
    labels = np.asarray(y, float)
    blocks = (counts[:, start : start + _LANES] for start in range(0, counts.shape[1], _LANES))
    return np.hstack(
        [_fit_newton(design, labels, np.ascontiguousarray(block, float), ridge) for block in blocks]
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_newton(design: np.ndarray, y: np.ndarray, counts: np.ndarray, ridge: float) -> np.ndarray:
    patients, terms = design.shape
    lanes = counts.shape[1]
    products = np.empty((terms * (terms + 1) // 2, patients))
    for a in range(terms):
        for b in range(a + 1):
            for i in range(patients):
                products[a * (a + 1) // 2 + b, i] = design[i, a] * design[i, b]
    beta, step = np.zeros((terms, lanes)), np.zeros((terms, lanes))
    gradient, newton_step = np.empty((terms, lanes)), np.empty((terms, lanes))
    error, weight = np.empty((patients, lanes)), np.empty((patients, lanes))
    hessian = np.empty((len(products), lanes))
    initial_slope = np.zeros(lanes)  # directional derivative at the last step's start
    for _ in range(_MAX_STEPS):
        np.dot(design, beta, error)
        for i in range(patients):
            label = y[i]
            for lane in range(lanes):
                response = error[i, lane]
                small = _approximate_neg_exp(abs(response))
                large = 1 / (1 + small)
                probability = large if response > 0 else small * large
                error[i, lane] = counts[i, lane] * (label - probability)
                weight[i, lane] = counts[i, lane] * small * large * large
        np.dot(design.T, error, gradient)
        np.dot(products, weight, hessian)
        for a in range(terms):
            for lane in range(lanes):
                gradient[a, lane] -= ridge * beta[a, lane]
                hessian[a * (a + 3) // 2, lane] += ridge
        _solve_cholesky(hessian, gradient, newton_step)
        if _apply_newton_step(beta, step, initial_slope, gradient, newton_step) < _TOLERANCE:
            break
    return beta


@njit(inline="always")
def _approximate_neg_exp(x: float) -> float:
    """Compute exp(-x) to 1e-9 by a series and six squarings, which vectorise unlike libm."""
    t = min(x, 40.0) * (-1 / 64)
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    value *= value
    value *= value
    value *= value
    value *= value
    value *= value
    return value * value


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve_cholesky(packed: np.ndarray, rhs: np.ndarray, out: np.ndarray) -> None:
    """Solve into ``out`` by Cholesky factorisation of the row-packed lower triangles.

    ``packed`` is overwritten with the factor, with its diagonal inverted.
    """
    terms, lanes = rhs.shape
    for a in range(terms):
        row = a * (a + 1) // 2
        for b in range(a + 1):
            other = b * (b + 1) // 2
            cell = packed[row + b]
            for c in range(b):
                first, second = packed[row + c], packed[other + c]
                for lane in range(lanes):
                    cell[lane] -= first[lane] * second[lane]
            if b < a:
                inverse = packed[other + b]
                for lane in range(lanes):
                    cell[lane] *= inverse[lane]
            else:
                for lane in range(lanes):
                    cell[lane] = 1 / np.sqrt(max(cell[lane], 1e-12))
        for lane in range(lanes):
            out[a, lane] = rhs[a, lane]
        for b in range(a):
            for lane in range(lanes):
                out[a, lane] -= packed[row + b, lane] * out[b, lane]
        for lane in range(lanes):
            out[a, lane] *= packed[row + a, lane]
    for a in range(terms - 1, -1, -1):
        for b in range(a + 1, terms):
            for lane in range(lanes):
                out[a, lane] -= packed[b * (b + 1) // 2 + a, lane] * out[b, lane]
        for lane in range(lanes):
            out[a, lane] *= packed[a * (a + 3) // 2, lane]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _apply_newton_step(
    beta: np.ndarray,
    step: np.ndarray,
    initial_slope: np.ndarray,
    gradient: np.ndarray,
    newton_step: np.ndarray,
) -> float:
    """Take each draw's Newton step, or halve an overshoot; return the largest decrement."""
    terms, lanes = beta.shape
    slope, decrement = np.zeros(lanes), np.zeros(lanes)
    for a in range(terms):
        for lane in range(lanes):
            slope[lane] += gradient[a, lane] * step[a, lane]
            decrement[lane] += gradient[a, lane] * newton_step[a, lane]
    for a in range(terms):
        for lane in range(lanes):
            overshot = slope[lane] < -initial_slope[lane] / 2
            delta = step[a, lane] / 2 if overshot else newton_step[a, lane]
            step[a, lane] = delta
            beta[a, lane] += -delta if overshot else delta
    max_decrement = 0.0
    for lane in range(lanes):
        initial_slope[lane] = (
            initial_slope[lane] / 2 if slope[lane] < -initial_slope[lane] / 2 else decrement[lane]
        )
        max_decrement = max(max_decrement, decrement[lane])
    return max_decrement
