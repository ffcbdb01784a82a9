import gc
import threading
import weakref

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QAbstractButton, QApplication

from radiogui.core.errors import InputError
from radiogui.model.case.session import Session
from radiogui.views.case.series_browser import SERIES_MIME
from tests.views.viewer.sphere_patient import (
    BRAIN_VALUE,
    LESION_VALUE,
    RADIUS_MM,
    SPHERE_CENTRE,
    SpherePixels,
    compute_true_alignment,
    make_patient,
    map_to_series,
)
from tests.views.viewer.viewer_driver import (
    ALT,
    CTRL,
    LEFT,
    MIDDLE,
    NONE,
    RIGHT,
    SHIFT,
    create_viewer_driver,
)


def measure_rendered_sphere(driver, view_index=0):
    """Return the screen centre and size of the pixels with the lesion's grey value."""
    pixels = driver.grab_pixels(view_index)
    y, x = np.nonzero(np.abs(pixels - LESION_VALUE).max(axis=2) < 4)
    return np.array([x.mean(), y.mean()]) + 0.5, np.array([np.ptp(x), np.ptp(y)]) + 1


def get_pixel_colour(driver, point, view_index=0):
    x, y = driver.map_to_screen(point, view_index).astype(int)
    return driver.grab_pixels(view_index)[y, x]


def test_viewer_opens_four_sequences_in_radiological_orientation(driver):
    assert driver.get_series_names() == ["T1c", "FLAIR", "T2", "ADC"]
    for view_index, uid in enumerate(["t1c", "flair"]):
        (x, y), view = measure_rendered_sphere(driver, view_index)[0], driver.area.views[view_index]
        assert x > view.width() / 2 + 20 and y < view.height() / 2 - 10
        assert (x, y) == pytest.approx(
            driver.map_to_screen(map_to_series(uid), view_index), abs=1.5
        )
    assert driver.area.views[0].captions.patient[:2] == ("Demo Ball", "B1")
    assert "Outline" in driver.hint


def test_viewer_with_thick_slices_renders_sphere_round_in_every_plane(driver):
    driver.hover_mouse(SPHERE_CENTRE, modifiers=SHIFT)
    driver.hover_mouse(SPHERE_CENTRE)
    driver.press_keys("Right", "3", "Space")
    assert driver.get_series_names() == ["FLAIR"] * 3
    for view_index in range(3):
        px_per_mm = driver.viewer.compute_projection(
            driver.get_displayed_slice(view_index),
            driver.area.views[view_index].event_filter.size_px,
        ).px_per_mm
        assert measure_rendered_sphere(driver, view_index)[1] / px_per_mm == pytest.approx(
            2 * RADIUS_MM, abs=4.5
        )


def test_wheel_and_keys_change_slice_index(driver):
    def press_and_get_index(*keys):
        driver.press_keys(*keys)
        return driver.get_displayed_slice().index

    assert [
        press_and_get_index("Home"),
        press_and_get_index("Up"),
        press_and_get_index("Shift+Up"),
        press_and_get_index("Down"),
    ] == [0, 1, 11, 10]
    assert [
        press_and_get_index("End"),
        press_and_get_index("Up"),
        press_and_get_index("Shift+Down"),
    ] == [60, 60, 50]
    driver.scroll_wheel(-1, modifiers=SHIFT)
    for _ in range(8):  # a touchpad
        driver.scroll_wheel(0.25)
    assert press_and_get_index() == 42
    assert driver.area.views[0].captions.readout[0] == "Slice 43/61 · 1 mm"
    view = driver.area.views[0]
    driver.drag_mouse((view.width() - 4, 100), (view.width() - 4, view.height() - 1))
    assert press_and_get_index() == 0


