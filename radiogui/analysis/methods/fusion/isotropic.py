"""Resample an ROI's box to isotropic voxels on a centred grid, without anti-aliasing."""

import numpy as np

_KEYS_A = -0.5  # the parameter of MATLAB's cubic kernel


def resample_nearest(mask: np.ndarray, spacing_mm: np.ndarray, scale_mm: float) -> np.ndarray:
    for axis, n in enumerate(mask.shape):
        indices = np.floor(_compute_sample_positions(n, spacing_mm[axis] / scale_mm) + 0.5).astype(
            int
        )
        mask = mask.take(indices, axis, mode="clip")
    return mask


def resample_cubic(image: np.ndarray, spacing_mm: np.ndarray, scale_mm: float) -> np.ndarray:
    """Resample by Keys' cubic convolution, repeating the edge voxels outside the box."""
    for n, side_mm in zip(image.shape, spacing_mm, strict=True):
        positions = _compute_sample_positions(n, side_mm / scale_mm)[:, None]
        taps = np.floor(positions).astype(int) + np.arange(-1, 3)
        x = np.abs(positions - taps)
        near, far = ((_KEYS_A + 2) * x - (_KEYS_A + 3)) * x**2 + 1, _KEYS_A * (x - 1) * (x - 2) ** 2
        weights = np.zeros((positions.size, n), image.dtype)
        cells = np.arange(positions.size)[:, None], np.clip(taps, 0, n - 1)
        np.add.at(weights, cells, np.where(x <= 1, near, far))
        image = np.tensordot(image, weights, (0, 1))  # which also brings the next axis first
    return image


def _compute_sample_positions(n: int, factor: float) -> np.ndarray:
    count = max(int(n * factor + 0.5), 1)  # MATLAB rounds halves up
    return np.round((np.arange(count) - (count - 1) / 2) / factor + (n - 1) / 2, 9)
