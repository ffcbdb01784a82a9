"""Tell probability maps from label maps by their voxel values.

Arrays have the axes (i, j, k, channel).
"""

import numpy as np

ZERO_TOLERANCE = 1e-4  # scaled integers leave the background a rounding error away from 0
_INTEGER_TOLERANCE = 0.05
_CONVENTIONAL_SCALES = (100, 255, 1000, 4095, 10_000, 32_767, 65_535)
_MIN_INTEGER_SCALE = 10  # integers with a lower maximum are always labels
_MIN_LEVEL_COUNT = 4


def find_probability_scale(data: np.ndarray) -> float | None:
    """Return the value that stands for probability 1 in `data`; None for a label map.

    Also returns None for a label map that was resampled with interpolation, and for image
    intensities inside an ROI.
    """
    values = data.T[data.T > ZERO_TOLERANCE]  # the transpose has the order of a file's voxels
    if not values.size or values.min() == values.max():
        return None
    maximum = float(values.max())
    rounded = np.rint(values)
    errors = np.abs(values - rounded)
    if maximum < 1.5:  # cubic interpolation overshoots 1
        return 1
    if errors.max() <= _INTEGER_TOLERANCE:
        if maximum < _MIN_INTEGER_SCALE or not _has_gradual_levels(data):
            return None
    elif np.mean(((errors < 1e-3) & (rounded < round(maximum)))[rounded > 0]) > 0.05:
        return None  # plateaus at integers below the maximum are labels
    is_saturated = np.mean(values[values >= maximum / 2] >= 0.98 * maximum) > 0.1
    if not is_saturated and _compute_boundary_median(data) > maximum / 4:
        return None
    # The map of a small lesion peaks below its scale; a plateau shows the scale itself.
    lowest_ratio = 0.9 if is_saturated else 0.5
    scales = (scale for scale in _CONVENTIONAL_SCALES if lowest_ratio < maximum / scale < 1.2)
    return next(scales, maximum)


def _has_gradual_levels(data: np.ndarray) -> bool:
    """Test whether most integer levels lie on slopes, whereas labels form plateaus.

    A voxel is on a slope if its value is strictly between its two neighbours along some axis.
    """
    on_slope = np.zeros_like(data, bool)
    for axis in range(3):
        lines = np.moveaxis(data, axis, 0)
        before, middle, after = lines[:-2], lines[1:-1], lines[2:]
        between = ((before < middle) & (middle < after)) | ((before > middle) & (middle > after))
        np.moveaxis(on_slope, axis, 0)[1:-1] |= between
    foreground = data.T >= 0.5
    levels, level_indices = np.unique(np.rint(data.T[foreground]), return_inverse=True)
    if len(levels) < _MIN_LEVEL_COUNT:
        return False
    fractions = np.bincount(level_indices, on_slope.T[foreground]) / np.bincount(level_indices)
    return bool(np.median(fractions[:-1]) > 0.5)


def _compute_boundary_median(data: np.ndarray) -> float:
    """Return the median of the positive voxels that adjoin the background; 0 if none does."""
    foreground = data > ZERO_TOLERANCE
    adjoins_background = np.zeros_like(foreground)
    for axis in range(3):
        lines, result = (np.moveaxis(array, axis, 0) for array in (foreground, adjoins_background))
        result[1:] |= ~lines[:-1]
        result[:-1] |= ~lines[1:]
    values = data[foreground & adjoins_background]
    return float(np.median(values)) if values.size else 0
