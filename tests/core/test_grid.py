import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.grid import Grid, Plane
from tests.geometry import make_random_grid


def test_axial_grid_has_requested_geometry():
    grid = Grid.from_spacing((10, 20, 5), (0.5, 1, 4), (-10, 0, 3))
    assert grid.to_world((2, 3, 1)) == pytest.approx((-9, 3, 7))
    assert grid.voxel_ml == pytest.approx(0.002)
    assert grid.plane is Plane.AXIAL
    assert grid.corners.min(axis=0) == pytest.approx((-10.25, -0.5, 1))
    assert grid.contains((-10.2, 0, 1.1))
    assert not grid.contains((-10.3, 0, 3))


@given(st.integers(0, 10**6))
def test_grid_shifted_by_tenth_of_voxel_has_no_integer_offset(seed):
    grid, shift = make_random_grid(seed), np.eye(4)
    shift[:3, 3] = grid.affine[:3, 0] / 10
    assert grid.matches(Grid(grid.shape, grid.affine.astype(np.float32)))
    assert grid.apply_transform(shift).find_offset(grid) is None
