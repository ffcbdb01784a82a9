"""Time a slice change and a brush step at 512 x 512 with a mask, against bare pyqtgraph.

Each is timed from the Qt event to the end of painting, in views of the same size.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget
from scipy import ndimage

from benchmarks.timing import DATA_DIRECTORY, BenchmarkResult
from radiogui.analysis.imaging.slicing import DisplayStack
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume, write_volume
from radiogui.model.case.headless_input import read_catalogue, select_patient
from radiogui.model.case.session import Session
from radiogui.model.tools.brush import BrushTool
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.layouts import PaneLayout
from radiogui.views.theme import apply_theme
from radiogui.views.viewer.area import ViewerArea
from radiogui.views.widgets.job_progress import create_gui_jobs

STEP_COUNT = 300
_SLICE_COUNT = 32
_LEFT, _NO_MODIFIERS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def run() -> list[BenchmarkResult]:
    app = QApplication.instance() or QApplication(["radiogui", "-platform", "offscreen"])
    apply_theme(app)
    image, lesion = _load_tumour()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["RADIOGUI_HOME"] = directory
        write_volume(image, Path(directory, "t1c.nii"))
        path, jobs = Path(directory, "t1c.nii"), create_gui_jobs()
        session = Session(select_patient(read_catalogue(path)), path, jobs)
        case = session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, lesion)
        session.commit_edit("Import mask", case)
        area = ViewerArea(session)
        area.viewer.set_layout(PaneLayout.ONE)
        area.resize(780, 700)
        area.show()
        while not jobs.idle:
            app.processEvents()
        try:
            return _benchmark_viewer(area, image, lesion)
        finally:
            area.release_resources()
            session.close()


def _load_tumour() -> tuple[Volume, Mask]:
    """Load the slices through a real glioblastoma, upsampled to 512 x 512."""
    case = DATA_DIRECTORY / "tumours" / "gbm-ucsf-pdgm-0004"
    t1c, labels = (read_volume(case / f"{name}.nii.gz") for name in ("t1c", "seg"))
    stack = DisplayStack.from_grid(t1c.grid)
    middle = stack.find_slice_index(Mask(labels.data > 0, labels.grid).centroid)
    sections = [stack.get_slice(middle - _SLICE_COUNT // 2 + n) for n in range(_SLICE_COUNT)]

    def upsample_slices(volume: Volume, order: int) -> np.ndarray:
        slices = np.array([section.sample_image(volume) for section in sections])
        return ndimage.zoom(slices, (1, *(512 / np.array(slices.shape[1:]))), order=order).T

    grid = Grid.from_spacing((512, 512, _SLICE_COUNT), (0.45, 0.45, 3))
    return Volume(upsample_slices(t1c, 1), grid), Mask(upsample_slices(labels, 0) > 0, grid)


def _benchmark_viewer(area: ViewerArea, image: Volume, lesion: Mask) -> list[BenchmarkResult]:
    app, viewer = QApplication.instance(), area.viewer
    app.processEvents()
    view, shown = area.views[0], viewer.get_displayed_slice()
    window = viewer.get_window(shown.source, shown.image)
    slices = np.ascontiguousarray(image.data.T)
    masks = np.ascontiguousarray(lesion.data.T, np.uint8)

    peer_view = pg.GraphicsView()
    box = pg.ViewBox(lockAspect=True, invertY=True)
    grey, overlay = (pg.ImageItem(axisOrder="row-major") for _ in range(2))
    overlay.setLookupTable(np.array([(0, 0, 0, 0), (255, 120, 90, 40)], np.uint8))
    peer_view.setCentralItem(box)
    box.addItem(grey)
    box.addItem(overlay)
    box.setRange(xRange=(0, 512), yRange=(0, 512), padding=0)
    peer_view.resize(view.size())
    peer_view.show()

    def scroll_peer(step: int) -> None:
        grey.setImage(slices[_get_slice_index(step + 1)], autoLevels=False, levels=window)
        overlay.setImage(masks[_get_slice_index(step + 1)], autoLevels=False, levels=(0, 1))

    def scroll_viewer(step: int) -> None:
        key = (
            Qt.Key.Key_Up
            if _get_slice_index(step + 1) > _get_slice_index(step)
            else Qt.Key.Key_Down
        )
        app.sendEvent(view, QKeyEvent(QEvent.Type.KeyPress, key, _NO_MODIFIERS))

    viewer.set_position(SeriesPoint(shown.source.series, image.grid.to_world((256, 256, 0))))
    scroll_s = _measure_p95(scroll_viewer, scroll_peer)
    correlation = np.corrcoef(_grab_centre(view).ravel(), _grab_centre(peer_view).ravel())[0, 1]

    def send_mouse_event(kind: QEvent.Type, step: int) -> None:
        position = QPointF(
            *(np.array([view.width(), view.height()]) / 2 + 150 * _get_circle_point(step))
        )
        app.sendEvent(
            view.viewport(), QMouseEvent(kind, position, position, _LEFT, _LEFT, _NO_MODIFIERS)
        )

    rows, columns = np.ogrid[-9:10, -9:10]
    disc, painted = rows**2 + columns**2 <= 81, masks[_get_slice_index(STEP_COUNT)]

    def paint_peer(step: int) -> None:
        x, y = np.rint(256 + 120 * _get_circle_point(step)).astype(int)
        painted[y - 9 : y + 10, x - 9 : x + 10] |= disc
        overlay.setImage(painted, autoLevels=False, levels=(0, 1))

    area.toolbox.select_tool(
        next(tool for tool in area.toolbox.tools if isinstance(tool, BrushTool))
    )
    send_mouse_event(QEvent.Type.MouseButtonPress, 0)
    paint_s = _measure_p95(lambda step: send_mouse_event(QEvent.Type.MouseMove, step), paint_peer)
    peer_view.close()
    peer = "bare pyqtgraph"
    return [
        BenchmarkResult(
            "Slice change, p95",
            scroll_s[0],
            peer,
            scroll_s[1],
            0.5,
            f"pixels r = {correlation:.3f}",
        ),
        BenchmarkResult("Brush step, p95", paint_s[0], peer, paint_s[1], 0.5),
    ]


def _get_slice_index(step: int) -> int:
    return _SLICE_COUNT - 1 - abs(step % (2 * _SLICE_COUNT - 2) - (_SLICE_COUNT - 1))


def _get_circle_point(step: int) -> np.ndarray:
    return np.array([np.cos(step / 50), np.sin(step / 50)])


def _measure_p95(*jobs: Callable[[int], None]) -> list[float]:
    seconds = np.zeros((len(jobs), STEP_COUNT))
    for step in range(STEP_COUNT):
        for n, job in enumerate(jobs):
            start = time.perf_counter()
            job(step)
            for _ in range(3):  # the change is noted, then the scene is rebuilt, then painted
                QApplication.processEvents()
            seconds[n, step] = time.perf_counter() - start
    return np.percentile(seconds, 95, axis=1).tolist()


def _grab_centre(widget: QWidget) -> np.ndarray:
    """Return the grey levels of ``widget``, excluding the corner annotations."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
    greys = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return greys[80:-80, 100 : image.width() - 100].astype(float)
