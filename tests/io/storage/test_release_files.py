"""Read the cases and cohort that release 0.1 saved for ``release_patient``.

Never regenerate the files in ``fixtures/release-0.1``. Their source paths are relative.
"""

import datetime as dt
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.case import LesionVisit, Opinion
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Patch, Picture
from radiogui.core.records import Role
from radiogui.core.response import ClinicalSigns
from radiogui.core.volume import Mask
from radiogui.io.directories import get_user_directory
from radiogui.io.storage.case_store import FORMAT_VERSION, list_recent_cases
from radiogui.io.storage.cohort_store import load_cohort, update_cohort
from radiogui.model.case.staleness import get_current_findings
from radiogui.model.cohort.members import open_member
from tests.io.storage.release_patient import make_ellipsoid, write_dicom_patient, write_nifti_visit
from tests.io.storage.test_case_lookup import add_prior, open_session, read_work, rename_file

FIXTURES = Path(__file__).parents[2] / "fixtures" / "release-0.1"
ANONYMOUS = {"PatientID": "Anonymous", "PatientName": "Anonymous"}
HISTORY = History(
    Tumour.GLIOMA,
    histology='膠芽腫, it\'s "IDH" wild type',
    known_primary=False,
    treatments=(
        Treatment(Therapy.RADIOTHERAPY, dt.date(2025, 2, 3), dt.date(2025, 3, 14), "60 Gy"),
        Treatment(Therapy.STEROIDS),
    ),
    never_given=(Therapy.BEVACIZUMAB,),
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def install_case(name):
    shutil.copytree(FIXTURES / name, get_user_directory("cases"), dirs_exist_ok=True)


def has_roi(loader, lesion, visit, kind, radius_mm):
    mask = resample_mask(loader.load_roi(lesion, visit, kind), loader.require_reference(visit).grid)
    return np.array_equal(mask.data, make_ellipsoid(radius_mm))


def test_release_case_opens_whole_with_current_results_before_and_after_migration():
    install_case("dicom")
    write_dicom_patient(Path("scans"))
    for _ in range(2):
        with open_session(Path("scans")) as session:
            case, loader, (prior, visit) = session.case, session.loader, session.case.patient.visits
            lesion, vanished = case.lesion_ids
            assert (case.history, case.baseline, case.by_volume) == (HISTORY, prior.uid, True)
            assert case.find_series(prior, Role.T1).description == "T2"
            assert [alignment.manual for alignment in case.alignments.values()] == [True] * 6
            assert has_roi(loader, lesion, prior, RoiKind.CORE, 12)
            assert has_roi(loader, lesion, visit, RoiKind.CORE, 14)
            assert has_roi(loader, lesion, visit, RoiKind.ENHANCING, 13)
            assert has_roi(loader, lesion, visit, RoiKind.WHOLE, 18)
            assert has_roi(loader, lesion, visit, RoiKind.CAVITY, 3)
            assert case.diameters[lesion, visit.uid].diameters.perpendicular.length_mm == 26
            assert case.rulers["r"].line.length_mm == 28
            assert (case.lesions[vanished].name, case.lesions[vanished].target) == ("Gone", False)
            assert case.absent == {LesionVisit(vanished, visit.uid): True}
            assert case.signs == {visit.uid: ClinicalSigns(clinical_decline=True)}
            assert case.get_opinion(visit) == Opinion(
                "An impression.", "Reader", "Progression", "3c"
            )
            results = {
                key.method: f.result for key, f in get_current_findings(loader, visit).items()
            }
            assert results.keys() == {"diffusion-rule", "dictionary", "core-oedema", "delta-adc"}
            assert results["diffusion-rule"].verdict == "treatment-effect"
            assert len(results["diffusion-rule"].plots) == 2
            assert results["dictionary"].pictures == (
                Picture(
                    "A picture", 2, b"\0\1\2\3", (Patch(0, 1, 1, "first"),), "RALP", "A caption."
                ),
            )
    (recent,) = list_recent_cases()
    with closing(sqlite3.connect(recent.file)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)


def test_release_case_redoes_and_undoes_every_step():
    install_case("dicom")
    with open_session(write_dicom_patient(Path("scans"))) as session:
        session.redo()
        assert has_roi(session.loader, session.lesion, session.visit, RoiKind.CORE, 9)
        assert not get_current_findings(session.loader, session.visit)
        session.undo()
        assert len(get_current_findings(session.loader, session.visit)) == 4
        while session.undo_label:
            session.undo()
        case = session.case
        assert case.history == History()
        assert not (case.rois or case.roles or case.rulers or case.signs or case.absent)


@pytest.mark.parametrize("detail", [{"PatientBirthDate": "19500505"}, {"PatientSex": "F"}])
def test_release_case_is_found_when_a_study_adds_a_detail(detail):
    install_case("dicom")
    write_dicom_patient(Path("moved"))
    later = {"StudyInstanceUID": "2.25.3", "StudyDate": "20260105", "SeriesInstanceUID": "2.25.3.1"}
    write_dicom_patient(Path("moved/later"), [0], **later | detail)
    assert read_work(Path("moved")) == (HISTORY.histology, [1, 1, 0])


def test_release_case_gets_a_record_of_a_prior_from_its_last_source():
    install_case("dicom")
    write_dicom_patient(Path("scans"))
    with open_session(Path("scans/2.25.2")) as session:
        assert [v.date for v in session.case.list_unopened_visits()] == [dt.date(2025, 1, 6)]
        assert session.loader.load_roi(session.lesion, session.visit, RoiKind.WHOLE)


@pytest.mark.parametrize("is_source_present", [True, False])
def test_release_case_outlines_reach_their_patient_after_a_namesake_is_opened(is_source_present):
    install_case("dicom")
    patient_directory = write_dicom_patient(
        Path("scans" if is_source_present else "moved"), PatientAge="034Y"
    )
    other = {"StudyInstanceUID": "2.25.7", "SeriesInstanceUID": "2.25.7.1", "PatientAge": "071Y"}
    histology, core_counts = read_work(write_dicom_patient(Path("other"), [0], **other))
    assert core_counts == [0]
    own_histology, own_core_counts = read_work(patient_directory)
    assert own_core_counts == [1, 1]
    if is_source_present:
        assert (histology, own_histology) == ("", HISTORY.histology)


def test_release_case_of_an_anonymous_patient_is_found_by_that_patient_only():
    install_case("anonymous")
    assert read_work(write_dicom_patient(Path("second"), [1], **ANONYMOUS)) == ("", [0])
    assert read_work(write_dicom_patient(Path("moved"), [0], **ANONYMOUS)) == (
        HISTORY.histology,
        [1],
    )
    assert read_work(Path("second")) == ("", [0])


def test_release_case_of_two_anonymous_patients_gives_each_their_own_outline():
    install_case("anonymous-shared")
    for visit_index, radius_mm in enumerate((12, 14)):
        directory = write_dicom_patient(Path(str(visit_index)), [visit_index], **ANONYMOUS)
        with open_session(directory) as session:
            assert (len(session.case.rois), session.case.history) == (1, History())
            assert has_roi(session.loader, session.lesion, session.visit, RoiKind.CORE, radius_mm)


@pytest.mark.parametrize(("change", "result_count"), [(rename_file, 1), (add_prior, 0)])
def test_release_nifti_case_is_found_after_a_change_of_layout(change, result_count):
    install_case("nifti")
    change(write_nifti_visit(Path("moved"), 1))
    with open_session(Path("moved")) as session:
        assert session.case.history == HISTORY
        assert has_roi(session.loader, session.lesion, session.visit, RoiKind.CORE, 14)
        # A visit's date decides which treatments preceded it, so a new date outdates results.
        assert len(get_current_findings(session.loader, session.visit)) == result_count


@pytest.mark.parametrize("attributes", [{}, {"PatientBirthDate": "19500505"}])
def test_release_cohort_opens_whole_and_is_equal_after_migration(attributes):
    shutil.copy(FIXTURES / "psp-ttp.json", get_user_directory("cohorts"))
    write_dicom_patient(Path("scans"), **attributes)
    cohort = update_cohort("psp-ttp", lambda cohort: cohort)
    assert load_cohort("psp-ttp") == cohort
    row, case = cohort.members
    assert (row.patient, row.label, row.row, case.label) == ("P0", "ttp", 2, "psp")
    opened = open_member(case)
    assert opened.loader.case.history == case.history == HISTORY
    assert has_roi(opened.loader, opened.lesion, opened.visit, RoiKind.CORE, 14)


def test_release_results_are_stale_once_their_method_is_revised(monkeypatch):
    install_case("dicom")
    revised = replace(METHODS["core-oedema"], revision=2)
    monkeypatch.setattr("radiogui.model.case.staleness.METHODS", {**METHODS, revised.name: revised})
    with open_session(write_dicom_patient(Path("scans"))) as session:
        current = {key.method for key in get_current_findings(session.loader, session.visit)}
    assert current == {"diffusion-rule", "dictionary", "delta-adc"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("Outline", "Brush"), [True, True]),
        (("Flood fill", "Grow"), [True, True]),
        (("Brush", "Flood fill"), [False, False]),
        (("Outline", "Import mask"), [False, True]),
    ],
)
def test_format_1_core_is_seeded_according_to_its_undo_labels(labels, expected):
    directory = write_dicom_patient(Path("scans"), [0])
    with open_session(directory) as session:
        grid = session.loader.require_reference(session.visit).grid
        for label, radius_mm in zip(labels, (10, 12), strict=True):
            core = Mask(make_ellipsoid(radius_mm), grid)
            case = session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, core)
            session.commit_edit(label, case)
    with closing(sqlite3.connect(list_recent_cases()[0].file)) as database:
        database.execute("PRAGMA user_version = 1")
    with open_session(directory):  # saves the upgrade
        pass
    with open_session(directory) as session:
        for is_seeded in expected:
            assert [roi.automatic for roi in session.case.rois.values()] == [is_seeded]
            session.undo()
