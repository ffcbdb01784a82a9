import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label, regionprops

from radiogui.analysis.methods.shape.features import (
    compute_region_properties,
    compute_slice_profile,
    summarise_profile,
)
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask

ROWS, COLUMNS = np.mgrid[-12:13, -12:13]
R2 = ROWS**2 + COLUMNS**2


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.ones((10, 20)), (200, 54.516, 23.0940, 11.5470, 0.8660)),
        (np.ones((2, 3)), (6, 5.516, 3.4641, 2.3094, 0.7454)),
        (np.ones((1, 5)), (5, 7.84, 5.7735, 1.1547, 0.9798)),
        (np.ones((1, 1)), (1, 0, 1.1547, 1.1547, 0)),
        (R2 <= 100, (317, 62.192, 20.1351, 20.1351, 0)),
        ((R2 > 25) & (R2 <= 100), (236, 62.192, 22.5489, 22.5489, 0)),
    ],
)
def test_region_properties_match_matlab_definitions(pixels, expected):
    actual = compute_region_properties(pixels > 0)
    names = ("area", "perimeter", "major_axis", "minor_axis", "eccentricity")
    assert [actual[name] for name in names] == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 10**6))
def test_region_properties_of_largest_component_match_scikit_image(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), 2)
    reference = max(regionprops(label(field > 0.05)), key=lambda region: region.area)
    actual = compute_region_properties(field > 0.05, 0.5)
    assert actual["area"] == reference.area / 4
    assert actual["convex_area"] == reference.area_convex / 4
    assert actual["extent"] == reference.extent
    assert (2 * actual["major_axis"]) ** 2 == pytest.approx(
        reference.axis_major_length**2 + 16 / 12
    )
    rotation = np.radians(actual["orientation"] + 90) - reference.orientation
    assert np.sin(rotation) == pytest.approx(0, abs=1e-6)


def test_summaries_use_matlabs_quartiles_and_sample_sd():
    data = np.zeros((8, 8, 4), bool)
    for k, side in enumerate((2, 4, 6, 8)):
        data[:side, :side, k] = True
    actual = summarise_profile(
        compute_slice_profile(Mask(data, Grid.from_spacing(data.shape, (1, 1, 5))))
    )
    assert len(actual) == 61
    assert list(actual.values())[:6] == pytest.approx([64, 26, 10, 50, 30, np.sqrt(688)])
    numbered = dict(enumerate(actual, 1))
    published = ["eccentricity.max", "perimeter.max", "extent.q1", "extent.sd", "solidity.max"]
    assert [numbered[f] for f in (19, 31, 39, 42, 43)] == published


def test_slice_profile_resamples_anisotropic_pixels_to_square():
    thick_sagittal = Mask(np.ones((5, 20, 10), bool), Grid.from_spacing((5, 20, 10), (4, 1, 1)))
    actual = summarise_profile(compute_slice_profile(thick_sagittal))
    assert actual["box_area.max"] == 400
    assert actual["eccentricity.max"] == pytest.approx(0, abs=1e-6)
