import datetime as dt
import shutil

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.io.catalogue import open_path
from radiogui.io.nifti.image_file import read_volume, write_volume
from tests.io.dicom.samples import make_ramp, read_all_series, read_single_series


def write_nifti_files(root, *names, synthetic=False):
    """Write distinct voxels to each file, in a range plausible for both ADC and FA."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(list(f"{root.name}{name}".encode()))
        write_volume(
            Volume(rng.uniform(0.6, 0.9, (6, 6, 3)), Grid.from_spacing((6, 6, 3))),
            root / name,
            synthetic,
        )
    return root


@given(st.integers(0, 999), st.sampled_from([-1, 1]), st.sampled_from([".nii", ".nii.gz"]))
def test_written_nifti_geometry_matches_itk(tmp_path_factory, seed, handedness, suffix):
    affine = np.eye(4)
    affine[:3] = np.c_[
        Rotation.random(random_state=seed).as_matrix() * [0.5, 2, 3 * handedness], [9, -8, 7]
    ]
    volume = Volume(make_ramp() / 4, Grid((5, 4, 6), affine))
    file = tmp_path_factory.mktemp("nifti") / f"image{suffix}"
    write_volume(volume, file)
    image = sitk.ReadImage(file)
    assert (
        image[image.TransformPhysicalPointToIndex(volume.grid.to_world((4, 1, 2)))]
        == volume.data[4, 1, 2]
    )
    loaded = read_volume(file)
    assert loaded.grid.matches(volume.grid) and (loaded.data == volume.data).all()


def test_open_real_nifti_case_assigns_roles_and_units(gbm_directory):
    catalogue = open_path(gbm_directory)
    series = {item.description: item for item in catalogue.patients[0].visits[0].series}
    assert {name for name, item in series.items() if item.role != name} == {"md"} and len(
        series
    ) == 7
    assert series["md"].role is Role.ADC and "mask" in catalogue.skipped[0].reason
    assert series["fa"].pixels.read_volume(Role.FA).data.max() == 1
    adc = series["md"].pixels.read_middle_slice().data
    assert 0.6e-3 < np.median(adc[adc > 1e-5]) < 1.2e-3


@pytest.mark.parametrize(
    "names",
    [
        "t1 T1C t2 FLAIR ADC fa",
        " ".join(f"Brats18_CBICA_ASL_1_{end}" for end in ("t1", "t1ce", "t2", "flair")),
        " ".join(f"BraTS-GLI-00001-000-{end}" for end in ("t1n", "t1c", "t2w", "t2f")),
        "sub-01_ses-post_T1w sub-01_ses-post_ce-gad_T1w sub-01_ses-post_T2w sub-01_ses-post_FLAIR",
        " ".join(f"UPENN-GBM-00001_11_{end}" for end in ("T1", "T1GD", "T2", "FLAIR")),
        "3_ax_t1_pre 9_ax_t1_post 4_ax_t2 5_sag_t2_flair",
    ],
)
def test_nifti_roles_come_from_file_names(tmp_path, names):
    (patient,) = open_path(
        write_nifti_files(tmp_path, *(f"{name}.nii.gz" for name in names.split()))
    ).patients
    roles = {series.description: series.role for series in patient.visits[0].series}
    expected = ["t1", "t1c", "t2", "flair", "adc", "fa"]
    assert [roles[name] for name in names.split()] == expected[: len(roles)]


def test_nifti_masks_are_not_listed_as_series(tmp_path):
    masks = "seg core whole core_2 t1c_mask BraTS_001_seg sub-01_dseg t1c-label masks/t1c".split()  # noqa: SIM905
    write_nifti_files(tmp_path, "t1c.nii", *(f"{name}.nii" for name in masks))
    assert read_single_series(tmp_path).role is Role.T1C


@pytest.mark.parametrize(
    "visits",
    [
        ["2023-12-01", "20240115", "2024_03_01 follow-up"],
        ["25.12.2023", "02.01.2024"],
        ["visit2", "visit10"],
        ["baseline", "followup1", "followup2"],
        ["pre", "mid", "post"],
        ["1_pre", "2_mid", "3_post"],
        ["t0", "t1", "t2"],
        ["sub-01/ses-01/anat", "sub-01/ses-02/anat"],
    ],
)
def test_subdirectories_become_visits_in_chronological_order(tmp_path, visits):
    (patient,) = open_path(
        write_nifti_files(tmp_path, *(f"{visit}/t1c.nii" for visit in visits))
    ).patients
    assert len(patient.visits) == len(visits)
    assert all(
        visit.description in name for visit, name in zip(patient.visits, visits, strict=True)
    )
    assert len({visit.series[0].uid for visit in patient.visits}) == len(visits)


def test_directory_date_is_parsed_unless_ambiguous(tmp_path):
    (patient,) = open_path(write_nifti_files(tmp_path / "a", "2024-03-01/t2.nii")).patients
    assert patient.visits[0].date == dt.date(2024, 3, 1)
    with pytest.raises(InputError, match="day first or month first"):
        open_path(write_nifti_files(tmp_path / "b", "01-02-2024/t2.nii", "03-01-2024/t2.nii"))


@pytest.mark.parametrize(
    "names",
    [
        "hgg-a/t1c hgg-b/t2",
        "001/t1c 002/t1c",
        "M001/t1c M002/t1c",
        "p1_20240101/t1c p2_20240301/t1c",
        "case_1_t1c case_2_flair",
        "north_t1c south_t1c",
        "sub-01_T1w sub-02_T2w",
        "01_t1c 02_t1c",
    ],
)
def test_nifti_files_of_different_patients_are_separated(tmp_path, names):
    patients = open_path(
        write_nifti_files(tmp_path, *(f"{name}.nii" for name in names.split()))
    ).patients
    assert len({patient.key for patient in patients}) == 2


def test_nifti_patient_key_depends_on_content_not_path(tmp_path):
    key = open_path(write_nifti_files(tmp_path / "a", "t1c.nii.gz")).patients[0].key
    moved = write_nifti_files((tmp_path / "a").rename(tmp_path / "b"), "core.nii.gz", "adc.nii.gz")
    assert open_path(moved).patients[0].key == key
    shutil.copy(write_nifti_files(tmp_path / "c", "t1c.nii.gz") / "t1c.nii.gz", moved)
    assert open_path(moved).patients[0].key != key


def test_nifti_patient_is_synthetic_only_if_every_file_is(tmp_path):
    assert (
        open_path(write_nifti_files(tmp_path, "t1c.nii.gz", synthetic=True)).patients[0].synthetic
    )
    assert not open_path(write_nifti_files(tmp_path, "t2.nii.gz")).patients[0].synthetic


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
def test_truncated_nifti_is_skipped(tmp_path, suffix):
    file = write_nifti_files(tmp_path, "t2.nii", f"t1c{suffix}") / f"t1c{suffix}"
    file.write_bytes(file.read_bytes()[:-30])
    assert "truncated" in open_path(tmp_path).skipped[0].reason
    with pytest.raises(InputError, match="truncated"):
        read_volume(file)


def test_nifti_with_oversized_header_shape_raises(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "t1c.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="limit"):
        open_path(tmp_path / "t1c.nii")


def test_gradient_table_is_read_transposed_or_reported_invalid(tmp_path):
    directions = np.r_[np.zeros((1, 3)), Rotation.random(7, random_state=1).apply([1, 0, 0])]
    data = np.ones((4, 4, 2, 1)) * np.arange(8)
    write_volume(
        DiffusionImage(data, Grid.from_spacing((4, 4, 2)), np.r_[0, [1000] * 7], directions),
        tmp_path / "dwi.nii",
    )
    np.savetxt(
        tmp_path / "dwi.bvec", np.loadtxt(tmp_path / "dwi.bvec").T, delimiter=",", newline="\r\n"
    )
    series = read_single_series(tmp_path)
    assert series.role is Role.DTI and series.pixels.read_diffusion().directions == pytest.approx(
        directions, abs=1e-6
    )
    assert not series.pixels.read_volume(Role.DTI).data.any()
    (tmp_path / "dwi.bval").write_text("0 1000 1000")
    assert "each of the 8 volumes" in read_single_series(tmp_path).problems[0]
    (tmp_path / "dwi.bval").unlink()
    assert "no .bval" in read_all_series(tmp_path)[0].problems[0]
