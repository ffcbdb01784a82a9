"""Test roles that headers, timing and pixel content assign despite the series name."""

# ruff: noqa: RUF001

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from radiogui.core.case import Case
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Volume
from radiogui.io.catalogue import open_path
from radiogui.io.nifti.image_file import read_volume, write_volume
from radiogui.io.series.pixel_content import PixelContent, classify_content
from radiogui.model.case.role_choices import assign_roles, list_doubtful_series
from tests.io.dicom.samples import (
    make_ramp,
    make_slices,
    read_all_series,
    read_single_series,
    save_datasets,
)
from tests.io.nifti.test_image_file import write_nifti_files

T1_TIMING = {"ScanningSequence": "GR", "RepetitionTime": 8, "EchoTime": 3}
FLAIR_TIMING = {"RepetitionTime": 9000, "EchoTime": 120, "InversionTime": 2500}
DERIVED = {"ImageType": ["DERIVED", "SECONDARY", "OTHER"]}
SPACING_MM = (2, 2, 5)


@pytest.fixture(scope="module")
def head(gbm_directory):
    """Load a real glioblastoma's images at `SPACING_MM`, as non-negative integers."""
    images = {
        name: read_volume(gbm_directory / f"{name}.nii.gz").data[::2, ::2, ::5]
        for name in ("t1", "t1c", "t2", "flair", "md", "seg")
    }
    for name in ("t1", "t1c", "flair"):
        images[name] = np.rint(500 * images[name] / np.median(images[name][images[name] > 0]))
    images["subtraction"] = images["t1c"] - images["t1"]
    return images


def save_series(directory, number, description, data=None, **attributes):
    datasets = make_slices(
        None if data is None else np.maximum(data, 0),
        spacing=SPACING_MM[:2],
        step=SPACING_MM[2],
        SpecificCharacterSet="ISO_IR 192",
        SeriesNumber=number,
        SeriesDescription=description,
        **attributes,
    )
    return save_datasets(datasets, directory)


def save_nifti(directory, **images):
    for name, data in images.items():
        volume = Volume(data.astype(np.float32), Grid.from_spacing(data.shape, SPACING_MM))
        write_volume(volume, directory / f"{name}.nii.gz")
    return directory


def get_roles(path):
    return {series.description: series.role for series in read_all_series(path)}


def open_case(path):
    (patient,) = open_path(path).patients
    return Case(patient), patient.visits[0]


def get_series_in_use(path, role):
    case, visit = open_case(path)
    return case.find_series(visit, role)


@pytest.mark.parametrize("value", [1, 255, 4095])
def test_roi_with_flair_header_is_vetoed(tmp_path, head, value):
    save_series(tmp_path, 4, "FLAIR", head["flair"], **FLAIR_TIMING)
    save_series(tmp_path, 99, "FLAIR", value * (head["seg"] > 0), **FLAIR_TIMING)
    flair, roi = read_all_series(tmp_path)
    assert (flair.role, flair.role_warning, roi.role) == ("flair", "", "other")
    assert "not used as FLAIR" in roi.role_warning


def test_lone_label_map_is_vetoed(tmp_path, head):
    assert read_single_series(save_nifti(tmp_path, t1c_tumeur=head["seg"])).role is Role.OTHER


@pytest.mark.parametrize("offset", [0, 2048])
@pytest.mark.parametrize("image_type", [{}, DERIVED])
def test_subtraction_under_any_name_is_vetoed(tmp_path, head, offset, image_type):
    enhanced = T1_TIMING | {"ContrastBolusAgent": "Gadovist"}
    save_series(tmp_path, 7, "T1", head["t1c"], **enhanced)
    save_series(tmp_path, 8, "T1 kivonás Gd", head["subtraction"] + offset, **enhanced | image_type)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1c", "other"]


@pytest.mark.parametrize("t1_gain", [0.5, 0.7, 0.85, 1.3])
def test_original_subtraction_with_unequal_gains_is_vetoed(tmp_path, head, t1_gain):
    enhanced = T1_TIMING | {"ContrastBolusAgent": "Gadovist"}
    save_series(tmp_path, 7, "T1", head["t1c"], **enhanced)
    save_series(tmp_path, 8, "T1 kivonás Gd", head["t1c"] - t1_gain * head["t1"], **enhanced)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1c", "other"]


