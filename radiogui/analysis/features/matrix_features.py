"""Compute the IBSI features of each texture matrix, keyed by IBSI short name.

A leading axis, such as the 13 directions, is preserved in each feature's values.
"""

import numpy as np
from numba import njit

from radiogui.analysis.features.statistics import compute_central_moments

Features = dict[str, np.ndarray]

_GLCM_NAMES = (
    "joint_max joint_avg joint_var joint_entr diff_avg diff_var diff_entr sum_avg sum_var sum_entr "
    "energy contrast dissimilarity inv_diff inv_diff_norm inv_diff_mom inv_diff_mom_norm inv_var "
    "corr auto_corr clust_tend clust_shade clust_prom info_corr1 info_corr2"
)
_MAX_COARSENESS = 1e6  # the IBSI's value for a flat region


def compute_glcm_features(counts: np.ndarray) -> Features:
    """Compute GLCM features of n symmetric, non-empty ``counts`` (n, levels, levels)."""
    return dict(
        zip(_GLCM_NAMES.split(), _compute_glcm_values(np.ascontiguousarray(counts)), strict=True)
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_glcm_values(counts: np.ndarray) -> np.ndarray:
    """Return the features as (25, n), in the order of ``_GLCM_NAMES``."""
    size, features = counts.shape[1], np.zeros((25, len(counts)))
    for n in range(len(counts)):
        marginal, by_difference, by_sum = np.zeros(size), np.zeros(size), np.zeros(2 * size - 1)
        scale, largest, energy, joint = 1 / counts[n].sum(), 0.0, 0.0, 0.0
        for i in range(size):
            for j in range(i + 1):
                p = counts[n, i, j] * scale
                if p > 0:
                    pair_p = p if i == j else 2 * p
                    marginal[i] += pair_p / 2
                    marginal[j] += pair_p / 2
                    by_difference[i - j] += pair_p
                    by_sum[i + j] += pair_p
                    largest, energy = max(largest, p), energy + pair_p * p
                    joint -= pair_p * np.log2(p)
        marginal_entropy, mean, variance, _, _ = _describe_distribution(marginal, 1.0)
        gap_entropy, mean_gap, gap_variance, _, _ = _describe_distribution(by_difference, 0.0)
        sum_entropy, mean_sum, tendency, shade, prominence = _describe_distribution(by_sum, 2.0)
        inverse = inverse_normalised = moment = moment_normalised = inverse_variance = 0.0
        for k in range(size):
            inverse += by_difference[k] / (1 + k)
            inverse_normalised += by_difference[k] / (1 + k / size)
            moment += by_difference[k] / (1 + k * k)
            moment_normalised += by_difference[k] / (1 + k * k / (size * size))
            inverse_variance += by_difference[k] / (k * k) if k else 0.0
        contrast = gap_variance + mean_gap * mean_gap
        covariance, information = (tendency - contrast) / 4, max(2 * marginal_entropy - joint, 0.0)
        varied = variance > 1e-12
        values = (
            largest,  # joint_max
            mean,
            variance,
            joint,
            mean_gap,  # diff_avg
            gap_variance,
            gap_entropy,
            mean_sum,  # sum_avg
            tendency,
            sum_entropy,
            energy,
            contrast,
            mean_gap,  # dissimilarity
            inverse,
            inverse_normalised,
            moment,
            moment_normalised,
            inverse_variance,
            covariance / variance if varied else 1.0,  # corr
            covariance + mean * mean,  # auto_corr
            tendency,
            shade,
            prominence,
            -information / marginal_entropy if varied else 0.0,  # info_corr1
            np.sqrt(1 - np.exp(-2 * information)),
        )
        for index in range(len(values)):
            features[index, n] = values[index]
    return features


@njit(cache=True, nogil=True)
def _describe_distribution(
    p: np.ndarray, lowest: float
) -> tuple[float, float, float, float, float]:
    """Return entropy, mean and three central moments of ``p`` over integers from ``lowest``."""
    entropy, numbers = 0.0, np.zeros(p.size)
    for k in range(p.size):
        numbers[k] = lowest + k
        entropy -= p[k] * np.log2(p[k]) if p[k] > 0 else 0.0
    return (entropy, *compute_central_moments(numbers, p))


def compute_glrlm_features(counts: np.ndarray) -> Features:
    """Compute GLRLM features of ``counts`` (n, levels, longest run)."""
    names = "sre lre lgre hgre srlge srhge lrlge lrhge glnu glnu_norm rlnu rlnu_norm r_perc"
    values = _compute_level_size_values(
        np.ascontiguousarray(counts), np.arange(1, counts.shape[2] + 1)
    )
    return dict(zip([*names.split(), "gl_var", "rl_var", "rl_entr"], values, strict=True))


def compute_glszm_features(counts: np.ndarray, sizes: np.ndarray) -> Features:
    """Compute GLSZM features of ``counts`` (n, levels, sizes)."""
    names = "sze lze lgze hgze szlge szhge lzlge lzhge glnu glnu_norm zsnu zsnu_norm z_perc"
    values = _compute_level_size_values(np.ascontiguousarray(counts), sizes)
    return dict(zip([*names.split(), "gl_var", "zs_var", "zs_entr"], values, strict=True))


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_level_size_values(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the features as (16, n), in the order of ``compute_glrlm_features``."""
    features = np.zeros((16, len(counts)))
    for n in range(len(counts)):
        total, values, by_size = counts[n].sum(), features[:, n], np.zeros(sizes.size)
        mean_level = mean_size = 0.0
        for row in range(counts.shape[1]):
            fraction = short = long = 0.0
            for column in range(sizes.size):
                if counts[n, row, column] > 0:
                    p, size = counts[n, row, column] / total, float(sizes[column])
                    fraction, short, long = fraction + p, short + p / size**2, long + p * size**2
                    by_size[column] += p
                    mean_size += p * size
                    values[15] -= p * np.log2(p)
            high = (row + 1.0) * (row + 1.0)
            low = 1 / high
            emphases = short, long, fraction * low, fraction * high
            for index, term in enumerate(
                (*emphases, short * low, short * high, long * low, long * high)
            ):
                values[index] += term
            values[9] += fraction**2
            mean_level += fraction * (row + 1)
        for fraction in by_size:
            values[11] += fraction**2
        values[8], values[10], values[12] = values[9] * total, values[11] * total, 1 / mean_size
        values[13], values[14] = (
            max(values[3] - mean_level**2, 0.0),
            max(values[1] - mean_size**2, 0.0),
        )
    return features


def compute_ngtdm_features(counts: np.ndarray, differences: np.ndarray) -> dict[str, float]:
    """Compute the five NGTDM features from the matrix's two columns."""
    names = "coarseness", "contrast", "busyness", "complexity", "strength"
    return dict(zip(names, _compute_ngtdm_values(counts, differences), strict=True))


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_ngtdm_values(counts: np.ndarray, s: np.ndarray) -> tuple[float, ...]:
    voxels = total = weighted = occupied = 0.0
    for i in range(counts.size):
        voxels, occupied = voxels + counts[i], occupied + (counts[i] > 0)
        total, weighted = total + s[i], weighted + counts[i] * s[i]
    weighted /= voxels
    contrast = spread = complexity = strength = 0.0
    for i in range(counts.size):
        for j in range(i):  # each pair of levels then counts twice
            p, q, gap = counts[i] / voxels, counts[j] / voxels, i - j
            if p > 0 and q > 0:
                contrast += 2 * p * q * gap * gap
                spread += 2 * abs((i + 1) * p - (j + 1) * q)
                complexity += 2 * gap * (p * s[i] + q * s[j]) / (p + q)
                strength += 2 * (p + q) * gap * gap
    has_texture = weighted > 1 / _MAX_COARSENESS
    return (
        1 / weighted if has_texture else _MAX_COARSENESS,
        contrast * total / (occupied * (occupied - 1) * voxels) if occupied > 1 else 0.0,
        weighted / spread if spread > 1e-12 else 0.0,
        complexity / voxels,
        strength / total if has_texture else 0.0,
    )
