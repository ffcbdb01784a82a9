import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from radiogui.analysis.methods.registry import METHODS
from radiogui.core.case import Finding, LesionVisit
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import InputError
from radiogui.core.history import History, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import ignore_progress
from radiogui.core.records import Visit
from radiogui.core.results import Evidence, Result
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.staleness import compute_input_digest
from radiogui.model.classification.classification import with_findings, withdraw_findings
from radiogui.model.export.final_reports import is_final, set_final
from radiogui.model.export.report_data import build_report_data
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.followup.response_assessment import with_absence, with_diameters, with_opinion
from tests.geometry import make_ball_mask
from tests.model.all_sequences_patient import GRID, open_test_session

QUESTION_METHODS = {"gbm-met": "shape", "psp-ttp": "diffusion-rule", "necrosis": "diffusion-rule"}


def add_finding(case, question, evidence=Evidence.TRAINED):
    lesion, visit, method = case.lesion_ids[0], case.patient.visits[0], QUESTION_METHODS[question]
    inputs = compute_input_digest(CaseLoader(case), lesion, visit, METHODS[method].requirements)
    finding = Finding(Result(question, method, evidence, "indeterminate", "Reason."), inputs)
    return with_findings(case, lesion, visit, [finding])


@pytest.fixture
def session():
    session = open_test_session()
    lesion, visit = session.lesion, session.visit
    case = session.case.with_roi(lesion, visit, RoiKind.CORE, make_ball_mask(GRID, (0, 0, 0), 6))
    line = Line.from_endpoints(np.array([[-6, 0, 0], [6, 0, 0]]))
    case = with_diameters(case, lesion, visit, Diameters(line, line))
    session.commit_edit(
        "Read", add_finding(with_opinion(case, visit, reader="A. Reader"), "gbm-met")
    )
    session.commit_without_undo(set_final(session.loader, visit, True))
    yield session
    session.close()


def test_is_final_survives_reopening(session):
    session.close()
    reopened = open_test_session()
    assert is_final(reopened.loader, reopened.visit)
    reopened.close()


def test_is_final_is_false_after_any_change_to_the_report(session):
    case, lesion, visit = session.case, session.lesion, session.visit
    for changed in (
        with_opinion(case, visit, impression="Changed."),
        with_opinion(case, visit, reader="B. Reader"),
        with_opinion(case, visit, category="Progression"),
        with_diameters(case, lesion, visit, None),
        case.with_roi(lesion, visit, RoiKind.WHOLE, make_ball_mask(GRID, (0, 0, 0), 8)),
        with_absence(*case.with_new_lesion(), visit, True),
        withdraw_findings(case, lesion, visit, "gbm-met"),
        replace(case, history=History(Tumour.GLIOMA)),
    ):
        assert not is_final(CaseLoader(changed), visit)
    assert not is_final(session.loader, visit, include_unproven=True)


def test_is_final_ignores_an_empty_lesion_and_a_later_visit(session):
    patient, later = session.case.patient, Visit("2", dt.date(2026, 5, 1), "", ())
    case = replace(session.case, patient=replace(patient, visits=(*patient.visits, later)))
    case = case.with_new_lesion()[0].with_entry("absent", LesionVisit(session.lesion, "2"), True)
    assert is_final(CaseLoader(case), session.visit)


def test_final_report_without_a_reader_is_refused(session):
    loader = CaseLoader(with_opinion(session.case, session.visit, reader=" "))
    with pytest.raises(InputError, match="reader's name"):
        set_final(loader, session.visit, True)
    with pytest.raises(InputError, match="reader's name"):
        build_report_data(loader, session.visit, ReportOptions(final=True), ignore_progress)


def test_with_findings_withdraws_only_a_contradictory_assumption(session):
    def list_questions(case):
        return [key.question for key in case.findings]

    treated = add_finding(add_finding(session.case, "psp-ttp"), "necrosis")
    assert list_questions(treated) == ["psp-ttp", "necrosis"]
    assert list_questions(add_finding(treated, "gbm-met")) == ["gbm-met"]
    assert "gbm-met" in list_questions(add_finding(session.case, "psp-ttp", Evidence.NONE))


def test_reading_omits_contradictory_findings_of_a_saved_case(session, monkeypatch):
    monkeypatch.setattr(CaseLoader, "compute_template_affine", lambda *_: None)
    findings = {**session.case.findings, **add_finding(session.case, "psp-ttp").findings}
    loader = CaseLoader(replace(session.case, findings=findings))
    reading = build_report_data(loader, session.visit, ReportOptions(), ignore_progress)
    assert reading.lesions[0].findings == ()
    assert ["assumes a different history" in note for note in reading.notes] == [True, True]
