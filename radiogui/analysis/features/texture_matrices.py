"""Compute the four 3D texture matrices of a quantised ROI."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numba import njit
from numpy import uint64

# The 13 neighbours that precede a voxel in memory: 3 share a face, 6 an edge and 4 a corner.
DIRECTIONS = np.array(
    sorted(list(product((-1, 0, 1), repeat=3))[:13], key=lambda offset: np.abs(offset).sum())
)
DISTANCES = np.linalg.norm(DIRECTIONS, axis=1)

_COUNT_BIT = 1 << 16  # added to each level, so that one sum gives a total and a voxel count
_LEVEL_MASK = _COUNT_BIT - 1
_EDGE_WEIGHT, _CORNER_WEIGHT = 2**-0.5, 3**-0.5
# Neighbours that touch each other are already in one zone, so joining one of them is enough.
# For each bitmask of equal-level neighbours: the first, and those that it does not touch.
_TOUCHING = (np.abs(DIRECTIONS[:, None] - DIRECTIONS).max(axis=2) <= 1) @ (1 << np.arange(13))
_FIRST_BIT = np.argmax(np.arange(1 << 13)[:, None] >> np.arange(13) & 1, axis=1).astype(np.uint8)
_REMAINING_BITS = (np.arange(1 << 13) & ~_TOUCHING[_FIRST_BIT]).astype(np.uint16)


@dataclass(frozen=True, eq=False)
class TextureMatrices:
    """The texture matrices and histogram of one ROI. Row i is grey level i + 1."""

    pairs: np.ndarray  # GLCM (13, levels, levels), symmetric
    runs: np.ndarray  # GLRLM (13, levels, longest run); column j is length j + 1
    zones: np.ndarray  # GLSZM (levels, distinct sizes), 26-connected
    zone_sizes: np.ndarray  # the size of each column of `zones`, ascending
    tone_counts: np.ndarray  # NGTDM: voxels of each level that have a neighbour
    tone_differences: np.ndarray  # NGTDM: their summed distance from their neighbours' mean
    histogram: np.ndarray


class RoiVoxelIndex:
    """An ROI's voxels, indexed once for any number of quantisations."""

    def __init__(self, mask: np.ndarray) -> None:
        padded = np.zeros([n + 2 for n in mask.shape], bool)
        padded[1:-1, 1:-1, 1:-1] = mask
        self._size, self._longest = padded.size, max(mask.shape)
        self._indices = np.flatnonzero(padded)
        self._offsets = -DIRECTIONS @ padded.strides

    def compute_matrices(
        self, levels: np.ndarray, level_count: int, weighted: bool = False
    ) -> TextureMatrices:
        """Compute the matrices of ``levels``, which run from 1, in ``array[mask]`` order.

        If ``weighted``, the NGTDM weights each neighbour by 1 / distance.
        """
        indices, offsets = self._indices, self._offsets
        image, equal_bits = _build_padded_image(
            levels.astype(np.uint16, copy=False), indices, offsets, self._size
        )
        pairs, histogram = _count_pairs(image, indices, tuple(offsets.tolist()), level_count)
        run_counts = _count_runs(
            image, equal_bits, indices, offsets, _FIRST_BIT, level_count, self._longest
        )
        runs = _build_glrlms(run_counts, pairs, histogram)
        if runs.shape[2] == 2 and not runs[..., 1].any():
            runs = runs[..., :1]
        tones = np.zeros((2, level_count + 1))
        (_accumulate_weighted_ngtdm if weighted else _accumulate_ngtdm)(
            image, indices, offsets, tones
        )
        zones, sizes = _count_zones(
            image, equal_bits, indices, offsets, _FIRST_BIT, _REMAINING_BITS, level_count
        )
        return TextureMatrices(pairs, runs, zones, sizes, tones[0, 1:], tones[1, 1:], histogram)


# The kernels use unsigned indices, which avoids numba's negative-index check on each access.
# They filter lists branchlessly, by always writing and conditionally advancing, because
# texture causes frequent branch mispredictions.


