"""Smooth a map that has unmeasured voxels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from radiogui.core.volume import Volume


def smooth_map(volume: Volume, measured: np.ndarray, sigma_mm: ArrayLike) -> np.ndarray:
    """Return the Gaussian mean of the ``measured`` voxels; ``sigma_mm`` may differ by axis."""
    total, weight = (
        ndimage.gaussian_filter(part, sigma_mm / volume.grid.spacing_mm, output=np.float32)
        for part in (np.where(measured, volume.data, 0), measured.astype(np.float32))
    )
    return total / np.maximum(weight, 1e-6)