def test_delayed_t1c_with_stronger_enhancement_keeps_its_role(tmp_path, head):
    enhanced = T1_TIMING | {"ContrastBolusAgent": "Gadovist"}
    save_series(tmp_path, 7, "T1", head["t1c"], **enhanced)
    save_series(tmp_path, 8, "T1 late", 2 * head["t1c"] + head["subtraction"], **enhanced)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1c", "t1c"]


def test_nifti_subtraction_and_maps_are_vetoed(tmp_path, head):
    probability = gaussian_filter((head["seg"] > 0) * 1.0, (0.5, 0.5, 0))
    adc_mm2_s = head["md"] * 0.9e-3 / np.median(head["md"][head["t1"] > 0])
    images = {"t1c_x": head["subtraction"], "flair_x": probability, "t2": adc_mm2_s}
    roles = get_roles(save_nifti(tmp_path, t1c=head["t1c"], **images))
    assert roles == {"t1c": "t1c"} | dict.fromkeys(images, "other")


def test_z_scored_image_keeps_its_role(tmp_path, head):
    brain = head["t1c"] > 0
    normalised = brain * (head["t1c"] - head["t1c"][brain].mean()) / head["t1c"][brain].std()
    assert get_roles(save_nifti(tmp_path, t1=head["t1"], t1c=normalised))["t1c"] is Role.T1C


@given(st.floats(0.1, 1000), st.integers(0, 1), st.sampled_from(["t1", "t1c", "flair"]))
def test_content_is_invariant_to_gain_and_flips(head, gain, axis, name):
    for key, expected in ((name, PixelContent.ANATOMY), ("subtraction", PixelContent.SUBTRACTION)):
        data = gain * np.flip(head[key], axis)[..., 1::2]
        assert classify_content(Volume(data, Grid.from_spacing(data.shape, 2)), True) is expected


@pytest.mark.parametrize(
    ("description", "attributes"),
    [
        ("T1 sottrazione mdc", DERIVED),
        ("T1 sustracción con contraste", {}),
        ("Т1 вычитание контраст", {}),
        ("T1 Gd", {"DerivationDescription": "Pixel by pixel subtraction"}),
        ("T1 Gd", {"RescaleType": "ms", "RescaleSlope": 1}),
    ],
)
def test_stated_subtraction_or_map_has_no_role(tmp_path, description, attributes):
    save_series(tmp_path, 8, description, **T1_TIMING, **attributes)
    assert read_single_series(tmp_path).role is Role.OTHER


def test_original_is_preferred_to_later_derived_series(tmp_path):
    save_series(tmp_path, 7, "T1", ContrastBolusAgent="Gd", **T1_TIMING)
    save_series(tmp_path, 8, "T1 filtrato mdc", **T1_TIMING, **DERIVED)
    assert get_series_in_use(tmp_path, Role.T1C).number == 7


@pytest.mark.parametrize("suffixes", [("_INV1", "_UNI_Images", "_INV2"), ("", "", "")])
@pytest.mark.parametrize("uni_inversion_ms", [0, 2500])
def test_mp2rage_uses_uni(tmp_path, suffixes, uni_inversion_ms):
    timing = {"ScanningSequence": ["GR", "IR"], "RepetitionTime": 5000, "EchoTime": 2.98}
    uni = {"ImageType": ["DERIVED", "PRIMARY", "M", "UNI"], "InversionTime": uni_inversion_ms}
    images = [{"InversionTime": 700}, uni, {"InversionTime": 2500}]
    for number, (suffix, attributes) in enumerate(zip(suffixes, images, strict=True), 5):
        save_series(tmp_path, number, f"t1_mp2rage{suffix}", **timing, **attributes)
    assert [series.role for series in read_all_series(tmp_path)] == ["other", "t1", "other"]


