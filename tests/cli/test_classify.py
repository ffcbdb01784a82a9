import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from radiogui.analysis.methods.registry import METHODS
from radiogui.core.volume import Mask
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume, write_volume
from radiogui.io.tables.feature_table import write_features
from tests.analysis.learning.synthetic_dataset import make_dataset
from tests.geometry import make_rigid_transform
from tests.pdf_text import extract_pdf_pages

QUESTION = ("--question", "gbm-met")


def test_classify_real_study_reports_left_glioblastoma(
    run_cli, unpack_dataset, gbm_directory, tmp_path
):
    seg, pdf = gbm_directory / "seg.nii.gz", tmp_path / "report.pdf"
    masks = ("--core", f"{seg}:1,4", "--whole", seg)
    outputs = ("--report", pdf, "--dicom-out", tmp_path / "dicom", "--json")
    status, out, _ = run_cli(
        "classify", unpack_dataset("gbm-study") / "dicom", *QUESTION, *masks, *outputs
    )
    first, *others = json.loads(out)["results"]
    assert status == 0
    assert (first["method"], first["evidence"], first["verdict"]) == (
        "core-oedema",
        "trained",
        "gbm",
    )
    assert sum(first["probabilities"].values()) == pytest.approx(1)
    assert first["probabilities"]["gbm"] > 2 / 3
    assert [(r["evidence"], r["verdict"], r["probabilities"]) for r in others] == [
        ("none", "none", None)
    ] * 2
    assert "Left" in extract_pdf_pages(pdf)[0]
    assert all("medical device" in page for page in extract_pdf_pages(pdf))
    assert len(list((tmp_path / "dicom").iterdir())) == 3


def test_classify_lists_requested_classifier_first(run_cli, gbm_directory, tmp_path):
    names = METHODS["shape"].list_feature_names()[:6]
    write_features(replace(make_dataset(40, separation=4), names=names), tmp_path / "shapes.csv")
    run_cli("train", tmp_path / "shapes.csv", "--label", "label", "--out", tmp_path / "own")
    seg = gbm_directory / "seg.nii.gz"
    arguments = ("--core", f"{seg}:1,4", "--whole", seg, "--classifier", tmp_path / "own", "--json")
    results = json.loads(run_cli("classify", gbm_directory, *QUESTION, *arguments)[1])["results"]
    assert [r["method"] for r in results if r["evidence"] == "trained"] == ["shape", "core-oedema"]


def test_classify_without_t2_names_it_and_gives_no_verdict(run_cli, data):
    met = data / "tumours" / "met-yale-lung"
    arguments = ("--method", "core-oedema", "--core", met / "core.nii.gz", "--json")
    (result,) = json.loads(run_cli("classify", met, *QUESTION, *arguments)[1])["results"]
    assert (result["evidence"], result["verdict"]) == ("none", "none")
    assert "T2" in result["reason"]


def test_classify_cerebellar_metastasis_adds_site_caveat(run_cli, data, tmp_path):
    met = data / "tumours" / "met-yale-lung"
    shutil.copy(met / "t1c.nii.gz", tmp_path)
    shutil.copy(met / "flair.nii.gz", tmp_path / "t2.nii.gz")  # only the site is under test
    arguments = ("--core", met / "core.nii.gz", "--whole", met / "whole.nii.gz", "--json")
    result = json.loads(run_cli("classify", tmp_path, *QUESTION, *arguments)[1])["results"][0]
    assert "has a cerebellar site" in result["caveats"][0]


def test_classify_with_partial_series_fails_only_if_it_is_required(
    run_cli, gbm_directory, tmp_path
):
    seg = gbm_directory / "seg.nii.gz"
    arguments = ("--method", "core-oedema", "--core", f"{seg}:1,4", "--whole", seg, "--json")
    middle = int(np.argwhere(read_mask(f"{seg}:1,4", None).data)[:, 2].mean())

    def classify_with_cropped_series(source, name):
        half = read_volume(gbm_directory / source).crop(np.s_[0:240, 0:240, 0:middle])
        write_volume(half, tmp_path / name)
        status, out, err = run_cli("classify", tmp_path, *QUESTION, *arguments)
        return err if status else json.loads(out)["results"][0]

    for name in ("t1c.nii.gz", "t2.nii.gz"):
        shutil.copyfile(gbm_directory / name, tmp_path / name)
    result = classify_with_cropped_series("md.nii.gz", "adc.nii.gz")
    caveats = " ".join(result["caveats"])
    assert result["verdict"] == "gbm"
    assert "ADC (adc) was left out. It covers only" in caveats and "Without a sound ADC" in caveats
    assert "T2 covers only" in classify_with_cropped_series("t2.nii.gz", "t2.nii.gz")


@pytest.mark.parametrize("t1_name", ["t1", "t1c"])
def test_classify_abstains_on_a_seeded_core_without_enhancement(
    run_json, gbm_directory, tmp_path, t1_name
):
    for source, name in (("t1", t1_name), ("t2", "t2"), ("flair", "flair")):
        shutil.copyfile(gbm_directory / f"{source}.nii.gz", tmp_path / f"{name}.nii.gz")
    arguments = ("classify", tmp_path, *QUESTION, "--method", "core-oedema")
    (result,) = run_json(*arguments, "--line", 158, -104, 104, 172, -67, 104)["results"]
    assert (result["verdict"], result["probabilities"]) == ("indeterminate", None)
    assert "draw or import the core" in result["reason"]
    if t1_name == "t1":
        seg = gbm_directory / "seg.nii.gz"
        (result,) = run_json(*arguments, "--core", f"{seg}:1,4", "--whole", seg)["results"]
        assert result["probabilities"]


def test_classify_with_invalid_input_prints_cause_without_traceback(
    run_cli, gbm_directory, unpack_dataset, tmp_path
):
    seg = read_mask(str(gbm_directory / "seg.nii.gz"), None)
    write_volume(Mask(seg.data & False, seg.grid), tmp_path / "zeros.nii.gz")
    write_volume(
        seg.crop_to_content().apply_transform(make_rigid_transform(shift_mm=900)),
        tmp_path / "far.nii.gz",
    )
    (tmp_path / "nothing").mkdir()
    core = ("--core", gbm_directory / "seg.nii.gz", "--method", "shape")
    for arguments, message in [
        ((tmp_path / "nothing", *core), "no DICOM or NIfTI"),
        ((gbm_directory, "--core", tmp_path / "zeros.nii.gz"), "empty"),
        ((gbm_directory, "--core", tmp_path / "far.nii.gz"), "outside the image"),
        ((gbm_directory, *core, "--report", tmp_path / "far.nii.gz" / "r.pdf"), "Cannot write"),
        ((gbm_directory, *core, "--study", "1999-01-01"), "No study matches"),
        ((gbm_directory, *core, "--core", gbm_directory / "seg.nii.gz"), "one per visit"),
        ((gbm_directory, "--point", "-1e3", "-5", "nan"), "invalid"),
        ((gbm_directory, "--method", "fusion", "--point", 0, 0, 0), "does not answer gbm-met"),
        ((gbm_directory, *core, "--point", 0, 0, 0), "--core MASK, --point or --line"),
        ((unpack_dataset("dicomdir_multi_patient") / "dicom", *core), "--patient"),
    ]:
        status, out, err = run_cli("classify", *arguments, *QUESTION, "--json")
        assert (status, out) == (1, "")
        assert message in err.splitlines()[-1]
        assert "Traceback" not in err
