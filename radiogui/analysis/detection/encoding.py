"""The grids and intensities that the detection networks were trained on."""

from collections.abc import Callable

import numpy as np

from radiogui.analysis.imaging.resample import reorient_to_lps
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume

Network = Callable[[np.ndarray], np.ndarray]
"""Map (input channel, i, j, k) to logits (output channel, i, j, k). Sides are multiples of 8."""


def build_isotropic_grid(
    volume: Volume, points: np.ndarray, spacing_mm: float, multiple: int
) -> Grid:
    """Return a grid round `points` (n, 3), each of whose sides is a `multiple` of voxels.

    Its axes are those of `volume`, reordered to run nearest to L, P and S. If `volume` has cubic
    voxels of `spacing_mm`, the grid is on its lattice and needs no interpolation.
    """
    source = reorient_to_lps(volume).grid
    left, _, right = np.linalg.svd(source.direction)
    affine = source.affine.copy()
    affine[:3, :3] = left @ right * spacing_mm
    lattice = Grid(source.shape, affine)
    indices = lattice.to_index(points)
    low, high = indices.min(axis=0), indices.max(axis=0)
    shape = multiple * np.ceil((high - low + 0.999) / multiple).astype(int)
    start = np.floor((low + high - shape) / 2 + 1.001).astype(int)
    i, j, k = map(slice, start, start + shape, strict=True)
    return lattice.crop((i, j, k))


def compress_intensities(relative: np.ndarray) -> np.ndarray:
    """Map intensities relative to the tissue level to a logarithmic scale on which tissue is 0."""
    return 2 * np.log(0.2 + 0.8 * np.clip(relative, 0, 8))
