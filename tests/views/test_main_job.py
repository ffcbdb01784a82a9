from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QMenu

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.io.masks.reader import read_mask
from radiogui.model.classification import library
from radiogui.phantom.patients import build_demo_patient
from radiogui.views.case.series_row import ROW_DATA_ROLE, get_role_rect
from radiogui.views.widgets.plot import PlotView
from tests.pdf_text import extract_pdf_text
from tests.views.viewer.viewer_driver import LEFT, find_button
from training.segmenter.validation import compute_dice, simulate_stroke


@pytest.fixture
def expert_mask(gbm_directory):
    return read_mask(f"{gbm_directory}/seg.nii.gz:1,4", None)


@pytest.fixture
def real_workspace(window_driver, unpack_dataset):
    window_driver.drop_path(unpack_dataset("gbm-study") / "dicom")
    return window_driver.window.workspace


def draw_stroke_across(window_driver, mask):
    line = simulate_stroke(mask).line
    endpoints = np.array([line.start, line.end])
    window_driver.viewer_driver.scroll_to(endpoints[0])
    window_driver.viewer_driver.press_keys("O")
    window_driver.viewer_driver.drag_mouse(*endpoints)
    return endpoints.mean(axis=0)


def set_role(window_driver, role, action_text):
    browser, session = window_driver.window.workspace.browser, window_driver.viewer_driver.session
    item = browser._series_items[session.case.find_series(session.visit, role).uid]
    QTest.mouseClick(
        browser.viewport(), LEFT, pos=get_role_rect(browser.visualItemRect(item)).center()
    )
    (menu,) = [menu for menu in browser.findChildren(QMenu) if menu.isVisible()]
    action = next(action for action in menu.actions() if action.text() == action_text)
    menu.setActiveAction(action)
    QTest.keyClick(menu, Qt.Key.Key_Return)
    window_driver.activate_window()
    window_driver.wait_until_idle()


def test_workflow_from_real_dicom_to_report_favours_glioblastoma(
    window_driver, real_workspace, expert_mask, qtbot, tmp_path
):
    driver, session = window_driver.viewer_driver, real_workspace.session
    rows = [
        real_workspace.browser._series_items[series.uid].data(0, ROW_DATA_ROLE)
        for series in session.visit.series
    ]
    assert [row.role for row in rows] == ["T1", "T2", "FLAIR", "DWI", "ADC", "FA", "T1c"]
    assert all(row.thumbnail and row.in_use and not row.problem for row in rows)
    assert driver.get_series_names() == ["T1c", "FLAIR", "T2", "ADC"]

    centre = draw_stroke_across(window_driver, expert_mask)
    assert compute_dice(driver.get_roi(), expert_mask) > 0.85
    for view_index in range(4):  # the contour is the only colour, and lies on screen right
        pixels = driver.grab_pixels(view_index)[:, :-12]
        columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 100)[1]
        assert columns.min() > pixels.shape[1] / 2

    volume_ml = driver.get_roi().volume_ml
    driver.press_keys("E")
    driver.drag_mouse(centre, centre + np.array((6, 0, 0)))
    assert driver.get_roi().volume_ml < volume_ml
    driver.press_keys("Ctrl+Z")
    assert driver.get_roi().volume_ml == volume_ml

    driver.click_button("Classify")
    qtbot.waitUntil(
        lambda: "No independent metastases" in window_driver.get_visible_text(), timeout=20_000
    )
    for expected in ("Favours glioblastoma", "Trained on real patients", "equal prior odds"):
        assert expected in window_driver.get_visible_text()
    assert real_workspace.findChild(PlotView).isVisible()
    panel = real_workspace.panels["gbm-met"]
    qtbot.waitUntil(lambda: panel.findChild(QCheckBox) is not None)
    assert "IQRs" not in window_driver.get_visible_text()
    panel.findChild(QCheckBox).click()
    assert "IQRs" in window_driver.get_visible_text()
    tab_bar = real_workspace.tabs.tabBar()
    assert tab_bar.tabRect(tab_bar.count() - 1).right() < real_workspace.tabs.width()

    window_driver.export_pdf(tmp_path / "report.pdf", "Ring <b>enhancing</b> & necrotic.").reject()
    report = extract_pdf_text(tmp_path / "report.pdf")
    for expected in ("PDGM-0004", "Left parietal", "Favours glioblastoma", f"{volume_ml:.1f} mL"):
        assert expected in report
    assert "Ring <b>enhancing</b> & necrotic." in report


