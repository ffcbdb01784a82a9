import threading
from types import SimpleNamespace

import numpy as np
import pytest

from radiogui.core.records import Alignment
from radiogui.model.case.session import Session
from tests.views.viewer import sphere_patient
from tests.views.viewer.viewer_driver import create_viewer_driver


@pytest.fixture
def open_viewer(qtbot):
    drivers = []

    def create_driver(session):
        drivers.append(create_viewer_driver(session, qtbot.waitUntil))
        return drivers[-1]

    yield create_driver
    for driver in drivers:
        if driver.viewer.panes:
            driver.area.release_resources()
        driver.session.close()
        driver.window.close()
        driver.window.deleteLater()


@pytest.fixture
def mock_registration(monkeypatch):
    """Replace registration with the true poses. A test can block it or make it fail."""
    control = SimpleNamespace(allowed=threading.Event(), failing=set())
    control.allowed.set()

    def register(fixed, moving, progress):
        control.allowed.wait(60)
        progress(1, "")
        uids = [
            next(uid for uid, (grid, _) in sphere_patient.SERIES.items() if grid is volume.grid)
            for volume in (moving, fixed)
        ]
        if uids[0] in control.failing:
            return Alignment.from_matrix(np.eye(4), "The images do not match.")
        return Alignment.from_matrix(sphere_patient.compute_true_alignment(*uids))

    monkeypatch.setattr("radiogui.analysis.registration.rigid.register_rigid", register)
    monkeypatch.setattr(
        "radiogui.model.case.loader.CaseLoader.compute_template_affine", lambda *_: None
    )
    yield control
    control.allowed.set()


@pytest.fixture
def open_sphere_patient(open_viewer, jobs, mock_registration, tmp_path):
    return lambda **options: open_viewer(
        Session(sphere_patient.make_patient(**options), tmp_path, jobs)
    )


@pytest.fixture
def driver(open_sphere_patient):
    """A viewer at the sphere's central slice, with T1c, FLAIR, T2 and ADC in views 0 to 3."""
    viewer_driver = open_sphere_patient()
    viewer_driver.wait_until_idle()
    viewer_driver.scroll_to(sphere_patient.SPHERE_CENTRE)
    return viewer_driver
