"""Run the leak fixtures on tests that leak, in a separate pytest process."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SAMPLE_TESTS = """
import threading

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from tests import thread_leaks

thread_leaks.JOIN_TIMEOUT_S = 0.1
retained = []


def test_thread():
    threading.Thread(target=threading.Event().wait, name="blocked", daemon=True).start()


def test_widget():
    retained.append(QWidget())


def test_timer():
    retained.append(QTimer())
    retained[-1].start(60_000)


def test_cleanup(qtbot):
    thread, widget, timer = threading.Thread(), QWidget(), QTimer()
    retained.extend([thread, widget, timer])
    thread.start()
    qtbot.addWidget(widget)
    timer.start(60_000)
    timer.stop()
"""


@pytest.fixture(scope="module")
def error_messages(tmp_path_factory):
    """Map the name of each sample test to its error messages."""
    directory = tmp_path_factory.mktemp("leaks")
    test_file, report_file = directory / "test_sample.py", directory / "report.xml"
    test_file.write_text(SAMPLE_TESTS)
    plugins = ["-p", "tests.thread_leaks", "-p", "tests.views.qt_leaks"]
    command = [sys.executable, "-m", "pytest", *plugins, f"--junitxml={report_file}", test_file]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120, check=False)
    assert process.returncode == pytest.ExitCode.TESTS_FAILED
    return {
        case.get("name"): [error.get("message") for error in case]
        for case in ElementTree.parse(report_file).iter("testcase")
    }


@pytest.mark.parametrize(
    ("test_name", "expected"),
    [
        ("test_thread", "Leaked threads: ['blocked']"),
        ("test_widget", "Leaked widgets: ['QWidget']"),
        ("test_timer", "Leaked timers: ['QTimer']"),
    ],
)
def test_leak_check_with_leaked_resource_fails_and_names_it(error_messages, test_name, expected):
    (message,) = error_messages[test_name]
    assert expected in message


def test_leak_check_after_cleanup_passes_despite_earlier_leaks(error_messages):
    assert error_messages["test_cleanup"] == []
