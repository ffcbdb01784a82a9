"""Fail a test that leaves a widget alive or a timer active."""

import gc

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid


def list_active_timers():
    """Return the active timers that Python created, with or without a parent."""
    timers = (item for item in gc.get_objects() if issubclass(type(item), QTimer))
    return [timer for timer in timers if isValid(timer) and timer.isActive()]


def delete_unreferenced_objects():
    """Deliver pending events and `deleteLater` calls, then collect reference cycles."""
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()


@pytest.fixture(autouse=True)
def check_qt_leaks(qapp, request):
    """Fail if a top-level widget or an active timer outlives the test that created it.

    Garbage is collected only here, on the GUI thread, as in the application: a widget freed on a
    job's thread crashes Qt.
    """
    existing_objects = {*qapp.topLevelWidgets(), *list_active_timers()}
    gc.disable()
    yield
    request.node.funcargs.clear()  # pytest keeps fixture values until teardown has ended
    delete_unreferenced_objects()
    gc.enable()
    widgets = [widget for widget in qapp.topLevelWidgets() if widget not in existing_objects]
    timers = [timer for timer in list_active_timers() if timer not in existing_objects]
    messages = [
        f"Leaked {kind}: {sorted(type(item).__name__ for item in leaked)}"
        for kind, leaked in (("widgets", widgets), ("timers", timers))
        if leaked
    ]
    for timer in timers:  # so that it cannot fire in a later test
        timer.stop()
    if messages:
        pytest.fail("; ".join(messages), pytrace=False)
