import json

import numpy as np
import pytest

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import open_nifti, write_volume
from tests.cli.template_visit import write_visit
from tests.geometry import compute_distances_mm

LEFT, RIGHT = (30, -20, 30), (-30, -20, 30)


def read_image(path):
    file = open_nifti(path)
    data = file.read_volumes([0], range(file.grid.shape[2]))
    return Volume(np.array(data, np.float32).reshape(file.grid.shape), file.grid)


def test_measure_reports_size_and_anatomical_side_per_lesion(run_json, tmp_path):
    visit = tmp_path / "patient" / "scan"
    core = write_visit(visit, [((30, -20, 30), 15), ((-30, 60, -40), 4)], shift_mm=-70)
    large, small = run_json("measure", visit, "--core", core)["lesions"]
    assert large["volume_ml"] == pytest.approx(4 / 3 * np.pi * 1.5**3, rel=0.03)
    assert (large["longest_mm"], large["perpendicular_mm"]) == pytest.approx((30, 30), abs=2)
    described = [
        (lesion["side"], lesion["location"], lesion["measurable"]) for lesion in (large, small)
    ]
    assert described == [("left", "frontal lobe", True), ("right", "cerebellum", False)]
    assert "empty once the cavity" in run_json("measure", visit, "--core", core, "--cavity", core)


def test_measure_tracks_lesions_across_visits(run_json, tmp_path):
    patient, history = tmp_path / "patient", tmp_path / "history.json"
    left, right, back = (30, -20, 30), (-30, -20, 30), (-30, 70, 10)
    first = write_visit(patient / "2024-01-10", [(left, 15), (right, 8)])
    second = write_visit(patient / "2024-04-10", [(left, 9), (right, 12), (back, 4)], shift_mm=55)
    history.write_text('{"tumour": "metastasis"}')
    arguments = "measure", patient, "--core", first, "--core", second
    output = run_json(*arguments, "--history", history)
    named = [(lesion["name"], lesion["side"]) for lesion in output["lesions"]]
    assert named == [("Lesion 2", "right"), ("Lesion 1", "left"), ("Lesion 3", "right")]
    response = output["response"]
    assert (response["criteria"], response["category"]) == ("RANO-BM", "progression")
    assert response["from_baseline_per_cent"] == pytest.approx(100 * (21 / 23 - 1), abs=5)
    assert "Lesion 3 is new." in response["reasoning"]
    assert run_json(*arguments)["response"]["category"] == "unknown"


def write_course(tmp_path, *visits):
    """Write monthly visits, each a list of balls, and return the ``measure`` arguments."""
    patient, arguments = tmp_path / "patient", []
    for month, balls in enumerate(visits, 1):
        arguments += ["--core", write_visit(patient / f"2024-{month:02}-10", balls)]
    return ["measure", patient, *arguments, "--history", tmp_path / "history.json"]


def write_history(tmp_path, **fields):
    (tmp_path / "history.json").write_text(json.dumps(fields))


def test_measure_equivocal_non_target_growth_asks_and_takes_the_answer(run_cli, run_json, tmp_path):
    arguments = write_course(tmp_path, [(LEFT, 15), (RIGHT, 2.1)], [(LEFT, 8), (RIGHT, 4.1)])
    write_history(tmp_path, tumour="metastasis")
    response = run_json(*arguments)["response"]
    assert response["category"] == "equivocal growth"
    assert "unequivocal?" in response["question"]
    assert "--non-target-growth" in run_cli(*arguments)[1]
    for answer, expected in (("unequivocal", "progression"), ("equivocal", "stable disease")):
        response = run_json(*arguments, "--non-target-growth", answer)["response"]
        assert (response["category"], response["question"]) == (expected, None)


def test_measure_steroids_and_clinical_decline_change_a_response(run_json, tmp_path):
    arguments = write_course(tmp_path, [(LEFT, 15)], [(LEFT, 8)])
    starts = ["2024-01-01", "2024-02-01"]
    for doses, expected in (([4, 2], "preliminary partial response"), ([4, 8], "stable disease")):
        write_history(tmp_path, tumour="glioma", steroids_start=starts, steroids_dose=doses)
        assert run_json(*arguments)["response"]["category"] == expected
    assert run_json(*arguments, "--clinical-decline")["response"]["category"] == "progression"


