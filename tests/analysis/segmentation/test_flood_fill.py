import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.analysis.segmentation.flood_fill import (
    estimate_tolerance,
    flood_fill,
    flood_fill_range,
)
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume


def make_two_boxes():
    data = np.zeros((40, 40, 10), np.float32)
    data[5:15, 5:15, 2:6] = data[25:35, 25:35, 2:6] = 100
    return Volume(data, Grid.from_spacing(data.shape, (1, 1, 5)))


def test_flood_fill_fills_only_seeded_component():
    fill = flood_fill(make_two_boxes(), (10, 10, 15), 10)
    assert fill.mask.volume_ml == pytest.approx(10 * 10 * 20 / 1000)
    assert not fill.leaked


@pytest.mark.parametrize(("axis", "shape"), [(0, (1, 10, 4)), (1, (10, 1, 4)), (2, (10, 10, 1))])
def test_flood_fill_in_2d_stays_in_slice(axis, shape):
    assert flood_fill(make_two_boxes(), (10, 10, 15), 10, axis).mask.grid.shape == shape


def test_starting_tolerance_separates_lesion_from_background():
    volume = make_two_boxes()
    assert 0 < estimate_tolerance(volume, (10, 10, 15)) < 100


def test_flood_fill_along_long_channel_reports_leak():
    data = np.zeros((200, 9, 9), np.float32)
    data[:, 3:6, 3:6] = 1
    assert flood_fill(Volume(data, Grid.from_spacing(data.shape)), (5, 4, 4), 0.1).leaked


def test_flood_fill_of_whole_volume_stops_and_reports_leak():
    volume = Volume(np.ones((45, 45, 45), np.float32), Grid.from_spacing((45, 45, 45), 2))
    fill = flood_fill(volume, (44, 44, 44), 1)
    assert fill.leaked
    assert fill.mask.volume_ml < 729 / 2


@pytest.mark.parametrize("point", [(-30, 0, 0), (np.nan, 0, 0)])
def test_flood_fill_with_seed_outside_image_raises(point):
    with pytest.raises(RoiError, match="outside the image"):
        flood_fill(make_two_boxes(), point, 10)


@given(st.integers(0, 1000), st.sampled_from("CF"), st.sampled_from([np.float32, np.int16]))
def test_flood_fill_matches_scipy_label(seed, order, dtype):
    data = np.random.default_rng(seed).integers(0, 5, (9, 8, 7)).astype(dtype, order)
    data[4, 4, 3] = 1
    volume = Volume(data, Grid.from_spacing(data.shape))
    components, _ = ndimage.label((data >= 1) & (data <= 2))
    actual = resample_mask(flood_fill_range(volume, (4, 4, 3), 1, 2).mask, volume.grid)
    assert np.array_equal(actual.data, components == components[4, 4, 3])
