"""Test that a saved case is found for its own patient and for no other."""

import datetime as dt
import itertools
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from radiogui.core.case import Finding
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.results import Evidence, Result
from radiogui.core.volume import Mask
from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.identity import is_placeholder
from radiogui.io.storage.case_store import delete_case, list_recent_cases
from radiogui.model.case.session import Session
from radiogui.model.case.staleness import compute_input_digest, get_current_findings
from radiogui.model.classification.classification import select_methods, with_findings
from tests.io.dicom.samples import make_ramp, make_slices, save_datasets
from tests.io.storage.release_patient import write_nifti_visit
from tests.model.all_sequences_patient import NullJobs


def open_session(directory):
    (patient,) = open_path(directory).patients
    return closing(Session(patient, directory, NullJobs(lambda call: None)))


def write_study(directory, number, **attributes):
    study = {"StudyInstanceUID": f"1.2.{number}", "StudyDate": f"202{number}0301"}
    return save_datasets(make_slices(make_ramp((3, 3, 3)), **study | attributes), directory)


def save_work(directory, histology="first"):
    """Save a history, and a core and a result at the latest visit."""
    with open_session(directory) as session:
        lesion, visit = session.lesion, session.visit
        grid = session.loader.require_reference(visit).grid
        session.commit_edit("History", replace(session.case, history=History(histology=histology)))
        mask = Mask(np.ones(grid.shape, bool), grid)
        session.commit_edit("Draw", session.case.with_roi(lesion, visit, RoiKind.CORE, mask))
        (method,) = select_methods("gbm-met", "shape")
        digest = compute_input_digest(session.loader, lesion, visit, method.requirements)
        finding = Finding(Result("gbm-met", "shape", Evidence.NONE, "none", ""), digest)
        session.commit_without_undo(with_findings(session.case, lesion, visit, [finding]))


def read_work(directory):
    """Return the histology and the number of lesions with a core at each visit."""
    with open_session(directory) as session:
        assert not session.read_only_reason
        case = session.case
        return case.history.histology, [len(case.list_lesions(v)) for v in case.patient.visits]