def test_shift_hover_links_all_views_to_same_point(driver):
    driver.press_keys("Home")
    driver.scroll_to(map_to_series("flair"), 1)
    driver.hover_mouse(map_to_series("flair"), 1, SHIFT)
    driver.wait_until_idle()
    assert driver.area.get_position() == pytest.approx(SPHERE_CENTRE, abs=2)
    values = [view.captions.readout[2] for view in driver.area.views]
    assert values == ["Value 200"] * 3 + ["Value 1600 ×10⁻⁶ mm²/s"]


def test_left_drag_sets_window_and_needs_ctrl_with_drawing_tool(driver):
    assert get_pixel_colour(driver, (0, 0, 6))[0] == pytest.approx(BRAIN_VALUE, abs=1)
    driver.drag_mouse((50, 200), (250, 200))  # twice as wide about the same level
    assert get_pixel_colour(driver, (0, 0, 6))[0] == pytest.approx(
        127.5 + (BRAIN_VALUE - 127.5) / 2, abs=1.5
    )
    driver.press_keys("5", "B")
    driver.drag_mouse((50, 100), (50, 180), modifiers=CTRL)
    assert get_pixel_colour(driver, (0, 0, 6))[0] < BRAIN_VALUE - 40
    assert driver.get_roi() is None
    assert get_pixel_colour(driver, map_to_series("flair", (0, 0, 6)), 1)[0] == pytest.approx(
        BRAIN_VALUE, abs=1
    )


def test_pan_and_zoom_keep_anchor_point_and_apply_to_all_views(driver):
    centre, size = measure_rendered_sphere(driver)
    flair_centre = measure_rendered_sphere(driver, 1)[0]
    driver.drag_mouse((100, 100), (70, 130), button=MIDDLE)
    assert measure_rendered_sphere(driver)[0] == pytest.approx(centre + np.array([-30, 30]), abs=1)
    assert measure_rendered_sphere(driver, 1)[0] == pytest.approx(
        flair_centre + np.array([-30, 30]), abs=4
    )
    driver.press_keys("0")
    driver.drag_mouse(centre, centre - (0, 150), button=RIGHT)
    assert measure_rendered_sphere(driver)[0] == pytest.approx(centre, abs=1.5)
    assert measure_rendered_sphere(driver)[1] == pytest.approx(2 * size, abs=4)
    driver.scroll_wheel(-5, modifiers=CTRL, position=centre)
    assert measure_rendered_sphere(driver)[1] == pytest.approx(size, abs=2)


def test_key_and_drop_change_series_and_double_click_maximises(driver):
    driver.press_keys("Left")
    assert driver.get_series_names()[0] == "T1c − T1"
    assert driver.get_displayed_slice().image.sample_value(SPHERE_CENTRE) == pytest.approx(
        LESION_VALUE - BRAIN_VALUE
    )
    assert driver.get_displayed_slice().image.sample_value(np.zeros(3)) == pytest.approx(
        0, abs=0.01
    )
    mime_data = QMimeData()
    mime_data.setData(SERIES_MIME, b"t1")
    for event_class in (QDragEnterEvent, QDropEvent):
        event = event_class(QPointF(50, 50), Qt.DropAction.CopyAction, mime_data, LEFT, NONE)
        QApplication.sendEvent(driver.area.views[2].viewport(), event)
    driver.wait_until_idle()
    assert driver.get_series_names()[2] == "T1"
    driver.double_click((50, 50), 1)
    assert [view.isVisible() for view in driver.area.views] == [False, True, False, False]
    assert driver.area.views[1].width() == driver.area.width()
    driver.double_click((50, 50), 1)
    assert all(view.isVisible() for view in driver.area.views)


