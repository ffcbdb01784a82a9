"""Test known causes of silent DICOM reading errors. Masks are in ``tests/io/masks``."""

import copy
import shutil
import subprocess
from dataclasses import replace

import dcm2niix
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import ImplicitVRLittleEndian, generate_uid
from scipy.spatial.transform import Rotation

from radiogui.core.errors import InputError
from radiogui.core.records import Role
from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.header_parser import HeaderParser
from radiogui.io.dicom.writing.derived_object import build_code_sequence, build_dataset
from radiogui.io.nifti.image_file import write_volume
from tests.io.dicom.samples import (
    compute_min_cosine,
    load_datasets,
    make_ramp,
    make_slices,
    read_all_series,
    read_bvec_as_lps,
    read_single_series,
    save_datasets,
)

PLANES = {
    "axial": [[1, 0, 0], [0, 1, 0]],
    "sagittal": [[0, 1, 0], [0, 0, -1]],
    "coronal": [[1, 0, 0], [0, 0, -1]],
}
TILT = Rotation.from_euler("xyz", [9, -7, 12], degrees=True)
SIX_DIRECTIONS = (
    np.array([[1, 1, 0], [1, -1, 0], [1, 0, 1], [1, 0, -1], [0, 1, 1], [0, 1, -1]]) / 2**0.5
)
GE_VECTOR_TAGS = (0x001910BB, 0x001910BC, 0x001910BD)


def make_diffusion_slices(table, **attributes):
    """Return one volume per (b, direction) in ``table``; volume n has the value 100 + n."""
    uid, datasets = generate_uid(), []
    for n, (b, direction) in enumerate(table):
        volume = make_slices(np.full((4, 4, 3), 100 + n), SeriesInstanceUID=uid, **attributes)
        for dataset in volume:
            dataset.InstanceNumber += 3 * n
            if b is not None:
                dataset.DiffusionBValue = b
            if direction is not None:
                dataset.DiffusionGradientOrientation = list(direction)
        datasets += volume
    return datasets


def read_dcm2niix_directions(directory):
    subprocess.run(
        [dcm2niix.bin, "-g", "i", "-f", "x", "-o", directory.parent, directory],
        check=True,
        capture_output=True,
    )
    return read_bvec_as_lps(directory.parent / "x.nii")


@pytest.mark.parametrize("plane", PLANES)
def test_patient_frame_gradients_are_independent_of_slice_plane(tmp_path, plane):
    table = [(0, None), *((1000, direction) for direction in SIX_DIRECTIONS)]
    directory = save_datasets(
        make_diffusion_slices(table, axes=TILT.apply(PLANES[plane])), tmp_path
    )
    assert read_single_series(directory).pixels.read_diffusion().directions[1:] == pytest.approx(
        SIX_DIRECTIONS
    )


@pytest.fixture(scope="module")
def logical_axis_datasets(unpack_dataset):
    return {
        "ge": load_datasets(unpack_dataset("ge_dti_r2")),
        "canon": load_datasets(unpack_dataset("canon_v60_classic_dti_oblique"), 2),
    }


@pytest.mark.parametrize("vendor", ["ge", "canon"])
@pytest.mark.parametrize("plane", PLANES)
@pytest.mark.parametrize(("phase", "order"), [("COL", 1), ("COL", -1), ("ROW", 1), ("ROW", -1)])
def test_logical_axes_agree_with_dcm2niix(
    logical_axis_datasets, tmp_path, vendor, plane, phase, order
):
    datasets, axes = logical_axis_datasets[vendor], TILT.apply(PLANES[plane])
    for n, dataset in enumerate(datasets):
        dataset.ImageOrientationPatient = axes.ravel().round(8).tolist()
        dataset.ImagePositionPatient = (np.cross(*axes) * 3 * order * (n % 2)).round(6).tolist()
        dataset.InPlanePhaseEncodingDirection = phase
    directory = save_datasets(datasets, tmp_path / "dicom")
    actual = read_single_series(directory).pixels.read_diffusion().directions
    assert compute_min_cosine(actual, read_dcm2niix_directions(directory)) > 0.9999


