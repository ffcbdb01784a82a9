"""Set up the Qt application: theme, garbage collection, signal and exception handlers."""

import gc
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QMessageLogContext, QObject, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from radiogui.model.termination import list_termination_signals
from radiogui.views.main_window import MainWindow
from radiogui.views.theme import apply_theme, load_icon

# Each Qt call releases the GIL. At the default 5 ms, a busy job thread holds it too long.
_SWITCH_INTERVAL_S = 0.0003


class GarbageCollectionTimer(QTimer):
    """Collect garbage on the GUI thread only: freeing a widget elsewhere crashes Qt."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._module_count = 0
        self.timeout.connect(self._collect_garbage)
        self.start(500)

    def _collect_garbage(self) -> None:
        """Collect, or freeze all objects after new imports, which take 0.1 s to scan."""
        if len(sys.modules) == self._module_count:
            gc.collect()
        else:
            self._module_count = len(sys.modules)
            gc.freeze()


def configure_application(app: QApplication) -> None:
    app.setApplicationName("radiogui")
    app.setWindowIcon(load_icon("radiogui"))
    apply_theme(app)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    GarbageCollectionTimer(app)


def run_application(path: Path | None, demo: bool) -> int:
    gc.disable()
    previous_handler = qInstallMessageHandler(_exit_on_fatal_message)
    app = QApplication(["radiogui"])
    qInstallMessageHandler(previous_handler)
    configure_application(app)
    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: window.show_failure(error)
    for signal_number in (signal.SIGINT, *list_termination_signals()):
        signal.signal(signal_number, lambda number, frame: window.close())
    if demo:
        window.open_demo()
    elif path:
        window.open_path(path)
    window.showMaximized()
    return app.exec()


def _exit_on_fatal_message(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    if kind is QtMsgType.QtFatalMsg:  # Qt would abort next
        print("The window cannot open, as the display does not answer.", file=sys.stderr)
        os._exit(1)
