"""Compare vendor data sets with recorded dcm2niix output, and headers with pydicom."""

import json

import nibabel
import numpy as np
import pydicom
import pytest

from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.header_parser import HeaderParser
from radiogui.model.export.nifti_conversion import convert_patients
from tests.io.dicom.samples import read_bvec_as_lps

EXPECTED_ROLES = {
    "canon_v60_classic_dti_ap_badbvec": "dti",
    "canon_v60_classic_dti_oblique": "dti",
    "canon_v61_enh_dti_oblique": "dti",
    "ge_dti_r2": "dti",
    "ge_t1_sag_small": "t1",
    "philips_classic_dti_iso": "dti dwi",
    "philips_enh_dwi_small": "dwi",
    "philips_flair_cor_small": "flair",
    "philips_t1_2d_ax": "t1",
    "philips_t1_3d_1mm": "t1",
    "rtstruct_mr_sts002": "t1",
    "seg_ct_overlapping": "other",
    "siemens_classic_dwi_small": "dwi",
    "siemens_mosaic_dti_oblique": "dti",
    "siemens_mosaic_epi_cor": "other",
    "siemens_mosaic_epi_reversed": "other",
    "siemens_pd_t2_dual_echo": "other t2",
    "siemens_private_blocks_moved": "other",
    "siemens_t1_2d_sag": "t1",
    "siemens_xa30_adc_trace_fa_pa": "adc dwi fa",
    "siemens_xa30_enh_dti_pa": "dti",
    "siemens_xa30_enh_t1_3d": "t1",
    "toshiba_dti_oblique": "dti",
    "transfer_syntaxes": " ".join(["other"] * 9),
    "uih_grid_dti_rot": "dti",
}
UNCONVERTED_DATASETS = (
    "dicomdir_multi_patient",
    "ge_localizer_3plane",
    "sr_tid1500",
    "uneven_spacing_ct",
)
EXPECTED_PROBLEMS = {
    "canon_v60_classic_dti_ap_badbvec": "signs of its gradient directions",
    "siemens_classic_dwi_small": "2 of 150",  # the set is cut from a longer series
}


def read_references(directory):
    outputs = json.loads((directory / "ref" / "expected.json").read_text())["outputs"]
    if directory.name == "seg_ct_overlapping":  # dcm2niix takes the two SEGs for images as well
        return [output for output in outputs if output["file"] == "s2"]
    return [output for output in outputs if not output["file"].endswith("_ADC")]


def compute_reference_scale(directory, role, reference):
    """Return the factor to the reference's units; Philips' use its "precise" scale.

    That scale is display value / (slope x private scale).
    """
    if "philips" not in directory.name:
        return {"adc": 1e6, "fa": 1e3}.get(role, 1)
    datasets = (pydicom.dcmread(file) for file in sorted((directory / "dicom").iterdir()))
    image = next(dataset for dataset in datasets if "Rows" in dataset)
    slope = next((e.value for e in image.iterall() if e.keyword == "RescaleSlope"), 1)
    return reference["scl_slope"] / slope


def match_volumes(file, image, reference):
    """Return the volume index for each reference volume, by b-value and direction."""
    if not np.any(reference.get("bvecs_ras") or 0) or image.ndim < 4:
        return list(range(len(reference["volume_means"])))
    b_values = np.loadtxt(str(file).replace(".nii.gz", ".bval"))
    directions, order = read_bvec_as_lps(file) * [-1, -1, 1], []  # RAS
    for b, reference_direction in zip(reference["bvals"], reference["bvecs_ras"], strict=True):
        parallel = (
            np.abs(directions @ reference_direction) > 0.9999 * np.linalg.norm(reference_direction)
            if b > 10
            else True
        )
        candidates = np.flatnonzero(np.isclose(b_values, b, atol=0.5) & parallel)
        order.append(next(n for n in candidates if n not in order))
    return order


@pytest.mark.parametrize("name", EXPECTED_ROLES)
def test_converted_voxels_geometry_and_gradients_match_dcm2niix(unpack_dataset, tmp_path, name):
    directory = unpack_dataset(name)
    converted = list(convert_patients(open_path(directory / "dicom").patients, tmp_path))
    assert " ".join(item.series.role for item in converted) == EXPECTED_ROLES[name]
    for item in converted:
        problems = item.series.problems
        assert EXPECTED_PROBLEMS[name] in problems[0] if name in EXPECTED_PROBLEMS else not problems
    for item, reference in zip(
        converted, read_references(directory), strict=name != "philips_classic_dti_iso"
    ):
        image = nibabel.load(item.files[0])
        canonical = nibabel.as_closest_canonical(image)
        assert list(canonical.shape) == reference["canonical_shape"]
        assert canonical.affine == pytest.approx(np.array(reference["canonical_affine"]), abs=0.01)
        data = image.get_fdata(dtype=np.float32).reshape(*image.shape[:3], -1)
        data = data[..., match_volumes(item.files[0], image, reference)]
        data *= compute_reference_scale(directory, item.series.role, reference)
        means = data.mean(axis=(0, 1, 2), dtype=float)
        assert means == pytest.approx(reference["volume_means"], rel=2e-3)
        for probe in reference["probes"]:
            index = np.rint(np.linalg.solve(image.affine, [*probe["ras_mm"], 1])).astype(int)
            assert data[(*index[:3], 0)] == pytest.approx(probe["value"], rel=1e-3, abs=1e-3)


def test_every_vendor_dataset_is_tested(data):
    assert {file.name.split(".")[0] for file in (data / "dicom").glob("*.tar.xz")} == {
        *EXPECTED_ROLES,
        *UNCONVERTED_DATASETS,
    }


def assert_headers_equal(header, dataset):
    for element in dataset.elements():
        if element.tag >= 0x7FE00000:
            break
        if element.is_raw and element.length != 0xFFFFFFFF:
            assert header.values[element.tag] == (element.value or b"")
        elif element.VR == "SQ":
            for actual, reference in zip(header.get_items(element.tag), element.value, strict=True):
                assert_headers_equal(actual, reference)


@pytest.mark.parametrize("name", [*EXPECTED_ROLES, *UNCONVERTED_DATASETS])
def test_header_parser_values_match_pydicom(unpack_dataset, name):
    parser = HeaderParser()
    files = sorted(file for file in (unpack_dataset(name) / "dicom").rglob("*") if file.is_file())
    for n, file in enumerate(files):
        parsed = parser.parse_file(str(file))
        assert not parsed.is_damaged
        if n < 10 or n % 20 == 0:
            dataset = pydicom.dcmread(file, stop_before_pixels=True)
            assert {tag for tag in parsed.header.values if tag >> 16 != 2} == set(dataset.keys())
            assert_headers_equal(parsed.header, dataset)
