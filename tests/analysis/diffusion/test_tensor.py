from dataclasses import replace

import numpy as np
import pytest
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from radiogui.analysis.atlas.anatomy import register_to_template, resample_brain_mask
from radiogui.analysis.diffusion.adc import compute_adc_map
from radiogui.analysis.diffusion.motion import correct_diffusion_motion, estimate_motion
from radiogui.analysis.diffusion.tensor import compute_diffusion_maps, compute_p_and_q
from radiogui.analysis.diffusion.tensor_fit import TensorFitter
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid, transform_points
from radiogui.core.records import Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.io.template import load_template

GRID = Grid.from_spacing((3, 4, 2), 2)
DIRECTIONS = np.vstack([np.zeros(3), Rotation.random(20, 0).apply([0, 0, 1])])
B_VALUES = np.array([0.0] + [1000.0] * 20)


def make_diffusion(signals, b_values=B_VALUES, directions=DIRECTIONS):
    data = np.tile(np.float32(signals), (*GRID.shape, 1))
    return DiffusionImage(data, GRID, np.array(b_values, float), directions)


def simulate_tensor(eigenvalues, axes=np.eye(3)):  # noqa: B008
    return make_diffusion(800 * np.exp(-B_VALUES * ((DIRECTIONS @ axes) ** 2 @ eigenvalues)))


@pytest.fixture(scope="module")
def real_diffusion(load_series_by_role):
    diffusion = load_series_by_role("toshiba_dti_oblique")[Role.DTI].pixels.read_diffusion()
    return diffusion, compute_diffusion_maps(diffusion, correct_motion=False)


@given(st.tuples(*[st.floats(1e-4, 3e-3)] * 3), st.integers(0, 1000))
def test_diffusion_maps_match_eigenvalue_formulas(eigenvalues, seed):
    eigenvalues = np.array(eigenvalues)
    maps = compute_diffusion_maps(
        simulate_tensor(eigenvalues, Rotation.random(None, seed).as_matrix())
    )
    md = eigenvalues.mean()
    q = np.linalg.norm(eigenvalues - md)
    assert maps.md.data == pytest.approx(md, rel=1e-3)
    assert maps.p.data == pytest.approx(np.sqrt(3) * md, rel=1e-3)
    assert maps.q.data == pytest.approx(q, abs=2e-6)
    assert maps.fa.data == pytest.approx(np.sqrt(1.5) * q / np.linalg.norm(eigenvalues), abs=2e-3)


def test_colour_fa_is_principal_direction_in_patient_frame():
    axes = Rotation.random(None, 3).as_matrix()
    maps = compute_diffusion_maps(simulate_tensor([1.7e-3, 3e-4, 2e-4], axes))
    expected = np.abs(axes[:, 0]) * maps.fa.data[0, 0, 0]
    assert maps.colour_fa.data[1, 2, 0] == pytest.approx(expected, abs=1e-3)


def test_diffusion_maps_clip_negative_eigenvalues_to_zero():
    maps = compute_diffusion_maps(simulate_tensor([1.5e-3, -2e-4, -3e-4]))
    assert maps.fa.data == pytest.approx(1, abs=1e-4)
    assert maps.md.data == pytest.approx(5e-4, rel=1e-3)


@pytest.mark.parametrize("signal", [0, -5, np.nan, np.inf])
def test_maps_with_an_unusable_signal_are_nan_only_where_it_is_not_finite(signal):
    diffusion = simulate_tensor([1e-3] * 3)
    diffusion.data[0, 0, 0] = diffusion.data[1, 1, 1, 4] = signal
    expected = np.ones(GRID.shape, bool)
    expected[0, 0, 0] = expected[1, 1, 1] = np.isfinite(signal)
    maps = compute_diffusion_maps(diffusion)
    for volume in (maps.md, maps.fa, compute_adc_map(diffusion)):
        assert np.array_equal(np.isfinite(volume.data), expected)
    assert 0 <= np.nanmin(maps.fa.data) <= np.nanmax(maps.fa.data) <= 1
    assert maps.md.data[2] == pytest.approx(1e-3, rel=1e-3)


def test_diffusion_maps_ignore_appended_trace_volume():
    signals = simulate_tensor([1e-3] * 3).data[0, 0, 0]
    with_trace = make_diffusion(
        [*signals, 300], [*B_VALUES, 1000], np.vstack([DIRECTIONS, np.zeros(3)])
    )
    assert compute_diffusion_maps(with_trace).md.data == pytest.approx(1e-3, rel=1e-3)


@pytest.mark.parametrize("indices", [range(6), range(1, 21), [0, *[1, 2, 3] * 4]])
def test_diffusion_maps_without_six_directions_or_b0_raise(indices):
    indices = list(indices)
    with pytest.raises(InputError, match="six independent"):
        compute_diffusion_maps(
            make_diffusion(np.ones(len(indices)), B_VALUES[indices], DIRECTIONS[indices])
        )


@pytest.mark.parametrize("b_values", [(0, 1000), (50, 400, 800), (1000, 0, 500, 1000, 2000)])
def test_adc_map_is_slope_over_all_b_values(b_values):
    signals = 900 * np.exp(-1.1e-3 * np.array(b_values))
    actual = compute_adc_map(make_diffusion(signals, b_values, np.zeros((len(b_values), 3))))
    assert actual.data == pytest.approx(1.1e-3, rel=1e-4)


