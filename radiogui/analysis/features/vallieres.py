"""Compute the 43 textures of Vallières et al., Phys Med Biol 2015;60:5471.

They differ from the IBSI's: directions are merged with weights of 1, √2 and √3, and several
features are scaled differently. The ``ibsi`` set has the standard ones.
"""

import numpy as np

from radiogui.analysis.features import matrix_features
from radiogui.analysis.features.statistics import compute_histogram, compute_moments
from radiogui.analysis.features.texture_matrices import DISTANCES, RoiVoxelIndex
from radiogui.core.errors import RoiError

_GLOBAL_BINS = 100
# Each of their names, with the IBSI's feature that it equals or starts from
_GLCM = {
    "energy": "energy",
    "contrast": "contrast",
    "entropy": "joint_entr",
    "homogeneity": "inv_diff",
    "correlation": "corr",
    "sum_average": "joint_avg",
    "variance": "joint_var",
    "dissimilarity": "dissimilarity",
    "autocorrelation": "auto_corr",
}
_EMPHASES = ("lgre", "hgre", "srlge", "srhge", "lrlge", "lrhge")
_IBSI_RUN_NAMES = ("sre", "lre", "glnu_norm", "rlnu_norm", "r_perc", *_EMPHASES)
_GLRLM = ("sre", "lre", "gln", "rln", "rp", *_EMPHASES, "glv", "rlv")
_ZONE_EMPHASES = ("lgze", "hgze", "szlge", "szhge", "lzlge", "lzhge")
_IBSI_ZONE_NAMES = ("sze", "lze", "glnu_norm", "zsnu_norm", "z_perc", *_ZONE_EMPHASES)
_GLSZM = ("sze", "lze", "gln", "zsn", "zp", *_ZONE_EMPHASES, "glv", "zsv")

TEXTURES = (
    *(f"global_{name}" for name in ("variance", "skewness", "kurtosis")),
    *(f"glcm_{name}" for name in _GLCM),
    *(f"glrlm_{name}" for name in _GLRLM),
    *(f"glszm_{name}" for name in _GLSZM),
    *(f"ngtdm_{name}" for name in ("coarseness", "contrast", "busyness", "complexity", "strength")),
)


def compute_global_textures(values: np.ndarray) -> list[float]:
    """Compute the first three ``TEXTURES``: moments of the bin index in a 100-bin histogram."""
    bins = np.arange(1.0, _GLOBAL_BINS + 1)
    _, variance, skewness, kurtosis = compute_moments(bins, compute_histogram(values, _GLOBAL_BINS))
    return [variance, skewness, kurtosis - 3]


def compute_matrix_textures(
    voxel_index: RoiVoxelIndex, levels: np.ndarray, level_count: int
) -> dict[str, float]:
    """Compute the 40 matrix-based ``TEXTURES``, in order."""
    matrices = voxel_index.compute_matrices(levels, level_count, weighted=True)
    if not matrices.tone_counts.any():
        raise RoiError("The ROI is too small or too thin for its texture to be measured.")
    pairs = np.einsum("d,dij->ij", DISTANCES, matrices.pairs)
    runs = np.einsum("d,dij->ij", DISTANCES, matrices.runs)
    glcm = matrix_features.compute_glcm_features(pairs[None])
    for scaled in ("joint_avg", "joint_var"):
        glcm[scaled] = glcm[scaled] / level_count**2
    glrlm = matrix_features.compute_glrlm_features(runs[None])
    glszm = matrix_features.compute_glszm_features(matrices.zones[None], matrices.zone_sizes)
    values = [
        *(glcm[name][0] for name in _GLCM.values()),
        *(glrlm[name][0] for name in _IBSI_RUN_NAMES),
        *_compute_cell_variances(runs, np.arange(1, runs.shape[1] + 1)),
        *(glszm[name][0] for name in _IBSI_ZONE_NAMES),
        *_compute_cell_variances(matrices.zones, matrices.zone_sizes),
        *matrix_features.compute_ngtdm_features(
            matrices.tone_counts, matrices.tone_differences
        ).values(),
    ]
    return dict(zip(TEXTURES[3:], map(float, values), strict=True))


def _compute_cell_variances(counts: np.ndarray, sizes: np.ndarray) -> list[float]:
    """Compute the variances of level x p and size x p over all cells, including empty ones."""
    p, cells = counts / counts.sum(), len(counts) * sizes[-1]
    weighted = (p * np.arange(1, len(counts) + 1)[:, None], p * sizes)
    return [(term**2).sum() / cells - (term.sum() / cells) ** 2 for term in weighted]
