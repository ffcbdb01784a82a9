"""Test response assessment in the window and report, with spheres of known size."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt

from radiogui.core.grid import Grid
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Patient, Role, Series, Visit
from radiogui.core.response import ResponseCategory
from radiogui.core.volume import Mask, Volume
from radiogui.io.template import load_template
from radiogui.model.case.session import Session
from radiogui.model.export.pdf_report import render_report_pdf
from radiogui.model.followup.course import assess_follow_up
from radiogui.views.followup.history import HistoryDialog
from radiogui.views.followup.panel import FollowUpPanel
from tests.geometry import compute_distances_mm
from tests.pdf_text import extract_pdf_text

CENTRES = (30, -20, 30), (-30, -20, 30)
GLIOMA = History(Tumour.GLIOMA, never_given=(Therapy.RADIOTHERAPY, Therapy.STEROIDS))


@dataclass
class MemoryPixels:
    image: Volume

    def read_volume(self, role):
        return self.image


def make_visit(month, radii_mm, top_mm=200):
    """Return a visit with one enhancing sphere per radius, cut at ``top_mm``, and masks."""
    t1 = load_template().t1
    data = t1.data[::2, ::2, ::2]
    data = data[:, :, : round((top_mm - t1.grid.affine[2, 3]) / 2)]
    grid = Grid.from_spacing(data.shape, 2, t1.grid.affine[:3, 3])
    spheres = [
        compute_distances_mm(grid, c) < radius for c, radius in zip(CENTRES, radii_mm, strict=False)
    ]
    pixels = MemoryPixels(Volume(data + np.any(spheres, axis=0), grid))
    series = Series(f"{month}.1", 1, "T1c", Role.T1C, pixels, grid)
    visit = Visit(str(month), dt.date(2024, month, 10), "", (series,))
    return visit, [Mask(ball, grid) for ball in spheres]


@pytest.fixture
def open_visits(jobs):
    """Open visits as one patient, closing the previous session; outline them if given a history."""
    sessions = []

    def create_session(outlined_visits, history=None, kind=RoiKind.CORE):
        if sessions:
            sessions.pop().close()
        patient = Patient("key", "Test^Synthetic", "T-1", tuple(v for v, _ in outlined_visits))
        sessions.append(session := Session(patient, Path("scans"), jobs))
        if history:
            case = replace(session.case, history=history)
            for visit, masks in outlined_visits:
                while len(case.lesions) < len(masks):
                    case, _ = case.with_new_lesion()
                for lesion, mask in zip(case.lesion_ids, masks, strict=True):
                    case = case.with_roi(lesion, visit, kind, mask)
            session.commit_edit("Outline", case)
        return session

    yield create_session
    sessions.pop().close()


def show_panel(qtbot, session):
    panel = FollowUpPanel(session)
    qtbot.addWidget(panel)
    panel.show()
    wait_for_course(qtbot, panel)
    return panel


def wait_for_course(qtbot, panel):
    qtbot.waitUntil(lambda: panel.course is not None, timeout=120_000)
    return panel.course


def read_report(session):
    return " ".join(extract_pdf_text(render_report_pdf(session.loader, session.visit)).split())


def test_follow_up_without_prior_images_gives_same_result(qtbot, open_visits):
    visits = [make_visit(1, [16]), make_visit(4, [11]), make_visit(7, [15])]
    session = open_visits(visits, GLIOMA)
    expected = assess_follow_up(session.loader, session.visit)
    assert expected.from_nadir == pytest.approx(100 * (15**2 / 11**2 - 1), abs=15)

    session = open_visits(visits[2:])
    panel = show_panel(qtbot, session)
    course = panel.course
    assert (course.category, course.reasoning) == (ResponseCategory.PROGRESSION, expected.reasoning)
    assert course.plots[0] == expected.plots[0]
    qtbot.mousePress(
        panel.timeline,
        Qt.MouseButton.LeftButton,
        pos=panel.timeline.get_marker_position(0).toPoint(),
    )
    assert session.visit.uid == "7"
    report = read_report(session)
    assert "Compared with 2024-01-10, 2024-04-10" in report
    assert "2024-04-10 (nadir)" in report

    session = open_visits(visits[:1])
    assert assess_follow_up(session.loader, session.visit).category is ResponseCategory.BASELINE
    undated = replace(session.case, visit_records={})  # as saved by format version 1
    assert (
        assess_follow_up(session.loader.with_case(undated), session.visit).category
        is ResponseCategory.UNKNOWN
    )


def test_follow_up_without_images_keeps_enhancing_volume_and_truncation(qtbot, open_visits):
    visits = [make_visit(1, [15]), make_visit(4, [15], top_mm=24), make_visit(7, [15])]
    session = open_visits(visits, GLIOMA)
    session.select(visits[1][0])
    report = read_report(session)
    assert "Response Not evaluable" in report
    assert "edge of the scanned volume" in report
    session.commit_edit("By volume", replace(session.case, by_volume=True))
    show_panel(qtbot, session).hide()

    session = open_visits(visits[2:])
    for case in (session.case, replace(session.case, sizes={}, by_volume=False)):
        course = assess_follow_up(session.loader.with_case(case), session.visit)
        assert (course.category, course.nadir.uid) == (ResponseCategory.STABLE, "1")
        assert course.plots[0].traces[0].x == (0, 182)


def test_panel_asks_about_equivocal_growth_and_saves_the_answer(qtbot, open_visits):
    history = History(Tumour.METASTASIS, never_given=(Therapy.RADIOSURGERY,))
    session = open_visits([make_visit(1, [15, 2.1]), make_visit(4, [8, 4.1])], history)
    panel = show_panel(qtbot, session)
    verdict = panel.response_card
    assert panel.course.category is ResponseCategory.EQUIVOCAL
    assert verdict.question.isVisible()
    assert not verdict.confirm_category.isEnabled()
    assert "Is this growth unequivocal?" in read_report(session)
    for answer, expected in (
        (verdict.equivocal, ResponseCategory.STABLE),
        (verdict.unequivocal, ResponseCategory.PROGRESSION),
        (verdict.unequivocal, ResponseCategory.EQUIVOCAL),
    ):
        answer.click()
        assert wait_for_course(qtbot, panel).category is expected


def test_history_dialog_selects_non_enhancing_criteria_and_records_the_dose(qtbot, open_visits):
    visits = [make_visit(1, [20]), make_visit(4, [16])]
    session = open_visits(visits, GLIOMA, RoiKind.WHOLE)
    dialog = HistoryDialog(session)
    dialog.non_enhancing.click()
    row = dialog.add_treatment(Treatment(Therapy.STEROIDS, dt.date(2024, 1, 1)))
    row.dose.setText("some")
    dialog.accept()
    assert "some" in dialog.message.text()
    row.dose.setText("0,5 mg")
    dialog.accept()
    panel = show_panel(qtbot, session)
    assert panel.course.category is ResponseCategory.PRELIMINARY_MINOR
    report = read_report(session)
    for expected in ("non-enhancing glioma", "0.5 mg a day", "Preliminary minor response"):
        assert expected in report
    panel.response_card.new_enhancement.click()
    assert wait_for_course(qtbot, panel).category is ResponseCategory.PROGRESSION
