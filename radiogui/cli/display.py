"""Check for a display and Qt's system libraries, and open the window."""

import ctypes
import os
import sys
from pathlib import Path

from radiogui.core.errors import RadioguiError

# System libraries that the Qt wheel does not bundle: library, Debian package, Fedora package.
_QT_LIBRARIES = (
    ("libEGL.so.1", "libegl1", "libglvnd-egl"),
    ("libGL.so.1", "libgl1", "libglvnd-glx"),
    ("libdbus-1.so.3", "libdbus-1-3", "dbus-libs"),
    ("libfontconfig.so.1", "libfontconfig1", "fontconfig"),
    ("libglib-2.0.so.0", "libglib2.0-0", "glib2"),
    ("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon"),
)
_X11_LIBRARIES = (
    ("libX11-xcb.so.1", "libx11-xcb1", "libX11-xcb"),
    ("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    ("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    ("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    ("libxcb-randr.so.0", "libxcb-randr0", "libxcb"),
    ("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    ("libxcb-sync.so.1", "libxcb-sync1", "libxcb"),
    ("libxcb-xfixes.so.0", "libxcb-xfixes0", "libxcb"),
    ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
)


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") in ("offscreen", "minimal"):
        return False
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def check_qt_libraries(on_screen: bool) -> str:
    """Return a message naming the Linux packages that Qt is missing, or "" if none is."""
    if sys.platform != "linux":
        return ""
    x11 = on_screen and not os.environ.get("WAYLAND_DISPLAY")
    missing = [
        row
        for row in _QT_LIBRARIES + (_X11_LIBRARIES if x11 else ())
        if not _can_load_library(row[0])
    ]
    if not missing:
        return ""
    debian, fedora = (" ".join(dict.fromkeys(row[n] for row in missing)) for n in (1, 2))
    return (
        f"The window needs libraries that are not installed: run `sudo apt install {debian}` "
        f"(on Fedora, `sudo dnf install {fedora}`)."
    )


def open_window(path: str | None = None, demo: bool = False) -> int:
    if path and not Path(path).exists():
        raise RadioguiError(f"{path} is neither a command (see radiogui --help) nor a file.")
    if not has_display() and not os.environ.get("QT_QPA_PLATFORM"):
        raise RadioguiError("There is no display for the window; radiogui --help lists commands.")
    if message := check_qt_libraries(has_display()):
        raise RadioguiError(message)

    from radiogui.views.application import run_application

    return run_application(Path(path) if path else None, demo)


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
