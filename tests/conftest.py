import os
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from radiogui.phantom.patients import build_demo_patient, build_sarcoma_patient
from tests.io.pacs.servers import MockPacs
from tests.thread_leaks import check_thread_leaks  # noqa: F401 - autouse fixture

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Omit the test's name, so that a quoted path cannot match an expected message."""
    return tmp_path_factory.mktemp("tmp")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test its own ``RADIOGUI_HOME`` for cases, classifiers and settings."""
    directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("RADIOGUI_HOME", str(directory))
    return directory


@pytest.fixture(scope="session")
def data():
    if not DATA_DIRECTORY.is_dir():
        pytest.skip("needs the real scans in ../shared/data")
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Return ``build_once(name, populate)``, which populates a directory once per run."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def get_directory(name, populate):
        directory = root / f"once-{name}"
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                directory.mkdir(exist_ok=True)
                populate(directory)
                (root / f"{name}.done").touch()
        return directory

    return get_directory


@pytest.fixture(scope="session")
def unpack_dataset(data, build_once):
    """Return a function that extracts a named data set to a shared, read-only directory."""

    def get_directory(name):
        def extract_archive(directory):
            with tarfile.open(next(data.rglob(f"{name}.tar.xz"))) as archive:
                archive.extractall(directory)

        return build_once(name, extract_archive) / name

    return get_directory


@pytest.fixture(scope="session")
def gbm_directory(data):
    """The NIfTI images and expert labels of the patient in the "gbm-study" data set."""
    return data / "tumours" / "gbm-ucsf-pdgm-0004"


@pytest.fixture(scope="session")
def demo_directory(build_once):
    """The coarse demonstration patient, as DICOM. Read only."""
    return build_once("demo-coarse", build_demo_patient(coarse=True).write_dicom)


@pytest.fixture(scope="session")
def sarcoma_directory(build_once):
    """The coarse sarcoma patient, as DICOM. Read only."""
    return build_once("sarcoma-coarse", build_sarcoma_patient(coarse=True).write_dicom)


@pytest.fixture
def mock_pacs():
    with closing(MockPacs()) as pacs:
        yield pacs


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report
