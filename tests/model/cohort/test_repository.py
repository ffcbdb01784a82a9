import shutil
from pathlib import Path

import pytest

from radiogui.core.errors import StorageError
from radiogui.core.history import Therapy
from radiogui.core.method_input import RoiKind
from radiogui.io.directories import get_user_directory
from radiogui.model.case import headless_input
from radiogui.model.cohort import repository
from radiogui.model.cohort.extraction import extract_cohort
from radiogui.model.cohort.members import merge_member_lesion, open_member
from tests.model.small_cohort import write_patients, write_table

FIXTURE = Path(__file__).parents[2] / "fixtures" / "cohort-v1.json"


def test_add_table_twice_stores_members_once(tmp_path):
    table = write_table(tmp_path, write_patients(tmp_path, 3))
    repository.add_table("gbm-met", table)
    first, second, _ = repository.add_table("gbm-met", table).members
    repository.relabel_member("gbm-met", first, "met")
    repository.remove_members("gbm-met", [second])
    members = repository.load_stored_cohort("gbm-met").members
    assert [(m.patient, m.label) for m in members] == [("P0", "met"), ("P2", "gbm")]
    assert not repository.load_stored_cohort("necrosis").members


def test_check_members_reports_missing_inputs(tmp_path):
    rows = write_patients(tmp_path, 3)
    rows[1]["core"], rows[2]["path"] = "", "gone"
    ready, no_core, no_scans = repository.check_members(
        repository.add_table("gbm-met", write_table(tmp_path, rows))
    )
    assert ready.get_problem("shape") == ""
    assert "FLAIR" in ready.get_problem("wavelet")
    assert "Core ROI" in no_core.get_problem("shape")
    assert "gone" in no_scans.get_problem("shape")


def test_add_case_with_edited_roi_replaces_table_row(tmp_path):
    (row,) = repository.add_table(
        "gbm-met", write_table(tmp_path, write_patients(tmp_path, 1))
    ).members
    loader, _ = headless_input.create_loader(open_member(row).loader.case.patient)
    loaded = merge_member_lesion(row, loader)
    reloaded = merge_member_lesion(row, loaded.loader)
    assert (reloaded.lesion, reloaded.loader.case) == (loaded.lesion, loaded.loader.case)
    assert len(reloaded.loader.case.lesions) == 1

    core = loaded.loader.load_roi(loaded.lesion, loaded.visit, RoiKind.CORE)
    half = core.crop((slice(0, 5), slice(0, 10), slice(0, 6)))
    case = loaded.loader.case.with_roi(loaded.lesion, loaded.visit, RoiKind.CORE, half)
    case_arguments = "gbm-met", case, loaded.lesion, loaded.visit, Path(row.path)
    repository.add_case(*case_arguments, "gbm", replaced_member=row)
    repository.add_case(*case_arguments, "met")
    (tmp_path / "core0.nii.gz").unlink()
    dataset = extract_cohort(repository.load_stored_cohort("gbm-met"), "shape", "gbm-met")
    assert (dataset.table[:, 0].tolist(), dataset.labels.tolist()) == ([50], [1])


def test_cohort_of_format_1_loads():
    shutil.copy(FIXTURE, get_user_directory("cohorts") / "gbm-met.json")
    row, case = repository.load_stored_cohort("gbm-met").members
    assert (row.patient, row.label, row.masks) == ("P0", "gbm", {"core": ("masks/p0.nii.gz:1,4",)})
    assert row.history.has_received(Therapy.STEROIDS)
    assert {field for field, _, _ in case.snapshot.entries} == {"lesions", "rois"}


@pytest.mark.parametrize(
    ("old", "new", "message"), [('"format": 1', '"format": 99', "newer"), ("]", "", "damaged")]
)
def test_newer_or_damaged_cohort_is_not_modified(old, new, message):
    file = get_user_directory("cohorts") / "gbm-met.json"
    text = FIXTURE.read_text().replace(old, new)
    file.write_text(text)
    with pytest.raises(StorageError, match=message):
        repository.remove_members("gbm-met", [])
    assert file.read_text() == text
