"""Evaluate smooth functions of position, separably per axis for speed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from radiogui.core.grid import Grid

Axes = Sequence[np.ndarray]
"""The x, y and z of an axial grid's voxels in mm, shaped to broadcast against each other."""

_KNOT_COUNT = 32  # noise repeats after this many grains


def build_axes(grid: Grid) -> Axes:
    steps = zip(grid.affine[:3, 3], grid.spacing_mm, grid.shape, strict=True)
    return np.ix_(*((start + step * np.arange(n)).astype(np.float32) for start, step, n in steps))


def generate_noise(axes: Axes, grain_mm: ArrayLike, *seed: int) -> np.ndarray:
    """Sample a unit-variance Gaussian random field that is independent of the resolution."""
    knots = np.random.default_rng(seed).standard_normal((_KNOT_COUNT,) * 3, np.float32)
    weights = []
    for axis, grain in zip(axes, np.broadcast_to(grain_mm, 3), strict=True):
        offsets = (
            axis.reshape(-1, 1) / grain - np.arange(_KNOT_COUNT) + _KNOT_COUNT / 2
        ) % _KNOT_COUNT - _KNOT_COUNT / 2
        kernel = _evaluate_gaussian(offsets)
        weights.append(kernel / np.linalg.norm(kernel, axis=1, keepdims=True))
    return _apply_weights(knots, weights)


def upsample_smoothly(values: np.ndarray, grid: Grid, axes: Axes) -> np.ndarray:
    """Sample ``values`` on the axial ``grid`` at ``axes``, with a Gaussian about a voxel wide."""
    weights = []
    for fine, coarse, step in zip(axes, build_axes(grid), grid.spacing_mm, strict=True):
        kernel = _evaluate_gaussian((fine.reshape(-1, 1) - coarse.ravel()) / step)
        weights.append(kernel / kernel.sum(axis=1, keepdims=True))
    return _apply_weights(values.astype(np.float32), weights)


def compute_ellipsoid_distance(axes: Axes, centre: ArrayLike, radii_mm: ArrayLike) -> np.ndarray:
    """Return the approximate signed distance in mm to an ellipsoid; negative inside."""
    radii = np.broadcast_to(radii_mm, 3).tolist()
    x, y, z = (
        ((axis - origin) / radius) ** 2
        for axis, origin, radius in zip(axes, np.asarray(centre).tolist(), radii, strict=True)
    )
    return (np.sqrt(x + y + z) - 1) * min(radii)


def compute_soft_mask(distance_mm: np.ndarray, edge_mm: float = 1.5) -> np.ndarray:
    """Return 1 where ``distance_mm`` is negative and 0 where positive, ramped over ``edge_mm``."""
    return np.clip(0.5 - distance_mm / edge_mm, 0, 1)


def _evaluate_gaussian(offsets: np.ndarray) -> np.ndarray:
    # Cut off, because denormal numbers slow a matrix product a hundredfold.
    return (np.exp(-(offsets**2) / 1.2) * (np.abs(offsets) < 4)).astype(np.float32)


def _apply_weights(values: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    for axis_weights in weights:
        values = np.tensordot(values, axis_weights, (0, 1))
    return values
