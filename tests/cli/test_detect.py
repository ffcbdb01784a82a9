import numpy as np
import pytest

from radiogui.core.volume import Mask
from radiogui.io.nifti.image_file import read_volume
from training.segmenter.validation import compute_dice


def test_detect_writes_label_map_that_matches_expert_labels(
    run_json, unpack_dataset, gbm_directory, tmp_path
):
    result = run_json("detect", unpack_dataset("gbm-study"), "--out", tmp_path / "labels.nii.gz")
    labels, expert = (
        read_volume(tmp_path / "labels.nii.gz"),
        read_volume(gbm_directory / "seg.nii.gz"),
    )
    for values, min_dice in (((1, 4), 0.85), ((1, 2, 4), 0.8), ((4,), 0.7)):
        predicted, expected = (Mask(np.isin(v.data, values), v.grid) for v in (labels, expert))
        assert compute_dice(predicted, expected) > min_dice
    core, largest = Mask(np.isin(expert.data, (1, 4)), expert.grid), result["lesions"][0]
    assert largest["volume_ml"] == pytest.approx(core.volume_ml, rel=0.2)
    assert largest["centre"] == pytest.approx(core.centroid, abs=4)
    assert largest["longest_mm"] == pytest.approx(np.ptp(core.points[:, :2], axis=0).max(), rel=0.3)
    assert 0.9 < largest["confidence"] <= 1


def test_detect_in_normal_head_succeeds_with_empty_map(run_cli, unpack_dataset, tmp_path):
    path = unpack_dataset("siemens_t1_2d_sag") / "dicom"
    status, output, _ = run_cli("detect", path, "--out", tmp_path / "labels.nii")
    assert (status, output.splitlines()[0]) == (0, "No lesion was detected.")
    assert "misses many small metastases" in output
    assert not read_volume(tmp_path / "labels.nii").data.any()


def test_detect_in_limb_fails_and_writes_nothing(run_json, sarcoma_directory, tmp_path):
    assert "No brain" in run_json("detect", sarcoma_directory, "--out", tmp_path / "a.nii")
    assert not list(tmp_path.iterdir())
