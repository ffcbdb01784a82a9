import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.imaging.resample import resample_mask, subtract_masks
from radiogui.analysis.segmentation import morphology
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from tests.geometry import make_ball_mask


def make_ball(radius_mm, spacing_mm=1):
    return make_ball_mask(Grid.from_points([[-20] * 3, [20] * 3], spacing_mm), (0, 0, 0), radius_mm)


def make_random_mask(seed, fill_fraction=0.7):
    return Mask(
        np.random.default_rng(seed).random((8, 7, 6)) < fill_fraction, Grid.from_spacing((8, 7, 6))
    )


@given(st.integers(0, 1000), st.sampled_from([None, 0, 1, 2]))
def test_fill_holes_matches_scipy(seed, axis):
    mask = make_random_mask(seed)
    if axis is None:
        expected = ndimage.binary_fill_holes(mask.data)
    else:
        slices = np.moveaxis(mask.data, axis, 0)
        expected = np.stack([ndimage.binary_fill_holes(plane) for plane in slices], axis)
    assert np.array_equal(
        resample_mask(morphology.fill_holes(mask, axis), mask.grid).data, expected
    )


@pytest.mark.parametrize("spacing_mm", [0.5, (0.5, 0.5, 2)])
def test_grow_and_shrink_use_millimetres(spacing_mm):
    for operation, radius_mm in ((morphology.dilate_mask, 14), (morphology.erode_mask, 6)):
        volume_mm3 = 1000 * operation(make_ball(10, spacing_mm), 4).volume_ml
        assert (3 * volume_mm3 / 4 / np.pi) ** (1 / 3) == pytest.approx(radius_mm, abs=0.6)


def test_grow_extends_past_crop_but_not_image():
    mask = make_ball(18)
    assert morphology.dilate_mask(mask.crop_to_content(), 5).grid.shape == (47, 47, 47)
    assert morphology.dilate_mask(mask.crop_to_content(), 5, mask.grid).grid.matches(mask.grid)


@given(st.integers(0, 1000), st.floats(0, 4))
def test_grow_then_shrink_contains_original(seed, by_mm):
    mask = make_random_mask(seed, 0.1)
    assert not subtract_masks(
        mask, morphology.erode_mask(morphology.dilate_mask(mask, by_mm), by_mm)
    ).voxel_count


def test_keep_and_remove_island_select_nearest_component():
    data = np.zeros((30, 10, 10), bool)
    data[:4, :4, :4] = data[20:22, :2, :2] = True
    mask = Mask(data, Grid.from_spacing(data.shape))
    assert morphology.keep_island(mask, (23, 1, 1)).voxel_count == 8
    assert morphology.remove_island(mask, (21, 1, 1)).voxel_count == 64
    with pytest.raises(RoiError, match="no part of the ROI"):
        morphology.keep_island(mask, (12, 8, 8))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_interpolate_slices_from_every_fourth_slice_recovers_ball(axis):
    full = make_ball(15)
    drawn, expected = full.data.copy(), full.data.copy()
    np.moveaxis(drawn, axis, 0)[np.arange(41) % 4 != 0] = False
    np.moveaxis(expected, axis, 0)[np.abs(np.arange(41) - 20) > 12] = False
    actual = resample_mask(
        morphology.interpolate_slices(Mask(drawn, full.grid), axis), full.grid
    ).data
    assert (actual ^ expected).sum() < 0.05 * expected.sum()
    assert np.array_equal(actual.take(16, axis), drawn.take(16, axis))


def test_interpolate_slices_joins_disjoint_contours():
    data = np.zeros((30, 8, 5), bool)
    data[2:6, 2:6, 0] = data[22:26, 2:6, 4] = True
    grid = Grid.from_spacing(data.shape)
    middle = resample_mask(morphology.interpolate_slices(Mask(data, grid), 2), grid).data[:, :, 2]
    assert middle.sum() == 16
    assert middle[12:16, 2:6].all()


def test_morphology_of_empty_mask_is_empty():
    empty = make_ball(-1).crop_to_content()
    for operation in (
        morphology.fill_holes,
        morphology.dilate_mask,
        morphology.erode_mask,
        morphology.interpolate_slices,
    ):
        assert not operation(empty, 2).voxel_count
