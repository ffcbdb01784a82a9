import json

import numpy as np
import pytest
from scipy import ndimage

from radiogui.analysis.atlas.anatomy import register_to_template, resample_brain_mask
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.registration.rigid import register_rigid
from radiogui.core.errors import Cancelled
from radiogui.core.grid import Grid, transform_points
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume
from radiogui.io.template import load_template
from tests.acquisition import simulate_scan, simulate_t2_contrast
from tests.cancellation import make_cancelling_progress
from tests.geometry import make_rigid_transform, reorient_image

HEAD, LIMB = "philips_t1_3d_1mm", "rtstruct_mr_sts002"


def compute_error_mm(alignment, truth, moving):
    """Return the mean registration error over the foreground of ``moving``."""
    assert not alignment.failure
    sparse = moving.data[::4, ::4, ::2]
    points = moving.grid.to_world(np.argwhere(sparse > sparse.mean()) * (4, 4, 2))
    return np.linalg.norm(transform_points(alignment.matrix - truth, points), axis=1).mean()


def simulate_other_contrast(volume):
    """Remap intensities non-monotonically, and add coil shading and noise."""
    values = np.abs(np.sin(4 * np.clip(volume.data / np.percentile(volume.data, 99), 0, 1)))
    values *= np.linspace(0.7, 1.3, values.shape[1])[:, None]
    noise = np.random.default_rng(0).standard_normal(values.shape, np.float32) / 20
    return Volume(np.abs(values + noise), volume.grid)


def extract_slab(volume, low_mm, slice_count):
    centre = volume.grid.centre
    grid = Grid.from_spacing(
        (110, 120, slice_count), (2, 2, 5), centre + np.array([-110, -120, low_mm])
    )
    return resample_volume(volume, grid)


@pytest.fixture(scope="module")
def head(load_scan):
    whole = load_scan(HEAD)
    return resample_volume(whole, Grid.from_points(whole.grid.corners, 1.7))


@pytest.mark.parametrize("far", [False, True])
@pytest.mark.parametrize("role", ["t1", "t2", "flair", "dwi", "adc", "fa"])
def test_register_rigid_on_the_study_recovers_the_applied_motion(
    load_scan, unpack_dataset, gbm_directory, make_motion, role, far
):
    """The source scans are misaligned by up to 1.4 mm, which `truth.json` does not include."""
    truth = json.loads((unpack_dataset("gbm-study") / "truth.json").read_text())
    truth, moving = np.array(truth[role]["series_lps_to_t1c_lps"]), load_scan("gbm-study", role)
    if far:
        motion = make_motion(len(role), moving.grid.centre)
        truth, moving = truth @ np.linalg.inv(motion), moving.apply_transform(motion)
    fixed = load_scan("gbm-study", "t1c")
    alignment = register_rigid(fixed, moving)
    assert compute_error_mm(alignment, truth, moving) < 1.2
    source = read_volume(gbm_directory / f"{'md' if role == 'adc' else role}.nii.gz")
    source_offset = register_rigid(fixed, source).matrix
    assert compute_error_mm(alignment, source_offset @ truth, moving) < 0.5


@pytest.mark.parametrize("role", ["t2", "flair"])
def test_register_rigid_on_the_source_scans_finds_the_offset_that_elastix_finds(
    load_scan, gbm_directory, role
):
    """Expected: itk-elastix's mean shift in LPS mm, by mutual information in the eroded brain."""
    expected = {"t2": (-0.18, 0.21, -0.87), "flair": (-0.06, -0.21, -1.39)}[role]
    fixed = load_scan("gbm-study", "t1c")
    matrix = register_rigid(fixed, read_volume(gbm_directory / f"{role}.nii.gz")).matrix
    centroid = Mask(fixed.data > 0, fixed.grid).centroid
    assert np.linalg.norm(transform_points(matrix, centroid) - centroid - expected) < 0.5


@pytest.fixture(scope="module")
def t2_head(load_scan):
    return simulate_t2_contrast(load_scan(HEAD))


