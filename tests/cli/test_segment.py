import pytest

from radiogui.core.volume import Mask
from radiogui.io.nifti.image_file import read_volume, write_volume
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import compute_dice, simulate_stroke


@pytest.fixture(scope="module")
def gbm_tumour(gbm_directory):
    return read_tumour(gbm_directory)


@pytest.fixture
def run_segment(run_json, gbm_tumour):
    def run_command(path, target, out):
        line = simulate_stroke(gbm_tumour.core).line
        return run_json(
            "segment", path, "--target", target, "--line", *line.start, *line.end, "--out", out
        )

    return run_command


@pytest.mark.parametrize(
    ("target", "truth", "min_dice"),
    [
        ("core", "core", 0.9),
        ("whole", "whole", 0.85),
        ("enhancing", "enhancing", 0.8),
        ("dseg", "core", 0.6),
    ],
)
def test_segment_real_dicom_study_matches_expert_labels(
    unpack_dataset, gbm_tumour, tmp_path, run_segment, target, truth, min_dice
):
    out = tmp_path / "mask.nii.gz"
    output = run_segment(unpack_dataset("gbm-study") / "dicom", target, out)
    written = read_volume(out)
    mask = Mask(written.data > 0, written.grid)
    assert compute_dice(mask, getattr(gbm_tumour, truth)) > min_dice
    assert output["volume_ml"] == pytest.approx(mask.volume_ml)


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("t1c", "whole", "needs a FLAIR or T2"),
        ("t1c", "dseg", "needs a DTI series"),
        ("t1", "enhancing", "needs a T1c"),
        ("flair", "core", "on a T1c series"),
    ],
)
def test_segment_with_missing_sequence_names_it_and_writes_nothing(
    gbm_tumour, tmp_path, run_segment, name, target, message
):
    scan, out = tmp_path / f"{name}.nii", tmp_path / "mask.nii"
    t1c = next(iter(gbm_tumour.volumes.values()))
    write_volume(t1c.crop(t1c.grid.compute_bounding_box(gbm_tumour.core.centroid, 45)), scan)
    assert message in run_segment(scan, target, out)
    assert not out.exists()
