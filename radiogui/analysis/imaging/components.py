"""Select and fill the connected components of a boolean array."""

import numpy as np
from scipy import ndimage


def fill_array_holes(region: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Fill the holes of ``region`` in 3D, or in each slice perpendicular to ``axis``."""
    structure = ndimage.generate_binary_structure(3, 1)
    border = [(1, 1)] * 3
    if axis is not None:
        np.moveaxis(structure, axis, 0)[::2] = False
        border[axis] = (0, 0)
    labels, _ = ndimage.label(np.pad(~region, border, constant_values=True), structure)
    corners = labels[tuple(slice(None) if a == axis else slice(1) for a in range(3))]
    inner = tuple(slice(low, low + n) for (low, _), n in zip(border, region.shape, strict=True))
    return (labels != corners)[inner]


def select_seeded_components(region: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return the face-connected components of ``region`` that contain a voxel of ``seeds``."""
    labels, count = ndimage.label(region)
    is_selected = np.zeros(count + 1, bool)
    is_selected[labels[seeds & region]] = True
    return is_selected[labels]


def select_largest_component(region: np.ndarray, structure: np.ndarray | None = None) -> np.ndarray:
    """Return the largest component, possibly empty; face-connected unless given ``structure``."""
    labels, _ = ndimage.label(region, structure)
    return labels == 1 + np.bincount(labels[region], minlength=2)[1:].argmax()