def test_prior_layout_shows_dated_prior_below_with_linked_scrolling(driver):
    driver.press_keys("4")
    views = driver.area.views
    assert driver.get_series_names() == ["T1c", "T1c", "FLAIR", "FLAIR"]
    assert views[1].y() > views[0].y() and views[1].x() == views[0].x()
    assert views[1].captions.study[:2] == ("PRIOR 2024-01-01", "−90 days")
    # The head was 12 mm higher in the prior. Slices are 2 mm thick, with index 20 at z = 0.
    assert driver.get_displayed_slice(1).index == 20 + (6 + 12) / 2
    driver.scroll_wheel(-10)
    assert driver.get_displayed_slice(1).index == 20 + (-4 + 12) / 2
    driver.scroll_to(map_to_series("prior-t1c"), 1)
    assert driver.area.get_position()[2] == pytest.approx(SPHERE_CENTRE[2])


def test_colour_overlay_aligns_with_base_image(driver):
    driver.trigger_menu_item("Colour overlay", "ADC")
    inside, outside = (
        get_pixel_colour(driver, SPHERE_CENTRE + np.array([x, 0, 0])) for x in (-7, -13)
    )
    assert np.ptp(inside) > 30 and inside[1] - inside[2] > outside[1] - outside[2] + 20
    assert get_pixel_colour(driver, SPHERE_CENTRE + np.array([7, 0, 0])) == pytest.approx(
        inside, abs=2
    )
    driver.hover_mouse(SPHERE_CENTRE)
    driver.wait_until_idle()
    assert driver.area.views[0].captions.readout[2] == "Value 200 · ADC 1600"
    driver.drag_mouse((12, 90), (12, 190))  # on the colour bar
    assert get_pixel_colour(driver, SPHERE_CENTRE) != pytest.approx(inside, abs=10)
    driver.trigger_menu_item("Colour overlay", "No overlay")
    assert get_pixel_colour(driver, SPHERE_CENTRE) == pytest.approx([LESION_VALUE] * 3, abs=1)


def test_disabled_controls_show_reason_in_tooltip(open_sphere_patient):
    driver = open_sphere_patient(uids=("flair",))
    driver.wait_until_idle()
    disabled = {
        b.text(): b.toolTip()
        for b in driver.window.findChildren(QAbstractButton)
        if not b.isEnabled()
    }
    assert "ADC and FA" in disabled["D-SEG fill"]
    assert "only one study" in disabled["Current over prior"]
    assert "only one series" in disabled["Check registration"]
    assert "outline the lesion" in disabled["Diameters"]
    assert "no rCBV" in driver.find_menu_item("Colour overlay", "rCBV").toolTip()
    assert "no core" in driver.find_menu_item("Edit ROI", "Fill holes").toolTip()
    assert driver.area.minimumSizeHint().width() < 680


def test_viewer_shows_slice_while_loading_and_isolates_unreadable_series(
    open_sphere_patient, qtbot
):
    loaded = threading.Event()

    class SlowPixels(SpherePixels):
        def read_volume(self, role):
            assert threading.current_thread() is not threading.main_thread()
            loaded.wait(60)
            if self.uid == "flair":
                raise InputError("The file is cut short.")
            return super().read_volume(role)

    driver = open_sphere_patient(pixels=SlowPixels)
    view = driver.area.views[0]
    qtbot.waitUntil(
        lambda: view.grab().toImage().pixelColor(view.rect().center()).red() > 90, timeout=30_000
    )
    assert view.captions.status == "Loading…"
    loaded.set()
    driver.wait_until_idle()
    statuses = [view.captions.status for view in driver.area.views]
    assert statuses == ["", "The file is cut short.", "", ""]


def test_pending_registration_shows_status_and_blocks_drawing(
    mock_registration, open_sphere_patient, qtbot
):
    mock_registration.allowed.clear()
    driver = open_sphere_patient()
    flair = driver.area.views[1]
    qtbot.waitUntil(
        lambda: bool(flair.captions and "Not registered" in flair.captions.status), timeout=30_000
    )
    qtbot.keyClick(flair, "b")
    for view_index in (0, 1):
        driver.press_mouse((200, 150), view_index)
        driver.release_mouse((200, 150), view_index)
    qtbot.waitUntil(lambda: "still being registered" in driver.hint)
    assert driver.session.revision == 1
    for job in driver.session.jobs.running:
        driver.session.jobs.cancel(job)
    mock_registration.allowed.set()
    driver.wait_until_idle()
    assert "cancelled" in flair.captions.warnings[0]
    driver.press_keys("W")
    driver.click_mouse((50, 50), view_index=1)
    assert (flair.captions.status, flair.captions.warnings) == ("", ())


