"""Run `classify`, `batch` and feature extraction with no ROI or seed."""

import csv

import numpy as np
import pytest

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.volume import Volume
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.case.headless_input import read_catalogue
from radiogui.model.cohort.extraction import extract_cohort
from tests.detector import make_sphere, mock_detector, shipped_detector  # noqa: F401 - fixtures
from tests.model.small_cohort import GRID, write_patients, write_table
from tests.pdf_text import extract_pdf_text

CENTRE = np.array([20.0, 15.0, 11.0])
SHAPE_METHOD = ("--question", "gbm-met", "--method", "shape")


@pytest.fixture
def table_without_cores(tmp_path, mock_detector):  # noqa: F811
    """A cohort table of two patients, of whom only the first has a lesion."""
    rows = [{k: v for k, v in row.items() if k != "core"} for row in write_patients(tmp_path, 2)]
    enhancing = resample_mask(make_sphere(CENTRE, 6), GRID).data
    image = np.random.default_rng(0).normal(500, 20, GRID.shape) + 700 * enhancing
    write_volume(Volume(image.astype(np.float32), GRID), tmp_path / "p0" / "t1c.nii.gz")
    mock_detector.plant_lesion(read_catalogue(tmp_path / "p0").patients[0].visits[0].uid, CENTRE, 6)
    return write_table(tmp_path, rows)


@pytest.mark.usefixtures("shipped_detector")
def test_classify_detects_a_real_glioblastoma_and_says_so(run_json, gbm_directory, tmp_path):
    report = tmp_path / "report.pdf"
    options = ("--method", "core-oedema", "--report", report, "--final", "--reader", "Reader")
    output = run_json("classify", gbm_directory, "--question", "gbm-met", *options)
    expert, lesion = read_mask(f"{gbm_directory}/seg.nii.gz:1,4", None), output["lesions"][0]
    assert lesion["volume_ml"] == pytest.approx(expert.volume_ml, rel=0.25)
    assert lesion["centre"] == pytest.approx(expert.centroid, abs=4)
    assert (output["detected"], lesion["automatic_rois"]["core"]) == (True, "unreviewed")
    assert "detected automatically" in output["results"][0]["caveats"][0]
    assert "Not reviewed: Lesion 1" in extract_pdf_text(report)


@pytest.mark.usefixtures("table_without_cores")
def test_classify_without_a_lesion_succeeds_and_reports_none(run_json, tmp_path):
    output = run_json("classify", tmp_path / "p1", *SHAPE_METHOD, "--report", tmp_path / "r.pdf")
    assert (output["results"], output["lesions"], output["detected"]) == ([], [], True)
    assert "Automatic detection found no lesion." in extract_pdf_text(tmp_path / "r.pdf")


@pytest.mark.usefixtures("table_without_cores")
def test_classify_with_only_a_whole_mask_keeps_it_and_detects_the_core(run_json, tmp_path):
    whole = tmp_path / "core1.nii.gz"
    output = run_json("classify", tmp_path / "p0", *SHAPE_METHOD, "--whole", whole)
    (lesion,) = output["lesions"]
    assert lesion["automatic_rois"] == {"core": "unreviewed", "enhancing": "unreviewed"}


def test_batch_without_core_column_detects_and_says_so(run_json, table_without_cores, tmp_path):
    output = run_json("batch", table_without_cores, *SHAPE_METHOD, "--out", tmp_path / "out")
    assert [(p["detected"], p["lesion_count"]) for p in output["patients"]] == [
        (True, 1),
        (True, 0),
    ]
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert first["rois"] == "automatic, unreviewed"
    assert second["reason"].startswith("Automatic detection found no lesion. There is no FLAIR")
    assert not second["failure"]
    assert "Not reviewed: Lesion 1" in extract_pdf_text(tmp_path / "out" / first["report"])


def test_extract_cohort_without_core_column_measures_detected_cores(table_without_cores):
    dataset = extract_cohort(table_without_cores, "shape", "gbm-met")
    assert dataset.volumes_ml == pytest.approx([make_sphere(CENTRE, 6).volume_ml])
    assert "found no lesion" in dataset.exclusion_reasons[0]
    assert "detected automatically" in dataset.notes[0]