@pytest.mark.parametrize(
    ("fixed_mm", "moving_mm", "motion"),
    [
        ((2, 2, 2), (2, 2, 5), make_rigid_transform((4, -3, 5), (5, -4, 3))),
        ((5, 2, 2), (2, 2, 6), make_rigid_transform((4, -3, 5), (5, -4, 3))),
        ((2, 2, 6.5), (2, 2, 6.5), make_rigid_transform(shift_mm=(0, 0, 0.7))),
        ((2, 2, 6.5), (2, 2, 6.5), make_rigid_transform(shift_mm=(0, 0, 1.5))),
    ],
)
def test_register_rigid_on_a_whole_head_in_thick_slices_is_within_half_a_millimetre(
    load_scan, t2_head, fixed_mm, moving_mm, motion
):
    fixed = simulate_scan(load_scan(HEAD), make_rigid_transform(), fixed_mm)
    moving = simulate_scan(t2_head, motion, moving_mm)
    assert compute_error_mm(register_rigid(fixed, moving), np.linalg.inv(motion), moving) < 0.5


@pytest.mark.parametrize("role", ["dwi", "fa"])
def test_register_rigid_on_two_maps_of_one_scan_is_within_half_a_millimetre(
    load_scan, make_motion, role
):
    fixed = load_scan("siemens_xa30_adc_trace_fa_pa", "adc")
    motion = make_motion(7, fixed.grid.centre, 8, 10)
    moving = load_scan("siemens_xa30_adc_trace_fa_pa", role).apply_transform(motion)
    assert compute_error_mm(register_rigid(fixed, moving), np.linalg.inv(motion), moving) < 0.5


def test_register_rigid_with_cavity_and_bent_neck_recovers_motion(head, make_motion):
    points = head.grid.to_world(np.moveaxis(np.indices(head.grid.shape), 0, -1))
    data = np.where(np.linalg.norm(points - (30, 10, 55), axis=-1) < 30, 0, head.data)
    bent = resample_volume(
        head.apply_transform(make_motion(5, np.array([0, 10, -30]), 10, 0)), head.grid
    )
    later = simulate_other_contrast(
        Volume(np.where(points[..., 2] < -30, bent.data, data), head.grid)
    )
    motion = make_motion(1, head.grid.centre)
    moving = later.apply_transform(motion)
    assert compute_error_mm(register_rigid(head, moving), np.linalg.inv(motion), moving) < 0.5


@pytest.mark.parametrize("part", ["slab", "stripped"])
def test_register_rigid_with_partial_head_works_in_both_directions(head, make_motion, part):
    if part == "slab":
        partial_head = simulate_other_contrast(extract_slab(head, 30, 8))
    else:
        template = load_template()
        brain = resample_brain_mask(
            template, register_to_template(head, template).matrix, head.grid
        )
        partial_head = Volume(simulate_other_contrast(head).data * brain.data, head.grid)
    motion = make_motion(2, partial_head.grid.centre)
    partial_head = partial_head.apply_transform(motion)
    assert (
        compute_error_mm(register_rigid(head, partial_head), np.linalg.inv(motion), partial_head)
        < 0.5
    )
    assert compute_error_mm(register_rigid(partial_head, head), motion, head) < 1


@pytest.mark.parametrize("role", ["adc", "fa", "dwi"])
def test_register_rigid_of_real_diffusion_recovers_scanner_position(load_scan, make_motion, role):
    """The patient did not move; echo-planar distortion accounts for a few mm."""
    moving = load_scan("siemens_xa30_adc_trace_fa_pa", role)
    motion = make_motion(3, moving.grid.centre)
    alignment = register_rigid(load_scan("siemens_xa30_enh_t1_3d"), moving.apply_transform(motion))
    assert compute_error_mm(alignment, np.linalg.inv(motion), moving.apply_transform(motion)) < 2.5


def test_register_rigid_on_limb_recovers_motion(load_scan, make_motion):
    limb = load_scan(LIMB)
    motion = make_motion(4, limb.grid.centre, 15, 30)
    moving = simulate_other_contrast(limb).apply_transform(motion)
    assert compute_error_mm(register_rigid(limb, moving), np.linalg.inv(motion), moving) < 0.5