@pytest.mark.parametrize(
    ("expected", "agents"),
    [
        ("t1", "NO CONTRAST|None Given|nativ|ANONYMIZED|REMOVED|0 ml|Gadovist 0.0 ml|NaCl|N/A|无"),
        ("t1", "sans injection|kein KM|not administered|w/o|XXXX|-|Gd not given|20240131"),
        (
            "t1c",
            "Gadovist|10ml DOTAREM|YES|IV|7.5|Gd-DTPA|non-ionic gadolinium|ガドビスト|Magnevist",
        ),
    ],
)
def test_agent_field_decides_contrast(tmp_path, expected, agents):
    for number, agent in enumerate(agents.split("|")):
        series = read_single_series(
            save_series(tmp_path / str(number), 1, "T1", ContrastBolusAgent=agent)
        )
        assert series.role == expected, agent


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("AX T1 SE (enhanced conversion)", "t1"),
        ("T1 Legacy Converted Enhanced MR", "t1"),
        ("T1 edge enhanced", "t1"),
        ("T1 GD (enhanced conversion)", "t1c"),
        ("T1 contrast enhanced MR", "t1c"),
        ("T1 enhanced", "t1c"),
    ],
)
def test_enhanced_format_is_not_contrast(tmp_path, description, expected):
    assert read_single_series(save_series(tmp_path, 1, description)).role == expected


@pytest.mark.parametrize("agent", ["", "ANONYMIZED", "Gadovist"])
def test_enhancing_vessels_separate_equally_labelled_t1s(tmp_path, head, agent):
    for number, name in enumerate(("t1c", "t1"), 1):
        save_series(tmp_path, number, "T1", head[name], ContrastBolusAgent=agent, **T1_TIMING)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1c", "t1"]


def test_unlabelled_second_t1c_is_not_used_as_t1(tmp_path, head):
    for number, (description, name) in enumerate((("T1", "t1"), ("T1 Gd", "t1c"), ("T1", "t1c"))):
        agent = "Gadovist" if number == 1 else ""
        save_series(tmp_path, number, description, head[name], ContrastBolusAgent=agent)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1", "t1c", "t1c"]
    assert get_series_in_use(tmp_path, Role.T1C).number == 1


def test_swapped_t1_names_are_corrected_with_doubt(tmp_path, head):
    case, visit = open_case(save_nifti(tmp_path, t1=head["t1c"], t1c=head["t1"]))
    doubtful = list_doubtful_series(case, visit)
    assert {series.description: series.role for series in doubtful} == {"t1": "t1c", "t1c": "t1"}
    case = assign_roles(case, visit, ["t1c=t1c", "T1=other"])
    assert case.find_series(visit, Role.T1C).description == "t1c"
    assert not list_doubtful_series(case, visit)
    for assignment, message in (("t1", "SERIES=ROLE"), ("t1=t9", "SERIES=ROLE"), ("x=t1", "No ")):
        with pytest.raises(InputError, match=message):
            assign_roles(case, visit, [assignment])


def test_t2_named_as_t1_is_doubted_and_not_preferred(tmp_path, head):
    save_nifti(tmp_path, t1=head["t2"], t1c=head["t2"] + 1, t1c_reg=head["t1c"])
    t1, t1c, _ = read_all_series(tmp_path)
    assert t1.role is Role.T1 and "T2" in t1.role_warning and "T2" in t1c.role_warning
    assert get_series_in_use(tmp_path, Role.T1C).description == "t1c_reg"


def test_haematoma_does_not_make_a_t1c(tmp_path, head):
    data = head["t1"].copy()
    data[66:74, 55:65, 17:22] = 1400
    series = read_single_series(save_nifti(tmp_path, t1=data))
    assert series.role is Role.T1 and "bright" in series.role_warning


@pytest.mark.parametrize("name", ["gbm-study", "philips_t1_3d_1mm", "siemens_t1_2d_sag"])
def test_ordinary_studies_raise_no_doubt(unpack_dataset, name):
    assert {series.role_warning for series in read_all_series(unpack_dataset(name))} == {""}


@pytest.mark.parametrize("keyword", ["AcquisitionDateTime", "FrameAcquisitionDateTime"])
def test_enhanced_acquisition_times_order_t1s_across_midnight(tmp_path, keyword):
    scans = {"T1 a": "20240301234500", "T1 GD": "20240301235500.25+0100", "T1 b": "20240302000500"}
    for number, (description, time) in enumerate(scans.items()):
        save_series(tmp_path, number, description, make_ramp(), **{keyword: time})
    assert list(get_roles(tmp_path).values()) == ["t1", "t1c", "t1c"]


