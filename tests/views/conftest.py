import pytest

from radiogui.model.case.headless_input import read_catalogue, select_patient
from radiogui.model.case.session import Session
from radiogui.views.theme import apply_theme
from radiogui.views.widgets.job_progress import create_gui_jobs
from tests.detector import mock_detector, shipped_detector  # noqa: F401 - fixtures
from tests.views.qt_leaks import check_qt_leaks  # noqa: F401 - autouse fixture
from tests.views.window_driver import WindowDriver


@pytest.fixture(scope="session", autouse=True)
def application_theme(qapp):
    apply_theme(qapp)


@pytest.fixture
def jobs(qtbot):
    """A job runner that fails the test on any unhandled job error."""
    jobs, failures = create_gui_jobs(), []
    jobs.failed.connect(failures.append)
    yield jobs
    jobs.shut_down(120)
    qtbot.waitUntil(lambda: jobs.idle, timeout=120_000)
    assert not failures


@pytest.fixture
def wait_until_idle(qtbot, jobs):
    """A function that blocks until no job is running."""
    return lambda: qtbot.waitUntil(lambda: jobs.idle, timeout=300_000)


@pytest.fixture
def open_session(jobs):
    sessions = []

    def create_session(path):
        sessions.append(Session(select_patient(read_catalogue(path)), path, jobs))
        return sessions[-1]

    yield create_session
    for session in sessions:
        session.close()


@pytest.fixture
def window_driver(qtbot):
    driver = WindowDriver(qtbot.waitUntil)
    yield driver
    driver.close_window()