@pytest.mark.parametrize("b", [1000, 12000])
def test_ge_b_value_offset_of_one_billion_is_removed(unpack_dataset, tmp_path, b):
    datasets = load_datasets(unpack_dataset("ge_dti_r2"))
    for dataset in datasets[2:]:
        del dataset.DiffusionBValue
        dataset[0x00431039].value = [10**9 + b, 8, 0, 0]
    assert read_single_series(save_datasets(datasets, tmp_path)).b_values == (0, b)


def test_ge_b_values_scale_with_gradient_vector_length(unpack_dataset, tmp_path):
    datasets = load_datasets(unpack_dataset("ge_dti_r2"))
    for dataset in datasets[2:6]:
        for tag in GE_VECTOR_TAGS:
            dataset[tag].value = round(dataset[tag].value / 2, 6)
    for dataset in datasets[6:8]:
        for tag, value in zip(GE_VECTOR_TAGS, (1.00001, 0, 0), strict=True):
            dataset[tag].value = value
    diffusion = read_single_series(save_datasets(datasets, tmp_path)).pixels.read_diffusion()
    assert diffusion.b_values.tolist() == [0, 250, 250, 1000, 1000, 1000, 1000]
    assert np.linalg.norm(diffusion.directions[1:], axis=1) == pytest.approx(1)


def test_canon_comment_gradients_match_enhanced_export(unpack_dataset):
    classic, enhanced = (
        read_single_series(unpack_dataset(name) / "dicom").pixels.read_diffusion()
        for name in ("canon_v60_classic_dti_oblique", "canon_v61_enh_dti_oblique")
    )
    assert compute_min_cosine(classic.directions, enhanced.directions) > 0.9999


@pytest.mark.parametrize("handedness", [1, -1])
def test_written_bvec_follows_grid_handedness(unpack_dataset, tmp_path, handedness):
    diffusion = read_single_series(unpack_dataset("ge_dti_r2") / "dicom").pixels.read_diffusion()
    grid = diffusion.grid.apply_transform(
        diffusion.grid.affine @ np.diag([1, handedness, 1, 1]) @ diffusion.grid.inverse
    )
    file = tmp_path / "dti.nii.gz"
    write_volume(replace(diffusion, grid=grid), file)
    assert compute_min_cosine(read_bvec_as_lps(file), diffusion.directions) > 0.99999
    assert read_single_series(file).pixels.read_diffusion().directions == pytest.approx(
        diffusion.directions, abs=1e-4
    )


@pytest.mark.parametrize("b0", [(5, None), (0.001, SIX_DIRECTIONS[0]), (None, None)])
def test_b0_is_detected_when_nonzero_or_last(tmp_path, b0):
    series = read_single_series(
        save_datasets(make_diffusion_slices([*((1000, d) for d in SIX_DIRECTIONS), b0]), tmp_path)
    )
    assert (series.role, series.b_values, series.problems) == (Role.DTI, (0, 1000), ())
    assert (series.pixels.read_volume(Role.DTI).data == 106).all()
    assert not series.pixels.read_diffusion().directions[6].any()


def test_philips_isotropic_volume_is_excluded_from_tensor(unpack_dataset):
    dti, trace = read_all_series(unpack_dataset("philips_classic_dti_iso") / "dicom")
    diffusion = dti.pixels.read_diffusion()
    assert diffusion.directions.any(axis=1).tolist() == (diffusion.b_values > 0).tolist()
    actual, reference = (
        series.pixels.read_volume(Role.DWI).data.ravel() for series in (dti, trace)
    )
    assert np.corrcoef(actual, reference)[0, 1] > 0.99


