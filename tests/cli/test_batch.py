import json

import numpy as np

from radiogui.core.volume import Mask
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.cohort.extraction import extract_cohort
from tests.cli.batch_summary import read_summary
from tests.model.small_cohort import GRID, write_dicom_patient, write_patients, write_table
from tests.pdf_text import extract_pdf_pages


def test_batch_writes_report_per_patient_and_escaped_summary(run_cli, tmp_path):
    rows, out = write_patients(tmp_path, 4), tmp_path / "out"
    for row, name in zip(rows, ("=1+1", "../a/b", "..\\A\\B", "Lost"), strict=True):
        row["patient"] = name
    rows[3]["path"] = "gone"
    table = write_table(tmp_path, rows)
    status, output, err = run_cli("batch", table, "--question", "gbm-met", "--out", out, "--json")
    assert (status, json.loads(output)["n"], json.loads(output)["failed"]) == (0, 3, 1)
    assert "Lost (row 5)" in err
    results = read_summary(out)
    assert [row["patient"] for row in results] == ["'=1+1", "../a/b", "..\\A\\B", "Lost"]
    assert [row["verdict"] for row in results] == ["none", "none", "none", ""]
    assert "gone" in results[3]["failure"]
    assert len({file.name.lower() for file in out.glob("*.pdf")}) == 3
    for n, row in enumerate(results[:3]):
        assert f"p{n}" in extract_pdf_pages(out / row["report"])[0]


def test_batch_never_overwrites_cohort_table(run_cli, tmp_path):
    table = write_table(tmp_path, write_patients(tmp_path, 1)).rename(tmp_path / "results.csv")
    before = table.read_bytes()
    status, _, err = run_cli("batch", table, "--question", "gbm-met", "--out", tmp_path)
    assert status == 1 and "would replace" in err
    assert table.read_bytes() == before


def test_batch_with_unreachable_scheduler_keeps_previous_results(
    run_cli, tmp_path, check_thread_leaks
):
    check_thread_leaks.add("IO loop")  # left by a Dask Client that fails to connect
    table, earlier = write_table(tmp_path, write_patients(tmp_path, 1)), tmp_path / "results.csv"
    earlier.write_text("patient,label,method,evidence,verdict\nearlier")
    command = "batch", table, "--question", "gbm-met", "--out", tmp_path
    status, _, err = run_cli(*command, "--scheduler", "nonsense://")
    assert status == 1 and "No Dask scheduler" in err
    assert earlier.read_text().endswith("earlier")


def test_batch_into_used_directory_archives_the_earlier_run(run_cli, tmp_path):
    rows, out = write_patients(tmp_path, 2), tmp_path / "out"
    command = "batch", write_table(tmp_path, rows), "--question", "gbm-met", "--out", out
    assert run_cli(*command)[0] == 0
    earlier = {file.name: file.read_bytes() for file in out.iterdir()}
    (tmp_path / "core1.nii.gz").unlink()
    assert run_cli(*command)[0] == 0
    (archive,) = (out / "previous").iterdir()
    assert {file.name: file.read_bytes() for file in archive.iterdir()} == earlier
    assert [file.name for file in out.glob("*.pdf")] == ["report_P0.pdf"]
    assert [row["report"] for row in read_summary(out)] == ["report_P0.pdf", ""]


def test_batch_and_training_with_mismatched_rows_never_use_another_patients_id(run_cli, tmp_path):
    (core,) = {write_dicom_patient(tmp_path, patient_id) for patient_id in ("ABC", "XYZ")}
    pairs = [("XYZ", "ABC"), ("7654321", "ABC"), ("P1", "XYZ")]
    rows = [{"patient": name, "path": path, "label": "gbm", "core": core} for name, path in pairs]
    table, out = write_table(tmp_path, rows), tmp_path / "out"
    assert run_cli("batch", table, "--question", "gbm-met", "--out", out)[0] == 0
    swapped, mistyped, coded = read_summary(out)
    for row in (swapped, mistyped):
        assert "its scans are of patient ABC" in row["failure"] and not row["verdict"]
    assert (coded["dicom_id"], coded["report"]) == ("XYZ", "report_XYZ_row4.pdf")
    assert [file.name for file in out.glob("*.pdf")] == [coded["report"]]
    assert extract_cohort(table, "shape", "gbm-met").patients == ("P1",)


def test_batch_and_training_with_two_lesion_mask_use_the_largest(run_cli, tmp_path):
    table, mask = write_table(tmp_path, write_patients(tmp_path, 1)), np.zeros(GRID.shape, bool)
    mask[1:9, 10:20, 3:9] = mask[26:38, 10:20, 3:9] = True
    write_volume(Mask(mask, GRID), tmp_path / "core0.nii.gz")
    assert run_cli("batch", table, "--question", "gbm-met", "--out", tmp_path / "out")[0] == 0
    assert read_summary(tmp_path / "out")[0]["lesion_count"] == "2"
    volumes_ml = extract_cohort(table, "shape", "gbm-met").volumes_ml
    np.testing.assert_allclose(volumes_ml, [12 * 10 * 12 / 1000])