def test_adc_map_from_three_directions_is_mean_diffusivity():
    signals = np.exp(-np.array([0, 1.7, 0.3, 0.4]))
    actual = compute_adc_map(make_diffusion(signals, [0, 1000, 1000, 1000], np.eye(4, 3, -1)))
    assert actual.data == pytest.approx(0.8e-3, rel=1e-4)
    with pytest.raises(InputError, match="two different b-values"):
        compute_adc_map(make_diffusion([1, 1], [995, 1005], np.zeros((2, 3))))


def test_p_and_q_with_out_of_range_inputs_are_real():
    grid = Grid.from_spacing((2, 1, 1))
    md, fa = (Volume(np.reshape(v, grid.shape), grid) for v in ([-1e-4, 1e-3], [0.5, 1.3]))
    p, q = compute_p_and_q(md, fa)
    assert p.data.ravel() == pytest.approx([0, np.sqrt(3) * 1e-3])
    assert q.data.ravel() == pytest.approx([0, np.sqrt(6) * 1e-3])  # eigenvalues 3, 0 and 0


def fit_with_dipy(diffusion, brain, method):
    """Return a boolean sample of the `brain` voxels, and DIPY's fit of them."""
    sample = brain.data & (diffusion.data.min(axis=-1) > 0)
    sample[1::2] = sample[:, 1::2] = False
    table = gradient_table(diffusion.b_values, bvecs=diffusion.directions)
    return sample, TensorModel(table, fit_method=method).fit(diffusion.data[sample])


@pytest.mark.parametrize("name", ["toshiba_dti_oblique", "siemens_mosaic_dti_oblique"])
def test_diffusion_maps_above_the_noise_floor_equal_the_weighted_fit_of_dipy(
    load_series_by_role, name
):
    diffusion = load_series_by_role(name)[Role.DTI].pixels.read_diffusion()
    maps = compute_diffusion_maps(diffusion, correct_motion=False)
    sample, expected = fit_with_dipy(diffusion, maps.brain, "WLS")
    assert np.percentile(np.abs(maps.fa.data[sample] - expected.fa), 99.9) < 1e-3
    assert np.percentile(np.abs(maps.md.data[sample] - expected.md), 99.9) < 1e-6


@pytest.mark.parametrize(
    ("b_value", "snr", "expected"), [(1000, 40, 2), (1000, 8, 0), (3000, 200, 2), (3000, 25, 0)]
)
def test_weight_power_depends_on_noise_and_not_on_b_value(b_value, snr, expected):
    b_values = B_VALUES * b_value / 1000
    signals = snr * np.exp(-b_values * (DIRECTIONS**2 @ [1e-3, 6e-4, 5e-4]))
    real, imaginary = np.random.default_rng(0).normal(size=(2, len(signals), 500))
    magnitudes = np.hypot(signals[:, None] + real, imaginary)
    assert TensorFitter(b_values, DIRECTIONS).estimate_weight_power(magnitudes) == expected


def test_diffusion_maps_near_the_noise_floor_equal_the_unweighted_fits_of_dipy_and_scanner(
    load_series_by_role, load_scan
):
    diffusion = load_series_by_role("siemens_xa30_enh_dti_pa")[Role.DTI].pixels.read_diffusion()
    maps = compute_diffusion_maps(diffusion, correct_motion=False)
    sample, unweighted = fit_with_dipy(diffusion, maps.brain, "OLS")
    assert np.percentile(np.abs(maps.fa.data[sample] - unweighted.fa), 99.9) < 1e-3
    assert np.percentile(np.abs(maps.md.data[sample] - unweighted.md), 99.9) < 1e-6
    for role, values in (("fa", maps.fa.data[sample]), ("adc", maps.md.data[sample])):
        expected = resample_volume(
            load_scan("siemens_xa30_adc_trace_fa_pa", role), diffusion.grid
        ).data[sample]
        assert np.corrcoef(values, expected)[0, 1] >= 0.999
        assert np.median(values) == pytest.approx(np.median(expected), rel=0.02)


def test_diffusion_brain_mask_matches_template_mask(real_diffusion):
    _, maps = real_diffusion
    template = load_template()
    reference = resample_brain_mask(
        template, register_to_template(maps.b0, template).matrix, maps.b0.grid
    )
    assert (
        2
        * np.sum(reference.data & maps.brain.data)
        / (reference.voxel_count + maps.brain.voxel_count)
        > 0.9
    )


def test_motion_correction_undoes_motion_and_eddy_and_rotates_gradient(real_diffusion, make_motion):
    diffusion, maps = real_diffusion
    grid, brain = diffusion.grid, maps.brain
    rotation, eddy = make_motion(0, brain.centroid, 5, 3), np.eye(4)
    eddy[1] += (0.02, 0.03, 0, 1.5)
    data = diffusion.data.copy()
    for n, matrix in ((3, rotation), (7, eddy)):
        data[..., n] = resample_volume(
            Volume(data[..., n], grid.apply_transform(matrix)), grid, order=3
        ).data
    distorted = replace(diffusion, data=data)

    before, after = estimate_motion(diffusion, brain), estimate_motion(distorted, brain)
    points = grid.to_world(np.argwhere(brain.data))
    for n, matrix in ((3, rotation), (7, eddy), (5, np.eye(4))):
        assert (
            np.linalg.norm(transform_points(after[n] - matrix @ before[n], points), axis=1).mean()
            < 0.4
        )
    restored = correct_diffusion_motion(distorted, brain, brain)
    # A head rotated by R in a fixed gradient g equals the unrotated head in the gradient Rᵀg.
    assert restored.directions[3] == pytest.approx(
        rotation[:3, :3].T @ diffusion.directions[3], abs=0.015
    )
    error_before, error_after = (
        np.abs(d.data - diffusion.data)[brain.data, 3].mean() for d in (distorted, restored)
    )
    assert error_after < error_before / 3