def test_failed_registration_shows_warning_until_manually_accepted(
    mock_registration, open_sphere_patient
):
    mock_registration.failing.add("adc")
    driver = open_sphere_patient()
    driver.wait_until_idle()
    adc = driver.area.views[3]
    assert adc.captions.warnings == ("Not registered. The images do not match.",)
    driver.press_keys("B")
    driver.click_mouse((200, 150), view_index=3)
    assert not driver.session.case.rois and "registration failed" in driver.hint
    driver.press_keys("K")
    driver.drag_mouse((0, 0, 0), (6, 4, 0), view_index=3)
    assert adc.captions.warnings
    driver.click_button("Use as shown")
    assert not adc.captions.warnings
    (alignment,) = driver.session.case.alignments.values()
    assert alignment.matrix == pytest.approx(compute_true_alignment("adc", "t1c"))
    driver.click_button("Reset")
    assert adc.captions.warnings and not driver.session.case.alignments


def test_align_tool_compares_rotates_and_translates_series(driver):
    driver.press_keys("K")
    assert driver.get_series_names()[1:] == ["FLAIR on T1c", "T2 on T1c", "ADC on T1c"]
    adc_grey = 255 * 800 / 3000
    squares = sorted(get_pixel_colour(driver, (x, 15, 6), 3)[0] for x in (-15, 15))
    assert squares == pytest.approx([adc_grey, BRAIN_VALUE], abs=2)
    driver.click_button("Fade")
    assert get_pixel_colour(driver, (15, 15, 6), 3)[0] == pytest.approx(
        (adc_grey + BRAIN_VALUE) / 2, abs=2
    )
    # A quarter turn, clockwise.
    driver.drag_mouse((30, 0, 6), (0, 30, 6), view_index=3, modifiers=ALT)
    driver.press_keys("Ctrl+Right", "Ctrl+Right", "Ctrl+Up")
    (alignment,) = driver.session.case.alignments.values()
    assert alignment.matrix @ (*map_to_series("adc"), 1) == pytest.approx((10 + 1, 20 - 0.5, 6, 1))
    driver.press_keys(*["Ctrl+Z"] * 4)
    assert not driver.session.case.alignments


def test_removed_view_frees_image_without_garbage_collection(driver):
    weak_refs = [
        weakref.ref(driver.get_displayed_slice(view_index).image) for view_index in range(4)
    ]
    driver.press_keys("B")
    driver.click_mouse(SPHERE_CENTRE)
    driver.session.select(visit=driver.session.case.patient.visits[0])
    driver.wait_until_idle()
    assert [image() for image in weak_refs] == [None] * 4


def test_closed_viewer_frees_widgets_and_images(jobs, mock_registration, tmp_path, qtbot):
    driver = create_viewer_driver(Session(make_patient(), tmp_path, jobs), qtbot.waitUntil)
    driver.press_keys("B")
    driver.click_mouse(SPHERE_CENTRE)
    driver.press_keys("3", "4", "2")
    weak_refs = [
        weakref.ref(item)
        for item in (driver.get_displayed_slice().image, driver.viewer, driver.session)
    ]
    weak_refs += map(weakref.ref, driver.area.views)
    driver.area.release_resources()
    driver.session.close()
    driver.window.deleteLater()
    del driver

    def assert_freed():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        assert not [item() for item in weak_refs if item()]

    qtbot.waitUntil(assert_freed)