def test_register_rigid_of_aligned_images_returns_identity(head):
    alignment = register_rigid(head, simulate_other_contrast(head))
    assert not alignment.failure
    assert np.array_equal(alignment.matrix, np.eye(4))


def test_register_rigid_of_isolated_sphere_returns_identity():
    grid, rng = Grid.from_spacing((48, 48, 48)), np.random.default_rng(0)
    lesion = np.linalg.norm(np.indices(grid.shape).T - 24, axis=-1) < 8
    bright, dark = (Volume(rng.normal(100 + c * lesion, 8), grid) for c in (80, -50))
    alignment = register_rigid(bright, dark)
    assert not alignment.failure
    assert np.array_equal(alignment.matrix, np.eye(4))


def test_register_rigid_with_nan_and_fortran_order_recovers_motion(head, make_motion):
    data = np.where(head.data > 0, head.data, np.nan)[::-1].astype(float, order="F")
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = data.shape[0] - 1
    motion = make_motion(6, head.grid.centre, 5, 5)
    moving = Volume(data, Grid(data.shape, motion @ head.grid.affine @ flip))
    alignment = register_rigid(head, moving)
    assert compute_error_mm(alignment, np.linalg.inv(motion), head.apply_transform(motion)) < 0.2


@pytest.mark.parametrize("kind", ["noise", "blank", "limb", "other head", "no overlap", "a voxel"])
def test_register_rigid_with_unrelated_images_fails_with_identity(head, load_scan, kind):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random((60, 60, 60)), 1)
    grid = Grid.from_spacing(noise.shape, 3, head.grid.centre - 90)
    fixed, moving = {
        "noise": lambda: (head, Volume(noise, grid)),
        "blank": lambda: (head, Volume(np.zeros_like(noise), grid)),
        "limb": lambda: (head, load_scan(LIMB)),
        "other head": lambda: (head, load_scan("siemens_xa30_enh_t1_3d")),
        "no overlap": lambda: (extract_slab(head, -50, 10), extract_slab(head, 30, 10)),
        "a voxel": lambda: (head, Volume(noise[:1, :1, :2], Grid.from_spacing((1, 1, 2)))),
    }[kind]()
    alignment = register_rigid(fixed, moving)
    assert alignment.failure
    assert np.array_equal(alignment.matrix, np.eye(4))


def test_register_rigid_when_cancelled_raises(head):
    with pytest.raises(Cancelled):
        register_rigid(head, head, make_cancelling_progress(0.01))


def test_register_rigid_is_invariant_to_axis_order(load_scan):
    fixed = load_scan("siemens_xa30_enh_t1_3d")
    moving = load_scan("siemens_xa30_adc_trace_fa_pa", "adc")
    reoriented = register_rigid(
        *(reorient_image(item, (1, 2, 0), (0, 1, 1)) for item in (fixed, moving))
    )
    assert compute_error_mm(reoriented, register_rigid(fixed, moving).matrix, moving) < 0.01


def test_register_rigid_of_smooth_image_fails_only_with_noise():
    grid = Grid.from_spacing((60, 70, 56), (2, 2, 2))
    points = np.moveaxis(np.indices(grid.shape), 0, -1) * 2 - grid.shape
    blobs = (((0, 0, 0), 24), ((25, 10, 0), 10), ((-15, -25, 15), 8), ((0, 20, -20), 9))
    data = sum(80 * np.exp(-np.sum((points - c) ** 2, -1) / 2 / mm**2) for c, mm in blobs)
    shift = np.eye(4)
    shift[:3, 3] = 5, -3, 4
    moving = Volume(data.astype(np.float32), grid.apply_transform(shift))
    alignment = register_rigid(Volume(moving.data, grid), moving)
    assert compute_error_mm(alignment, np.linalg.inv(shift), moving) < 0.5
    noisy = moving.data + np.random.default_rng(0).normal(0, 2, grid.shape).astype(np.float32)
    assert register_rigid(Volume(noisy, grid), moving).failure
