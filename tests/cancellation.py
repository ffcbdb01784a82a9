"""Build progress callbacks that simulate cancellation."""

from radiogui.core.errors import Cancelled


def make_cancelling_progress(min_fraction):
    """Return a progress callback that raises ``Cancelled`` from ``min_fraction`` on."""

    def progress(fraction, message):
        if fraction >= min_fraction:
            raise Cancelled

    return progress
