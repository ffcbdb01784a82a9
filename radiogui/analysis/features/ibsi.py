"""Compute the IBSI statistics, histogram, GLCM, GLRLM, GLSZM and NGTDM features in 3D.

Zwanenburg et al., Radiology 2020;295:328. The image is not resampled, filtered or re-segmented.
"""

import math

import numpy as np

from radiogui.analysis.features import first_order, matrix_features
from radiogui.analysis.features.region import resample_roi_to_image, sample_image
from radiogui.analysis.features.statistics import assign_equal_width_bins
from radiogui.analysis.features.texture_matrices import RoiVoxelIndex, TextureMatrices
from radiogui.core.errors import InputError, RoiError
from radiogui.core.volume import Mask, Volume

DEFAULT_LEVELS = 32
MAX_LEVELS = 1024  # the 13 co-occurrence matrices grow with its square


def compute_ibsi_features(
    volume: Volume, roi: Mask, bin_width: float | None = None
) -> dict[str, float]:
    """Compute the features, keyed by IBSI tag. NaN voxels are excluded from `roi`."""
    roi = resample_roi_to_image(roi, volume, "image")
    pixels = sample_image(roi, volume, "image")
    return compute_array_features(pixels, roi.data & ~np.isnan(pixels), bin_width)


def compute_array_features(
    pixels: np.ndarray, mask: np.ndarray, bin_width: float | None = None
) -> dict[str, float]:
    values = pixels[mask]
    levels = discretise_values(values, bin_width)
    matrices = RoiVoxelIndex(mask).compute_matrices(levels, int(levels.max()))
    if not matrices.tone_counts.any():
        raise RoiError("No two voxels of the ROI touch, so it has no texture to measure.")
    features = first_order.compute_intensity_features(
        values
    ) | first_order.compute_histogram_features(matrices.histogram)
    return features | _compute_textures(matrices)


def discretise_values(values: np.ndarray, bin_width: float | None) -> np.ndarray:
    """Return grey levels from 1, in bins of ``bin_width`` from the minimum of ``values``.

    If ``bin_width`` is None, use 32 bins, or a width of 1 for integers that span less than 32.
    """
    span = float(np.ptp(values))
    if bin_width is None:
        if span >= DEFAULT_LEVELS or np.any(values != np.rint(values)):
            return assign_equal_width_bins(values, DEFAULT_LEVELS)
        bin_width = 1
    if not 0 < bin_width < math.inf:
        raise InputError("The bin width must be a number above zero.")
    if not 1 <= span / bin_width < MAX_LEVELS:
        raise InputError(
            f"The values in the ROI span {span:.4g}, so a bin width of {bin_width:g} does not give "
            f"between 2 and {MAX_LEVELS} grey levels: try {span / DEFAULT_LEVELS:.2g}."
        )
    return (np.subtract(values, values.min(), dtype=float) / bin_width).astype(np.uint16) + 1


def _compute_textures(matrices: TextureMatrices) -> dict[str, float]:
    features = {}
    pairs = matrices.pairs[matrices.pairs.sum(axis=(1, 2)) > 0]
    for family, measure, by_direction in (
        ("cm", matrix_features.compute_glcm_features, pairs),
        ("rlm", matrix_features.compute_glrlm_features, matrices.runs),
    ):
        values = measure(np.concatenate([by_direction, by_direction.sum(axis=0, keepdims=True)]))
        table = np.array(list(values.values()))
        averaged, merged = table[:, :-1].mean(axis=1).tolist(), table[:, -1].tolist()
        for name, average, combined in zip(values, averaged, merged, strict=True):
            features[f"{family}_{name}_3D_avg"] = average
            features[f"{family}_{name}_3D_comb"] = combined
    zones = matrix_features.compute_glszm_features(matrices.zones[None], matrices.zone_sizes)
    tones = matrix_features.compute_ngtdm_features(matrices.tone_counts, matrices.tone_differences)
    features |= {f"szm_{name}_3D": float(value[0]) for name, value in zones.items()}
    return features | {f"ngt_{name}_3D": float(value) for name, value in tones.items()}
