import datetime as dt
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from radiogui.analysis.imaging.resample import resample_mask, resample_volume
from radiogui.core.diameters import Diameters, Line
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.response import ResponseCategory
from radiogui.model.followup.response_assessment import with_diameters
from radiogui.phantom.patients import build_demo_patient
from radiogui.views.followup.history import HistoryDialog
from radiogui.views.followup.panel import FollowUpPanel


@pytest.fixture
def session(open_session, demo_directory):
    return open_session(demo_directory)


@pytest.fixture(scope="module")
def ground_truth():
    return build_demo_patient(coarse=True).compute_truth()


@pytest.fixture
def panel(qtbot, session, ground_truth):
    """The panel for the demo patient, segmented at the first two of three visits."""
    case = replace(session.case, history=ground_truth.history)
    for visit, visit_truth in zip(case.patient.visits[:2], ground_truth.visits, strict=False):
        case = case.with_roi(session.lesion, visit, RoiKind.CORE, visit_truth.rois[RoiKind.CORE])
    session.commit_edit("Outline", case)
    panel = FollowUpPanel(session)
    qtbot.addWidget(panel)
    panel.show()
    return panel


def wait_for_course(qtbot, panel):
    qtbot.waitUntil(lambda: panel.course is not None, timeout=120_000)
    return panel.course


def test_follow_up_panel_segments_from_prior_and_saves_confirmed_category(
    qtbot, panel, session, ground_truth
):
    visits = session.case.patient.visits
    course = wait_for_course(qtbot, panel)
    assert (course.category, course.baseline) == (ResponseCategory.UNKNOWN, visits[1])
    assert not panel.response_card.confirm_category.isEnabled()

    panel.cards[0].action_button.click()
    qtbot.waitUntil(lambda: bool(session.case.list_lesions(visits[2])), timeout=120_000)
    course = wait_for_course(qtbot, panel)
    measures = course.tracks[0].entries[-1].measures
    core = ground_truth.visits[2].rois[RoiKind.CORE]
    assert measures.size.volume_ml == pytest.approx(core.volume_ml, rel=0.2)
    assert (measures.side, measures.location, course.category) == (
        "left",
        "frontal lobe",
        "Progression",
    )
    days = [
        (v.date - ground_truth.history.list_courses(Therapy.RADIOTHERAPY)[0].end).days
        for v in visits
    ]
    assert [t.x for p in course.plots for t in p.traces if t.kind == "line"] == [tuple(days)] * 5
    assert [plot.title for plot in course.plots[2:4]] == ["Median ADC", "Mean rCBV"]

    panel.response_card.confirm_baseline.click()
    wait_for_course(qtbot, panel)
    panel.response_card.confirm_category.click()
    wait_for_course(qtbot, panel)
    qtbot.keyClick(panel.response_card.bt_rads, Qt.Key.Key_End)
    opinion = session.case.opinions[visits[2].uid]
    assert (session.case.baseline, opinion.category) == (visits[1].uid, "Progression")
    assert opinion.bt_rads == "4"

    x, y, z = core.centroid
    short_diameters = Diameters(Line((x, y, z), (x + 30, y, z)), Line((x, y, z), (x, y + 25, z)))
    session.commit_edit(
        "Move", with_diameters(session.case, session.lesion, visits[2], short_diameters)
    )
    assert not panel.response_card.isEnabled()
    assert wait_for_course(qtbot, panel).category is ResponseCategory.STABLE
    assert panel.response_card.mismatch_label.isVisible()
    panel.cards[0].action_button.click()
    assert wait_for_course(qtbot, panel).category is ResponseCategory.PROGRESSION


def test_follow_up_panel_updates_on_absence_target_and_timeline_clicks(qtbot, panel, session):
    visits = session.case.patient.visits
    first_measures = wait_for_course(qtbot, panel).tracks[0].entries[0].measures
    panel.cards[0].absent_checkboxes[visits[2].uid].click()
    assert wait_for_course(qtbot, panel).category is ResponseCategory.PRELIMINARY_COMPLETE
    panel.cards[0].target_checkbox.click()
    assert wait_for_course(qtbot, panel).category is ResponseCategory.STABLE
    qtbot.mouseClick(
        panel.timeline,
        Qt.MouseButton.LeftButton,
        pos=panel.timeline.get_marker_position(0).toPoint(),
    )
    assert wait_for_course(qtbot, panel).visits == (visits[0],)

    # Independent reference: white matter is every voxel with a high FA.
    timepoint = build_demo_patient(coarse=True).build_timepoint(0, [Role.RCBV, Role.FA])
    rcbv = timepoint.volumes[Role.RCBV]
    white_matter = resample_volume(timepoint.volumes[Role.FA], rcbv.grid).data > 0.35
    rim = resample_mask(timepoint.rois[RoiKind.ENHANCING], rcbv.grid).data
    ratio = np.median(rcbv.data[rim]) / np.median(rcbv.data[white_matter & (rcbv.data > 0)])
    values = {measurement.key: measurement.value for measurement in first_measures.measurements}
    assert values["rcbv_median_ratio"] == pytest.approx(ratio, rel=0.25)
    assert values["rcbv_hot_spot_ratio"] > values["rcbv_median_ratio"]


def test_history_dialog_rejects_ambiguous_dates_and_saves_valid_input(qtbot, session):
    dialog = HistoryDialog(session)
    dialog.show()
    dialog.tumour.setCurrentText("Glioma")
    dialog.histology.setText("<b>IDH</b> wild type")
    dialog.never_checkboxes[Therapy.STEROIDS].click()
    dialog.never_checkboxes[Therapy.RADIOTHERAPY].click()
    dialog.add_buttons[Therapy.RADIOTHERAPY].click()
    (row,) = dialog.rows
    for start, end, expected_error in (
        ("03/02/2025", "", "could be"),
        ("2025-02-03", "1 Jan 2025", "before"),
    ):
        row.start.setText(start)
        row.end.setText(end)
        qtbot.keyClick(row.end, Qt.Key.Key_Return)
        assert dialog.isVisible()
        assert expected_error in dialog.message.text()
        assert session.case.history == History()
    row.end.setText("17 March 2025")
    qtbot.keyClick(row.end, Qt.Key.Key_Return)
    treatment = Treatment(Therapy.RADIOTHERAPY, dt.date(2025, 2, 3), dt.date(2025, 3, 17))
    assert session.case.history == History(
        Tumour.GLIOMA, "<b>IDH</b> wild type", None, "", (treatment,), (Therapy.STEROIDS,)
    )
    session.undo()
    assert session.case.history == History()


def test_history_dialog_saved_without_edits_leaves_case_unchanged(session, ground_truth):
    day = dt.date(2025, 1, 2)
    partly_dated = Treatment(Therapy.SURGERY, day), Treatment(Therapy.RADIOSURGERY, None, day)
    history = replace(
        ground_truth.history,
        treatments=(*ground_truth.history.treatments, *partly_dated),
        never_given=(),
    )
    session.commit_edit("Before the dialog", replace(session.case, history=history))
    HistoryDialog(session).accept()
    assert (session.case.history, session.undo_label) == (history, "Before the dialog")


def test_follow_up_panel_after_cancel_shows_message_and_can_retry(qtbot, panel, jobs):
    jobs.cancel(next(job for job in jobs.running if job.key == "follow-up"))
    assert "cancelled" in panel.message.text()
    panel.retry_button.click()
    assert wait_for_course(qtbot, panel).criteria == "RANO 2.0"
    assert not panel.message.isVisible()
