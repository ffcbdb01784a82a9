"""Compiled float32 kernels that average, blur and resample images. All release the GIL."""

import numpy as np
from numba import njit
from numpy import float32, uint64

# `nnan` is omitted because `compute_block_means` must detect NaN.
kernel = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"}
)


@kernel
def compute_block_means(
    image: np.ndarray, block: np.ndarray, start: np.ndarray, means: np.ndarray
) -> None:
    """Fill ``means`` from complete blocks, from index ``start``. Non-finite values count as 0."""
    a, b, c = block[0], block[1], block[2]
    row, scale = np.empty(image.shape[2], float32), float32(1 / (a * b * c))
    for i in range(means.shape[0]):
        for j in range(means.shape[1]):
            for r in range(row.size):
                row[r] = 0
            for p in range(start[0] + a * i, start[0] + a * i + a):
                for q in range(start[1] + b * j, start[1] + b * j + b):
                    for r in range(row.size):
                        value = image[p, q, r]
                        row[r] += value if abs(value) < float32(np.inf) else float32(0)
            for k in range(means.shape[2]):
                index = uint64(start[2] + c * k)
                total, end = row[index], index + uint64(c)
                while (index := index + uint64(1)) < end:
                    total += row[index]
                means[i, j, k] = total * scale


@kernel
def convolve_separable(
    image: np.ndarray, weights_i: np.ndarray, weights_j: np.ndarray, weights_k: np.ndarray
) -> np.ndarray:
    """Convolve ``image`` with an odd-length kernel per axis, replicating edge values."""
    planes, rows, size = image.shape
    result, radius = np.zeros(image.shape, float32), weights_k.size // 2
    row = np.empty(size + 2 * radius, float32)
    for i in range(planes):
        plane = np.zeros((rows, size), float32)
        for tap in range(weights_i.size):
            p, weight = min(max(i + tap - weights_i.size // 2, 0), planes - 1), weights_i[tap]
            for j in range(rows):
                for k in range(size):
                    plane[j, k] += weight * image[p, j, k]
        for j in range(rows):
            for k in range(row.size):
                row[k] = 0
            for tap in range(weights_j.size):
                q, weight = min(max(j + tap - weights_j.size // 2, 0), rows - 1), weights_j[tap]
                for k in range(size):
                    row[uint64(radius + k)] += weight * plane[q, k]
            for k in range(radius):
                row[k], row[radius + size + k] = row[radius], row[radius + size - 1]
            for tap in range(weights_k.size):
                weight = weights_k[tap]
                for k in range(size):
                    result[i, j, k] += weight * row[uint64(tap + k)]
    return result


def interpolate_cubic(
    image: np.ndarray, to_index: np.ndarray, mask: np.ndarray, values: np.ndarray
) -> None:
    """Set ``values`` inside ``mask`` by Catmull-Rom interpolation, which blurs less than linear.

    ``to_index`` maps indices of ``values`` to indices of ``image``, which may be the same array.
    Non-finite values count as 0.
    """
    padded = np.pad(image, (1, 2), "edge")
    padded[~np.isfinite(padded)] = 0
    _interpolate_padded(padded, to_index, mask, values)


@kernel
def _interpolate_padded(
    padded: np.ndarray, m: np.ndarray, mask: np.ndarray, values: np.ndarray
) -> None:
    flat, (planes, rows, size) = padded.reshape(-1), padded.shape
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            for k in range(values.shape[2]):
                if not mask[i, j, k]:
                    continue
                p, u = _compute_taps(m[0, 0] * i + m[0, 1] * j + m[0, 2] * k + m[0, 3], planes)
                q, v = _compute_taps(m[1, 0] * i + m[1, 1] * j + m[1, 2] * k + m[1, 3], rows)
                r, w = _compute_taps(m[2, 0] * i + m[2, 1] * j + m[2, 2] * k + m[2, 3], size)
                total = float32(0)
                for a in range(4):
                    plane_sum = float32(0)
                    for b in range(4):
                        index, row_sum = uint64(((p + a) * rows + q + b) * size + r), float32(0)
                        for c in range(4):
                            row_sum += w[c] * flat[index + uint64(c)]
                        plane_sum += v[b] * row_sum
                    total += u[a] * plane_sum
                values[i, j, k] = total


@kernel
def _compute_taps(position: float, padded_size: int) -> tuple[int, tuple[float32, ...]]:
    """Return the first index of the four voxels around ``position``, and their weights."""
    clamped = min(max(position, 0.0), padded_size - 4.0)
    t = clamped - np.floor(clamped)
    return int(clamped), (
        float32(t * (t * (1 - t / 2) - 0.5)),
        float32(t * t * (1.5 * t - 2.5) + 1),
        float32(t * (t * (2 - 1.5 * t) + 0.5)),
        float32(t * t * (t - 1) / 2),
    )
