"""Run the commands on a mask with two lesions and a tiny component, and on NaN voxels."""

import tempfile

import numpy as np
import pydicom
import pytest

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from tests.geometry import make_ball_mask
from tests.pdf_text import extract_pdf_text

GRID = Grid.from_spacing((60, 40, 30), 2, (-60, -40, -30))
CORES = (
    make_ball_mask(GRID, (30, 0, 0), 14),
    make_ball_mask(GRID, (-30, 0, 0), 10),
    make_ball_mask(GRID, (0, 30, 0), 2),
)
WHOLES = make_ball_mask(GRID, (30, 0, 0), 18), make_ball_mask(GRID, (-30, 0, 0), 20), CORES[2]
VOLUMES_ML = [core.volume_ml for core in CORES]


def write_union(masks, path):
    write_volume(Mask(np.any([mask.data for mask in masks], axis=0), GRID), path)
    return path


def make_noise(mean):
    return np.random.default_rng(0).normal(mean, mean / 10, GRID.shape).astype(np.float32)


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "radiogui.model.case.loader.CaseLoader.compute_template_affine", lambda *_: None
    )
    (tmp_path / "visit").mkdir()
    write_volume(Volume(make_noise(100), GRID), tmp_path / "visit" / "t2.nii")
    core, whole = write_union(CORES, tmp_path / "a.nii"), write_union(WHOLES, tmp_path / "b.nii")
    return tmp_path / "visit", "--core", core, "--whole", whole


def test_classify_measure_and_features_list_the_same_lesions(run_json, arguments, tmp_path):
    report = ("--report", tmp_path / "report.pdf", "--reader", "A. Reader", "--final")
    classified = run_json("classify", *arguments, "--question", "gbm-met", *report)
    measured = run_json("measure", *arguments)
    features = run_json("features", *arguments, "--set", "core-oedema")
    for output in (classified, measured, features):
        assert [lesion["name"] for lesion in output["lesions"]] == [
            f"Lesion {n}" for n in (1, 2, 3)
        ]
        assert [lesion["volume_ml"] for lesion in output["lesions"]] == pytest.approx(VOLUMES_ML)
    assert classified["results"] == classified["lesions"][0]["results"]
    assert features["features"] == features["lesions"][0]["features"] != {}
    assert "too small" in features["lesions"][2]["notes"][0]
    text = extract_pdf_text(tmp_path / "report.pdf")
    for index in (0, 1):
        values = classified["lesions"][index]["results"][0]["measurements"]
        expected_ml = WHOLES[index].volume_ml - VOLUMES_ML[index]
        assert values["oedema_volume_ml"] == pytest.approx(expected_ml)
        assert f"core {VOLUMES_ML[index]:.1f} mL" in text
    assert "FINAL" in text
    assert "Reader A. Reader" in text


@pytest.mark.parametrize(("radius_mm", "expected"), [(1, False), (4, True)])
def test_classify_counts_a_second_lesion_but_not_a_stray_voxel(
    run_json, arguments, radius_mm, expected
):
    write_union((CORES[0], make_ball_mask(GRID, (-30, 0, 0), radius_mm)), arguments[2])
    output = run_json("classify", *arguments, "--question", "gbm-met", "--method", "core-oedema")
    assert ("This patient has several lesions" in output["results"][0]["caveats"][0]) is expected


def test_classify_abstains_for_a_lesion_far_from_a_cavity(run_json, arguments, tmp_path):
    cavity = write_union([make_ball_mask(GRID, (30, 0, 0), 6)], tmp_path / "cavity.nii")
    options = ("--cavity", cavity, "--question", "gbm-met", "--method", "core-oedema")
    first, second, _ = run_json("classify", *arguments, *options)["lesions"]
    assert "The lesion has a resection cavity" in first["results"][0]["reason"]
    assert "The patient has a resection cavity" in second["results"][0]["reason"]


@pytest.mark.parametrize("command", [("measure",), ("classify", "--question", "gbm-met")])
def test_core_on_every_second_slice_is_refused_with_the_remedy(run_json, arguments, command):
    write_union([Mask(CORES[0].data & (np.arange(30) % 2 == 0), GRID)], arguments[2])
    assert "Interpolate" in run_json(*command, *arguments)


@pytest.mark.parametrize("reader", [(), ("--reader", " \u200b")])
def test_classify_final_without_a_reader_names_the_option(run_json, arguments, tmp_path, reader):
    report = ("--report", tmp_path / "report.pdf", "--final", *reader)
    assert "--reader NAME" in run_json("classify", *arguments, "--question", "gbm-met", *report)
    assert not (tmp_path / "report.pdf").exists()


def test_classify_dicom_out_writes_the_pdf_nowhere_else(
    run_json, unpack_dataset, gbm_directory, tmp_path, monkeypatch
):
    from radiogui.io.dicom.writing import object_files

    temporary_directory = tmp_path / "tmp"
    write_objects = object_files.write_objects
    leftovers = []
    temporary_directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))

    def list_and_write(*args):
        leftovers.append(list(temporary_directory.rglob("*.pdf")))
        return write_objects(*args)

    monkeypatch.setattr(object_files, "write_objects", list_and_write)
    options = ("--question", "gbm-met", "--method", "shape", "--dicom-out", tmp_path / "out")
    core = f"{gbm_directory / 'seg.nii.gz'}:1,4"
    files = run_json("classify", unpack_dataset("gbm-study") / "dicom", "--core", core, *options)[
        "files"
    ]
    assert leftovers == [[]]
    assert pydicom.dcmread(files[-1]).EncapsulatedDocument.startswith(b"%PDF")


@pytest.mark.parametrize("nan_fraction", [0.03, 0.3, 0.8])
def test_nan_voxels_in_the_core_are_excluded_or_refused(run_json, tmp_path, nan_fraction):
    adc, core = make_noise(1e-3), write_union(CORES[:1], tmp_path / "core.nii")
    adc[np.random.default_rng(1).random(GRID.shape) < nan_fraction] = np.nan
    values = adc[CORES[0].data & ~np.isnan(adc)]
    write_volume(Volume(adc, GRID), tmp_path / "adc.nii")
    output = run_json("features", tmp_path / "adc.nii", "--core", core, "--set", "ibsi")
    if nan_fraction < 0.05:
        actual = [output["features"][key] for key in ("stat_mean", "stat_var", "stat_min")]
        assert actual == pytest.approx([values.mean(), values.var(), values.min()], rel=1e-4)
    else:
        assert "NaN" in output
    (lesion,) = run_json("measure", tmp_path / "adc.nii", "--core", core)["lesions"]
    expected = {"adc_median_mm2_s": np.median(values)} if nan_fraction < 0.5 else {}
    assert lesion["measurements"] == pytest.approx(expected, rel=1e-4)
