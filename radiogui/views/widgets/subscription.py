"""Subscribe widgets to model signals, and coalesce their updates."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from radiogui.model.signal import Signal


class DebounceTimer(QTimer):
    """Run ``callback`` once, ``delay_ms`` after the last of any number of calls."""

    def __init__(self, parent: QObject, callback: Callable[[], object], delay_ms: int = 0) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.setInterval(delay_ms)
        self.timeout.connect(callback)

    def __call__(self) -> None:
        self.start()


def subscribe_widget(widget: QObject, signal: Signal[[]], listener: Callable[[], object]) -> None:
    """Connect ``listener`` to ``signal`` until ``widget`` is destroyed."""
    signal.connect(listener)
    widget.destroyed.connect(lambda: signal.disconnect(listener))