def test_dti_role_requires_six_independent_directions(tmp_path):
    repeated = [(0, None), *((1000, direction) for direction in [*np.eye(3), *-np.eye(3)])]
    assert (
        read_single_series(save_datasets(make_diffusion_slices(repeated), tmp_path / "a")).role
        is Role.DWI
    )
    adc = make_slices(
        np.full((8, 8, 3), 800),
        SeriesDescription="DTI ADC",
        DiffusionBValue=1000,
        DiffusionGradientOrientation=[1, 0, 0],
    )
    assert read_single_series(save_datasets(adc, tmp_path / "b")).role is Role.ADC


@pytest.mark.parametrize(
    ("name", "has_gradients"),
    [
        ("ge_dti_r2", False),
        ("siemens_mosaic_dti_oblique", False),
        ("uih_grid_dti_rot", False),
        ("toshiba_dti_oblique", True),
        ("philips_classic_dti_iso", True),
        ("siemens_xa30_enh_dti_pa", True),
    ],
)
def test_removed_private_tags_report_lost_gradients_and_mosaic_layout(
    unpack_dataset, tmp_path, name, has_gradients
):
    classic = name.startswith(("toshiba", "philips"))
    datasets = load_datasets(unpack_dataset(name), 2 if classic else None)[
        : 8 if "xa30" in name else None
    ]
    for dataset in datasets:
        for tag in [tag for tag in dataset.keys() if tag.is_private]:  # noqa: SIM118
            del dataset[tag]
    series = read_all_series(save_datasets(datasets, tmp_path))[0]
    assert any("anonymiser" in problem for problem in series.problems) != has_gradients
    assert (series.grid is None) == ("mosaic" in name or "grid" in name)
    if has_gradients:
        assert series.role is Role.DTI


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize("name", ["ge_dti_r2", "siemens_mosaic_dti_oblique", "uih_grid_dti_rot"])
def test_relocated_private_blocks_with_implicit_vr_are_parsed(unpack_dataset, tmp_path, name):
    original = read_single_series(unpack_dataset(name) / "dicom")
    datasets = load_datasets(unpack_dataset(name))
    for dataset in datasets:
        for element in [e for e in dataset if e.tag.group in (0x19, 0x29, 0x43, 0x65)]:
            del dataset[element.tag]
            element.tag = pydicom.tag.Tag(
                element.tag + (0x20 if element.tag.is_private_creator else 0x2000)
            )
            dataset.add(element)
        dataset.private_block(0x0019, "SOME PACS", create=True).add_new(0x0C, "IS", 7)
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    relocated = read_single_series(save_datasets(datasets, tmp_path))
    assert relocated.grid.matches(original.grid) and not relocated.problems
    assert relocated.pixels.read_diffusion().directions == pytest.approx(
        original.pixels.read_diffusion().directions
    )


def test_single_slices_labelled_mosaic_are_not_unpacked(tmp_path):
    datasets = make_slices(
        ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"], AcquisitionMatrix=[5, 0, 0, 4]
    )
    assert read_single_series(save_datasets(datasets, tmp_path)).grid.shape == (5, 4, 6)


def test_reversed_mosaic_without_csa_header_uses_protocol_positions(unpack_dataset, tmp_path):
    directory = unpack_dataset("siemens_mosaic_epi_reversed")
    datasets = load_datasets(directory)
    for dataset in datasets:
        del dataset[0x00291010], dataset[0x0019100A]
    grid = read_single_series(save_datasets(datasets, tmp_path)).grid
    assert grid.matches(read_single_series(directory / "dicom").grid)
    assert grid.centre[2] < -65.216 + 18 * 3.6  # the protocol's lowest slice is at z = -65.216