FILE_ROLES = {
    "flair": "flair_to_t1ce flair2t1 FLAIR_in_T1c_space flair_reg_t1 FLAIR_registered_to_T1Gd "
    "rflair flairToT1c flair_t1space flair_hacia_t1ce FLAIR_r2s_bet_regT1 t2_flair t2_space_flair "
    "sub-01_space-T1w_desc-preproc_FLAIR flair_to_t1_Warped x_fla t2f_bet flair_to_t2",
    "t2": "t2_to_t1c T2w_in_FLAIR t22t1 t2_coreg_flair t2_brain",
    "t1": "t1_to_t1ce T1_to_FLAIR t1_restore rT1 sub-01_UNIT1 t1_flair t1_tirm_cor_dark-fluid",
    "t1c": "t1ce_to_flair t1c_to_t1 t1ce2t2 CT1 CT1_r2s_bet T1gad_bias t1_nach_KM t1c_to_MNI152",
    "adc": "adc_to_t1c ADC_in_FLAIR dwi_b1000_adc dti_MD",
    "fa": "fa_to_t1 dti_FA",
    "other": "t1c_minus_t1 t1_t2_ratio dti_V1 dti_L1 dti_S0 sub-01_inv-2_MP2RAGE sub-01_T1map",
}


@pytest.mark.parametrize("role", FILE_ROLES)
def test_file_name_gives_the_moving_image_role(tmp_path, role):
    names = FILE_ROLES[role].split()
    write_nifti_files(tmp_path, *(f"{name}.nii" for name in names))
    roles = {name: read_single_series(tmp_path / f"{name}.nii").role for name in names}
    assert roles == dict.fromkeys(names, role)


def test_tool_outputs_are_skipped_and_copies_are_not_preferred(tmp_path):
    outputs = (
        "aparc+aseg T1_synthseg t1_pve_0 t1_mixeltype c1T1 mwc2T1 y_T1 flair_to_t1_1Warp t1c_pred "
        "flair_to_t1_InverseWarped sub-01_label-GM_probseg t1_bet_mask T1_Segment_1 labelsTr/t1c"
    )
    copies = "t1ce t1ce_bet t1ce_n4 flair_to_t1ce"
    write_nifti_files(tmp_path, *(f"{name}.nii" for name in f"{outputs} {copies}".split()))
    assert set(get_roles(tmp_path)) == set(copies.split())
    assert get_series_in_use(tmp_path, Role.T1C).description == "t1ce"
    assert get_series_in_use(tmp_path, Role.FLAIR).description == "flair_to_t1ce"


def test_nnunet_channels_follow_dataset_json_or_are_doubted(tmp_path):
    write_nifti_files(
        tmp_path, *(f"imagesTr/{case}_000{n}.nii.gz" for case in ("ann", "bo") for n in range(4))
    )
    assert len(open_path(tmp_path).patients) == 2
    assumed = read_all_series(tmp_path)[:4]
    assert [series.role for series in assumed] == ["t1", "t1c", "t2", "flair"]
    assert all("assumed" in series.role_warning for series in assumed)
    channels = {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"}
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": channels}))
    stated = [(series.role, series.role_warning) for series in read_all_series(tmp_path)[:4]]
    assert stated == [("flair", ""), ("t1", ""), ("t1c", ""), ("t2", "")]


@pytest.mark.parametrize(
    ("sidecar", "expected"),
    [
        ('{"RepetitionTime": 9, "EchoTime": 0.12, "InversionTime": 2.5}', "flair"),
        ('{"RepetitionTime": 0.5, "EchoTime": 0.01, "ContrastBolusAgent": "Dotarem"}', "t1c"),
        ('{"ImageType": ["DERIVED", "PRIMARY", "SUB"]}', "other"),
        ('{"RepetitionTime": "x", "ImageType": 3, "EchoTime": NaN}', "t2"),
        ("[1, ", "t2"),
    ],
)
def test_json_sidecar_overrules_the_file_name(tmp_path, sidecar, expected):
    (write_nifti_files(tmp_path, "t2.nii") / "t2.json").write_text(sidecar)
    assert read_single_series(tmp_path).role == expected
