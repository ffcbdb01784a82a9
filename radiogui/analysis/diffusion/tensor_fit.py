"""Fit the diffusion tensor to many voxels at once, in float32, with voxels on the last axis.

NumPy computes the logarithms and exponentials, which it vectorises. The rest is compiled, with
voxels in the innermost loop so that it vectorises too.
"""

import numpy as np

from radiogui.analysis.imaging.kernels import kernel
from radiogui.core.errors import InputError

_B_UNIT = 1000  # s/mm²: keeps the unknowns near 1, so that float32 is enough
_MAX_CONDITION_NUMBER = 300
_PARAMETER_COUNT = 7
_BLOCK_SIZE = 256  # voxels per block, so that the sums fit in the L1 cache
_NOISE_FLOOR_SNR = 5  # below this, the logarithm of a magnitude signal is biased and skewed
_NOISE_FLOOR_FRACTIONS = (0.08, 0.16)  # of the signals: fully weighted below, unweighted above


class TensorFitter:
    """Fit tensors by weighted least squares on the log signal.

    The weights are the signal that an unweighted fit predicts, to a power: 2 is the weighted fit of
    Veraart et al. (NeuroImage 2013;81:335), and 0 is ordinary least squares. Raises ``InputError``
    if the gradients do not determine a tensor.
    """

    def __init__(self, b_values: np.ndarray, directions: np.ndarray) -> None:
        x, y, z = directions.T
        terms = np.column_stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z])
        # Maps Dxx, Dyy, Dzz, Dxy, Dxz, Dyz (times `_B_UNIT`) and log S0 to each log signal.
        design = np.column_stack([-terms * b_values[:, None] / _B_UNIT, np.ones(len(x))])
        if len(design) < _PARAMETER_COUNT or not np.linalg.cond(design) < _MAX_CONDITION_NUMBER:
            raise InputError(
                "A tensor needs six independent diffusion directions and a b = 0 image, "
                "which this series does not have."
            )
        rows, columns = np.tril_indices(_PARAMETER_COUNT)
        self._design, self._inverse, self._transposed, self._pairs = (
            np.ascontiguousarray(matrix, np.float32)
            for matrix in (
                design,
                np.linalg.pinv(design),
                design.T,
                design.T[rows] * design.T[columns],
            )
        )

    def estimate_weight_power(self, signals: np.ndarray) -> float:
        """Return the power, 0 to 2, for a sample of brain ``signals`` (volumes, voxels).

        Squared weights assume that errors are small against the signal. The power falls with the
        fraction of signals that are near the noise, which is estimated from the residuals and so
        includes misregistration. It falls gradually, so that similar scans get similar fits.
        """
        signals = signals[:, (np.isfinite(signals) & (signals > 0)).all(axis=0)]
        degrees_of_freedom = len(signals) - _PARAMETER_COUNT
        if not signals.size or not degrees_of_freedom:
            return 2
        maxima = signals.max(axis=0)
        logs = np.ascontiguousarray(np.log(signals / maxima), np.float32)
        predicted = maxima * np.exp(_multiply_matrices(self._design, self._fit_tensors(logs, 2)))
        noise_sd = np.sqrt(np.median(((signals - predicted) ** 2).sum(axis=0)) / degrees_of_freedom)
        fraction = np.mean(predicted < _NOISE_FLOOR_SNR * noise_sd)
        return float(np.interp(fraction, _NOISE_FLOOR_FRACTIONS, (2, 0)))

    def fit_maps(self, logs: np.ndarray, weight_power: float = 2) -> np.ndarray:
        """Fit `logs` (volumes, voxels). Return (5, voxels): FA, MD in mm²/s, and colour FA."""
        return _compute_scalar_maps(self._fit_tensors(logs, weight_power))

    def _fit_tensors(self, logs: np.ndarray, weight_power: float) -> np.ndarray:
        tensors = _multiply_matrices(self._inverse, logs)
        predicted = _multiply_matrices(self._design, tensors)
        residuals = logs - predicted
        np.clip(predicted, -6, 2, out=predicted)
        predicted *= weight_power
        weights = np.exp(predicted, out=predicted)
        residuals *= weights
        # Solving for the correction to the unweighted fit keeps rounding errors small.
        tensors += _solve_symmetric(
            _multiply_matrices(self._pairs, weights),
            _multiply_matrices(self._transposed, residuals),
        )
        return tensors