@given(st.permutations(range(6)), st.integers(0, 1000), st.sampled_from([-2.5, 3.0]))
def test_slice_order_and_spacing_come_from_positions(tmp_path_factory, numbers, seed, step):
    axes = Rotation.random(random_state=seed).as_matrix()[:2]
    datasets = make_slices(axes=axes, step=step, SpacingBetweenSlices=9, SliceThickness=7)
    for dataset, number in zip(datasets, numbers, strict=True):
        dataset.InstanceNumber = number // 2
    series = read_single_series(
        save_datasets([datasets[n] for n in numbers], tmp_path_factory.mktemp("order"))
    )
    volume = series.pixels.read_volume(series.role)
    i, j, k = 4, 1, 2
    position = (10, -20, 30) + 0.5 * i * axes[0] + 2 * j * axes[1] + step * k * np.cross(*axes)
    index = volume.grid.to_index(position)
    assert index == pytest.approx(np.rint(index), abs=1e-4) and not series.problems
    assert volume.data[tuple(np.rint(index).astype(int))] == make_ramp()[i, j, k]


def test_gantry_tilt_gives_sheared_grid(tmp_path):
    datasets = make_slices()
    for k, dataset in enumerate(datasets):
        dataset.ImagePositionPatient = [0, k, 3 * k]
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert series.grid.to_world((0, 0, 5)) == pytest.approx([0, 5, 15]) and not series.problems


def test_missing_slice_is_reported_and_preserves_positions(tmp_path):
    datasets = make_slices()
    del datasets[2]
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert "1 slice is missing" in series.problems[0]
    assert series.grid.spacing_mm[2] == pytest.approx(3)
    assert series.pixels.read_volume(series.role).data == pytest.approx(make_ramp())  # linear in k
    with pytest.raises(InputError, match="missing"):
        series.pixels.read_acquired(series.role)


def test_uneven_slice_spacing_is_reported_and_interpolated(unpack_dataset, tmp_path):
    assert read_single_series(unpack_dataset("uneven_spacing_ct") / "dicom").problems
    heights = np.array([0, 2, 4, 7, 10, 13])
    datasets = make_slices(np.ones((4, 4, 1)) * heights * 10)
    for dataset, height in zip(datasets, heights, strict=True):
        dataset.ImagePositionPatient = [0, 0, int(height)]
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert "uneven, from 2 to 3 mm" in series.problems[0]
    volume = series.pixels.read_volume(series.role)
    positions = [volume.grid.to_world((0, 0, k))[2] for k in range(volume.grid.shape[2])]
    assert volume.data[0, 0] == pytest.approx(np.multiply(positions, 10), abs=0.05)


def test_missing_last_slice_is_reported(unpack_dataset, tmp_path):
    shutil.copytree(unpack_dataset("philips_t1_3d_1mm") / "dicom", tmp_path / "cut")
    max((tmp_path / "cut").iterdir()).unlink()
    assert "169 of 170" in read_single_series(tmp_path / "cut").problems[0]


@pytest.mark.parametrize(
    ("name", "removed", "volume_count"),
    [
        ("ge_dti_r2", slice(5, 6), 6),
        ("ge_dti_r2", slice(12, 14), 6),
        ("siemens_mosaic_dti_oblique", slice(0, 1), 20),
        ("siemens_mosaic_dti_oblique", slice(20, 21), 20),
        ("siemens_xa30_enh_dti_pa", slice(20, 21), 20),
        ("uih_grid_dti_rot", slice(5, 6), 16),
        ("philips_classic_dti_iso", slice(5, 6), 15),
    ],
)
def test_incomplete_diffusion_series_is_reported(
    unpack_dataset, tmp_path, name, removed, volume_count
):
    parser = HeaderParser()
    files = list((unpack_dataset(name) / "dicom").iterdir())
    files.sort(key=lambda file: parser.parse_file(str(file)).header.get_number(0x00200013))
    del files[removed]
    for file in files:
        shutil.copy(file, tmp_path)
    series = read_all_series(tmp_path)[0]
    assert "incomplete" in series.problems[0]
    assert len(series.pixels.read_diffusion().b_values) == volume_count


def test_time_series_with_missing_slice_raises(tmp_path):
    datasets = make_diffusion_slices([(None, None)] * 3)
    del datasets[1]
    series = read_single_series(save_datasets(datasets, tmp_path))
    with pytest.raises(InputError, match="cannot be matched up"):
        series.pixels.read_acquired(series.role)


