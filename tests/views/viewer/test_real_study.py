"""Test the seeded tools on a real left-sided glioblastoma, against its reference labels."""

import numpy as np
import pytest

from radiogui.analysis.imaging.resample import intersect_masks
from radiogui.core.method_input import RoiKind
from radiogui.io.masks.reader import read_mask
from tests.views.viewer.sphere_patient import X
from tests.views.viewer.viewer_driver import RIGHT
from training.segmenter.validation import compute_dice


@pytest.fixture
def read_reference_mask(gbm_directory):
    label_file = gbm_directory / "seg.nii.gz"
    return lambda label_values: read_mask(f"{label_file}:{label_values}", None).crop_to_content()


@pytest.fixture
def driver(open_viewer, open_session, unpack_dataset, read_reference_mask):
    viewer_driver = open_viewer(open_session(unpack_dataset("gbm-study") / "dicom"))
    viewer_driver.wait_until_idle()
    viewer_driver.scroll_to(read_reference_mask("1,4").centroid)
    return viewer_driver


def test_outline_stroke_segments_lesion_and_clicks_correct_it(driver, read_reference_mask):
    session, centre = driver.session, read_reference_mask("1,4").centroid
    driver.click_button("Outline")
    driver.double_click(centre)
    assert driver.viewer.maximised and not session.case.rois
    driver.drag_mouse(centre - 14 * X, centre + 14 * X)
    core = driver.get_roi()
    assert compute_dice(core, read_reference_mask("1,4")) > 0.85
    assert compute_dice(driver.get_roi(RoiKind.WHOLE), read_reference_mask("1,2,4")) > 0.8
    assert compute_dice(driver.get_roi(RoiKind.ENHANCING), read_reference_mask("4")) > 0.7
    pixels = driver.grab_pixels()[:, :-12]
    columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 80)[1]
    assert (
        columns.min() > pixels.shape[1] / 2 + 30
        and driver.get_displayed_slice().section.edge_labels[2] == "L"
    )

    driver.click_mouse(centre - 19 * X)
    grown_ml = driver.get_roi().volume_ml
    assert grown_ml > core.volume_ml
    driver.press_keys("Ctrl+Z")
    driver.click_mouse(centre - 11 * X, button=RIGHT)
    assert driver.get_roi().volume_ml < core.volume_ml
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert not session.case.rois


def test_outline_at_distant_point_keeps_selected_lesion_roi(driver, read_reference_mask):
    session, centre = driver.session, read_reference_mask("1,4").centroid
    driver.press_keys("B")
    driver.click_mouse(centre - 70 * X)
    first, drawn_roi = session.lesion, driver.get_roi()
    driver.press_keys("O")
    driver.click_mouse(centre - 65 * X)
    assert (
        driver.get_roi(RoiKind.WHOLE).voxel_count
        >= driver.get_roi().voxel_count
        == drawn_roi.voxel_count
    )
    driver.click_mouse(centre - 65 * X)
    assert "just made" in driver.hint
    driver.click_mouse(centre)
    assert (
        session.lesion != first and compute_dice(driver.get_roi(), read_reference_mask("1,4")) > 0.8
    )
    assert session.loader.load_roi(first, session.visit, RoiKind.CORE).digest == drawn_roi.digest
    core = driver.get_roi()
    driver.click_button("Cavity")
    driver.click_mouse(centre)  # necrosis is as dark as a cavity
    assert (
        compute_dice(driver.get_roi(RoiKind.CAVITY), read_reference_mask("1")) > 0.5
        and driver.get_roi() is core
    )


def test_dseg_tool_colours_view_and_seeds_toggle_segments(driver, read_reference_mask):
    centre = read_reference_mask("1,4").centroid
    driver.press_keys("G")
    colour_fractions = [(np.ptp(driver.grab_pixels(n), axis=2) > 60).mean() for n in (0, 1)]
    assert colour_fractions[0] > 0.1 and colour_fractions[1] < 0.01
    driver.click_mouse(centre)
    first_hint = driver.hint
    driver.click_mouse(centre + np.array([0, -12, 0]))
    assert driver.hint != first_hint and len(driver.area.toolbox.active.segments) == 2
    driver.click_mouse(centre + np.array([0, -12, 0]), button=RIGHT)
    assert driver.hint == first_hint
    driver.press_keys("Return")
    assert first_hint.startswith(f"{driver.get_roi().volume_ml:.1f} mL")
    assert (
        intersect_masks(read_reference_mask("1,2,4"), driver.get_roi()).volume_ml
        > 0.8 * driver.get_roi().volume_ml
    )
