from PySide6.QtCore import QObject, Qt, QThread

from radiogui.views.widgets.subscription import DebounceTimer


def test_debounce_timer_called_again_restarts_its_delay():
    parent = QObject()
    timer = DebounceTimer(parent, lambda: None, 10_000)
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer()
    QThread.msleep(300)
    remaining_ms = timer.remainingTime()
    timer()
    assert timer.remainingTime() > remaining_ms
    timer.stop()


def test_debounce_timer_called_repeatedly_runs_callback_once(qtbot):
    parent, calls = QObject(), []
    timer = DebounceTimer(parent, lambda: calls.append(True))
    for _ in range(3):
        timer()
    assert not calls
    qtbot.waitUntil(lambda: not timer.isActive())
    assert calls == [True]