def test_duplicate_files_are_ignored(tmp_path):
    datasets = make_slices()
    clean = read_single_series(save_datasets(datasets, tmp_path))
    save_datasets(datasets[:3], tmp_path / "again")
    renamed = copy.deepcopy(datasets[4])
    renamed.SOPInstanceUID = "2.25.1"
    datasets[5].InstanceNumber = 99
    series = read_single_series(save_datasets([renamed, datasets[5]], tmp_path))
    assert series == clean
    assert series.pixels.read_acquired(series.role).data == pytest.approx(make_ramp())


def test_distinct_images_with_same_number_or_uid_are_kept(tmp_path):
    uid = generate_uid()
    twice = [
        *make_slices(SeriesInstanceUID=uid),
        *make_slices(make_ramp() + 1, SeriesInstanceUID=uid),
    ]
    assert (
        read_single_series(save_datasets(twice, tmp_path / "a"))
        .pixels.read_acquired(Role.OTHER)
        .data.shape[3]
        == 2
    )
    assert read_single_series(
        save_datasets(make_slices(SOPInstanceUID="1.2.3"), tmp_path / "b")
    ).grid.shape == (5, 4, 6)


def test_echoes_and_phase_images_form_separate_series(tmp_path):
    common = {
        "SeriesInstanceUID": generate_uid(),
        "RepetitionTime": 4000,
        "Manufacturer": "GE MEDICAL SYSTEMS",
    }
    phase = make_slices(make_ramp() + 2, EchoTime=100, **common)
    for dataset in phase:
        dataset.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", 1)
    echoes = [
        *make_slices(EchoTime=10, **common),
        *make_slices(make_ramp() + 1, EchoTime=100, **common),
    ]
    actual = read_all_series(save_datasets([*phase, *echoes], tmp_path))
    assert [(s.role, s.pixels.read_volume(s.role).data.min()) for s in actual] == [
        ("other", 1),
        ("t2", 2),
        ("other", 3),
    ]
    assert len({series.uid for series in actual}) == 3


def test_localizers_get_no_role_and_non_images_are_skipped(unpack_dataset, tmp_path):
    planes = read_all_series(unpack_dataset("ge_localizer_3plane") / "dicom")
    assert {(s.role, s.localizer, s.grid.shape[2]) for s in planes} == {(Role.OTHER, True, 7)}
    assert len({series.grid.plane for series in planes}) == 3
    for name, reason in (("philips_t1_2d_ax", "raw data"), ("seg_ct_overlapping", "segmentation")):
        assert reason in open_path(unpack_dataset(name) / "dicom").skipped[0].reason
    with pytest.raises(InputError, match="structured report"):
        open_path(unpack_dataset("sr_tid1500") / "dicom")
    stack = make_slices(make_ramp((5, 4, 12)))
    key = make_slices(
        make_ramp((5, 4, 1)), PLANES["sagittal"], SeriesInstanceUID=stack[0].SeriesInstanceUID
    )
    assert read_single_series(save_datasets([*key, *stack], tmp_path)).grid.shape == (5, 4, 12)


def test_enhanced_frames_use_per_frame_position_and_rescale(unpack_dataset, tmp_path):
    directory = unpack_dataset("philips_enh_dwi_small")
    original = read_single_series(directory / "dicom").pixels.read_diffusion()
    (dataset,) = load_datasets(directory)
    frames = list(dataset.PerFrameFunctionalGroupsSequence)[::-1]
    dataset.PixelData = dataset.pixel_array[::-1].tobytes()
    dataset.PerFrameFunctionalGroupsSequence = frames
    for frame in frames:
        if frame.FrameContentSequence[0].InStackPositionNumber == 3:
            scale = frame.PixelValueTransformationSequence[0]
            scale.RescaleSlope = round(2 * scale.RescaleSlope, 9)
    edited = read_single_series(save_datasets([dataset], tmp_path)).pixels.read_diffusion()
    assert edited.grid.matches(original.grid)
    assert edited.directions == pytest.approx(original.directions)
    doubled = original.data * np.array([1, 1, 2, 1, 1, 1, 1, 1])[:, None]
    assert np.allclose(edited.data, doubled)