@kernel
def _multiply_matrices(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``matrix @ rows`` without BLAS, whose threads would oversubscribe the cores."""
    result = np.zeros((len(matrix), rows.shape[1]), np.float32)
    last = len(rows) - 1
    for start in range(0, rows.shape[1], _BLOCK_SIZE):
        block = range(np.uint64(start), np.uint64(min(start + _BLOCK_SIZE, rows.shape[1])))
        for i in range(len(matrix)):
            for p in range(0, len(rows), 4):  # unrolled four times
                q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
                a, b = matrix[i, p], matrix[i, q] * np.float32(q > p)
                c, d = matrix[i, r] * np.float32(r > q), matrix[i, s] * np.float32(s > r)
                for v in block:
                    result[i, v] += (
                        a * rows[p, v] + b * rows[q, v] + c * rows[r, v] + d * rows[s, v]
                    )
    return result


@kernel
def _solve_symmetric(lower: np.ndarray, rhs: np.ndarray) -> np.ndarray:
    """Solve packed lower-triangular symmetric systems in place; much faster than LAPACK."""
    voxels = range(rhs.shape[1])
    min_pivot = np.empty_like(rhs)
    for i in range(_PARAMETER_COUNT):
        for v in voxels:
            min_pivot[i, v] = lower[i * (i + 3) // 2, v] * np.float32(1e-6)
    factor = np.empty(rhs.shape[1], np.float32)
    for j in range(_PARAMETER_COUNT):
        pivot = lower[j * (j + 3) // 2]
        for v in voxels:
            pivot[v] = max(pivot[v], min_pivot[j, v])
        for i in range(_PARAMETER_COUNT - 1, j, -1):
            row = i * (i + 1) // 2
            for v in voxels:
                factor[v] = lower[row + j, v] / pivot[v]
            _subtract_product(rhs[i], factor, rhs[j])
            for k in range(j + 1, i + 1):
                _subtract_product(lower[row + k], factor, lower[k * (k + 1) // 2 + j])
    for j in range(_PARAMETER_COUNT - 1, -1, -1):
        for i in range(j + 1, _PARAMETER_COUNT):
            _subtract_product(rhs[j], lower[i * (i + 1) // 2 + j], rhs[i])
        for v in voxels:
            rhs[j, v] /= lower[j * (j + 3) // 2, v]
    return rhs


@kernel
def _subtract_product(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for v in range(total.size):
        total[v] -= first[v] * second[v]


@kernel
def _compute_scalar_maps(tensors: np.ndarray) -> np.ndarray:
    """Return FA, MD and colour FA. Negative eigenvalues are clipped to 0, so FA is at most 1."""
    maps = np.empty((5, tensors.shape[1]), np.float32)
    for v in range(tensors.shape[1]):
        mean = (tensors[0, v] + tensors[1, v] + tensors[2, v]) / 3
        a, b, c = tensors[0, v] - mean, tensors[1, v] - mean, tensors[2, v] - mean
        d, e, f = tensors[3, v], tensors[4, v], tensors[5, v]
        # The trigonometric solution of the characteristic cubic.
        spread = np.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6)
        determinant = a * (b * c - f * f) - d * (d * c - e * f) + e * (d * f - b * e)
        cosine = _trisect_cosine(min(max(determinant / (2 * spread**3 + 1e-27), -1.0), 1.0))
        along, across = spread * cosine, spread * np.sqrt(max(3 - 3 * cosine**2, 0.0))
        first = max(mean + 2 * along, 0.0)
        second, third = max(mean - along + across, 0.0), max(mean - along - across, 0.0)
        md, norm_sq = (first + second + third) / 3, first**2 + second**2 + third**2
        deviation = (first - md) ** 2 + (second - md) ** 2 + (third - md) ** 2
        fa = min(np.sqrt(1.5 * deviation / max(norm_sq, 1e-8)), 1.0)
        # The adjugate of D - λI is a multiple of v vᵀ, so its diagonal holds the squares.
        a, b, c = a - 2 * along, b - 2 * along, c - 2 * along
        x, y, z = abs(b * c - f * f), abs(a * c - e * e), abs(a * b - d * d)
        scale = fa * fa / max(x + y + z, 1e-20)
        maps[0, v], maps[1, v] = fa, md / _B_UNIT
        maps[2, v], maps[3, v] = np.sqrt(scale * x), np.sqrt(scale * y)
        maps[4, v] = np.sqrt(scale * z)
    return maps


@kernel
def _trisect_cosine(cosine: float) -> float:
    return np.cos(np.arccos(np.float32(cosine)) / np.float32(3))
