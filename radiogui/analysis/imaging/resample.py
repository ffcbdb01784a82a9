"""Resample volumes and masks onto another grid in the same frame."""

from collections.abc import Callable
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume

MIN_COVERED_FRACTION = 0.95  # of an ROI, by the field of view of the image it is measured on


def resample_volume(volume: Volume, grid: Grid, order: int = 1, fill_value: float = 0) -> Volume:
    """Interpolate at the voxel centres of `grid`: order 0 nearest, 1 linear, 3 cubic."""
    offset = grid.find_offset(volume.grid)
    if offset is not None:
        return Volume(_extract_block(volume.data, offset, grid.shape, fill_value), grid)
    # Edge voxels are extended by half a voxel, so a thick outer slice keeps its full extent.
    to_source = volume.grid.inverse @ grid.affine
    # Both imports are slow. A single slice may be for display, which must not wait for the JIT.
    if order == 1 and grid.shape[2] > 1 and volume.data.size:
        from radiogui.analysis.imaging.trilinear import sample_trilinear

        data = sample_trilinear(volume.data, to_source, grid.shape, np.ones(3))
    else:
        from scipy import ndimage

        data = ndimage.affine_transform(
            volume.data, to_source, 0, grid.shape, np.float32, order=order, mode="nearest"
        )
    data[~find_covered_voxels(volume.grid, grid)] = fill_value
    return Volume(data, grid)


def reorient_to_lps[Placed: (Volume, Mask)](image: Placed) -> Placed:
    """Permute and flip the axes of ``image`` to be closest to L, P and S, without resampling."""
    direction = image.grid.direction
    orders = np.array(list(permutations(range(3))))
    order = orders[np.abs(direction)[np.arange(3), orders].sum(axis=1).argmax()]
    return reorder_axes(image, order, direction[np.arange(3), order] < 0)


def reorder_axes[Placed: (Volume, Mask)](
    image: Placed, order: ArrayLike, flipped: ArrayLike
) -> Placed:
    """Return a view of ``image`` with its axes in ``order``, then the ``flipped`` ones reversed."""
    data = image.data.transpose(np.asarray(order))
    affine = image.grid.affine[:, np.append(order, 3)]
    for axis in np.flatnonzero(flipped).tolist():
        data = np.flip(data, axis)
        affine[:3, 3] += affine[:3, axis] * (data.shape[axis] - 1)
        affine[:3, axis] *= -1
    return replace(image, data=data, grid=Grid(data.shape, affine))


def reduce_blocks(volume: Volume, block_shape: np.ndarray, ufunc: np.ufunc) -> Volume:
    """Reduce each block of ``block_shape`` voxels with ``ufunc``. Edge blocks may be smaller."""
    data = np.asarray(volume.data, np.float32)
    for axis in np.argsort(np.abs(data.strides))[::-1]:  # the longest stride is the fastest
        if (size := block_shape[axis]) > 1:
            rows = np.moveaxis(data, axis, 0)
            reduced = rows[::size].copy(order="K")
            for layer in (rows[offset::size] for offset in range(1, size)):
                ufunc(reduced[: len(layer)], layer, out=reduced[: len(layer)])
            data = np.moveaxis(reduced, 0, axis)
    return Volume(
        data,
        Grid.from_spacing(data.shape, block_shape, (block_shape - 1) / 2).apply_transform(
            volume.grid.affine
        ),
    )


