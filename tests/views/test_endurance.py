import gc
import os
import sys
import threading
import weakref

import pytest

from radiogui.model.case.headless_input import read_catalogue
from radiogui.phantom.patients import build_demo_patient, build_sarcoma_patient
from tests.views.random_actions import RandomActionRunner
from tests.views.window_driver import WindowDriver

STEP_COUNT = int(os.environ.get("RADIOGUI_RANDOM_STEPS", "300"))
SEED = int(os.environ.get("RADIOGUI_RANDOM_SEED", "1"))


@pytest.fixture(scope="module")
def patients(demo_directory, sarcoma_directory):
    """A map from each patient directory to one stroke across its lesion per visit."""
    phantoms = {
        demo_directory: build_demo_patient(True),
        sarcoma_directory: build_sarcoma_patient(True),
    }
    return {
        directory: [visit.stroke for visit in phantom.compute_truth().visits]
        for directory, phantom in phantoms.items()
    }


@pytest.mark.qt_no_exception_capture
def test_main_window_with_random_actions_never_crashes_or_mixes_patients(
    patients, demo_directory, mock_detector, qtbot, monkeypatch, home
):
    visits = read_catalogue(demo_directory).patients[0].visits
    for index, (visit, stroke) in enumerate(zip(visits, patients[demo_directory], strict=True)):
        mock_detector.plant_lesion(visit.uid, stroke.midpoint, 12)
        mock_detector.plant_lesion(visit.uid, stroke.midpoint * (-1, 1 - index, 1), 4)
    runner = RandomActionRunner(lambda: WindowDriver(qtbot.waitUntil), patients, SEED)
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: runner.record_failure(error))
    runner.run_steps(STEP_COUNT)
    print(dict(runner.action_counts), len(runner.findings), "results")
    for failure in runner.errors:
        raise failure
    assert not (log := home / "logs" / "errors.log").exists(), log.read_text()


def test_job_result_after_patient_switch_is_discarded(window_driver, patients):
    (brain, strokes), (limb, _) = patients.items()
    window_driver.drop_path(brain)
    driver = window_driver.viewer_driver
    driver.scroll_to(strokes[-1].start)
    driver.press_keys("O")
    driver.drag_mouse(strokes[-1].start, strokes[-1].end)
    assert driver.get_roi()
    release, delivered = threading.Event(), []
    driver.session.submit_job("Slow", lambda study, progress: release.wait(), delivered.append)
    window_driver.window.workspace.panels["gbm-met"].classify_lesion()
    window_driver.window.open_path(limb)
    window_driver.wait_until(
        lambda: window_driver.viewer_driver.session is not driver.session, timeout=60_000
    )
    release.set()
    window_driver.wait_until_idle()
    assert not delivered
    assert not window_driver.viewer_driver.session.case.findings
    assert not window_driver.viewer_driver.session.case.rois


def test_close_case_releases_image_caches_and_threads(window_driver, patients):
    thread_count, caches = threading.active_count(), []
    for directory, strokes in [*patients.items()] * 2:
        window_driver.drop_path(directory)
        driver = window_driver.viewer_driver
        driver.scroll_to(strokes[-1].start)
        driver.press_keys("O")
        driver.drag_mouse(strokes[-1].start, strokes[-1].end)
        driver.press_keys("F5")
        caches.append(weakref.ref(driver.session.loader.cache))
        del driver
    window_driver.viewer_driver.press_keys("Ctrl+W")
    window_driver.wait_until_idle()
    gc.collect()
    assert [cache() for cache in caches] == [None] * 4
    assert (
        threading.active_count() <= thread_count + os.cpu_count()
    )  # one shared pool may have started
