import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel
from scipy import ndimage

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.history import Therapy
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.io.catalogue import open_path
from radiogui.phantom.patients import (
    BRAIN_ROLES,
    build_demo_patient,
    build_sarcoma_patient,
)
from tests.geometry import contains_point
from tests.programs import assert_valid_dicom


@pytest.fixture(scope="module")
def patient(demo_directory):
    (only,) = open_path(demo_directory).patients
    return only


@pytest.fixture(scope="module")
def truth():
    return build_demo_patient(coarse=True).compute_truth()


def find_series(visit, role):
    return next(series for series in visit.series if series.role is role)


def compute_roi_mean(volume, mask):
    return volume.data[resample_mask(mask, volume.grid).data].mean()


def test_demo_patient_opens_as_synthetic_with_all_roles_at_three_visits(patient):
    assert patient.synthetic
    assert len(patient.visits) == 3
    for visit in patient.visits:
        assert sorted(series.role for series in visit.series) == sorted(BRAIN_ROLES)
        assert not any(series.problems for series in visit.series)


def test_phantom_files_of_every_role_are_valid_dicom(demo_directory, sarcoma_directory):
    files = [*demo_directory.glob("*07-11/*/0001.dcm"), *demo_directory.glob("*07-11/dti/0100.dcm")]
    files += sarcoma_directory.glob("*03-03/*/0001.dcm")
    assert len(files) == 13
    for file in files:
        assert_valid_dicom(file, "MRImage")


def test_demo_patient_read_by_simpleitk_has_rim_on_left(demo_directory, truth):
    visit = truth.visits[2]
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(
        str(demo_directory / str(visit.date) / "t1c")
    )
    image = sitk.ReadImage(files)
    rim = visit.rois[RoiKind.ENHANCING]
    points = rim.grid.to_world(np.argwhere(rim.data)[::20])

    def sample_median(points):
        return np.median([image[image.TransformPhysicalPointToIndex(p)] for p in points.tolist()])

    assert points[:, 0].min() > 0
    assert sample_median(points) > 1.5 * sample_median(points * (-1, 1, 1))


def test_write_dicom_is_deterministic_with_unique_uids(sarcoma_directory, tmp_path):
    build_sarcoma_patient(coarse=True).write_dicom(tmp_path)
    files = sorted(tmp_path.rglob("*.dcm"))
    for file in files:
        assert file.read_bytes() == (sarcoma_directory / file.relative_to(tmp_path)).read_bytes()
    uids = {
        pydicom.dcmread(file, specific_tags=["SOPInstanceUID"]).SOPInstanceUID for file in files
    }
    assert len(uids) == len(files) > 300


def test_question_visits_match_treatment_history(truth):
    def get_treatment_status(question):
        date = truth.visits[truth.question_visits[question]].date
        return truth.history.has_received(Therapy.RADIOTHERAPY, date), truth.history.has_received(
            Therapy.SURGERY, date
        )

    assert get_treatment_status("gbm-met") == (False, False)
    assert get_treatment_status("psp-ttp") == get_treatment_status("necrosis") == (True, True)


def test_truth_stroke_spans_single_nested_core(truth):
    for visit in truth.visits:
        core, whole = visit.rois[RoiKind.CORE], visit.rois[RoiKind.WHOLE]
        assert ndimage.label(core.data)[1] == 1
        assert resample_mask(whole, core.grid).data[core.data].all()
        start, end = np.array(visit.stroke.start), np.array(visit.stroke.end)
        points = [start + fraction * (end - start) for fraction in (-0.02, 0.02, 0.5, 0.98, 1.02)]
        assert [contains_point(core, point) for point in points] == [False, True, True, True, False]


def test_written_series_geometry_matches_truth_poses(patient, truth):
    unmoved = (
        build_demo_patient(coarse=True).build_timepoint(1, [Role.FLAIR]).volumes[Role.FLAIR].grid
    )
    written = find_series(patient.visits[1], Role.FLAIR).grid
    poses = truth.visits[1].poses
    assert np.allclose(
        written.corners, unmoved.apply_transform(poses[Role.FLAIR]).corners, atol=0.01
    )
    assert 0.5 < np.linalg.norm((poses[Role.FLAIR] - poses[Role.T1C]) @ (30, 0, 30, 1)) < 5


def test_phantom_dti_fitted_by_dipy_matches_simulated_tensors(patient):
    diffusion = find_series(patient.visits[2], Role.DTI).pixels.read_diffusion()
    expected = build_demo_patient(coarse=True).build_timepoint(2, [Role.FA, Role.ADC]).volumes
    fa, adc = (expected[role].data[:, :, 24] for role in (Role.FA, Role.ADC))
    brain = fa > 0
    table = gradient_table(diffusion.b_values, bvecs=diffusion.directions)
    fit = TensorModel(table).fit(diffusion.data[:, :, 24][brain])
    assert np.median(np.abs(fit.fa - fa[brain])) < 0.04
    assert np.median(np.abs(fit.md - adc[brain])) < 5e-5
    callosal = (np.abs(np.argwhere(brain)[:, 0] - 46) < 2) & (fit.fa > 0.4)
    assert np.median(np.abs(fit.evecs[callosal, 0, 0])) > 0.9  # from right to left


def test_sarcoma_patient_adc_rises_during_radiotherapy(sarcoma_directory):
    (patient,) = open_path(sarcoma_directory).patients
    means = [
        compute_roi_mean(
            find_series(visit, Role.ADC).pixels.read_volume(Role.ADC),
            truth.rois[RoiKind.CORE].apply_transform(
                truth.poses[Role.ADC] @ np.linalg.inv(truth.poses[Role.T1C])
            ),
        )
        for visit, truth in zip(
            patient.visits, build_sarcoma_patient(True).compute_truth().visits, strict=True
        )
    ]
    assert patient.synthetic
    assert 1e-3 < means[0] < means[1] - 2e-4 < means[2] - 4e-4
