import json

import numpy as np
import pytest

from radiogui.core.volume import Volume
from radiogui.io.nifti.image_file import read_volume, write_volume
from tests.dsc_phantom import GRID, LESION, build_rcbv, build_sphere, write_visit
from tests.pdf_text import extract_pdf_text


@pytest.fixture
def classify(run_json, tmp_path):
    def run_rule(directory, *options, history=None):
        (tmp_path / "history.json").write_text(json.dumps(history or {}))
        output = run_json(
            *("classify", directory, "--question", "necrosis", "--method", "perfusion-rule"),
            *("--core", directory / "core.nii.gz", "--history", tmp_path / "history.json"),
            *options,
        )
        assert isinstance(output, dict), output
        return output["results"][0]

    return run_rule


def write_scanner_map(directory, lesion_rcbv):
    (write_visit(directory, volume_count=2) / "dsc.nii").unlink()
    write_volume(Volume(137 * build_rcbv(lesion_rcbv).data, GRID), directory / "rcbv.nii")
    return directory


def test_raw_dsc_gives_a_verdict_a_report_and_the_same_converted_map(classify, run_json, tmp_path):
    visit = write_visit(tmp_path / "visit", lesion_rcbv=3, leakage=-2, motion_mm=2)
    result = classify(visit, "--report", tmp_path / "report.pdf")
    assert (result["evidence"], result["verdict"]) == ("published-rule", "tumour")
    assert result["probabilities"] is None
    assert result["measurements"]["rcbv_mean_ratio"] == pytest.approx(3, rel=0.1)
    assert result["measurements"]["tumour_burden_high_percent"] > 90
    assert result["measurements"]["signal_recovery_percent"] > 100  # T1 leakage overshoots
    report = extract_pdf_text(tmp_path / "report.pdf")
    assert "Signal during the bolus" in report
    assert "rCBV reference" in report

    run_json("convert", visit, "--out", tmp_path / "out", "--maps")
    (path,) = (tmp_path / "out").glob("*_rcbv.nii.gz")
    rcbv = read_volume(path)
    assert rcbv.grid.matches(GRID)
    assert np.mean(rcbv.data[build_sphere(11).data]) == pytest.approx(3, rel=0.1)
    (visit,) = run_json("inspect", tmp_path / "out")["patients"][0]["studies"]
    assert sorted(series["role"] for series in visit["series"]) == ["dsc", "rcbv", "t1c"]


def test_failed_bolus_is_named_and_never_mapped(classify, run_json, tmp_path):
    visit = write_visit(tmp_path / "visit", white_matter_drop=0.005, volume_count=30)
    write_volume(build_rcbv(4), visit / "rcbv.nii")  # the scanner's map of that bolus is no better
    result = classify(visit)
    assert (result["verdict"], result["measurements"]) == ("indeterminate", {})
    assert "no usable bolus" in result["reason"]
    output = run_json("convert", visit, "--out", tmp_path / "out", "--maps")
    assert "no usable bolus" in output["left_out"][0]["reason"]
    assert not list((tmp_path / "out").glob("*_rcbv.nii.gz"))


@pytest.mark.parametrize(
    ("rcbv", "history", "expected"),
    [
        (0.7, {"tumour": "glioma"}, "treatment-effect"),
        (1.4, {}, "indeterminate"),
        (2.5, {"tumour": "metastasis", "radiosurgery": "2020-01-01"}, "tumour"),
        (2.5, {"tumour": "sarcoma"}, "indeterminate"),
        (0.7, {"tumour": "glioma", "bevacizumab": "2020-01-01"}, "indeterminate"),
    ],
)
def test_verdict_from_a_scanner_map(classify, tmp_path, rcbv, history, expected):
    result = classify(write_scanner_map(tmp_path / "visit", rcbv), history=history)
    assert result["verdict"] == expected
    assert result["measurements"]["rcbv_mean_ratio"] == pytest.approx(rcbv, rel=0.1)


def test_scanner_map_that_is_blank_in_the_lesion_gives_no_verdict(classify, tmp_path):
    visit = write_scanner_map(tmp_path / "visit", 0)
    assert not read_volume(visit / "rcbv.nii").data[LESION.data].any()
    result = classify(visit)
    assert result["verdict"] == "indeterminate"
    assert "signal is lost" in result["reason"]
