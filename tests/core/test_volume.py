import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.grid import Grid
from radiogui.core.volume import DiffusionImage, Mask
from tests.geometry import make_random_grid, make_rigid_transform


@given(st.integers(0, 10**6))
def test_crop_to_content_preserves_world_positions(seed):
    grid = make_random_grid(seed)
    data = np.random.default_rng(seed).random(grid.shape) > 0.98
    data[3, 3, 2] = True
    cropped = Mask(data, grid).crop_to_content()
    assert cropped.grid.to_world(np.argwhere(cropped.data)) == pytest.approx(
        grid.to_world(np.argwhere(data))
    )
    assert list(cropped.grid.find_offset(grid)) == list(np.argwhere(data).min(axis=0))


def test_diffusion_transform_rotates_gradients():
    along_x = np.array([[1.0, 0, 0]])
    raw = DiffusionImage(
        np.zeros((1, 1, 1, 1)), Grid.from_spacing((1, 1, 1)), np.array([1000]), along_x
    )
    assert raw.apply_transform(make_rigid_transform((0, 0, 90))).directions[0] == pytest.approx(
        (0, 1, 0)
    )
