"""Compute Vallières' four shape features, which depend only on the mask."""

import math
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

from radiogui.analysis.features.region import round_spacing_mm
from radiogui.analysis.methods.fusion.isotropic import resample_nearest
from radiogui.core.errors import RoiError
from radiogui.core.volume import Mask

FEATURES = ("volume", "size", "solidity", "eccentricity")


def compute_shape_features(roi: Mask) -> dict[str, float]:
    """Compute volume (mm³), size (mm), solidity and eccentricity of an axial-order ``roi``."""
    spacing = round_spacing_mm(roi.grid)
    isotropic = resample_nearest(roi.data, spacing, spacing.min())
    try:
        hull = ConvexHull(_find_row_endpoints(roi.data))
        isotropic_hull = ConvexHull(_find_row_endpoints(isotropic))
    except QhullError as error:
        raise RoiError("The ROI is flat, so it has no three-dimensional shape.") from error
    corners = hull.points[hull.vertices, None] + np.array(list(product((-0.5, 0.5), repeat=3)))
    corners = corners.reshape(-1, 3) * spacing
    covariance = (
        np.cov(np.argwhere(roi.data) * spacing, rowvar=False, ddof=0) + np.diag(spacing**2) / 12
    )
    c, b, a = np.sqrt(np.linalg.eigvalsh(covariance))
    return {
        "volume": roi.volume_ml * 1000,
        "size": float(pdist(corners[ConvexHull(corners).vertices]).max()),
        "solidity": float(np.count_nonzero(isotropic) / isotropic_hull.volume),
        "eccentricity": math.sqrt(max(1 - b * c / a**2, 0)),
    }


def _find_row_endpoints(mask: np.ndarray) -> np.ndarray:
    """Return the first and last voxel of each row, which include every convex hull vertex."""
    i, j = np.nonzero(mask.any(axis=2))
    rows = mask[i, j]
    ends = rows.argmax(axis=1), mask.shape[2] - 1 - rows[:, ::-1].argmax(axis=1)
    return np.vstack([np.column_stack([i, j, k]) for k in ends])