PLACEHOLDERS = [
    *("", "Anonymous", "Anonymized", "ANONYMISED", "anonymisiert", "Anónimo", "Anonyme"),
    *("De-identified", "NOT AVAILABLE", "N/A", "No Name", "REMOVED", "Unknown^Male", "XXXXXX"),
    *("0000000", "ANON-000", "PatientID", "Anonymous^Patient", "Аноним", "匿名"),
]
DIFFERENT_PEOPLE = [
    *(
        ({"PatientID": text, "PatientName": text},) * 2
        for text in ("Anonymous", "Anonymized", "Volunteer", "123456", "999999")
    ),
    ({"PatientID": "Anonymous"},) * 2,
    ({"PatientAge": "034Y"}, {"PatientAge": "071Y"}),
    ({"PatientAge": "018M"}, {"PatientAge": "018Y"}),
    ({"PatientAge": "034Y"}, {"PatientAge": "090Y"}),
    ({"PatientAge": "034Y", "StudyDate": ""}, {"PatientAge": "071Y", "StudyDate": ""}),
    ({"PatientAge": "034Y"}, {"PatientBirthDate": "19500505"}),
    ({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"}),
    ({"PatientSex": "F"}, {"PatientSex": "M"}),
    ({"PatientBirthDate": "19500505"}, {"PatientBirthDate": "19500506"}),
]


@pytest.mark.parametrize("text", PLACEHOLDERS)
def test_is_placeholder_accepts_the_constants_of_anonymisers(text):
    assert is_placeholder(text)


@pytest.mark.parametrize("text", ["ANON017", "Patient 3", "S-17", "Canonico^Manon", "Doe^Peter"])
def test_is_placeholder_rejects_pseudonyms_and_names(text):
    assert not is_placeholder(text)


@pytest.mark.parametrize(("first", "second"), DIFFERENT_PEOPLE)
def test_different_people_have_separate_cases_opened_apart_or_together(tmp_path, first, second):
    save_work(write_study(tmp_path / "a", 1, **first))
    assert read_work(write_study(tmp_path / "b", 2, **second)) == ("", [0])
    save_work(tmp_path / "b", "second")
    assert read_work(tmp_path / "a") == ("first", [1])
    histologies = {}
    for patient in open_path(tmp_path).patients:
        with closing(Session(patient, tmp_path, NullJobs(lambda call: None))) as session:
            histologies[patient.key] = session.visit.uid, session.case.history.histology
    assert sorted(histologies.values()) == [("1.2.1", "first"), ("1.2.2", "second")]


@pytest.mark.parametrize(
    "detail",
    [
        {"PatientBirthDate": "19500505"},
        {"PatientSex": "F"},
        {"PatientAge": "071Y"},
        {"IssuerOfPatientID": "North"},
    ],
)
@pytest.mark.parametrize("is_added", [True, False])
def test_work_is_kept_when_a_later_study_adds_or_omits_a_detail(tmp_path, detail, is_added):
    save_work(write_study(tmp_path / "a", 1, **({} if is_added else detail)))
    write_study(tmp_path / "b", 2, **(detail if is_added else {}))
    assert read_work(tmp_path / "b") == ("first", [0])
    assert read_work(tmp_path) == ("first", [1, 0])
    assert read_work(tmp_path / "a") == ("first", [1])
    assert len(list_recent_cases()) == 1


@pytest.mark.parametrize("order", list(itertools.permutations(["young", "old", "ageless"])))
def test_namesakes_are_not_merged_through_study_without_age(tmp_path, order):
    ages = {"young": "034Y", "old": "071Y", "ageless": ""}
    for number, name in enumerate(order, 1):
        save_work(write_study(tmp_path / name, number, PatientAge=ages[name]), name)
    assert read_work(tmp_path / "young")[0] != "old"
    assert read_work(tmp_path / "old")[0] != "young"
    assert all(read_work(tmp_path / name)[1] == [1] for name in ages)


@pytest.mark.parametrize("seed", range(6))
def test_random_namesakes_keep_their_work_and_never_share_a_contradicting_case(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = {"PatientSex": "FM", "IssuerOfPatientID": "AB", "PatientAge": ("030Y", "070Y")}
    studies = {
        f"1.2.{number}": {tag: str(rng.choice(["", *values[tag]])) for tag in values}
        for number in range(1, 6)
    }
    for uid, attributes in studies.items():
        save_work(write_study(tmp_path / uid, 1, StudyInstanceUID=uid, **attributes))
    for uid in rng.permutation(list(studies)):
        with open_session(tmp_path / uid) as session:
            assert session.case.list_lesions(session.visit)
            for tag in values:
                stated = {studies[visit_uid][tag] for visit_uid in session.case.visit_records}
                assert len(stated - {""}) <= 1


def test_open_path_keeps_the_visits_of_a_patient_together_beside_a_namesake(tmp_path):
    for number, age in enumerate(("034Y", "071Y", "036Y"), 1):
        write_study(tmp_path, number, PatientAge=age)
    visits = sorted([visit.uid for visit in p.visits] for p in open_path(tmp_path).patients)
    assert visits == [["1.2.1", "1.2.3"], ["1.2.2"]]


def rename_file(root):
    (root / "t1c.nii").rename(root / "p7_T1_post_gd.nii")


def move_into_dated_directory(root):
    files = list(root.iterdir())
    (root / "2025-07-07").mkdir()
    for file in files:
        file.rename(root / "2025-07-07" / file.name)


def add_prior(root):
    move_into_dated_directory(root)
    write_nifti_visit(root / "2025-01-06", 0)


def add_copy_as_prior(root):
    move_into_dated_directory(root)
    shutil.copytree(root / "2025-07-07", root / "2025-01-06")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (rename_file, [1]),
        (move_into_dated_directory, [1]),
        (add_prior, [0, 1]),
        (add_copy_as_prior, [0, 1]),
    ],
)
def test_nifti_work_and_undo_steps_survive_a_change_of_layout(tmp_path, change, expected):
    save_work(write_nifti_visit(tmp_path, 1))
    change(tmp_path)
    assert read_work(tmp_path) == ("first", expected)
    with open_session(tmp_path) as session:
        assert not session.case.list_unopened_visits()
        session.undo()
        assert not session.case.rois
        session.redo()
        assert session.case.list_lesions(session.visit)


def test_nifti_result_is_current_after_a_rename(tmp_path):
    save_work(write_nifti_visit(tmp_path, 1))
    rename_file(tmp_path)
    with open_session(tmp_path) as session:
        assert len(get_current_findings(session.loader, session.visit)) == 1


def test_nifti_work_survives_a_new_reference_series(tmp_path):
    write_nifti_visit(tmp_path / "all", 1)
    (tmp_path / "some").mkdir()
    shutil.copy(tmp_path / "all" / "flair.nii", tmp_path / "some")
    save_work(tmp_path / "some")
    assert read_work(tmp_path / "all") == ("first", [1])


def test_nifti_visit_opened_alone_keeps_its_date_and_its_prior(tmp_path):
    add_prior(write_nifti_visit(tmp_path, 1))
    save_work(tmp_path)
    with open_session(tmp_path / "2025-07-07") as session:
        assert session.visit.date == dt.date(2025, 7, 7)
        assert len(get_current_findings(session.loader, session.visit)) == 1
        assert [v.date for v in session.case.list_unopened_visits()] == [dt.date(2025, 1, 6)]


def test_nifti_visits_segmented_separately_are_merged_once(tmp_path):
    save_work(write_nifti_visit(tmp_path / "2025-01-06", 0))
    save_work(write_nifti_visit(tmp_path / "2025-07-07", 1), "second")
    assert read_work(tmp_path) == ("second", [1, 1])
    with open_session(tmp_path) as session:
        assert [lesion.name for lesion in session.case.lesions.values()] == ["Lesion 1", "Lesion 2"]
        session.commit_edit("Delete", session.case.without_lesion(session.case.lesion_ids[1]))
    assert read_work(tmp_path) == ("second", [0, 1])
    assert read_work(tmp_path / "2025-01-06") == ("second", [0])


def test_nifti_patients_that_share_an_atlas_file_have_separate_cases(tmp_path):
    first, second = (write_nifti_visit(tmp_path / name, n) for n, name in enumerate("ab"))
    for directory in (first, second):
        shutil.copy(first / "t2.nii", directory / "mni_t1.nii")
    save_work(first)
    assert read_work(second) == ("", [0])


def test_lookup_rebuilds_a_deleted_index(tmp_path, home):
    save_work(write_study(tmp_path / "a", 1, PatientBirthDate="19500505"))
    shutil.rmtree(home / "case-index")
    assert read_work(write_study(tmp_path / "b", 2)) == ("first", [0])


def test_delete_case_removes_the_work_and_its_index_entries(tmp_path, home):
    save_work(write_study(tmp_path, 1))
    delete_case(*list_recent_cases())
    assert not list((home / "case-index").iterdir())
    assert read_work(tmp_path) == ("", [0])
