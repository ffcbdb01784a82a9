import numpy as np
import pytest

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from training.check_post_treatment import compute_features


@pytest.mark.parametrize("scale", [1, 37.5])
def test_compute_features_of_two_level_cube_match_geometry_at_any_scale(scale):
    grid = Grid.from_spacing((4, 4, 4))
    image = np.full(grid.shape, 20.0)
    image[2:] = 60
    brain_values = np.repeat([0.0, 10, 110], 100)  # zeros are outside the brain
    lesion = Mask(np.ones(grid.shape, bool), grid)
    features = compute_features(Volume(scale * image, grid), lesion, scale * brain_values)
    # Of the 468 pairs of 26-connected voxels, 100 cross from the first bin to the last.
    assert features == pytest.approx([0.3, 0.2, 1, 31**2 * 100 / 468, 2 / 3], rel=1e-5)
