"""Correlate small patches of two images in compiled code: the hot loop of registration.

Images are C-ordered float32. Patches run along the last axis of every array, and are processed in
blocks by short loops that vectorise.
"""

from itertools import product

import numpy as np
from numpy import float32, int32, uint32, uint64

from radiogui.analysis.imaging.kernels import kernel

PATCH_OFFSETS = np.array(list(product((-1.0, 0, 1), repeat=3)))  # in steps from the centre
_PATCH_SIZE = len(PATCH_OFFSETS)
_BLOCK_SIZE = 64


@kernel
def _interpolate_block(
    image: np.ndarray, to_index: np.ndarray, centres: np.ndarray, step_mm: float, start: int
) -> np.ndarray:
    """Return (27, 4, block): the trilinear value and gradient at each point of a patch block.

    Edge values are replicated beyond the image.
    """
    count = min(_BLOCK_SIZE, centres.shape[1] - start)
    samples = np.empty((_PATCH_SIZE, 4, _BLOCK_SIZE), float32)
    origins, weights = np.empty((3, _BLOCK_SIZE), float32), np.empty((6, _BLOCK_SIZE), float32)
    first, corners = np.empty(_BLOCK_SIZE, int32), np.empty((8, _BLOCK_SIZE), float32)
    flat, strides = image.reshape(-1), (image.shape[1] * image.shape[2], image.shape[2], 1)
    i = uint64(strides[0] * (image.shape[0] > 1))
    j, k = uint64(strides[1] * (image.shape[1] > 1)), uint64(image.shape[2] > 1)
    for axis in range(3):
        for n in range(count):
            index = uint64(start + n)
            x, y, z = centres[0, index], centres[1, index], centres[2, index]
            origins[axis, n] = (
                to_index[axis, 0] * x + to_index[axis, 1] * y + to_index[axis, 2] * z
            ) + to_index[axis, 3]
    for p in range(_PATCH_SIZE):
        for n in range(_BLOCK_SIZE):
            first[n] = 0
        for axis in range(3):
            offset = 0.0
            for column in range(3):
                offset += to_index[axis, column] * PATCH_OFFSETS[p, column] * step_mm
            last, stride = float32(image.shape[axis] - 1), int32(strides[axis])
            max_index = max(last - float32(1), float32(0))
            for n in range(count):
                position = origins[axis, n] + float32(offset)
                clamped = min(position, last) if position > 0 else float32(0)
                below = int32(min(clamped, max_index))
                first[n] += below * stride
                weights[axis, n], weights[3 + axis, n] = (
                    clamped - float32(below),
                    clamped == position,
                )
        for n in range(count):
            index = uint64(uint32(first[n]))
            corners[0, n], corners[1, n] = flat[index], flat[index + k]
            corners[2, n], corners[3, n] = flat[index + j], flat[index + j + k]
            corners[4, n], corners[5, n] = flat[index + i], flat[index + i + k]
            corners[6, n], corners[7, n] = flat[index + i + j], flat[index + i + j + k]
        for n in range(count):
            u, v, w = weights[0, n], weights[1, n], weights[2, n]
            da, db = corners[1, n] - corners[0, n], corners[3, n] - corners[2, n]
            dc, dd = corners[5, n] - corners[4, n], corners[7, n] - corners[6, n]
            a, b = corners[0, n] + w * da, corners[2, n] + w * db
            c, d = corners[4, n] + w * dc, corners[6, n] + w * dd
            near, far = a + v * (b - a), c + v * (d - c)
            slope_near, slope_far = da + v * (db - da), dc + v * (dd - dc)
            samples[p, 0, n] = near + u * (far - near)
            samples[p, 1, n] = weights[3, n] * (far - near)
            samples[p, 2, n] = weights[4, n] * (b - a + u * (d - c - b + a))
            samples[p, 3, n] = weights[5, n] * (slope_near + u * (slope_far - slope_near))
    return samples


@kernel
def sample_patches(
    image: np.ndarray, to_index: np.ndarray, centres: np.ndarray, step_mm: float
) -> np.ndarray:
    """Return the values (27, n) of the patches at ``centres`` (3, n)."""
    values = np.empty((_PATCH_SIZE, centres.shape[1]))
    for start in range(0, centres.shape[1], _BLOCK_SIZE):
        samples = _interpolate_block(image, to_index, centres, step_mm, start)
        for p in range(_PATCH_SIZE):
            for n in range(min(_BLOCK_SIZE, centres.shape[1] - start)):
                values[p, start + n] = samples[p, 0, n]
    return values


@kernel
def correlate_patches(
    image: np.ndarray,
    to_index: np.ndarray,
    centres: np.ndarray,
    step_mm: float,
    patterns: np.ndarray,
    noise: float,
) -> tuple[float, np.ndarray]:
    """Return the mean squared correlation with ``patterns``, and its gradient in ``to_index[:3]``.

    Each column of ``patterns`` has mean 0 and norm at most 1. Patches whose variance is below
    ``noise`` are down-weighted.
    """
    total, gradient = 0.0, np.zeros((3, 4))
    for start in range(0, centres.shape[1], _BLOCK_SIZE):
        samples = _interpolate_block(image, to_index, centres, step_mm, start)
        block = range(min(_BLOCK_SIZE, centres.shape[1] - start))
        sums = np.zeros((3, _BLOCK_SIZE))
        for p in range(_PATCH_SIZE):
            for n in block:
                value = np.float64(samples[p, 0, n])
                sums[0, n] += value
                sums[1, n] += value * value
                sums[2, n] += value * patterns[p, uint64(start + n)]
        fit, terms = np.empty((2, _BLOCK_SIZE), float32), np.zeros((3, _BLOCK_SIZE), float32)
        for n in block:
            mean = sums[0, n] / _PATCH_SIZE
            ratio = sums[2, n] / (max(sums[1, n] - mean * sums[0, n], 0.0) + noise * _PATCH_SIZE)
            total += sums[2, n] * ratio
            fit[0, n], fit[1, n] = mean, ratio
        for p in range(_PATCH_SIZE):
            for axis in range(3):
                term_sum = float32(0)
                for n in block:
                    residual = patterns[p, uint64(start + n)] - fit[1, n] * (
                        samples[p, 0, n] - fit[0, n]
                    )
                    term = fit[1, n] * residual * samples[p, 1 + axis, n]
                    terms[axis, n] += term
                    term_sum += term
                for column in range(3):
                    gradient[axis, column] += term_sum * PATCH_OFFSETS[p, column] * step_mm
                gradient[axis, 3] += term_sum
        for axis in range(3):
            for column in range(3):
                moment = 0.0
                for n in block:
                    moment += terms[axis, n] * centres[column, uint64(start + n)]
                gradient[axis, column] += moment
    return total / centres.shape[1], gradient * (2 / centres.shape[1])
