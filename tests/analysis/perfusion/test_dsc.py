import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.perfusion.bolus import find_bolus
from radiogui.analysis.perfusion.dsc import analyse_dsc, compute_recovery_percent
from radiogui.analysis.perfusion.leakage import compute_cbv
from radiogui.analysis.perfusion.lesion import sample_lesion
from radiogui.analysis.perfusion.white_matter import normalise_cbv, select_white_matter
from radiogui.core.perfusion import PerfusionError
from radiogui.core.volume import Volume
from tests.dsc_phantom import (
    BRAIN,
    GRID,
    LESION,
    WHITE_MATTER_POINT,
    build_baseline,
    build_rcbv,
    build_series,
    build_sphere,
)


def measure_rcbv(series):
    cbv = analyse_dsc(series, 1.5).cbv
    rcbv = normalise_cbv(cbv, select_white_matter(cbv, [LESION]))
    return sample_lesion(rcbv, build_sphere(11)).values.mean()


def build_first_pass(arrival_index=15, count=60, scale=3):
    phase = np.maximum(np.arange(count) - arrival_index, 0) / scale
    return (phase * np.exp(1 - phase)) ** 3


@pytest.mark.parametrize(
    ("rcbv", "leakage", "transit_time_s", "noise", "motion_mm"),
    [
        (3, 0, 4, 8, 0),
        (0.7, -2, 4, 8, 0),
        (0.7, 2, 6, 8, 0),
        (4, -3, 8, 20, 0),
        (1.4, 1.5, 3, 15, 3),
        (2.5, -2, 6, 15, 5),
    ],
)
def test_rcbv_with_leakage_noise_and_motion_is_within_10_percent(
    rcbv, leakage, transit_time_s, noise, motion_mm
):
    series = build_series(rcbv, leakage, transit_time_s, noise=noise, motion_mm=motion_mm)
    assert measure_rcbv(series) == pytest.approx(rcbv, rel=0.1)


def test_motion_leaves_little_error_in_single_voxels():
    cbv = analyse_dsc(build_series(motion_mm=3), 1.5).cbv
    rcbv = resample_volume(normalise_cbv(cbv, select_white_matter(cbv, [LESION])), GRID).data
    assert np.std(rcbv[build_sphere(14, WHITE_MATTER_POINT).data]) < 0.2
    assert np.nanmedian(np.abs(rcbv - build_rcbv(3).data)[BRAIN]) < 0.15


@pytest.mark.parametrize("leakage", [0, -0.3, 0.3])
def test_cbv_of_osipi_curves_matches_their_true_values(data, leakage):
    with (data / "tables" / "osipi-dsc-curves.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    curves = np.array([row["C_tis"].split() for row in rows], float).T
    arterial = np.array(rows[0]["C_aif"].split(), float)
    expected = np.array([float(row["cbv"]) for row in rows])
    reference = curves.mean(axis=1)
    bolus = find_bolus(np.exp(-3 * reference), float(rows[0]["tr"]))
    extravasated = leakage * reference.max() * np.cumsum(reference) / reference.sum()

    cbv = 100 * compute_cbv(curves + extravasated[:, None], reference, bolus) / arterial.sum()

    # The curves' own areas exceed the stated CBV by up to 19%, so OSIPI allows 1 mL/100 mL + 10%.
    np.testing.assert_allclose(cbv, expected, rtol=0.1, atol=0.5)
    np.testing.assert_allclose(cbv, 100 * curves.sum(axis=0) / arterial.sum(), rtol=0.1)
    assert cbv[expected == 4].mean() / cbv[expected == 2].mean() == pytest.approx(2, rel=0.05)


@given(st.floats(0.1, 8), st.floats(-0.2, 0.2), st.integers(8, 25))
def test_cbv_of_any_boxerman_curve_equals_k1(k1, k2, arrival_index):
    reference = 0.3 * build_first_pass(arrival_index)
    bolus = find_bolus(np.exp(-reference))
    curve = k1 * reference - k2 * (np.cumsum(reference) - reference / 2)
    assert compute_cbv(curve, reference, bolus) / reference.sum() == pytest.approx(k1, abs=0.01)


def test_signal_recovery_follows_its_definition():
    curve = 1 - 0.4 * build_first_pass()
    bolus = find_bolus(curve)
    curve[30:] = 0.9
    assert compute_recovery_percent(curve, bolus) == pytest.approx(75)


def test_baseline_excludes_volumes_before_steady_state():
    curve = 1 - 0.3 * build_first_pass()
    curve[:2] = 1.3, 1.05
    bolus = find_bolus(curve)
    assert (bolus.steady_state_index, bolus.arrival_index, bolus.peak_index) == (2, 15, 18)


@pytest.mark.parametrize(
    ("drop", "cause"),
    [
        (np.zeros(60), "falls by only"),
        (0.03 * build_first_pass(), "falls by only"),
        (0.3 * (np.arange(60) == 20), "falls by only"),
        (np.r_[-0.3, -0.1, np.zeros(58)], "falls by only"),
        (-0.3 * (np.arange(60) > 20), "signal rises"),
        (0.3 * build_first_pass(1), "baseline volumes"),
        (0.3 * build_first_pass(-2), "began too late"),
        (0.3 * build_first_pass(50), "ends too soon"),
        (0.3 * build_first_pass(56), "ends too soon"),
        (0.3 * (np.arange(60) > 20), "not recovered"),
        (0.3 * build_first_pass(10, 120, 20), "too slow"),
    ],
)
def test_failed_bolus_raises_with_its_cause(drop, cause):
    noise = np.random.default_rng(0).normal(0, 0.001, len(drop))
    with pytest.raises(PerfusionError, match=f"no usable bolus.*{cause}"):
        find_bolus(500 * (1 - drop + noise), 1.5)


def test_motion_without_contrast_is_no_bolus():
    with pytest.raises(PerfusionError, match="no usable bolus"):
        analyse_dsc(build_series(white_matter_drop=0, motion_mm=5, volume_count=30))


@pytest.mark.parametrize(
    ("shape", "message"), [((), "at least 20 volumes"), ((30,), "shows no brain")]
)
def test_series_without_dynamics_or_brain_raises(shape, message):
    with pytest.raises(PerfusionError, match=message):
        analyse_dsc(Volume(np.zeros(GRID.shape + shape, np.float32), GRID))


def test_signal_void_in_the_lesion_raises():
    baseline = build_baseline()
    baseline.data[build_sphere(10).data] = 40
    with pytest.raises(PerfusionError, match="signal is lost"):
        measure_rcbv(build_series(baseline=baseline))
