"""Build shapes and transforms with analytic ground truth. Points are in LPS mm."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask


def compute_voxel_centres(grid):
    """Return the world position of every voxel centre, with shape (i, j, k, 3)."""
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def compute_distances_mm(grid, centre):
    return np.linalg.norm(compute_voxel_centres(grid) - centre, axis=-1)


def make_ball_mask(grid, centre, radius_mm):
    return Mask(compute_distances_mm(grid, centre) <= radius_mm, grid)


def contains_point(mask, point):
    voxel = tuple(np.rint(mask.grid.to_index(point)).astype(int))
    return mask.grid.contains(point) and bool(mask.data[voxel])


def make_rigid_transform(degrees=(0, 0, 0), shift_mm=(0, 0, 0)):
    """Return the 4 x 4 rotation about x, y and z (in order), followed by ``shift_mm``."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift_mm
    return matrix


def reorient_image(image, order, flips):
    """Permute and flip the axes of a volume or mask, preserving world positions."""
    data, affine = image.data.transpose(order), image.grid.affine[:, [*order, 3]]
    for axis in np.flatnonzero(flips):
        data = np.flip(data, axis)
        affine[:, 3] += affine[:, axis] * (data.shape[axis] - 1)
        affine[:, axis] *= -1
    return replace(image, data=data, grid=Grid(data.shape, affine.astype(np.float32)))


def make_random_grid(seed):
    """Return a 9 x 7 x 5 grid with random spacing, orientation and origin."""
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() * rng.uniform(0.4, 6, 3)
    affine[:3, 3] = rng.uniform(-100, 100, 3)
    return Grid((9, 7, 5), affine)
