"""Run the launcher's environment handling with the real uv, offline, in a copy of the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "installer", tmp_path / "installer")
    shutil.copy(ROOT / ".python-version", tmp_path)
    (tmp_path / "constraints.txt").touch()
    return tmp_path


def install_nothing(checkout):
    script = "import launch; print(launch.install(launch.ENVIRONMENT, '-r', 'constraints.txt'))"
    search_path = os.pathsep.join(
        [str(Path(find_uv_bin()).parent), str(Path(sys.executable).resolve().parent)]
    )
    return subprocess.run(
        [sys.executable, "-c", script],
        cwd=checkout / "installer",
        env={**os.environ, "PATH": search_path, "UV_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )


def test_install_rebuilds_an_earlier_release_environment_only_once(checkout):
    venv.create(checkout / ".venv", symlinks=os.name != "nt")
    marker = checkout / ".venv" / "marker"
    marker.touch()
    assert install_nothing(checkout).returncode == 0
    assert not marker.exists()
    marker.touch()
    python = install_nothing(checkout).stdout.strip()
    assert marker.exists()
    version = subprocess.check_output([python, "--version"], text=True)
    assert version.startswith(f"Python {(ROOT / '.python-version').read_text().strip()}.")


def test_install_without_the_pinned_python_names_the_version_and_the_remedy(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    process = install_nothing(checkout)
    assert process.returncode == 1
    assert process.stderr.splitlines()[1:] == [
        "Python 3.99 is not installed and could not be downloaded: install it from "
        "https://www.python.org/downloads and run this again."
    ]
