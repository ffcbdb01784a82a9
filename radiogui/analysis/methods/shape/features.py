"""Compute Yang's 61 features from ten MATLAB regionprops properties of each axial slice."""

import math

import numpy as np
from skimage.measure import regionprops

from radiogui.analysis.features.region import (
    prepare_roi,
    resample_to_square_pixels,
    round_spacing_mm,
)
from radiogui.analysis.imaging.components import select_largest_component
from radiogui.core.volume import Mask

PROPERTIES = (
    "area",
    "box_area",
    "convex_area",
    "eccentricity",
    "equivalent_diameter",
    "perimeter",
    "extent",
    "solidity",
    "major_axis",
    "minor_axis",
)
SUMMARIES = ("max", "median", "q1", "q3", "mean", "sd")
FEATURE_NAMES = (
    *(f"{name}.{statistic}" for name in PROPERTIES for statistic in SUMMARIES),
    "orientation.sd",
)

# Vossepoel and Smeulders' weights for a chain code, which regionprops uses
_AXIAL_STEP, _DIAGONAL_STEP, _CORNER = 0.980, 1.406, -0.091
_CLOCKWISE = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def compute_slice_profile(roi: Mask) -> dict[str, np.ndarray]:
    """Return each property and ``height_mm`` per non-empty axial slice, inferior first."""
    roi = resample_to_square_pixels(prepare_roi(roi))
    pixel_mm, _, slice_mm = round_spacing_mm(roi.grid)
    indices = np.flatnonzero(roi.data.any(axis=(0, 1)))
    slices = [compute_region_properties(roi.data[:, :, k].T, pixel_mm) for k in indices]
    profile = {name: np.array([properties[name] for properties in slices]) for name in slices[0]}
    return profile | {"height_mm": indices * slice_mm}


def summarise_profile(profile: dict[str, np.ndarray]) -> dict[str, float]:
    """Return the paper's features f1 to f61, in that order."""
    features = []
    for values in (profile[name] for name in PROPERTIES):
        quartiles = np.percentile(values, (50, 25, 75), method="hazen")
        features += [values.max(), *quartiles, values.mean(), values.std(ddof=1)]
    features.append(profile["orientation"].std(ddof=1))
    return dict(zip(FEATURE_NAMES, map(float, features), strict=True))


def compute_region_properties(pixels: np.ndarray, pixel_mm: float = 1) -> dict[str, float]:
    """Measure the largest 8-connected component of a 2D mask, in mm, mm² and degrees."""
    (region,) = regionprops(select_largest_component(pixels, np.ones((3, 3))).view(np.uint8))
    # MATLAB adds 1/12, the second moment of one pixel about its own centre.
    (xx, xy), (_, yy) = region.inertia_tensor + np.eye(2) / 12
    xy, difference = round(xy, 9) + 0.0, round(xx - yy, 9) + 0.0  # rounding must not tilt a disc
    eigenvalue_gap = math.hypot(difference, 2 * xy)
    major, minor = (xx + yy + eigenvalue_gap) / 2, (xx + yy - eigenvalue_gap) / 2
    return {
        "area": region.area * pixel_mm**2,
        "box_area": region.area_bbox * pixel_mm**2,
        "convex_area": region.area_convex * pixel_mm**2,
        "eccentricity": math.sqrt(1 - minor / major),
        "equivalent_diameter": region.equivalent_diameter_area * pixel_mm,
        "perimeter": _estimate_perimeter(region.image) * pixel_mm,
        "extent": region.extent,
        "solidity": region.solidity,
        "major_axis": 4 * math.sqrt(major) * pixel_mm,
        "minor_axis": 4 * math.sqrt(minor) * pixel_mm,
        "orientation": math.degrees(math.atan2(2 * xy, difference)) / 2,
    }


def _estimate_perimeter(component: np.ndarray) -> float:
    """Estimate the perimeter in pixels with MATLAB's weights, which scikit-image does not offer."""
    steps = np.array(_trace_boundary(component), int)
    diagonal = steps % 2 == 1
    kind = np.where(diagonal, 1, steps % 4)
    corners = np.count_nonzero(kind != np.roll(kind, 1))
    return float(np.where(diagonal, _DIAGONAL_STEP, _AXIAL_STEP).sum() + _CORNER * corners)


def _trace_boundary(component: np.ndarray) -> list[int]:
    """Return the Moore-traced chain code of the boundary, as indices into ``_CLOCKWISE``."""
    inside = np.pad(component, 1).tolist()
    start = row, column = 1, inside[1].index(True)
    steps: list[int] = []
    first_direction = 0
    while True:
        for direction in range(first_direction, first_direction + 8):
            down, right = _CLOCKWISE[direction % 8]
            if inside[row + down][column + right]:
                break
        else:
            return steps  # a lone pixel
        if steps and (row, column) == start and direction % 8 == steps[0]:
            return steps
        steps.append(direction % 8)
        row, column, first_direction = row + down, column + right, (direction + 6) % 8
