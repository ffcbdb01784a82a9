import json

import numpy as np
import pytest
import SimpleITK as sitk

from radiogui.core.grid import Grid, transform_points
from radiogui.core.volume import Volume
from radiogui.io.nifti.image_file import write_volume
from tests.cli.template_visit import write_visit


def test_register_writes_itk_transform_from_fixed_to_moving(run_json, unpack_dataset, tmp_path):
    study_directory, out = unpack_dataset("gbm-study"), tmp_path / "t2.tfm"
    output = run_json(
        "register", *[study_directory / "dicom"] * 2, "--moving-series", "T2", "--out", out
    )
    truth = json.loads((study_directory / "truth.json").read_text())["t2"]["series_lps_to_t1c_lps"]
    for moving in ([120.0, -114, 88], [150.0, -80, 100], [90.0, -150, 60]):
        fixed = transform_points(np.array(truth), moving)
        written = sitk.ReadTransform(str(out)).TransformPoint(fixed)
        assert written == pytest.approx(
            transform_points(np.array(output["fixed_to_moving"]), fixed)
        )
        # The study's source T2 is itself 1 mm from its T1c.
        assert written == pytest.approx(moving, abs=1.2)
    assert output["moving"].startswith("Series 3")


def test_register_with_failure_or_invalid_argument_writes_nothing(run_json, tmp_path):
    head, blank, out = tmp_path / "a" / "head", tmp_path / "flat.nii", tmp_path / "out.tfm"
    write_visit(head, [((30, -20, 30), 15)])
    write_volume(Volume(np.ones((9, 9, 9), np.float32), Grid.from_spacing((9, 9, 9))), blank)
    out.write_text("earlier")
    before = blank.read_bytes()
    assert "blank" in run_json("register", head, blank, "--out", out)
    assert ".tfm" in run_json("register", head, head, "--out", blank)
    assert "number or role 77" in run_json(
        "register", head, head, "--out", out, "--fixed-series", 77
    )
    assert (out.read_text(), blank.read_bytes()) == ("earlier", before)
