"""Test the viewer's automatic navigation and hints."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from radiogui.core.diameters import Line
from radiogui.core.method_input import RoiKind
from radiogui.model.case.session import Session
from radiogui.model.viewer.marks import RegionMark
from tests.views.viewer import sphere_patient
from tests.views.viewer.sphere_patient import SPHERE_CENTRE, X, add_sphere_roi


def list_drawn_regions(driver, view_index):
    return [
        mark
        for mark in driver.area.views[view_index]._render_state[1].marks
        if isinstance(mark, RegionMark)
    ]


def test_brush_during_stroke_updates_volume_and_other_views(driver):
    driver.press_keys("3", "B")
    driver.viewer.move_crosshair(driver.get_displayed_slice(), SPHERE_CENTRE)
    driver.press_mouse(SPHERE_CENTRE - 20 * X)
    driver.move_mouse(SPHERE_CENTRE - 10 * X)
    driver.move_mouse(SPHERE_CENTRE + 10 * X)
    driver.wait_until_idle()
    swept_ml = (30 * 8 + np.pi * 16) / 1000
    volumes_ml = driver.panel.statistics.statistics.volumes_ml
    assert volumes_ml[RoiKind.CORE] == pytest.approx(swept_ml, rel=0.15)
    assert (
        list_drawn_regions(driver, 1) and list_drawn_regions(driver, 2) and driver.get_roi() is None
    )
    driver.press_keys("Esc")
    assert not (list_drawn_regions(driver, 1) or driver.panel.statistics.statistics.volumes_ml)


def test_viewer_on_reopened_case_shows_lesion_slice(open_sphere_patient):
    first = open_sphere_patient()
    first.wait_until_idle()
    assert not first.get_displayed_slice().section.contains_points(SPHERE_CENTRE)
    add_sphere_roi(first)
    first.area.release_resources()
    first.session.close()
    reopened = open_sphere_patient()
    reopened.wait_until_idle()
    assert reopened.get_displayed_slice().section.contains_points(SPHERE_CENTRE)


def test_viewer_prior_defaults_to_preceding_visit(open_viewer, jobs, mock_registration, tmp_path):
    patient = sphere_patient.make_patient(("prior-flair", "prior-t1c", "t1c"))
    prior, current = patient.visits
    first = replace(prior, uid="first", date=dt.date(2023, 1, 1), series=prior.series[:1])
    second = replace(prior, series=prior.series[1:])
    driver = open_viewer(Session(replace(patient, visits=(first, second, current)), tmp_path, jobs))
    driver.session.select(second)
    assert driver.viewer.prior == first
    driver.session.select(current)
    assert driver.viewer.prior == second


def test_suggested_stroke_is_shown_until_roi_exists(open_sphere_patient):
    driver = open_sphere_patient()
    driver.area.suggest_strokes(
        {"now": Line(tuple(SPHERE_CENTRE - 10 * X), tuple(SPHERE_CENTRE + 10 * X))}
    )
    driver.wait_until_idle()
    assert (
        driver.get_displayed_slice().section.contains_points(SPHERE_CENTRE)
        and "along the line" in driver.hint
    )
    add_sphere_roi(driver)
    assert "along the line" not in driver.hint


def test_lesion_panel_with_only_core_derives_whole_roi(driver):
    core = add_sphere_roi(driver)
    driver.click_button("Find from the core")
    assert driver.get_roi().voxel_count == core.voxel_count
    assert driver.get_roi(RoiKind.WHOLE).volume_ml == pytest.approx(core.volume_ml, rel=0.5)
    with pytest.raises(StopIteration):
        driver.find_button("Find from the core")


def test_undo_shows_hint_until_redo(driver):
    add_sphere_roi(driver)
    driver.area.toolbox.undo()
    driver.wait_until_idle()
    assert driver.hint == "Undone: Ball."
    driver.press_keys("Ctrl+Y")
    assert "Undone" not in driver.hint
