"""Define the progress callback, through which long operations are also cancelled."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the completed fraction and a status message. May raise `Cancelled`."""


def ignore_progress(fraction: float, message: str) -> None:
    """Discard a progress report."""


def scale_progress(progress: Progress, start: float, stop: float) -> Progress:
    """Return a callback that maps 0 to 1 onto ``start`` to ``stop`` of ``progress``."""
    return lambda fraction, message: progress(start + (stop - start) * fraction, message)