def test_measure_by_volume_ignores_growing_necrosis(run_json, tmp_path):
    # Shells of 15³ − 10³ and 18³ − 15³ mm³ differ by 3%, while the cores differ by 73%.
    arguments = write_course(tmp_path, [(LEFT, 15)], [(LEFT, 18)])
    images = sorted((tmp_path / "patient").glob("*/t1c.nii"))
    for path, necrosis_mm in zip(images, (10, 15), strict=True):
        image = read_image(path)
        necrosis = compute_distances_mm(image.grid, LEFT) < necrosis_mm
        write_volume(Volume(np.where(necrosis, 0.1, image.data), image.grid), path)
    write_history(tmp_path, tumour="glioma", radiotherapy=False)
    response = run_json(*arguments, "--by-volume")["response"]
    assert response["category"] == "stable disease"
    assert response["from_baseline_per_cent"] == pytest.approx(3, abs=15)
    cores_as_enhancing = "--enhancing", arguments[3], "--enhancing", arguments[5]
    response = run_json(*arguments, "--by-volume", *cores_as_enhancing)["response"]
    assert response["from_baseline_per_cent"] == pytest.approx(73, abs=5)


def test_measure_non_enhancing_glioma_is_assessed_on_the_whole_masks(run_json, tmp_path):
    arguments = write_course(tmp_path, [(LEFT, 20)], [(LEFT, 16)])
    arguments = ["--whole" if argument == "--core" else argument for argument in arguments]
    for path in (tmp_path / "patient").glob("*/t1c.nii"):
        path.rename(path.with_name("flair.nii"))
    write_history(tmp_path, tumour="glioma", radiotherapy=False)
    assert "non_enhancing" in run_json(*arguments)
    write_history(tmp_path, tumour="glioma", radiotherapy=False, non_enhancing=True)
    result = run_json(*arguments)
    assert result["lesions"][0]["longest_mm"] == pytest.approx(32, abs=2)
    assert result["response"]["category"] == "preliminary minor response"
    assert run_json(*arguments, "--new-enhancement")["response"]["category"] == "progression"


@pytest.mark.parametrize("padded", [False, True])
def test_measure_series_without_its_top_slices_is_not_evaluable(run_json, tmp_path, padded):
    top, low = (-25, 20, 55), (30, -20, 22)
    arguments = write_course(tmp_path, [(low, 17), (top, 8)], [(low, 17), (top, 8)])
    for path, kind in ((tmp_path / "patient/2024-02-10/t1c.nii", Volume), (arguments[5], Mask)):
        image = read_image(path)
        slice_count = round(image.grid.to_index((0, 0, 18))[2])
        data = image.data[:, :, :slice_count]
        if padded:
            data = np.pad(data, ((0, 0), (0, 0), (0, image.grid.shape[2] - slice_count)))
        grid = Grid(data.shape, image.grid.affine)
        write_volume(kind(data if kind is Volume else data > 0, grid), path)
    write_history(tmp_path, tumour="glioma")
    result = run_json(*arguments)
    ((lesion,), response) = result["lesions"], result["response"]
    assert (lesion["evaluable"], lesion["measurable"]) == (False, False)
    assert (response["category"], response["from_baseline_per_cent"]) == ("not evaluable", None)
    assert sum("edge of the scanned volume" in line for line in response["reasoning"]) == 2


def test_measure_with_none_as_mask_treats_visit_as_lesion_free(run_json, tmp_path):
    arguments = write_course(tmp_path, [(LEFT, 10), (RIGHT, 4)], [(LEFT, 10)])
    write_history(tmp_path, tumour="metastasis", steroids=False)
    for index, expected in ((3, "progression"), (5, "preliminary complete response")):
        result = run_json(*arguments[:index], "none", *arguments[index + 1 :])
        assert result["response"]["category"] == expected
    assert result["lesions"] == []
