"""Statistics of a few slices that tell anatomy from labels, subtractions and parametric maps."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from radiogui.core.volume import Volume

_MAX_LABEL_COUNT = 128  # FreeSurfer's aparc+aseg has about 110
_MAX_LABEL_VALUE = 16  # tumour segmentations number their labels from 1
_MIN_EQUAL_NEIGHBOUR_FRACTION = 0.6
_MIN_SATURATED_FRACTION = 0.3
_MAX_SUBTRACTION_SIGNAL = 0.14  # real T1, T2 and FLAIR volumes give 0.2 or more
_MAX_AIR_NOISE = 0.15  # of the peak; more is the unmasked air of a ratio image such as MP2RAGE
_DIFFUSIVITY_RANGE_MM2_S = (1.5e-3, 8e-3)  # of the brightest voxels, which are free water
_MIN_FIELD_OF_VIEW_MM = 120
_CENTRE_RADIUS_MM = 40
_INTERIOR_MARGIN_MM = 30  # scalp, marrow and orbital fat lie within this of the head's outline
_MAX_INTERIOR_DEPTH_MM = 80  # below the vertex; the skull base and its arteries lie deeper
_MIN_INTERIOR_VOXEL_COUNT = 1500
# Unenhanced heads gave peak ratios of 1.1 to 1.35, and enhanced ones with tumours 1.4 to 4.
_MAX_UNENHANCED_RATIO = 1.35
_MIN_ENHANCED_RATIO = 1.5
_MIN_RELATIVE_ENHANCEMENT = 1.25
_MAX_REPEAT_ENHANCEMENT = 1.4  # between the peak ratios of two enhanced acquisitions
_MAX_T1_TAIL_RATIO = 2  # T1-weighted heads gave up to 1.5, and nine in ten T2-weighted ones over 2


class PixelContent(StrEnum):
    """Values complete the sentence "Its pixels look like ..."."""

    ANATOMY = "anatomy"
    LABELS = "a segmentation"
    DIFFUSIVITY = "a diffusivity map"
    UNIFORM = "a mask or a probability map"
    SUBTRACTION = "a subtraction"


class Enhancement(NamedTuple):
    """The brightest intracranial signal of a T1-weighted head over that of white matter.

    White matter is the brightest tissue of an unenhanced cerebrum, so the ratio is near 1 unless
    veins, choroid plexus or a lesion enhance.
    """

    peak: float
    bilateral: float  # the lower of the two hemispheres' peaks, which one haematoma cannot raise
    tail_ratio: float  # (90th percentile - median) / (median - 10th percentile)

    @property
    def is_t1_weighted(self) -> bool:
        """Whether fluid is dark, so that the intensities spread below the median, not above."""
        return self.tail_ratio < _MAX_T1_TAIL_RATIO

    @property
    def is_absent(self) -> bool:
        return self.peak < _MAX_UNENHANCED_RATIO

    @property
    def is_present(self) -> bool:
        return self.peak > _MIN_ENHANCED_RATIO

    @property
    def is_bilateral(self) -> bool:
        return self.bilateral > _MIN_ENHANCED_RATIO

    def is_stronger_than(self, other: Enhancement) -> bool:
        """Return whether this image enhances and ``other``, of the same head, clearly does not."""
        ratio = self.peak / other.peak
        return self.is_present and not other.is_present and ratio > _MIN_RELATIVE_ENHANCEMENT

    def exaggerates(self, other: Enhancement) -> bool:
        """Return whether ``other`` enhances, and this image far more than a repeat would."""
        return other.is_bilateral and self.peak > _MAX_REPEAT_ENHANCEMENT * other.peak


def classify_content(sample: Volume, is_magnitude: bool) -> PixelContent:
    """Classify ``sample``, one or more slices of a series, by its intensity distribution.

    Only labels and uniform regions are detected unless ``is_magnitude``, which states that the
    series should be a weighted magnitude image.
    """
    data = sample.data
    minimum = data.min()
    foreground = data != minimum
    values = data[foreground]
    if not values.size:
        return PixelContent.UNIFORM
    equal_count = np.count_nonzero((data[1:] == data[:-1]) & foreground[1:])
    is_flat = equal_count >= _MIN_EQUAL_NEIGHBOUR_FRACTION * values.size
    if is_flat or values.min() == values.max():
        levels = np.unique(values)
        if minimum == 0 and np.isin(levels, np.arange(_MAX_LABEL_VALUE + 1)).all():
            return PixelContent.LABELS
        if levels.size <= _MAX_LABEL_COUNT:
            return PixelContent.UNIFORM
    if not is_magnitude or min(sample.grid.spacing_mm[:2] * data.shape[:2]) < _MIN_FIELD_OF_VIEW_MM:
        return PixelContent.ANATOMY
    if _DIFFUSIVITY_RANGE_MM2_S[0] < compute_quantile(values, 0.995) < _DIFFUSIVITY_RANGE_MM2_S[1]:
        return PixelContent.DIFFUSIVITY
    is_sparse = values.size < data.size / 2  # a scanned test object has noise around it
    if is_sparse and _compute_saturated_fraction(data) >= _MIN_SATURATED_FRACTION:
        return PixelContent.UNIFORM
    if _is_tissue_cancelled(sample) and not _is_z_scored(data):
        return PixelContent.SUBTRACTION
    return PixelContent.ANATOMY


def compute_quantile(values: np.ndarray, fraction: float) -> float:
    """Return the order statistic at ``fraction`` (0 to 1) of the non-empty array ``values``."""
    rank = int(fraction * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def measure_enhancement(sample: Volume) -> Enhancement | None:
    """Measure a half ellipsoid inside the cerebrum; return None if ``sample`` is not a head."""
    data = sample.data - _estimate_background(sample.data)
    head = data > 0.15 * compute_quantile(data, 0.97)
    if np.count_nonzero(head) < _MIN_INTERIOR_VOXEL_COUNT:
        return None
    points, values = sample.grid.to_world(np.argwhere(head)), data[head]
    floor_mm = compute_quantile(points[:, 2], 0.998) - _MAX_INTERIOR_DEPTH_MM
    above = points[:, 2] > floor_mm
    points, values = points[above], values[above]
    low, high = (np.array([compute_quantile(c, q) for c in points.T[:2]]) for q in (0.005, 0.995))
    radii_mm = np.r_[(high - low) / 2, _MAX_INTERIOR_DEPTH_MM] - _INTERIOR_MARGIN_MM
    if radii_mm.min() < _INTERIOR_MARGIN_MM / 2 or above.all():
        return None
    offsets = (points - np.r_[(low + high) / 2, floor_mm]) / radii_mm
    inside = (offsets**2).sum(axis=1) < 1
    interior, is_left = values[inside], offsets[inside, 0] > 0
    hemispheres = interior[is_left], interior[~is_left]
    if (
        2 * min(side.size for side in hemispheres) < _MIN_INTERIOR_VOXEL_COUNT
        or interior.min() <= 0
    ):
        return None
    white_matter = compute_quantile(interior, 0.85)
    dark, median, bright = (compute_quantile(interior, q) for q in (0.1, 0.5, 0.9))
    hemisphere_peaks = [compute_quantile(side, 0.999) for side in hemispheres]
    return Enhancement(
        compute_quantile(interior, 0.999) / white_matter,
        min(hemisphere_peaks) / white_matter,
        (bright - median) / max(median - dark, 0.01 * median),
    )


def _estimate_background(data: np.ndarray) -> float:
    """Return the median of the slices' left and right edges, which lie in air."""
    return compute_quantile(data[[0, -1]], 0.5)


