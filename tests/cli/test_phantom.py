import csv

import numpy as np
import pytest

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.records import Role
from radiogui.io.catalogue import open_path
from radiogui.io.masks.reader import read_mask


def test_phantom_writes_table_with_readable_paths_and_masks(run_json, tmp_path):
    out = tmp_path / "a cohort"
    output = run_json("phantom", "sarcoma-necrosis", "--patients", 2, "--coarse", "--out", out)
    assert output["cohort"] == str(out / "cohort.csv")
    rows = list(csv.DictReader((out / "cohort.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == ["low", "high"]
    (patient,) = open_path(out / rows[1]["path"]).patients
    assert patient.synthetic
    for number, visit in enumerate(patient.visits, 1):
        t2 = next(s for s in visit.series if s.role is Role.T2).pixels.read_volume(Role.T2)
        core = resample_mask(read_mask(str(out / rows[1][f"core_{number}"]), t2.grid), t2.grid)
        assert np.percentile(t2.data[core.data], 5) > 450  # muscle is 190


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gbm-met", "--overlap", "1.5"], "from 0 to 1"),
        (["gbm-met", "--overlap", "nan"], "from 0 to 1"),
        (["gbm-met", "--patients", "100000"], "2 to 1000"),
        (["gbm-met", "--seed", "-1"], "seed"),
        (["brain", "--patients", "3"], "one patient"),
    ],
)
def test_phantom_with_invalid_option_fails_and_writes_nothing(
    run_cli, tmp_path, arguments, message
):
    status, _, err = run_cli("phantom", *arguments, "--out", tmp_path / "new")
    assert status == 1 and message in err
    assert not any(tmp_path.iterdir())


def test_phantom_into_non_empty_directory_fails(run_cli, tmp_path):
    (tmp_path / "cohort.csv").write_text("mine")
    status, _, err = run_cli("phantom", "gbm-met", "--coarse", "--out", tmp_path)
    assert status == 1 and "new or empty directory" in err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