def test_workflow_errors_show_messages_and_preserve_edits(
    window_driver, real_workspace, expert_mask, unpack_dataset, tmp_path
):
    panel = real_workspace.panels["gbm-met"]
    assert not panel.classify_button.isEnabled()
    assert "Choose Outline, and drag across the lesion" in panel.message.text()

    draw_stroke_across(window_driver, expert_mask)
    roi_digest = window_driver.viewer_driver.get_roi().digest
    (tmp_path / "notes.txt").write_text("no images here")
    window_driver.drop_path(tmp_path)
    assert window_driver.dismiss_message().startswith("There are no DICOM or NIfTI images in")
    assert window_driver.window.workspace is real_workspace

    window_driver.viewer_driver.click_button("Classify")
    set_role(window_driver, Role.T2, "Not used")
    assert "No series is marked as T2" in panel.message.text()
    for expected in ("✗ T2 needed", "✓ T1c"):
        assert expected in window_driver.get_visible_text()
    assert "Out of date" in window_driver.get_visible_text()
    assert "Favours" not in window_driver.get_visible_text()
    window_driver.viewer_driver.click_button("Classify")
    assert "Favours" not in window_driver.get_visible_text()

    dialog = window_driver.export_pdf(tmp_path / "notes.txt" / "report.pdf", "Worth keeping.")
    assert "Cannot write" in dialog.status.text()
    dialog.reject()

    window_driver.drop_path(unpack_dataset("gbm-study") / "dicom")
    session = window_driver.viewer_driver.session
    assert session is not real_workspace.session
    assert window_driver.viewer_driver.get_roi().digest == roi_digest
    assert session.case.opinions[session.visit.uid].impression == "Worth keeping."
    window_driver.activate_window()
    window_driver.viewer_driver.press_keys("Ctrl+Z")
    assert session.case.find_series(session.visit, Role.T2)


def test_question_panel_after_library_change_updates_results(
    window_driver, real_workspace, expert_mask, unpack_dataset
):
    session = real_workspace.session
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, expert_mask)
    )
    window_driver.wait_until_idle()
    window_driver.viewer_driver.click_button("Classify")
    window_driver.wait_until_idle()
    assert window_driver.get_visible_text().count("No classifier has been trained") == 2

    synthetic_classifier = library.find_classifier("shape", "gbm-met", synthetic_patient=True)
    library.add_classifier(
        replace(
            synthetic_classifier,
            card=replace(synthetic_classifier.card, name="Ours", synthetic=False),
        )
    )
    window_driver.drop_path(unpack_dataset("gbm-study") / "dicom")
    assert window_driver.get_visible_text().count("No classifier has been trained") == 1
    assert "This method now has a classifier" in window_driver.get_visible_text()

    window_driver.window.side_windows.show_library()
    window_driver.wait_until_idle()
    QApplication.activeModalWidget().changed.emit()
    window_driver.wait_until_idle()
    assert "Trained on real patients" in window_driver.get_visible_text()
    assert "now has a classifier" not in window_driver.get_visible_text()


def test_open_path_with_several_patients_opens_only_selected_one(window_driver, unpack_dataset):
    window_driver.drop_path(unpack_dataset("dicomdir_multi_patient") / "dicom")
    table = window_driver.window.chooser.table
    assert window_driver.window.workspace is None
    assert table.topLevelItemCount() > 1
    second = table.topLevelItem(1)
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(second).center())
    window_driver.wait_until_idle()
    assert window_driver.viewer_driver.session.case.patient.id == second.text(1)


def test_recent_case_reopens_with_saved_rois_and_can_be_deleted(
    window_driver, real_workspace, expert_mask
):
    session, recent = real_workspace.session, window_driver.window.welcome.recent_table
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, expert_mask)
    )

    def close_case_and_click(text):
        driver = window_driver.viewer_driver
        driver.press_keys("Ctrl+W")
        window_driver.wait_until_idle()
        position = recent.visualItemRect(recent.topLevelItem(0)).center()
        QTest.mouseClick(recent.viewport(), LEFT, pos=position)
        driver.click_button(text)
        window_driver.wait_until_idle()

    close_case_and_click("Open")
    assert window_driver.viewer_driver.get_roi().voxel_count == expert_mask.voxel_count
    close_case_and_click("Delete saved work…")
    box = QApplication.activeModalWidget()
    QTest.mouseClick(find_button(box, "Delete"), LEFT)
    window_driver.wait_until_idle()
    assert recent.topLevelItemCount() == 0


def test_open_demo_shows_lesion_slice_with_outline_tool_active(window_driver):
    window_driver.window.open_demo()
    window_driver.wait_until_idle()
    driver = window_driver.viewer_driver
    stroke = build_demo_patient().compute_truth().visits[0].stroke
    assert driver.get_displayed_slice().section.contains_points([stroke.start, stroke.end])
    driver.drag_mouse(stroke.start, stroke.end)
    driver.click_button("Classify")
    assert "Favours glioblastoma" in window_driver.get_visible_text()
    assert "Synthetic patient" in window_driver.get_visible_text()