def _compute_saturated_fraction(data: np.ndarray) -> float:
    """Return the fraction of foreground voxels within 2% of the maximum."""
    peak = data.max()
    foreground = data[data > 0.05 * peak]
    return float(np.mean(foreground > 0.98 * peak)) if foreground.size else 0


def _is_tissue_cancelled(sample: Volume) -> bool:
    """Detect central tissue that is little brighter than air, relative to the peak signal."""
    signal = sample.data - _estimate_background(sample.data)
    magnitude = np.abs(signal)
    peak = compute_quantile(magnitude[magnitude > 0], 0.998)
    if compute_quantile(magnitude[[0, -1]], 0.5) > _MAX_AIR_NOISE * peak:
        return False
    centre = np.argwhere((magnitude > 0.1 * peak).any(axis=2)).mean(axis=0)
    radii = np.ceil(_CENTRE_RADIUS_MM / sample.grid.spacing_mm[:2])
    low, high = (np.maximum(centre + sign * radii, 0).astype(int) for sign in (-1, 1))
    tissue = signal[low[0] : high[0], low[1] : high[1]]
    medians = np.array([compute_quantile(section, 0.5) for section in tissue.T])
    return compute_quantile(medians, 0.8) < _MAX_SUBTRACTION_SIGNAL * peak


def _is_z_scored(data: np.ndarray) -> bool:
    """Detect brain intensities that were normalised to zero mean and unit variance."""
    values = data[data != 0]
    return bool(abs(values.mean()) < 0.6 and 0.6 < values.std() < 1.6 and values.min() < -1)
