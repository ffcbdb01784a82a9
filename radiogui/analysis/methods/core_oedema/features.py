"""Compute a tumour's shape features and its T2 contrast with its oedema.

Every feature is invariant to scaling and shifting the T2, so none depends on scanner units. All
derive from the per-region statistics that An et al. published for each patient, so one function
serves both their table and images.
"""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class IntensityStatistics:
    """Percentiles of an image's values in one region."""

    p10: float
    median: float
    p90: float
    iqr: float

    @classmethod
    def from_values(cls, values: np.ndarray) -> IntensityStatistics:
        p10, p25, median, p75, p90 = np.percentile(values, [10, 25, 50, 75, 90]).tolist()
        return cls(p10, median, p90, p75 - p25)

    @property
    def skew(self) -> float:
        """Kelly's skewness, which unlike the third moment is robust to outliers."""
        return (self.p90 + self.p10 - 2 * self.median) / (self.p90 - self.p10)


@dataclass(frozen=True)
class ShapeStatistics:
    """Shape as PyRadiomics defines it: an axis is four SDs of the voxel centres."""

    volume_ml: float
    major_axis_mm: float
    elongation: float  # second axis over first
    flatness: float  # third axis over first

    @classmethod
    def from_region(cls, region: np.ndarray) -> ShapeStatistics:
        """Measure ``region``, a boolean array of 1 mm voxels."""
        centres = np.argwhere(region)
        least, minor, major = 4 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(centres.T, ddof=0))))
        return cls(len(centres) / 1000, float(major), float(minor / major), float(least / major))


SHAPE_FEATURES = (
    "log_core_volume",
    "log_oedema_to_core_volume",
    "log_oedema_to_core_length",
    "core_elongation",
    "core_flatness",
    "oedema_elongation",
    "oedema_flatness",
)
_T2_STATISTICS = ("p10_contrast", "median_contrast", "p90_contrast", "log_iqr_ratio", "skew")
CORE_T2_FEATURES = (*(f"core_t2_{name}" for name in _T2_STATISTICS), "oedema_t2_skew")
ENHANCING_T2_FEATURES = (*(f"enhancing_t2_{name}" for name in _T2_STATISTICS), "oedema_t2_skew")
FEATURE_NAMES = tuple(dict.fromkeys(SHAPE_FEATURES + CORE_T2_FEATURES + ENHANCING_T2_FEATURES))

# A tumour that is brighter than its oedema on T1c by less than this many of the oedema's IQRs
# does not enhance, or its outline has missed it.
MIN_ENHANCEMENT_IQRS = 0.5


def is_enhancing(tumour_t1c: IntensityStatistics, oedema_t1c: IntensityStatistics) -> bool:
    return tumour_t1c.median - oedema_t1c.median > MIN_ENHANCEMENT_IQRS * oedema_t1c.iqr


def compute_features(
    core: ShapeStatistics,
    oedema: ShapeStatistics,
    core_t2: IntensityStatistics,
    oedema_t2: IntensityStatistics,
    enhancing_t2: IntensityStatistics | None,
) -> dict[str, float]:
    """Return features in ``FEATURE_NAMES`` order, omitting enhancing ones if unknown."""
    shape = (
        math.log(core.volume_ml),
        math.log(oedema.volume_ml / core.volume_ml),
        math.log(oedema.major_axis_mm / core.major_axis_mm),
        core.elongation,
        core.flatness,
        oedema.elongation,
        oedema.flatness,
    )
    features = dict(zip(SHAPE_FEATURES, shape, strict=True))
    for names, region in ((CORE_T2_FEATURES, core_t2), (ENHANCING_T2_FEATURES, enhancing_t2)):
        if region:
            features |= zip(names, _compute_contrasts(region, oedema_t2), strict=True)
    return features


def _compute_contrasts(
    region: IntensityStatistics, oedema: IntensityStatistics
) -> tuple[float, ...]:
    iqr_sum = region.iqr + oedema.iqr
    return (
        (region.p10 - oedema.p10) / iqr_sum,
        (region.median - oedema.median) / iqr_sum,
        (region.p90 - oedema.p90) / iqr_sum,
        math.log(region.iqr / oedema.iqr),
        region.skew,
        oedema.skew,
    )
