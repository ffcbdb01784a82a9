"""Compute one level of the Haar and dual-tree complex wavelet transforms, per slice.

Arrays are (row, column, ...), with even row and column counts; each band halves both.
"""

import numpy as np
from scipy.ndimage import convolve1d

# Kingsbury's near-symmetric (5, 7) pair. The Q-shift filters only start at the second level.
_LOW_PASS = np.array([-1, 5, 12, 5, -1]) / 20
_HIGH_PASS = np.array([3, -15, -73, 170, -73, -15, 3]) / 280
MARGIN_PIXELS = 4  # filter support beyond a block, rounded up to a whole block


def compute_haar_bands(image: np.ndarray) -> dict[str, np.ndarray]:
    """Return the signed approximation and horizontal, vertical and diagonal details."""
    a, b, c, d = split_polyphase(image)
    return {
        "haar_a": (a + b + c + d) / 2,
        "haar_h": (a + b - c - d) / 2,
        "haar_v": (a - b + c - d) / 2,
        "haar_d": (a - b - c + d) / 2,
    }


def compute_dual_tree_bands(image: np.ndarray) -> dict[str, np.ndarray]:
    """Return the six complex bands: ``dtcwt_p15`` is +15 degrees and ``dtcwt_m15`` is -15."""
    low, high = convolve1d(image, _LOW_PASS, axis=0), convolve1d(image, _HIGH_PASS, axis=0)
    plus, minus = {}, {}
    for angle, filtered, kernel in (
        (15, high, _LOW_PASS),
        (45, high, _HIGH_PASS),
        (75, low, _HIGH_PASS),
    ):
        a, b, c, d = split_polyphase(convolve1d(filtered, kernel, axis=1) / np.sqrt(2))
        plus[f"dtcwt_p{angle}"] = (a - d) + 1j * (b + c)
        minus[f"dtcwt_m{angle}"] = (a + d) + 1j * (b - c)
    return plus | dict(reversed(minus.items()))


def split_polyphase(image: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the top left, top right, bottom left and bottom right of each 2 x 2 block."""
    return image[::2, ::2], image[::2, 1::2], image[1::2, ::2], image[1::2, 1::2]
