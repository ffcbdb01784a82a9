"""Review the proposals of a mock detector in the real workspace, on spheres in known poses."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QMainWindow

from radiogui.core.case import Finding, FindingKey, LesionVisit
from radiogui.core.errors import InputError
from radiogui.core.history import History, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.proposal import Review
from radiogui.core.records import Role
from radiogui.core.response import ResponseCategory
from radiogui.core.results import Evidence, Result
from radiogui.model.case.review_text import get_review_statuses
from radiogui.model.case.session import Session
from radiogui.model.export.final_reports import is_final, set_final
from radiogui.model.export.pdf_report import export_pdf
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.export.roi_files import export_nifti
from radiogui.model.followup.course import assess_follow_up
from radiogui.model.followup.response_assessment import with_opinion
from radiogui.views.case.workspace import Workspace
from radiogui.views.commands.menus import MenuBarController
from tests.detector import make_sphere
from tests.pdf_text import extract_pdf_text
from tests.views.viewer import sphere_patient
from tests.views.viewer.sphere_patient import SPHERE_CENTRE, SPHERE_ML, X, map_to_series
from tests.views.viewer.viewer_driver import ViewerDriver

OTHER_CENTRE = np.array([-20.0, 20.0, -14.0])
SERIES_UIDS = ("t1c", "flair", "t2", "prior-t1c")


@pytest.fixture
def open_workspace(qtbot, jobs, mock_registration, tmp_path):
    """Return a function that opens the sphere patient, after closing the previous workspace."""
    windows = []

    def close_workspace():
        while windows:
            window = windows.pop()
            window.centralWidget().release_resources()
            window.close()
            window.deleteLater()

    def create_driver(prepare_case=None, wait=True):
        close_workspace()
        session = Session(sphere_patient.make_patient(SERIES_UIDS), tmp_path, jobs)
        if prepare_case:
            session.commit_without_undo(prepare_case(session))
        window, workspace = QMainWindow(), Workspace(session, lambda: None)
        windows.append(window)
        window.setCentralWidget(workspace)
        window.menus = MenuBarController(window)
        window.menus.set_actions(workspace.list_actions())
        window.resize(1366, 740)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        driver = ViewerDriver(
            window, workspace.viewer_area, workspace.lesion_panel, qtbot.waitUntil
        )
        driver.proposals = workspace.proposal_panel
        if wait:
            driver.wait_until_idle()
        return driver

    yield create_driver
    close_workspace()


@pytest.fixture
def two_lesions(mock_detector):
    mock_detector.plant_lesion("now", SPHERE_CENTRE, 10)
    mock_detector.plant_lesion("now", OTHER_CENTRE, 4)


def list_rows(driver):
    rows = driver.proposals.item_list
    return [rows.item(index).text() for index in range(rows.count())]


def list_core_statuses(driver):
    case, visit = driver.session.case, driver.session.visit
    return [case.find_roi(k, visit, RoiKind.CORE).review for k in case.list_lesions(visit)]


def get_position(driver):
    return driver.viewer.frames.map_point(driver.viewer.position, "t1c")


def export_text(driver, path, final=False):
    export_pdf(driver.session.loader, driver.session.visit, path, ReportOptions(final=final))
    return extract_pdf_text(path)


def outline_prior(session, *spheres):
    case = replace(session.case, history=History(Tumour.METASTASIS))
    prior = session.case.patient.visits[0]
    for index, (centre, radius_mm) in enumerate(spheres):
        case, lesion = case.with_new_lesion() if index else (case, session.lesion)
        mask = make_sphere(map_to_series("prior-t1c", centre), radius_mm)
        case = case.with_roi(lesion, prior, RoiKind.CORE, mask)
    return case


@pytest.mark.usefixtures("two_lesions")
def test_keys_step_accept_and_reject_and_each_decision_is_undone(open_workspace):
    driver = open_workspace()
    assert list_rows(driver) == ["Lesion 1: 4.2 mL, 21 mm, left", "Lesion 2: 0.26 mL, 9 mm, right"]
    assert get_position(driver) == pytest.approx(SPHERE_CENTRE)
    driver.press_keys("N")
    assert get_position(driver) == pytest.approx(OTHER_CENTRE)
    driver.press_keys("J")
    assert get_position(driver) == pytest.approx(SPHERE_CENTRE)

    def count_outline_pixels():
        pixels = driver.grab_pixels()[:, :-12]
        return np.count_nonzero(pixels[..., 0] - pixels[..., 2] > 100)

    dashed_count = count_outline_pixels()
    driver.click_button("Accept (Y)")
    assert (list_core_statuses(driver), list_rows(driver)) == ([Review.ACCEPTED], [])
    assert 0.3 < dashed_count / count_outline_pixels() < 0.8
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert list_core_statuses(driver) == [Review.PENDING] * 2
    assert not driver.session.case.rejections
    assert driver.session.undo_label == ""


@pytest.mark.usefixtures("two_lesions")
def test_decisions_survive_reopening_and_a_corrected_role(open_workspace, mock_detector):
    open_workspace().press_keys("Y", "J")
    driver = open_workspace()
    assert (mock_detector.call_count, list_core_statuses(driver)) == (1, [Review.ACCEPTED])

    mock_detector.plant_lesion("now", np.array([0.0, 30.0, 20.0]), 3)
    session = driver.session
    session.commit_edit(
        "Role", session.case.with_role(session.visit, session.case.get_series("t2"), Role.OTHER)
    )
    driver.wait_until_idle()
    assert mock_detector.call_count == 2
    assert list_core_statuses(driver) == [Review.ACCEPTED, Review.PENDING]
    assert list_rows(driver) == ["Lesion 2: 0.12 mL, 7 mm, midline"]


@pytest.mark.usefixtures("two_lesions")
def test_stroke_begun_before_detection_ends_is_neither_replaced_nor_duplicated(
    open_workspace, mock_detector, qtbot
):
    mock_detector.allowed.clear()
    driver = open_workspace(wait=False)
    qtbot.waitUntil(
        lambda: len(driver.session.jobs.running) == mock_detector.call_count == 1, timeout=60_000
    )
    driver.scroll_to(SPHERE_CENTRE)
    toolbox = driver.area.toolbox
    toolbox.select_tool(next(tool for tool in toolbox.tools if tool.name == "Brush"))
    driver.press_mouse(SPHERE_CENTRE)
    mock_detector.allowed.set()
    driver.wait_until_idle()
    assert not driver.session.case.rois
    driver.release_mouse(SPHERE_CENTRE + 3 * X)
    driver.wait_until_idle()
    assert list_core_statuses(driver) == [None, Review.PENDING]
    assert driver.get_roi().volume_ml < SPHERE_ML / 10
    assert (driver.session.undo_label, mock_detector.call_count) == ("Brush", 1)


@pytest.mark.usefixtures("two_lesions")
def test_brush_corrects_a_near_proposal_and_leaves_a_far_one(open_workspace):
    driver = open_workspace()
    first = driver.session.lesion
    driver.press_keys("B")
    driver.click_mouse(SPHERE_CENTRE - 45 * X)
    assert list_core_statuses(driver) == [Review.PENDING, Review.PENDING, None]
    driver.press_keys("N")
    driver.click_mouse(SPHERE_CENTRE + 11 * X)
    assert get_review_statuses(driver.session.case, first, driver.session.visit) == {
        RoiKind.CORE: Review.CORRECTED,
        RoiKind.WHOLE: Review.PENDING,
    }


@pytest.mark.usefixtures("two_lesions")
def test_own_roi_over_a_proposal_removes_it_in_the_same_undo_step(open_workspace):
    driver = open_workspace()
    session = driver.session
    case, lesion = session.case.with_new_lesion()
    mask = make_sphere(OTHER_CENTRE, 5)
    session.commit_edit("Draw", case.with_roi(lesion, session.visit, RoiKind.CORE, mask))
    assert list_core_statuses(driver) == [Review.PENDING, None]
    session.undo()
    assert list_core_statuses(driver) == [Review.PENDING, Review.PENDING]


@pytest.mark.usefixtures("two_lesions")
def test_report_and_mask_files_give_each_review_status(open_workspace, tmp_path):
    driver = open_workspace()
    session = driver.session
    driver.press_keys("Y")
    session.commit_without_undo(with_opinion(session.case, session.visit, reader="Reader"))
    session.commit_without_undo(set_final(session.loader, session.visit, True))
    report = export_text(driver, tmp_path / "report.pdf", final=True)
    assert "Not reviewed: Lesion 2 on 2024-03-31." in report
    assert "accepted by the reader (core, enhancing, whole)" in report
    names = {path.name for path in export_nifti(session.loader, session.visit, tmp_path)}
    assert {"Lesion_1_core.nii.gz", "Lesion_2_unreviewed_core.nii.gz"} <= names
    driver.press_keys("Y")
    assert not is_final(session.loader, session.visit)


def test_final_report_is_not_reopened_until_the_reader_searches(
    open_workspace, mock_detector, qtbot
):
    mock_detector.plant_lesion("now", SPHERE_CENTRE, 10)
    mock_detector.allowed.clear()
    session = open_workspace(wait=False).session
    qtbot.waitUntil(lambda: mock_detector.call_count == 1, timeout=60_000)
    case = with_opinion(session.case, session.visit, reader="Reader")
    session.commit_without_undo(set_final(session.loader.with_case(case), session.visit, True))
    mock_detector.allowed.set()
    qtbot.waitUntil(lambda: session.jobs.idle, timeout=60_000)
    driver = open_workspace()
    assert is_final(driver.session.loader, driver.session.visit)
    driver.click_button("Search")
    assert list_core_statuses(driver) == [Review.PENDING]


def test_study_saved_with_results_is_searched_only_on_request(open_workspace, mock_detector):
    def classify_sphere(session):
        core = make_sphere(SPHERE_CENTRE, 10)
        case = session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, core)
        key = FindingKey(session.lesion, session.visit.uid, "gbm-met", "shape")
        result = Result("gbm-met", "shape", Evidence.NONE, "none", "")
        return case.with_entry("findings", key, Finding(result, ""))

    mock_detector.plant_lesion("now", OTHER_CENTRE, 5)
    driver = open_workspace(classify_sphere)
    assert (mock_detector.call_count, len(driver.session.case.lesions)) == (0, 1)
    driver.click_button("Search")
    assert len(driver.session.case.lesions) == 2


def test_follow_up_needs_confirmation_for_new_and_vanished_lesions(
    open_workspace, mock_detector, monkeypatch
):
    monkeypatch.setattr(
        "radiogui.analysis.segmentation.enhancing.is_new_enhancement", lambda *_: True
    )
    mock_detector.plant_lesion("now", np.array([0.0, 30.0, 20.0]), 6)
    mock_detector.plant_lesion("now", SPHERE_CENTRE, 10)
    driver = open_workspace(lambda s: outline_prior(s, (SPHERE_CENTRE, 10), (OTHER_CENTRE, 6)))
    session = driver.session
    _, vanished, _ = session.case.lesion_ids
    assert [row.split(",")[0] for row in list_rows(driver)] == [
        "Lesion 1: 4.2 mL",
        "Lesion 3: NEW",
        "Lesion 2: NOT FOUND. Outline it",
    ]
    assessment = assess_follow_up(session.loader, session.visit)
    assert (assessment.category, session.case.absent) == (ResponseCategory.UNKNOWN, {})
    assert assessment.reasoning[0].startswith("Not reviewed: Lesion 1, Lesion 3 on 2024-03-31.")

    driver.press_keys("Y", "Y")
    assert get_position(driver) == pytest.approx(OTHER_CENTRE, abs=0.5)
    assert LesionVisit(vanished, "now") not in session.case.absent
    driver.click_button("Not there (Y)")
    assessment = assess_follow_up(session.loader, session.visit)
    assert assessment.category is ResponseCategory.PROGRESSION
    assert [track.changes[0][1] for track in assessment.tracks[1:]] == ["gone", "new"]


def test_proposal_is_reassigned_if_the_visits_do_not_register(
    open_workspace, mock_detector, mock_registration
):
    mock_registration.failing.add("prior-t1c")
    mock_detector.plant_lesion("now", SPHERE_CENTRE, 10)
    driver = open_workspace(lambda session: outline_prior(session, (SPHERE_CENTRE, 10)))
    assert list_rows(driver)[0].startswith("Lesion 2: UNMATCHED")
    driver.trigger_menu_item("Same as", "Lesion 1")
    assert list_rows(driver) == ["Lesion 1: 4.2 mL, 21 mm, left"]
    assert len(driver.session.case.lesions) == 1


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (None, "Automatic detection found no lesion."),
        (InputError("No brain was found."), "No proposals. No brain was found."),
        (MemoryError(), "The search for lesions failed."),
    ],
)
def test_status_without_proposals_gives_the_reason(open_workspace, mock_detector, error, expected):
    mock_detector.error = error
    driver = open_workspace()
    assert driver.proposals.status.text().startswith(expected)
    assert mock_detector.call_count == 1


@pytest.mark.usefixtures("two_lesions")
def test_status_names_a_missing_t1c(open_workspace):
    driver = open_workspace(lambda s: s.case.with_role(s.visit, s.case.get_series("t1c"), Role.T1))
    assert "No series is marked as T1c" in driver.proposals.status.text()


def test_every_key_is_bound_to_one_action(open_workspace):
    specs = open_workspace().window.menus.specs
    keys = [key for spec in specs if spec.handler for key in spec.keys]
    assert len(keys) == len(set(keys))


def test_cancelled_detection_restarts_only_on_request(open_workspace, mock_detector, qtbot):
    mock_detector.plant_lesion("now", SPHERE_CENTRE, 10)
    mock_detector.allowed.clear()
    driver = open_workspace(wait=False)
    qtbot.waitUntil(lambda: mock_detector.call_count == 1, timeout=60_000)
    jobs = driver.session.jobs
    jobs.cancel(next(job for job in jobs.running if job.title == "Finding lesions"))
    driver.wait_until_idle()
    assert driver.proposals.status.text() == "The search for lesions was cancelled."
    mock_detector.allowed.set()
    driver.click_button("Search")
    assert list_core_statuses(driver) == [Review.PENDING]
