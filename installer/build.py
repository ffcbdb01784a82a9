"""Build the self-contained application for this operating system, into dist/.

python installer/build.py
"""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

from launch import ROOT, install

INSTALLER, BUILD, DIST = ROOT / "installer", ROOT / "build", ROOT / "dist"
GENERATED = BUILD / "work" / "radiogui"  # where the spec file writes the icon and the notices


def run_command(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True, cwd=ROOT)


def freeze_application() -> str:
    """Run PyInstaller in a new environment, so nothing else is bundled; return the version."""
    shutil.rmtree(BUILD / "env", ignore_errors=True)
    python = install(BUILD / "env", "--reinstall-package", "radiogui", ".[bundle]")
    options = ("--noconfirm", "--clean", "--workpath", BUILD / "work", "--distpath", DIST)
    run_command(python, "-I", "-m", "PyInstaller", *options, INSTALLER / "radiogui.spec")
    return subprocess.check_output([python, "-m", "radiogui", "--version"], text=True).split()[1]


def create_package(version: str) -> Path:
    """Pack the frozen application as this system's installer, and return its path."""
    name = f"radiogui-{version}-{platform.system().lower()}-{platform.machine().lower()}"
    if sys.platform == "win32":
        script = INSTALLER / "windows.iss"
        run_command("iscc", f"/DVersion={version}", f"/O{DIST}", f"/F{name}", script)
        return DIST / f"{name}.exe"
    if sys.platform == "darwin":
        image, disk = DIST / f"{name}.dmg", BUILD / "disk"
        shutil.rmtree(disk, ignore_errors=True)
        run_command("ditto", DIST / "radiogui.app", disk / "radiogui.app")  # keeps signatures
        shutil.copy(GENERATED / "NOTICES.txt", disk)
        (disk / "Applications").symlink_to("/Applications")
        run_command("hdiutil", "create", "-ov", "-volname", "radiogui", "-srcfolder", disk, image)
        return image
    extras = (INSTALLER / "add-to-menu.sh", GENERATED / "radiogui.png", GENERATED / "NOTICES.txt")
    for extra in extras:
        shutil.copy(extra, DIST / "radiogui")
    return Path(shutil.make_archive(str(DIST / name), "gztar", DIST, "radiogui"))


if __name__ == "__main__":
    print(create_package(freeze_application()))
