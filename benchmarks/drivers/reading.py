"""Read patients in the real window with real events, and print what each step took as JSON."""

import json
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil
from PySide6.QtCore import QDeadlineTimer, QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from radiogui.core.diameters import Line
from radiogui.views.application import configure_application
from tests.views.window_driver import WindowDriver


def wait_until(condition: Callable[[], object], timeout: int = 60_000) -> None:
    """Run the event loop until ``condition`` is true. Raise `TimeoutError` after ``timeout`` ms."""
    loop, poll, deadline = QEventLoop(), QTimer(interval=4), QDeadlineTimer(timeout)
    poll.timeout.connect(loop.quit)
    poll.start()
    loop.exec()
    while not condition():
        if deadline.hasExpired():
            raise TimeoutError(f"{condition} was still false after {timeout} ms")
        loop.exec()


class StepProfiler:
    """Record each step's duration, longest event-loop stall and peak memory."""

    def __init__(self, driver: WindowDriver) -> None:
        self.seconds: dict[str, float] = {}
        self.stalls: dict[str, float] = {}
        self.memory: dict[str, int] = {}
        self._driver, self._step, self._last_tick = driver, "", time.perf_counter()
        self._process = psutil.Process()
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_tick)
        self._timer.start()

    def run_step(self, name: str, action: Callable[[], object]) -> None:
        self._step = name
        self._last_tick = start = time.perf_counter()
        action()
        self._driver.wait_until_idle()
        self.seconds[name] = max(self.seconds.get(name, 0), time.perf_counter() - start)
        deadline = time.perf_counter() + 0.3  # plots are drawn after their job has ended
        wait_until(lambda: time.perf_counter() > deadline)

    def _on_tick(self) -> None:
        now = time.perf_counter()
        self.stalls[self._step] = max(self.stalls.get(self._step, 0), now - self._last_tick)
        self._last_tick = now
        rss = self._process.memory_info().rss
        self.memory[self._step] = max(self.memory.get(self._step, 0), rss)


def read_patient(
    driver: WindowDriver, profiler: StepProfiler, directory: Path, pdf: Path, all_steps: bool
) -> None:
    strokes = msgspec.json.decode(directory.with_suffix(".json").read_bytes(), type=list[Line])
    profiler.run_step("open", lambda: driver.drop_path(directory))
    workspace, viewer_driver = driver.window.workspace, driver.viewer_driver
    visits = list(zip(viewer_driver.session.case.patient.visits, strokes, strict=True))
    for visit, stroke in visits if all_steps else visits[:1]:
        profiler.run_step("open a visit", lambda visit=visit: viewer_driver.session.select(visit))
        profiler.run_step("scroll", lambda stroke=stroke: viewer_driver.scroll_to(stroke.start))
        profiler.run_step("pick the tool", lambda: viewer_driver.press_keys("O"))
        profiler.run_step(
            "stroke", lambda stroke=stroke: viewer_driver.drag_mouse(stroke.start, stroke.end)
        )
        assert viewer_driver.get_roi()
    for question in ("gbm-met", "psp-ttp", "necrosis") if all_steps else ("gbm-met",):
        profiler.run_step("change tab", lambda question=question: workspace.show_question(question))
        profiler.run_step(f"classify {question}", lambda: viewer_driver.click_button("Classify"))
    if all_steps:
        profiler.run_step(
            "follow-up", lambda: workspace.tabs.setCurrentIndex(workspace.tabs.count() - 1)
        )
    profiler.run_step("export", lambda: driver.export_pdf(pdf).reject())
    driver.activate_window()
    assert pdf.exists()


def main(output_directory: str, mode: str, *directories: str) -> None:
    app = QApplication([])
    configure_application(app)
    driver = WindowDriver(wait_until)
    profiler, usage = StepProfiler(driver), []
    for index, directory in enumerate(directories):
        read_patient(
            driver,
            profiler,
            Path(directory),
            Path(output_directory) / f"{index}.pdf",
            mode == "everything",
        )
        usage.append((psutil.Process().memory_info().rss, threading.active_count()))
    driver.close_window()
    metrics = {"seconds": profiler.seconds, "stalls": profiler.stalls, "memory": profiler.memory}
    print(json.dumps({**metrics, "after": usage}))


main(*sys.argv[1:])
