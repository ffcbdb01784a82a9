import numpy as np
import pytest
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QInputDialog, QLabel

from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.followup.measurement import measure_diameters
from tests.geometry import contains_point
from tests.views.viewer.sphere_patient import (
    LESION_VALUE,
    SPHERE_CENTRE,
    SPHERE_ML,
    X,
    Y,
    Z,
    add_sphere_roi,
    map_to_series,
    render_volume,
)
from tests.views.viewer.viewer_driver import ALT, RIGHT, SHIFT


def make_square(centre, half_mm):
    return [centre + half_mm * (x * X + y * Y) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def find_contour_pixels(driver, view_index):
    pixels = driver.grab_pixels(view_index)[:, :-12]
    y, x = np.nonzero(pixels[..., 0] - pixels[..., 2] > 80)
    return np.column_stack([x, y]) + 0.5


def test_brush_fast_stroke_paints_expected_area_in_one_undo_step(driver):
    driver.press_keys("B", "]", "]", "[")  # from 8 mm to 10
    driver.drag_mouse(SPHERE_CENTRE - 30.2 * X + 0.3 * Y, SPHERE_CENTRE + 0.2 * X + 0.3 * Y)
    assert driver.get_roi().voxel_count == pytest.approx(30.4 * 10 + np.pi * 25, rel=0.02)
    driver.press_keys("E")
    driver.click_mouse(SPHERE_CENTRE - 15 * X)
    assert not contains_point(driver.get_roi(), SPHERE_CENTRE - 15 * X)
    driver.press_keys("Ctrl+Z")
    assert contains_point(driver.get_roi(), SPHERE_CENTRE - 15 * X)
    driver.press_keys("Ctrl+Z")
    assert driver.get_roi() is None


@pytest.mark.parametrize(("view_index", "uid"), [(1, "flair"), (2, "t2"), (3, "adc")])
def test_brush_click_on_any_series_paints_same_anatomy(driver, view_index, uid):
    driver.hover_mouse(SPHERE_CENTRE, modifiers=SHIFT)
    driver.press_keys("B")
    driver.click_mouse(map_to_series(uid), view_index=view_index)
    assert driver.get_roi().centroid == pytest.approx(SPHERE_CENTRE, abs=2)
    # Paint on the thin T1c slices, into the ROI stored on the thick slices.
    initial_ml, offset_point = driver.get_roi().volume_ml, SPHERE_CENTRE - 25 * X + 20 * Y
    driver.click_mouse(offset_point)
    assert contains_point(driver.get_roi(), offset_point) and not contains_point(
        driver.get_roi(), offset_point + 3 * Z
    )
    assert driver.get_roi().volume_ml - initial_ml == pytest.approx(np.pi * 16 / 1000, rel=0.6)
    driver.drag_mouse(offset_point, offset_point + X, modifiers=ALT)
    assert not contains_point(driver.get_roi(), offset_point) and contains_point(
        driver.get_roi(), SPHERE_CENTRE
    )


def test_brush_at_minimum_size_paints_one_voxel(driver):
    driver.press_keys("B", *"[[[[[[[")
    driver.click_mouse((10.7, 0.7, 6), view_index=3)
    assert driver.get_roi().voxel_count == 1


def test_brush_in_sagittal_plane_and_on_prior_paints_at_pointer(driver):
    driver.hover_mouse(SPHERE_CENTRE, modifiers=SHIFT)
    driver.press_keys("3", "B")
    driver.click_mouse(SPHERE_CENTRE + 9 * Z, view_index=2)
    assert driver.get_roi().centroid == pytest.approx(SPHERE_CENTRE + 9 * Z, abs=0.3)
    assert driver.get_roi().grid.shape[0] == 1
    driver.press_keys("4")
    driver.click_mouse(map_to_series("prior-flair"), view_index=3)
    prior = driver.session.case.patient.visits[0]
    assert driver.get_roi(visit=prior).centroid == pytest.approx(map_to_series("prior-t1c"), abs=2)
    assert driver.get_roi().grid.shape[0] == 1
    assert "2024-01-01" in [label.text() for label in driver.panel.findChildren(QLabel)]


def test_roi_contour_is_drawn_on_every_series_until_hidden(driver):
    add_sphere_roi(driver)
    driver.hover_mouse(SPHERE_CENTRE, modifiers=SHIFT)
    driver.hover_mouse((5, 5))
    for view_index, uid in enumerate(["t1c", "flair", "t2", "adc"]):
        assert find_contour_pixels(driver, view_index).mean(axis=0) == pytest.approx(
            driver.map_to_screen(map_to_series(uid), view_index), abs=2
        )
    contour_pixel_count = len(find_contour_pixels(driver, 0))
    driver.press_keys(*"DDDDDDD")
    assert len(find_contour_pixels(driver, 0)) > 3 * contour_pixel_count
    driver.press_keys("S")
    assert not len(find_contour_pixels(driver, 0))


def test_brush_with_value_limits_paints_only_values_in_range(driver, qtbot):
    driver.press_keys("B", *"]]]]]]")
    driver.click_button("Limit by value")
    driver.click_mouse(SPHERE_CENTRE)
    assert driver.get_roi().voxel_count == np.count_nonzero(
        render_volume("t1c").data[:, :, 36] == LESION_VALUE
    )
    _, low, high = (f for f in driver.area.findChildren(QDoubleSpinBox) if f.isVisible())
    for field, text in ((low, "50\r"), (high, "150\r")):
        field.setFocus()
        field.selectAll()
        qtbot.keyClicks(field, text)
    driver.press_keys("Ctrl+Z")
    driver.click_mouse(SPHERE_CENTRE)
    assert contains_point(driver.get_roi(), SPHERE_CENTRE + 13 * X) and not contains_point(
        driver.get_roi(), SPHERE_CENTRE
    )


def test_polygon_is_editable_until_accepted(driver):
    corners = make_square(SPHERE_CENTRE + 0.5 * (X + Y), 10)
    driver.press_keys("P")
    for corner in (*corners, SPHERE_CENTRE - 30 * X):
        driver.click_mouse(corner)
    driver.press_keys("Backspace")
    driver.click_mouse(corners[0])
    driver.drag_mouse(corners[2], corners[2] + 10 * X)  # adds a triangle of 10 x 20
    driver.drag_mouse((corners[0] + corners[1]) / 2, SPHERE_CENTRE - 30 * Y)
    driver.click_mouse(SPHERE_CENTRE - 30 * Y, button=RIGHT)
    assert driver.get_roi() is None
    driver.press_keys("Return")
    assert driver.get_roi().voxel_count == pytest.approx(400 + 100, abs=2)
    driver.click_button("Cut out")
    for corner in make_square(SPHERE_CENTRE + 0.5 * (X + Y), 4):
        driver.click_mouse(corner)
    driver.press_keys("Esc")
    assert driver.get_roi().voxel_count == pytest.approx(500, abs=2)


def test_freehand_contours_commit_on_scroll_and_interpolate(driver):
    driver.press_keys("L")
    for radius_mm in (6, 12):
        angles = np.linspace(0, 2 * np.pi, 40)[:, None]
        driver.drag_mouse(*SPHERE_CENTRE + radius_mm * (np.cos(angles) * X + np.sin(angles) * Y))
        driver.scroll_wheel(6)
    assert driver.get_roi().voxel_count == pytest.approx(np.pi * (6**2 + 12**2), rel=0.06)
    driver.trigger_menu_item("Edit ROI", "Interpolate")
    assert driver.get_roi().voxel_count == pytest.approx(
        np.pi * (np.arange(6, 13) ** 2).sum(), rel=0.08
    )


def test_interpolate_between_oblique_slices_fills_gap(driver):
    driver.press_keys("B")
    driver.click_mouse(SPHERE_CENTRE - 40 * X)  # creates the ROI on the T1c grid
    driver.press_keys("]", "]", "]")
    driver.scroll_to(map_to_series("flair", SPHERE_CENTRE - 8 * Z), 1)
    for _ in range(2):
        driver.click_mouse(map_to_series("flair"), view_index=1)
        driver.scroll_wheel(4, view_index=1)
    assert not contains_point(driver.get_roi(), SPHERE_CENTRE)
    driver.trigger_menu_item("Edit ROI", "Interpolate")
    assert all(contains_point(driver.get_roi(), SPHERE_CENTRE + z * Z) for z in range(-6, 7))


def test_flood_fill_previews_live_in_2d_and_3d(driver):
    driver.press_keys("F")
    driver.click_mouse(SPHERE_CENTRE)
    assert driver.hint.startswith(f"{SPHERE_ML:.1f} mL") and driver.get_roi() is None
    assert len(find_contour_pixels(driver, 1))
    driver.click_button("2D")
    driver.press_keys("Return")
    assert driver.get_roi().voxel_count == pytest.approx(np.pi * 100, rel=0.02)
    driver.click_button("3D")
    start = driver.map_to_screen(SPHERE_CENTRE)
    driver.press_mouse(start)
    driver.wait_until_idle()
    driver.move_mouse(start + np.array([160, 0]))  # the tolerance now includes the brain
    driver.release_mouse(start + np.array([160, 0]))
    driver.wait_until_idle()
    assert "leaks" in driver.hint
    driver.click_button("Accept")
    assert driver.get_roi().volume_ml == pytest.approx(SPHERE_ML, rel=0.01)


def test_fill_holes_islands_grow_and_shrink_give_expected_volumes(driver):
    sphere = add_sphere_roi(driver)
    driver.press_keys("E")
    driver.click_mouse(SPHERE_CENTRE)
    driver.trigger_menu_item("Edit ROI", "Fill holes")
    assert driver.get_roi().voxel_count == sphere.voxel_count
    driver.press_keys("B")
    driver.click_mouse(SPHERE_CENTRE - 40 * X)
    driver.press_keys("I")
    driver.click_mouse(SPHERE_CENTRE + 25 * Y)
    assert "no part" in driver.hint
    driver.click_mouse(SPHERE_CENTRE - 40 * X)
    assert driver.get_roi().voxel_count == sphere.voxel_count
    driver.press_keys("Ctrl+Z")
    driver.click_button("Keep only")
    driver.click_mouse(SPHERE_CENTRE)
    driver.trigger_menu_item("Edit ROI", "Grow", "5 mm")
    assert driver.get_roi().volume_ml == pytest.approx(SPHERE_ML * 1.5**3, rel=0.07)
    driver.trigger_menu_item("Edit ROI", "Shrink", "10 mm")
    driver.trigger_menu_item("Edit ROI", "Shrink", "10 mm")
    assert "nothing" in driver.hint
    assert driver.get_roi().volume_ml == pytest.approx(SPHERE_ML / 8, rel=0.2)


def submit_text(driver, text):
    dialog = next(d for d in driver.panel.findChildren(QInputDialog) if d.isVisible())
    dialog.setTextValue(text)
    dialog.accept()
    driver.wait_until_idle()


def choose_file(driver, path, labels):
    dialog = next(d for d in driver.panel.findChildren(QFileDialog) if d.isVisible())
    dialog.fileSelected.emit(str(path))
    dialog.close()
    submit_text(driver, labels)


def test_import_and_intersect_mask_file_use_selected_labels(driver, tmp_path):
    t1c, path = render_volume("t1c"), tmp_path / "läsion.nii.gz"
    labels = np.where(t1c.data == LESION_VALUE, 4, 0).astype(np.float32)
    labels[:, :, 37:] /= 4
    labels[5, 5, 5] = 2
    write_volume(Volume(labels, t1c.grid), path)
    driver.trigger_menu_item("Edit ROI", "Import a mask")
    choose_file(driver, path, "1, 4")
    assert driver.get_roi().volume_ml == pytest.approx(SPHERE_ML, rel=0.01)
    driver.trigger_menu_item("Edit ROI", "Intersect with", "A mask file")
    choose_file(driver, path, "1")
    assert driver.get_roi().voxel_count == np.count_nonzero(labels == 1)
    path.write_text("not a mask")
    driver.trigger_menu_item("Edit ROI", "Import a mask")
    choose_file(driver, path, "")
    assert path.name in driver.hint and driver.get_roi().voxel_count == np.count_nonzero(
        labels == 1
    )


def test_lesion_panel_keeps_lesions_separate_and_updates_statistics(driver):
    def read_statistics(kind=RoiKind.CORE):
        return [cell.text() for cell in driver.panel.cells[kind]]

    add_sphere_roi(driver)
    assert read_statistics() == ["4.2 mL", "200 ± 0", "200 to 200"]
    driver.click_mouse((5, 5), view_index=3)
    assert float(read_statistics()[1].split()[0]) == pytest.approx(1600, rel=0.05)
    first = driver.session.lesion
    driver.click_button("New lesion")
    driver.trigger_menu_item("Rename, find or delete the lesion", "Rename")
    submit_text(driver, " <i>R&D</i> ")
    assert driver.panel.lesion_combo.currentText() == "<i>R&D</i>" and read_statistics()[0] == "–"
    driver.click_button("Whole")
    driver.area.focus_view()
    driver.window.activateWindow()
    driver.click_button("Brush")
    driver.drag_mouse(SPHERE_CENTRE, SPHERE_CENTRE - 30 * X)
    driver.trigger_menu_item("Edit ROI", "Subtract", "Lesion 1: core")
    assert driver.get_roi() is None and not contains_point(
        driver.get_roi(RoiKind.WHOLE), SPHERE_CENTRE
    )
    assert read_statistics(RoiKind.WHOLE)[1] == "100 ± 0"
    driver.trigger_menu_item("Rename, find or delete the lesion", "Delete")
    assert driver.session.case.lesion_ids == [first] and read_statistics()[0] == "4.2 mL"


def test_eraser_on_enhancing_roi_starts_from_automatic_mask(driver):
    add_sphere_roi(driver)
    assert driver.panel.cells[RoiKind.ENHANCING][0].text() == "automatic"
    driver.click_button("Enhancing")
    driver.press_keys("E")
    driver.click_mouse(SPHERE_CENTRE)
    assert driver.get_roi(RoiKind.ENHANCING).volume_ml == pytest.approx(SPHERE_ML - 0.05, rel=0.02)


def test_ruler_tool_creates_moves_and_removes_ruler(driver):
    def get_lengths():
        return [ruler.line.length_mm for ruler in driver.session.case.rulers.values()]

    driver.press_keys("R")
    driver.click_mouse(SPHERE_CENTRE)
    driver.drag_mouse(SPHERE_CENTRE, SPHERE_CENTRE - 30 * X + 40 * Y)
    assert get_lengths() == pytest.approx([50])
    driver.drag_mouse(SPHERE_CENTRE, SPHERE_CENTRE - 30 * X)
    assert get_lengths() == pytest.approx([40])
    driver.click_mouse(SPHERE_CENTRE - 30 * X + 20 * Y, button=RIGHT)
    assert not get_lengths()


def test_diameters_when_dragged_stay_perpendicular(driver):
    def get_diameters():
        return measure_diameters(driver.session.loader, driver.session.lesion, driver.session.visit)

    add_sphere_roi(driver)
    driver.press_keys("Home", "T")
    assert driver.area.get_position()[2] == pytest.approx(SPHERE_CENTRE[2], abs=2)
    start, end = np.array(get_diameters().longest.start), np.array(get_diameters().longest.end)
    driver.drag_mouse(end, start + (-18, 24, 0))  # noqa: RUF005
    longest, perpendicular = (
        np.subtract(line.end, line.start) for line in vars(get_diameters()).values()
    )
    assert longest == pytest.approx((-18, 24, 0)) and longest @ perpendicular == pytest.approx(
        0, abs=1e-6
    )
    assert driver.hint.startswith("30.0 × ")
    driver.click_button("Automatic")
    assert get_diameters().longest.length_mm == pytest.approx(20, abs=1.5)


def test_pending_polygon_is_saved_on_close_and_second_window_is_read_only(
    driver, open_sphere_patient
):
    driver.press_keys("P")
    for corner in make_square(SPHERE_CENTRE + 0.5 * (X + Y), 10):
        driver.click_mouse(corner)
    second = open_sphere_patient()
    second.wait_until_idle()
    assert "another window" in second.find_button("Brush").toolTip()
    driver.area.release_resources()
    driver.session.close()
    assert open_sphere_patient().get_roi().voxel_count == 400
