"""Turn termination signals into an interrupt, so that cleanup code runs before the process ends."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Terminated(KeyboardInterrupt):
    """Raised in the main thread on a termination signal."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number


def list_termination_signals() -> list[signal.Signals]:
    """Return this platform's termination signals, except ignored ones (SIGHUP under nohup)."""
    return [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
        and signal.getsignal(number) is not signal.SIG_IGN
    ]


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Raise `Terminated` inside the block on a termination signal.

    Further signals are then ignored, so that they cannot abort cleanup or exit handlers.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = list_termination_signals() if is_main_thread else []
    handlers = {number: signal.signal(number, _raise_terminated) for number in numbers}
    try:
        yield
    except Terminated:
        handlers = dict.fromkeys(numbers, signal.SIG_IGN)
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _raise_terminated(signal_number: int, frame: FrameType | None) -> None:
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise Terminated(signal_number)
