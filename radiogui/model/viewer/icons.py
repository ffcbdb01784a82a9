"""Locate icon files for the views, which do not access the file system themselves."""

from pathlib import Path

from radiogui.io.directories import get_resource_path


def get_icon_path(name: str) -> Path:
    return get_resource_path("icons", f"{name}.svg")
