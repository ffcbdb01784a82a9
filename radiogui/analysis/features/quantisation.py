"""Provide the equal-probability and Lloyd-Max quantisers of Vallières' radiomics."""

import numpy as np
from numba import njit
from numpy import uint64

from radiogui.analysis.features.statistics import assign_equal_width_bins

_HISTOGRAM_BINS = 256  # of MATLAB's histeq
_LLOYD_TOLERANCE = 1e-7
_LLOYD_MAX_ITERATIONS = 10_000
_LOOKUP_SIZE = 4096


class Quantiser:
    """Quantise an ROI's values to any number of grey levels, numbered from 1."""

    def __init__(self, values: np.ndarray) -> None:
        self._scaled = np.subtract(values, values.min(), dtype=float)
        self._scaled /= self._scaled.max() or 1
        self._bins = np.floor(self._scaled * (_HISTOGRAM_BINS - 1) + 0.5).astype(np.uint8)
        self._counts = np.bincount(self._bins, minlength=_HISTOGRAM_BINS)
        self._ordered = np.sort(self._scaled)
        self._sums = np.concatenate([[0], np.cumsum(self._ordered)])

    def quantise_equal(self, level_count: int) -> np.ndarray:
        """Quantise by histogram equalisation, renumbering the occupied levels without gaps."""
        half = self._counts / 2
        half[[0, -1]] = 0
        rank = np.cumsum(self._counts) - half
        level = np.maximum(np.ceil(rank * level_count / self._scaled.size), 1)
        renumbered = np.searchsorted(np.unique(level[self._counts > 0]), level) + 1
        return renumbered.astype(np.uint16).take(self._bins)

    def quantise_lloyd(self, level_count: int) -> np.ndarray:
        """Quantise into right-closed cells that minimise the squared error."""
        squares = float(self._ordered @ self._ordered)
        edges = _compute_lloyd_edges(self._ordered, self._sums, squares, level_count)
        return _assign_cells(
            self._scaled, edges, np.searchsorted(edges, np.arange(_LOOKUP_SIZE + 1) / _LOOKUP_SIZE)
        )


def quantise_uniform(values: np.ndarray, level_count: int) -> np.ndarray:
    """Round to the nearest of ``level_count`` even levels from the minimum to the maximum."""
    return assign_equal_width_bins(values, 2 * (level_count - 1)) // 2 + 1


@njit(cache=True, nogil=True, error_model="numpy")
def _compute_lloyd_edges(
    ordered: np.ndarray, sums: np.ndarray, squares: float, count: int
) -> np.ndarray:
    """Return each cell's upper edge. Cumulative ``sums`` make each iteration incremental."""
    edges, centres, ends = np.empty(count), np.empty(count), np.zeros(count, np.int64)
    for cell in range(count):
        edges[cell] = (cell + 1) / count
    previous_distortion = np.inf
    for _ in range(_LLOYD_MAX_ITERATIONS):
        distortion, start, lower = squares, 0, 0.0
        for cell in range(count):
            end = ends[cell]
            while end < ordered.size and ordered[end] <= edges[cell]:
                end += 1
            while end > 0 and ordered[end - 1] > edges[cell]:
                end -= 1
            total = sums[end] - sums[start]
            centres[cell] = total / (end - start) if end > start else (lower + edges[cell]) / 2
            distortion -= total * centres[cell]
            ends[cell], start, lower = end, end, edges[cell]
        for cell in range(count - 1):
            edges[cell] = (centres[cell] + centres[cell + 1]) / 2
        if previous_distortion - distortion <= _LLOYD_TOLERANCE * abs(distortion):
            break
        previous_distortion = distortion
    return edges


@njit(cache=True, nogil=True)
def _assign_cells(scaled: np.ndarray, edges: np.ndarray, lookup: np.ndarray) -> np.ndarray:
    levels = np.empty(scaled.size, np.uint16)
    for n in range(scaled.size):
        cell = lookup[uint64(scaled[n] * _LOOKUP_SIZE)]
        while edges[uint64(cell)] < scaled[n]:
            cell += 1
        levels[n] = cell + 1
    return levels
