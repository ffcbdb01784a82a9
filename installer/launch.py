"""Run radiogui from a checkout. Any Python from 3.9 starts this; uv supplies the pinned one.

python installer/launch.py            the demo patient; with no display, its report
python installer/launch.py test       the tests; further arguments go to pytest
python installer/launch.py ARGUMENTS  any radiogui command
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def find_uv() -> str:
    """Return the path of uv, installing it into the checkout if it is not on the PATH."""
    target = ROOT / ".uv"
    search_path = os.pathsep.join([str(target / "bin"), os.environ.get("PATH", "")])
    if not shutil.which("uv", path=search_path):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--only-binary=:all:", "--upgrade"]
        subprocess.call([*pip, "--target", str(target), "uv"], stdout=sys.stderr)
    return shutil.which("uv", path=search_path) or sys.exit(
        "pip could not install uv: install it from https://docs.astral.sh/uv and run this again."
    )


def create_environment(uv: str, environment: Path) -> None:
    """Replace ``environment`` with an empty one, downloading the pinned Python if it is absent."""
    print("Installing radiogui's libraries, once.", file=sys.stderr, flush=True)
    for action in (["find", "--system"], ["install", "--no-bin"]):
        command = [uv, "python", *action, PYTHON_VERSION]
        if subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0:
            break
    else:
        sys.exit(
            f"Python {PYTHON_VERSION} is not installed and could not be downloaded: install it "
            "from https://www.python.org/downloads and run this again."
        )
    shutil.rmtree(environment, ignore_errors=True)
    if subprocess.call([uv, "venv", "-q", "--python", PYTHON_VERSION, str(environment)], cwd=ROOT):
        sys.exit(f"Cannot create {environment}; uv gives the reason above.")


def install(environment: Path, *requirements: str) -> Path:
    """Install ``requirements`` at their tested versions, and return the environment's Python.

    An environment that uv did not create for the pinned Python version is rebuilt.
    """
    uv = find_uv()
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    configuration = (environment / "pyvenv.cfg").read_text("utf-8") if python.exists() else ""
    if "uv = " not in configuration or f"version_info = {PYTHON_VERSION}" not in configuration:
        create_environment(uv, environment)
    pip = [uv, "pip", "install", "-q", "--python", str(python), "-c", "constraints.txt"]
    if subprocess.call([*pip, *requirements], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; uv gives the reason above.")
    return python


def run_tests(arguments: list[str]) -> int:
    """Run pytest with ``arguments``, without the window's tests where Qt cannot load."""
    python = str(install(ENVIRONMENT, "-e", ".[test,lint]"))
    query = "from radiogui.cli import display; print(display.check_qt_libraries(False), end='')"
    qt_error = subprocess.check_output([python, "-c", query], text=True)
    if qt_error and os.environ.get("CI"):
        sys.exit(qt_error)
    without_qt = ["-p", "no:pytest-qt", "--ignore", "tests/views"] if qt_error else []
    pytest = [python, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4"]
    status = subprocess.call([*pytest, *without_qt, *arguments], cwd=ROOT)
    if qt_error:
        print(f"The window's tests did not run. {qt_error}", file=sys.stderr)
    return status


def main(arguments: list[str]) -> int:
    # Without bytecode caches, every start takes twice as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments[:1] == ["test"]:
        return run_tests(arguments[1:])
    python = install(ENVIRONMENT, "-e", ".")
    command = [str(python), "-m", "radiogui", *(arguments or ["demo"])]
    if os.name != "nt":
        os.execv(python, command)  # so that signals reach radiogui itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
