"""Regenerate the manual's screenshots from synthetic patients: ``python docs/images/make.py``."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from radiogui.core.diameters import Line
from radiogui.core.records import Role
from radiogui.model.demo import open_demo
from radiogui.model.export import pdf_report
from radiogui.model.jobs import JobRunner
from radiogui.model.viewer.layouts import PaneLayout
from radiogui.phantom.cohorts import generate_cohort, write_cohort
from radiogui.views.application import configure_application
from radiogui.views.cohort.window import CohortWindow
from radiogui.views.main_window import MainWindow
from radiogui.views.viewer.area import ViewerArea

_IDLE_S = 0.7  # longer than any pause between one job and the next
_PAGE_WIDTH_PX = 800
_PHANTOM_COUNT = 30


def wait_until_idle(jobs: JobRunner) -> None:
    last_busy = time.monotonic()
    while time.monotonic() < last_busy + _IDLE_S:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)
        if not jobs.idle:
            last_busy = time.monotonic()


def save_image(image: Image.Image, name: str) -> None:
    """Save ``image`` in 256 colours, which takes a third of the space."""
    quantised = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    quantised.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


def capture_widget(widget: QWidget, jobs: JobRunner, name: str) -> None:
    wait_until_idle(jobs)
    save_image(ImageQt.fromqpixmap(widget.grab()), name)


def drag_line(area: ViewerArea, line: Line) -> None:
    view = area.views[0]
    shown = area.viewer.get_displayed_slice(view.pane)
    assert shown
    projection = area.viewer.compute_projection(shown, view.event_filter.size_px)
    ends = projection.to_screen(shown.section.to_pixel(np.array([line.start, line.end])))
    start, end = (QPointF(*point).toPoint() for point in ends)
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=end)


def capture_reading(window: MainWindow) -> None:
    jobs, demo = window.jobs, open_demo()
    window.open_demo()
    wait_until_idle(jobs)
    workspace = window.workspace
    assert workspace
    session, area = workspace.session, workspace.viewer_area
    area.suggest_strokes(demo.strokes)
    for visit in demo.patient.visits:
        session.select(visit)
        wait_until_idle(jobs)
        drag_line(area, demo.strokes[visit.uid])
        wait_until_idle(jobs)
        assert session.case.list_lesions(visit), area.viewer.notice
        if visit == demo.visit:
            workspace.panels[demo.question].classify_lesion()
            capture_widget(window, jobs, "window")
            pages = pdf_report.render_preview(
                session.loader, visit, pdf_report.DRAFT_OPTIONS, _PAGE_WIDTH_PX
            ).pages
            save_image(Image.fromarray(pages[0]), "report")
    area.toolbox.select_tool(area.toolbox.window_tool)
    area.viewer.set_layout(PaneLayout.PRIOR)
    workspace.tabs.setCurrentIndex(workspace.tabs.count() - 1)
    capture_widget(window, jobs, "follow-up")


def capture_training(jobs: JobRunner, directory: Path) -> None:
    members = generate_cohort("gbm-met", _PHANTOM_COUNT, coarse=True)
    members = [replace(m, phantom=replace(m.phantom, roles=(Role.T1C,))) for m in members]
    window = CohortWindow(jobs, lambda: None)
    window.show()
    window.training.show_method("shape")
    wait_until_idle(jobs)
    window.editor.import_table(write_cohort(members, directory))
    wait_until_idle(jobs)
    window.training.name.setText("Shape, on phantoms")
    window.training.variants["classifier"].setCurrentText("naive-bayes")
    window.training.train_button.click()
    capture_widget(window, jobs, "cohort")
    window.close()


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RADIOGUI_HOME"] = scratch  # keeps the user's cases out of the screenshots
        application = QApplication([])
        configure_application(application)
        window = MainWindow()
        window.show()
        capture_reading(window)
        capture_training(window.jobs, Path(scratch, "phantoms"))
        window.close()


if __name__ == "__main__":
    main()