def average_blocks(volume: Volume, block_shape: np.ndarray) -> Volume:
    """Return the mean of each complete block of ``block_shape`` voxels."""
    i, j, k = (slice(0, n) for n in volume.grid.shape // block_shape * block_shape)
    sums = reduce_blocks(volume.crop((i, j, k)), block_shape, np.add)
    return Volume(sums.data / np.float32(block_shape.prod()), sums.grid)


def find_covered_voxels(source: Grid, grid: Grid) -> np.ndarray:
    """Return which voxel centres of ``grid`` lie in the field of view of ``source``."""
    to_source = (source.inverse @ grid.affine).astype(np.float32)
    i, j, k = np.ix_(*(np.arange(n, dtype=np.float32) for n in grid.shape))
    inside = np.ones(grid.shape, bool)
    corners = source.to_index(grid.corners)
    for axis, (n, (a, b, c, d)) in enumerate(zip(source.shape, to_source, strict=False)):
        if corners[:, axis].min() < -0.5 or corners[:, axis].max() > n - 0.5:
            inside &= np.abs((a * i + b * j + (d - (n - 1) / 2)) + c * k) <= n / 2
    return inside


def compute_covered_fraction(mask: Mask, source: Grid) -> float:
    """Return the fraction of ``mask`` that lies in the field of view of ``source``."""
    return float(find_covered_voxels(source, mask.grid)[mask.data].mean())


def find_centres_inside(mask: Mask, grid: Grid) -> np.ndarray:
    """Return which voxel centres of ``grid`` lie in a voxel of ``mask``."""
    return resample_volume(Volume(mask.data.view(np.uint8), mask.grid), grid, order=0).data > 0


def compute_occupancy(mask: Mask, grid: Grid) -> Volume:
    """Return the fraction of each voxel of ``grid`` that ``mask`` fills."""
    fraction = np.zeros(grid.shape, np.float32)
    mask = mask.crop_to_content()
    box = grid.compute_bounding_box(mask.grid.corners)
    if not mask.voxel_count or not fraction[box].size:
        return Volume(fraction, grid)
    from radiogui.analysis.imaging.trilinear import sample_trilinear

    subgrid = grid.crop(box)
    to_padded = mask.grid.inverse @ subgrid.affine
    to_padded[:3, 3] += 1
    # Supersample a voxel once for each mask voxel that it spans.
    steps = np.maximum(np.rint(np.linalg.norm(to_padded[:3, :3], axis=0)), 1)
    fraction[box] = sample_trilinear(np.pad(mask.data, 1), to_padded, subgrid.shape, steps)
    return Volume(fraction, grid)


def resample_mask(mask: Mask, grid: Grid) -> Mask:
    """Return the voxels of ``grid`` that are at least half inside ``mask``."""
    offset = grid.find_offset(mask.grid)
    if offset is not None:
        return Mask(_extract_block(mask.data, offset, grid.shape, False), grid)
    return Mask(compute_occupancy(mask, grid).data >= 0.5, grid)


def resample_mask_cropped(mask: Mask, grid: Grid) -> Mask:
    """Resample ``mask`` and crop it to its content, at a cost independent of the grid's size."""
    return resample_mask(
        mask, grid.crop(grid.compute_bounding_box(mask.grid.corners))
    ).crop_to_content()


def combine_masks(first: Mask, second: Mask, operation: Callable[..., np.ndarray]) -> Mask:
    """Apply ``operation`` voxelwise on the grid of ``first``, extended to contain both masks."""
    corners = [mask.grid.corners for mask in (first, second) if mask.data.size]
    if not corners:
        return first
    grid = first.grid.cover_points(np.vstack(corners))
    return Mask(
        operation(resample_mask(first, grid).data, resample_mask(second, grid).data), grid
    ).crop_to_content()


def unite_masks(first: Mask, second: Mask) -> Mask:
    return combine_masks(first, second, np.logical_or)


def intersect_masks(first: Mask, second: Mask) -> Mask:
    return combine_masks(first, second, np.logical_and)


def subtract_masks(first: Mask, second: Mask) -> Mask:
    return combine_masks(first, second, np.greater)


def _extract_block(
    data: np.ndarray, offset: np.ndarray, shape: tuple[int, ...], fill_value: float
) -> np.ndarray:
    """Return the block of ``data`` at ``offset``, padded with ``fill_value`` beyond the array."""
    low = np.clip(offset, 0, data.shape)
    high = np.clip(offset + shape, low, data.shape)
    inner = data[tuple(map(slice, low, high, strict=True))]
    if inner.shape == shape:
        return inner
    block = np.full(shape, fill_value, data.dtype)
    if inner.size:
        block[tuple(map(slice, low - offset, high - offset, strict=True))] = inner
    return block
