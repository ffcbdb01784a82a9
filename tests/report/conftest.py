import subprocess

import pytest

from tests.programs import require_program


@pytest.fixture
def poppler(tmp_path):
    """Return a function that runs a Poppler tool on PDF bytes and returns its output."""

    def run_tool(name, pdf, *arguments):
        (tmp_path / "read.pdf").write_bytes(pdf)
        command = [require_program(name, "poppler-utils"), tmp_path / "read.pdf", *arguments]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout

    return run_tool
