"""Compute Gao's 36 ADC features at each of three visits, and their changes."""

import math
from collections.abc import Sequence

import numpy as np

from radiogui.analysis.features.quantisation import quantise_uniform
from radiogui.analysis.features.statistics import (
    compute_bounded_ratio,
    compute_entropy_bits,
    compute_histogram,
    compute_moments,
)
from radiogui.analysis.features.texture_matrices import RoiVoxelIndex
from radiogui.analysis.features.vallieres import TEXTURES, compute_matrix_textures
from radiogui.core.volume import Mask

LEVEL_COUNT = 32
FEATURES = (
    *("volume", "mean", "median", "sd", "min", "max", "range", "p10", "p25", "p75", "p90"),
    *("skewness", "kurtosis", "energy", "entropy"),
    *(name for name in TEXTURES if name.startswith(("glcm", "glrlm")) and name != "glrlm_rlv"),
)
_VISIT_PAIRS = ((2, 1), (3, 1), (3, 2))


def compute_visit_features(adc_mm2_s: np.ndarray, roi: Mask) -> dict[str, float]:
    """Compute 15 global, 9 GLCM and 12 GLRLM features of ADCs in ``array[roi.data]`` order."""
    values = adc_mm2_s.astype(float)
    mean, variance, skewness, kurtosis = compute_moments(values)
    p10, p25, median, p75, p90 = np.percentile(values, (10, 25, 50, 75, 90), method="hazen")
    features = {
        "volume": roi.volume_ml,
        "mean": mean,
        "median": median,
        "sd": math.sqrt(variance * values.size / (values.size - 1)),
        "min": values.min(),
        "max": values.max(),
        "range": np.ptp(values),
        "p10": p10,
        "p25": p25,
        "p75": p75,
        "p90": p90,
        "skewness": skewness,
        "kurtosis": kurtosis,
        "energy": values @ values,
        "entropy": compute_entropy_bits(compute_histogram(values, LEVEL_COUNT) / values.size),
    }
    features |= compute_matrix_textures(
        RoiVoxelIndex(roi.data), quantise_uniform(values, LEVEL_COUNT), LEVEL_COUNT
    )
    return {name: float(features[name]) for name in FEATURES}


def add_change_features(visits: Sequence[dict[str, float]]) -> dict[str, float]:
    """Flatten ``visits``, and add the difference and ratio between each pair of them.

    ``t2.p10`` is a value at visit 2, ``d21.p10`` its increase since visit 1, and ``r21.p10`` their
    ratio.
    """
    blocks = {f"t{n}": visit for n, visit in enumerate(visits, 1)}
    for letter, compare in (("d", float.__sub__), ("r", compute_bounded_ratio)):
        for later, earlier in _VISIT_PAIRS:
            current, previous = visits[later - 1], visits[earlier - 1]
            blocks[f"{letter}{later}{earlier}"] = {
                k: compare(current[k], previous[k]) for k in current
            }
    return {
        f"{prefix}.{k}": value for prefix, block in blocks.items() for k, value in block.items()
    }
