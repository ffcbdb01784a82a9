"""Locate and run the external programs that tests use as references."""

import shutil
import subprocess
from pathlib import Path

import pytest


def require_program(name, package):
    """Return the path of executable ``name``, or skip the test if it is not installed."""
    return Path(shutil.which(name) or pytest.skip(f"needs {package}"))


def assert_valid_dicom(file, iod_name):
    """Validate ``file``; dciodvfy prints ``iod_name`` only if it could parse the file."""
    output = subprocess.run(
        [require_program("dciodvfy", "dicom3tools"), file], capture_output=True
    ).stderr
    lines = output.decode("latin-1").splitlines()
    assert iod_name in lines, lines
    assert not (errors := [line for line in lines if "Error" in line]), errors
