"""Locate the application's resources and per-user data."""

import os
from pathlib import Path

import platformdirs

from radiogui.io.atomic_write import make_directory

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def get_resource_path(*parts: str) -> Path:
    """Return a resource's path: inside the package in a wheel, beside it in a checkout."""
    bundled = _PACKAGE_DIRECTORY / "resources"
    return (bundled if bundled.is_dir() else _PACKAGE_DIRECTORY.parent / "resources").joinpath(
        *parts
    )


def get_user_directory(name: str) -> Path:
    """Create and return the private directory ``name``, under ``RADIOGUI_HOME`` if set."""
    home = os.environ.get("RADIOGUI_HOME") or platformdirs.user_data_dir("radiogui", False)
    return make_directory(make_directory(Path(home), 0o700) / name, 0o700)
