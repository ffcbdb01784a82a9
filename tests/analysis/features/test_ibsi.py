import csv

import numpy as np
import pytest
from scipy import stats

from radiogui.analysis.features.ibsi import (
    compute_array_features,
    compute_ibsi_features,
    discretise_values,
)
from radiogui.analysis.features.statistics import compute_moments
from radiogui.core.errors import InputError
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume

FAMILIES = ("statistics", "intensity_histogram", "glcm", "glrlm", "glszm", "ngtdm")


@pytest.mark.parametrize("bin_width", [None, 1])
def test_ibsi_features_of_digital_phantom_match_3d_reference_values(data, bin_width):
    phantom = read_volume(data / "ibsi" / "phantom.nii.gz")
    mask = read_mask(str(data / "ibsi" / "mask.nii.gz"), phantom.grid)
    with (data / "ibsi" / "reference_values.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["family"] in FAMILIES]
    reference = {r["tag"]: float(r["value"]) for r in rows if r["aggregation"][:2] in ("", "3D")}
    actual = compute_ibsi_features(phantom, mask, bin_width)
    assert len(reference) == 144
    assert {tag: float(f"{value:.3g}") for tag, value in actual.items()} == reference


def test_statistics_of_continuous_values_match_scipy():
    pixels = np.random.default_rng(0).gamma(2, 50, (9, 10, 11))
    actual, x = compute_array_features(pixels, pixels > 0), pixels.ravel()
    p10, p90 = np.percentile(x, (10, 90))
    middle = x[(x >= p10) & (x <= p90)]
    expected = {
        "stat_skew": stats.skew(x),
        "stat_kurt": stats.kurtosis(x),
        "stat_iqr": stats.iqr(x),
        "stat_p10": p10,
        "stat_mad": np.abs(x - x.mean()).mean(),
        "stat_rmad": np.abs(middle - middle.mean()).mean(),
        "stat_medad": np.abs(x - np.median(x)).mean(),
        "ih_entropy": stats.entropy(np.histogram(x, 32)[0], base=2),
    }
    assert {tag: actual[tag] for tag in expected} == pytest.approx(expected)


def test_ibsi_features_of_two_voxels_are_finite():
    actual = compute_array_features(np.array([[[1.5, 4.5]]]), np.ones((1, 1, 2), bool))
    assert np.isfinite(list(actual.values())).all()
    assert (actual["stat_mad"], actual["stat_rmad"], actual["stat_energy"]) == (1.5, 0, 22.5)


def test_moments_of_million_equal_values_have_zero_variance():
    assert compute_moments(np.full(1_000_000, 0.1)) == (0.1, 0, 0, 3)


def test_discretise_with_fixed_width_starts_at_minimum():
    assert discretise_values(np.array([10, 34.9, 35, 61]), 25).tolist() == [1, 1, 2, 3]


@pytest.mark.parametrize("width", [0, -1, np.nan, np.inf, 1e-9, 500])
def test_discretise_with_invalid_bin_width_raises(width):
    with pytest.raises(InputError, match="bin width"):
        discretise_values(np.array([0.0, 100]), width)