def test_philips_private_groups_replace_missing_public_groups(unpack_dataset, tmp_path):
    directory = unpack_dataset("philips_enh_dwi_small")
    (dataset,) = load_datasets(directory)
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        del frame.PlanePositionSequence, frame.MRDiffusionSequence
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    original, edited = (
        read_single_series(path).pixels.read_diffusion()
        for path in (directory / "dicom", save_datasets([dataset], tmp_path))
    )
    assert edited.grid.matches(original.grid) and (edited.data == original.data).all()
    assert edited.directions == pytest.approx(original.directions, abs=1e-6)


def test_philips_values_match_modality_lut(unpack_dataset):
    series = read_single_series(unpack_dataset("philips_t1_3d_1mm") / "dicom")
    dataset = pydicom.dcmread(unpack_dataset("philips_t1_3d_1mm") / "dicom" / "1301_0066.dcm")
    k = round(series.grid.to_index(dataset.ImagePositionPatient)[2])
    expected = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
    assert np.allclose(series.pixels.read_volume(Role.T1).data[..., k].T, expected)


def test_rescale_is_applied_per_slice(tmp_path):
    datasets = make_slices()
    for k, dataset in enumerate(datasets):
        dataset.RescaleSlope, dataset.RescaleIntercept = 0.25 * (k + 1), -k
    data = read_single_series(save_datasets(datasets, tmp_path)).pixels.read_volume(Role.OTHER).data
    assert data == pytest.approx(make_ramp() * 0.25 * np.arange(1, 7) - np.arange(6))


@pytest.mark.parametrize(
    ("name", "stored", "slope", "expected"),
    [
        ("Apparent Diffusion Coefficient (mm2/s)", 1036, 1, 1.036e-3),
        ("ADC", 800, 1e-6, 0.8e-3),
        ("dADC", 1600, 0.0005, 0.8e-3),
        ("ADC", 800, 1e-12, 0.8e-3),
        ("FA", 850, 1, 0.85),
        ("FA", 8500, 1, 0.85),
        ("FA", 3400, 0.00025, 0.85),
        ("ADC", 60, 1, None),
        ("FA", 200, 1, None),
    ],
)
def test_parametric_map_converts_to_physical_units_or_reports_problem(
    tmp_path, name, stored, slope, expected
):
    datasets = make_slices(
        np.full((8, 8, 3), stored),
        SeriesDescription=name,
        RescaleSlope=slope,
        WindowCenter=stored * slope / 2,
        WindowWidth=stored * slope,
    )
    series = read_single_series(save_datasets(datasets, tmp_path))
    if expected is None:
        assert "cannot be told" in series.problems[0]
        with pytest.raises(InputError, match="fit no unit"):
            series.pixels.read_acquired(series.role)
    else:
        assert not series.problems and series.window == pytest.approx((0, expected))
        for volume in (series.pixels.read_volume(series.role), series.pixels.read_middle_slice()):
            assert volume.data == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "unit", "value"), [("ADC", "mm2/s", 2000 * 4e-7), ("T1", "1", 2000)]
)
def test_real_world_value_mapping_scales_only_parametric_maps(tmp_path, name, unit, value):
    mapping = build_dataset(
        RealWorldValueSlope=4e-7,
        RealWorldValueIntercept=0.0,
        MeasurementUnitsCodeSequence=build_code_sequence((unit, "UCUM", unit)),
    )
    scales = {"RescaleSlope": 1, "RescaleIntercept": 0, "RealWorldValueMappingSequence": [mapping]}
    datasets = make_slices(np.full((8, 8, 3), 2000), SeriesDescription=name, **scales)
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert series.pixels.read_volume(series.role).data == pytest.approx(value)
