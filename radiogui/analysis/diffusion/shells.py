"""Group the volumes of a diffusion series by b-value."""

import numpy as np

from radiogui.core.volume import DiffusionImage, Volume

MAX_B0_VALUE = 50  # s/mm²; scanners label unweighted images with b-values up to this


def group_shells(b_values: np.ndarray) -> list[np.ndarray]:
    """Return volume indices per b-value, ascending. Scanners vary b slightly with direction."""
    order = np.argsort(b_values, kind="stable")
    ascending = b_values[order]
    splits = np.flatnonzero(np.diff(ascending) > 20 + 0.05 * ascending[:-1]) + 1
    return [np.sort(group) for group in np.split(order, splits)]


def average_volumes(diffusion: DiffusionImage, indices: np.ndarray) -> Volume:
    total = np.zeros_like(diffusion.data[..., 0], np.float32)
    for n in indices:
        total += diffusion.data[..., n]
    return Volume(np.nan_to_num(total / len(indices), False, posinf=0, neginf=0), diffusion.grid)
