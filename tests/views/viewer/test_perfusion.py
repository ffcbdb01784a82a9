import numpy as np
import pytest

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Alignment, Role
from radiogui.model.case.staleness import get_stale_findings
from radiogui.model.classification.classification import classify_lesion, with_findings
from radiogui.model.followup.course import assess_follow_up
from radiogui.model.followup.measurement import measure_lesion
from radiogui.model.viewer.marks import ToolGraphics
from radiogui.model.viewer.scene import SceneBuilder
from tests import dsc_phantom as phantom


@pytest.fixture
def perfusion_directory(build_once):
    def write_visits(directory):
        for date, rcbv in (("2024-01-10", 0.7), ("2024-04-10", 3.3)):
            phantom.write_visit(directory / date, lesion_rcbv=rcbv, volume_count=45)

    return build_once("dsc-visits", write_visits)


@pytest.fixture
def driver(open_viewer, open_session, perfusion_directory):
    session = open_session(perfusion_directory)
    case = session.case
    for visit in case.patient.visits:
        case = case.with_roi(session.lesion, visit, RoiKind.CORE, phantom.LESION)
    session.commit_edit("Draw", case)
    viewer_driver = open_viewer(session)
    viewer_driver.wait_until_idle()
    viewer_driver.scroll_to(np.array(phantom.LESION_CENTRE))
    return viewer_driver


def build_scene(driver):
    driver.wait_until_idle()
    return SceneBuilder(driver.viewer).build_scene(driver.get_displayed_slice(), ToolGraphics())


def get_overlay_value(driver, point):
    values = build_scene(driver).overlay.values
    x, y = np.rint(driver.get_displayed_slice().section.to_pixel(point)).astype(int)
    return values[y, x]


def test_moved_reference_renormalises_is_saved_and_can_be_undone(
    driver, open_session, perfusion_directory
):
    session, lesion_centre = driver.session, phantom.LESION_CENTRE
    arguments = session.lesion, session.visit
    findings = classify_lesion(session.loader, *arguments, "psp-ttp", "perfusion-rule")
    session.commit_without_undo(with_findings(session.case, *arguments, findings))
    driver.press_keys("V")
    automatic_rcbv = get_overlay_value(driver, lesion_centre)
    assert automatic_rcbv == pytest.approx(3.3, rel=0.2)
    assert "Reference" in [mark.label for mark in build_scene(driver).marks]

    driver.click_button("Go to the reference")
    driver.wait_until_idle()
    assert driver.viewer.position.point[0] < 0  # opposite the lesion
    driver.scroll_to(np.array(lesion_centre))
    driver.drag_mouse(np.array(lesion_centre))
    driver.wait_until_idle()
    assert "overlaps a lesion" in driver.viewer.notice
    assert not session.case.perfusion_references

    driver.drag_mouse(np.array(phantom.CORTEX_POINT))
    driver.wait_until_idle()
    moved_rcbv = get_overlay_value(driver, lesion_centre)
    assert automatic_rcbv / moved_rcbv == pytest.approx(phantom.CORTEX_RCBV, rel=0.1)
    assert get_stale_findings(session.loader, session.visit)
    session.save()
    references = session.case.perfusion_references
    assert open_session(perfusion_directory).case.perfusion_references == references != {}

    session.undo()
    assert get_overlay_value(driver, lesion_centre) == automatic_rcbv
    assert not get_stale_findings(session.loader, session.visit)


def test_manual_alignment_moves_the_lesion_on_the_map(open_session, perfusion_directory):
    session = open_session(perfusion_directory)
    visit, matrix = session.visit, np.eye(4)
    matrix[0, 3] = 56  # puts normal white matter under the ROI
    pair = session.loader.get_series_pair(visit, session.case.find_series(visit, Role.DSC))
    case = session.case.with_entry("alignments", pair, Alignment.from_matrix(matrix, manual=True))
    case = case.with_roi(session.lesion, visit, RoiKind.CORE, phantom.build_sphere(10))
    measures = measure_lesion(session.loader.with_case(case), session.lesion, visit)
    values = {measurement.key: measurement.value for measurement in measures.measurements}
    assert values["rcbv_median_ratio"] == pytest.approx(1, rel=0.1)


def test_overlays_and_trends_show_burden_and_recovery(driver):
    driver.trigger_menu_item("Colour overlay", "Tumour burden")
    red, _, blue, alpha = get_overlay_value(driver, phantom.LESION_CENTRE)
    assert red > blue
    assert (alpha, get_overlay_value(driver, phantom.CORTEX_POINT)[3]) == (255, 0)
    driver.trigger_menu_item("Colour overlay", "Signal recovery")
    assert 60 < get_overlay_value(driver, phantom.LESION_CENTRE) < 90

    plots = assess_follow_up(driver.session.loader, driver.session.visit).plots
    trends = {plot.title: plot.traces[0].y for plot in plots}
    assert trends["Mean rCBV"] == pytest.approx((0.7, 3.3), rel=0.1)
    assert trends["Volume with rCBV above 1.75"] == pytest.approx((0, 100), abs=5)
    assert len(trends["Signal recovery"]) == 2