@njit(cache=True, nogil=True)
def _build_padded_image(
    levels: np.ndarray, indices: np.ndarray, offsets: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the padded image, and per voxel a bitmask of preceding equal-level neighbours."""
    image = np.zeros(size, np.uint16)
    for n in range(indices.size):
        image[uint64(indices[n])] = levels[n]
    equal_bits = np.zeros(image.size, np.uint16)
    for d in range(13):
        offset, bit = uint64(offsets[d]), np.uint16(1 << d)
        for n in range(uint64(image.size) - offset):
            equal_bits[n + offset] |= bit if image[n + offset] == image[n] else np.uint16(0)
    return image, equal_bits


@njit(cache=True, nogil=True)
def _count_pairs(
    image: np.ndarray, indices: np.ndarray, offsets: tuple[int, ...], level_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the GLCMs and the histogram."""
    counts = np.zeros((level_count + 1, 13, level_count + 1), np.uint32)
    for index in indices:
        level = image[uint64(index)]
        for d in range(13):
            counts[level, d, image[uint64(index - offsets[d])]] += 1
    pairs, histogram = np.zeros((13, level_count, level_count)), np.zeros(level_count)
    for i in range(level_count):
        for j in range(level_count + 1):
            histogram[i] += counts[i + 1, 0, j]
        for d in range(13):
            for j in range(level_count):
                pairs[d, i, j] = counts[i + 1, d, j + 1] + counts[j + 1, d, i + 1]
    return pairs, histogram


@njit(cache=True, nogil=True)
def _count_runs(
    image: np.ndarray,
    equal_bits: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,
    level_count: int,
    longest: int,
) -> np.ndarray:
    """Count the runs of at least each length from 3, by length, direction and level."""
    ending = np.zeros(equal_bits.size, np.uint16)
    for d in range(13):
        offset, bit = uint64(offsets[d]), np.uint16(1 << d)
        for n in range(uint64(equal_bits.size) - offset - offset):
            ending[n + offset] |= (
                equal_bits[n] & equal_bits[n + offset] & ~equal_bits[n + offset + offset] & bit
            )
    voxels, ends = np.empty(indices.size, np.uint32), np.empty(indices.size, np.uint32)
    directions = np.empty(indices.size, np.uint16)
    counts = np.zeros((longest + 4, 13, level_count + 1), np.uint32)
    pending, max_length = uint64(0), 2
    for index in indices:
        voxels[pending] = index
        pending += uint64(ending[uint64(index)] != 0)
    while pending:  # each round follows one run back from every voxel that ends any
        remaining, pending, length = pending, uint64(0), 2
        for n in range(remaining):
            voxel = voxels[n]
            ends[n] = voxels[pending] = voxel
            bits = ending[voxel]
            directions[n], ending[voxel] = first[bits], bits & (bits - 1)
            pending += uint64(ending[voxel] != 0)
        while remaining:
            length, retained = length + 1, uint64(0)
            for n in range(remaining):
                voxel, direction = ends[n], directions[n]
                counts[length, direction, image[voxel]] += 1
                ends[retained], directions[retained] = voxel - offsets[direction], direction
                retained += uint64(
                    equal_bits[uint64(voxel - 2 * offsets[direction])] >> direction & 1
                )
            remaining = retained
        max_length = max(max_length, length)
    return counts[: max_length + 2]


@njit(cache=True, nogil=True)
def _build_glrlms(run_counts: np.ndarray, pairs: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    """Build the GLRLMs, deriving runs of length 1 and 2 from the equal-level ``pairs``."""
    longest = len(run_counts) - 2
    runs = np.zeros((13, histogram.size, longest))
    for d in range(13):
        for i in range(histogram.size):
            repeats = multi_voxel_runs = pairs[d, i, i] / 2
            for length in range(3, longest + 1):
                multi_voxel_runs -= run_counts[length, d, i + 1]
                runs[d, i, length - 1] = (
                    run_counts[length, d, i + 1] - run_counts[length + 1, d, i + 1]
                )
            runs[d, i, 0], runs[d, i, 1] = (
                histogram[i] - repeats - multi_voxel_runs,
                multi_voxel_runs - run_counts[3, d, i + 1],
            )
    return runs


@njit(cache=True, nogil=True)
def _count_zones(
    image: np.ndarray,
    equal_bits: np.ndarray,
    indices: np.ndarray,
    offsets: np.ndarray,
    first: np.ndarray,
    rest: np.ndarray,
    level_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Label equal-level zones by union-find; return the GLSZM and its columns' sizes."""
    zone_by_voxel = np.empty(image.size, np.uint32)
    parent, levels = np.empty(indices.size, np.uint32), np.empty(indices.size, np.uint32)
    pending, pending_bits = np.empty(indices.size, np.uint32), np.empty(indices.size, np.uint16)
    zone_sizes = np.zeros(indices.size, np.uint32)
    zone_count = remaining = uint64(0)
    for index in indices:
        bits = equal_bits[uint64(index)]
        zone_by_voxel[uint64(index)] = parent[zone_count] = zone_count
        zone = zone_by_voxel[uint64(index - offsets[first[bits]] * (bits != 0))]
        zone_by_voxel[uint64(index)] = zone
        zone_sizes[zone] += 1
        levels[zone_count] = image[uint64(index)]
        zone_count += uint64(bits == 0)
        pending[remaining], pending_bits[remaining] = index, rest[bits]
        remaining += uint64(rest[bits] != 0)
    while remaining:
        retained = uint64(0)
        for n in range(remaining):
            voxel, bits = pending[n], pending_bits[n]
            a = parent[parent[zone_by_voxel[voxel]]]
            b = parent[parent[zone_by_voxel[uint64(voxel - offsets[first[bits]])]]]
            while (parent[a] != a) | (parent[b] != b):
                parent[a], parent[b] = parent[parent[a]], parent[parent[b]]
                a, b = parent[a], parent[b]
            parent[max(a, b)] = min(a, b)
            pending[retained], pending_bits[retained] = voxel, rest[bits]
            retained += uint64(rest[bits] != 0)
        remaining = retained

    zone_sizes = zone_sizes[:zone_count]
    for zone in range(zone_count):
        root = parent[zone] = parent[parent[zone]]
        size, zone_sizes[zone] = zone_sizes[zone], 0
        zone_sizes[root] += size
    largest = int(zone_sizes.max())
    column = np.zeros(largest + 1, np.uint32)  # 0 is for those that were joined to another
    for size in zone_sizes:
        column[size] = size > 0
    sizes, distinct = np.empty(np.int64(zone_count), np.int64), 0
    for voxels in range(largest + 1):
        if column[voxels]:
            sizes[distinct], column[voxels] = voxels, distinct + 1
            distinct += 1
    counts = np.zeros((level_count + 1, distinct + 1))
    for zone in range(zone_count):
        counts[levels[zone], column[zone_sizes[zone]]] += 1
    return counts[1:, 1:], sizes[:distinct]


@njit(cache=True, nogil=True)
def _add_count_bit(image: np.ndarray) -> np.ndarray:
    """Return ``image`` with ``_COUNT_BIT`` added to each ROI voxel."""
    counted = np.zeros(image.size, np.uint32)
    for n in range(image.size):
        counted[n] = image[n] + _COUNT_BIT * (image[n] > 0)
    return counted


@njit(cache=True, nogil=True)
def _accumulate_ngtdm(
    image: np.ndarray, indices: np.ndarray, offsets: np.ndarray, tones: np.ndarray
) -> None:
    """Fill ``tones`` from a separable 3 x 3 x 3 sum, dividing only after accumulation."""
    sums = _add_count_bit(image)
    for offset in offsets[:3]:
        previous, current, following = sums, sums[offset:], sums[2 * offset :]
        sums = np.zeros(image.size, np.uint32)
        out = sums[offset:]
        for n in range(following.size):
            out[n] = previous[n] + current[n] + following[n]
    gathered = np.zeros((tones.shape[1], 27, 2), np.int64)
    for index in indices:
        level = np.int64(image[uint64(index)])
        neighbourhood = np.int64(sums[uint64(index)]) - level - _COUNT_BIT
        gathered[uint64(level), uint64(neighbourhood >> 16), 0] += 1
        gathered[uint64(level), uint64(neighbourhood >> 16), 1] += abs(
            level * (neighbourhood >> 16) - (neighbourhood & _LEVEL_MASK)
        )
    for row in range(tones.shape[1]):
        for neighbours in range(1, 27):
            tones[0, row] += gathered[row, neighbours, 0]
            tones[1, row] += gathered[row, neighbours, 1] / neighbours


@njit(cache=True, nogil=True, error_model="numpy")
def _accumulate_weighted_ngtdm(
    image: np.ndarray, indices: np.ndarray, offsets: np.ndarray, tones: np.ndarray
) -> None:
    counted = _add_count_bit(image)
    for index in indices:
        face = edge = corner = np.int64(0)
        for d in range(13):
            both = np.int64(
                counted[uint64(index - offsets[d])] + counted[uint64(index + offsets[d])]
            )
            if d < 3:
                face += both
            elif d < 9:
                edge += both
            else:
                corner += both
        weight = (face >> 16) + _EDGE_WEIGHT * (edge >> 16) + _CORNER_WEIGHT * (corner >> 16)
        if weight > 0:
            total = (
                (face & _LEVEL_MASK)
                + _EDGE_WEIGHT * (edge & _LEVEL_MASK)
                + _CORNER_WEIGHT * (corner & _LEVEL_MASK)
            )
            level = image[uint64(index)]
            tones[0, uint64(level)] += 1
            tones[1, uint64(level)] += abs(level - total / weight)
