"""Run the real command, and exit as soon as it has painted a slice."""

import os
import sys

from radiogui.cli.main import main


def install_exit_hook() -> None:
    from radiogui.views.viewer.slice_view import SliceView

    paint = SliceView.paintEvent

    def paint_and_exit(view, event):
        paint(view, event)
        if view.captions and view._render_state:
            os._exit(0)

    SliceView.paintEvent = paint_and_exit


install_exit_hook()
sys.exit(main(sys.argv[1:]) or 1)
