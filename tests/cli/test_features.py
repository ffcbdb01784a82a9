import pytest


@pytest.fixture
def run_features(run_json):
    def run_command(path, mask, *options):
        output = run_json("features", path, "--core", mask, "--set", *options)
        return output if isinstance(output, str) else output["features"]

    return run_command


def test_features_of_digital_phantom_match_ibsi_and_validate_options(run_features, data):
    phantom = data / "ibsi" / "phantom.nii.gz", data / "ibsi" / "mask.nii.gz"
    assert run_features(*phantom, "ibsi")["cm_contrast_3D_comb"] == pytest.approx(5.12, abs=0.005)
    assert run_features(*phantom, "ibsi", "--bin-width", "2")["ih_max"] == 3
    assert "for the ibsi set" in run_features(*phantom, "shape", "--bin-width", "2")
    assert "role or number t2" in run_features(*phantom, "ibsi", "--image", "t2")
    assert "Missing: T1c" in run_features(*phantom, "wavelet")
    assert "radiogui weights" in run_features(*phantom, "deep")


@pytest.mark.parametrize(
    ("name", "count"), [("wavelet", 264), ("texture", 41_284), ("core-oedema", 18)]
)
def test_features_of_real_study_have_expected_count(
    run_features, gbm_directory, unpack_dataset, name, count
):
    core = f"{gbm_directory / 'seg.nii.gz'}:1,4"
    assert len(run_features(unpack_dataset("gbm-study"), core, name)) == count
