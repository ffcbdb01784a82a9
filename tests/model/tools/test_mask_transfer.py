import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from radiogui.model.tools.mask_transfer import apply_patch
from tests.geometry import make_rigid_transform


def make_grid(shape, pixel_mm, slice_mm, degrees):
    spacing_mm = np.array([pixel_mm, pixel_mm, slice_mm])
    grid = Grid.from_spacing(shape, spacing_mm, 0.13 - spacing_mm * (np.array(shape) // 2))
    return grid.apply_transform(make_rigid_transform(degrees))


@st.composite
def grids(draw, shape):
    """Generate thin- or thick-slice grids at any angle, centred near the origin."""
    pixel_mm, slice_mm = draw(st.sampled_from([0.5, 1, 2])), draw(st.sampled_from([0.5, 1, 5]))
    degrees = draw(st.tuples(*[st.sampled_from([0, 7, 33, 90, 180])] * 3))
    return make_grid(shape, pixel_mm, slice_mm, degrees)


@given(grids((8, 8, 4)), grids((9, 7, 1)), st.booleans())
@example(  # pixel centres lie exactly on voxel boundaries
    make_grid((8, 8, 4), 1, 0.5, (90, 0, 0)), make_grid((9, 7, 1), 0.5, 0.5, (90, 0, 7)), False
)
def test_stamp_on_any_slice_is_visible_in_that_slice(grid, slab, add):
    roi, patch = Mask(np.ones(grid.shape, bool), grid), Mask(np.ones(slab.shape, bool), slab)
    assert (SlicePlane(slab).sample_image(apply_patch(roi, patch, add)) == add).all()


@given(grids((8, 8, 4)), grids((9, 7, 1)))
def test_stamp_outside_roi_leaves_it_unchanged(grid, slab):
    roi = Mask(np.random.default_rng(0).random(grid.shape) < 0.5, grid)
    patch = Mask(np.ones(slab.shape, bool), slab).apply_transform(
        Grid.from_spacing((1, 1, 1), 1, 30).affine
    )
    after = apply_patch(apply_patch(roi, patch, add=True), patch, add=False)
    assert after.volume_ml == pytest.approx(roi.volume_ml)
    assert after.centroid == pytest.approx(roi.centroid)
