# PyInstaller's recipe. A directory, not one file: it starts sooner, and Qt's libraries stay
# separate files that a user can replace, as the LGPL requires.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

import radiogui
from radiogui.model.notices import read_notices

sys.path.insert(0, SPECPATH)
from artwork import draw_icon
from notices import collect_library_notices, write_notices

icon = draw_icon(Path(workpath) / "radiogui.png")
decoders = ("_shared_cython", "_shared", "_jpeg", "_ljpeg", "_jpegls", "_jpeg2k")  # imported by name
analysis = Analysis(
    [str(Path(radiogui.__file__).with_name("__main__.py"))],
    hiddenimports=[*collect_submodules("radiogui"), *(f"imagecodecs.{d}" for d in decoders)],
    # The metadata holds the entry points of the built-in methods.
    datas=[*collect_data_files("radiogui"), *copy_metadata("radiogui")],
    module_collection_mode={"radiogui": "pyz+py"},  # numba's cache wants the source files
    # readline and dbm would bring GPL libraries.
    excludes=["readline", "dbm", "tkinter", "pytest", "setuptools", "PySide6.QtTest"],
)
# GTK's theme plug-in would bring a whole toolkit; the rest are for devices with no desktop.
excluded = ("qgtk3", "libgtk", "libgdk", "libatk", "libatspi", "libcairo", "libpango", "libepoxy")
excluded += ("eglfs", "EglFS", "EglFs", "qvnc", "linuxfb")
# Qt's virtual keyboard is GPL only, and brings QML. On macOS Qt's libraries have no 6 in the name.
excluded += ("virtualkeyboard", "VirtualKeyboard", "Qt6Qml", "QtQml", "Qt6Quick", "QtQuick")
excluded += ("qpdf", "opengl32sw")  # nothing is drawn with Qt's PDF reader or with OpenGL
excluded += ("qtiff", "qwebp", "qmacjp2")  # image formats that are never read
analysis.binaries = [b for b in analysis.binaries if not any(u in b[0] for u in excluded)]
analysis.datas = [d for d in analysis.datas if not any(u in d[0] for u in excluded)]
# A Python that ships its own libexpat or OpenSSL needs those; PyInstaller takes the system's older
# ones if Qt asks for them first.
python_libraries = {path.name: str(path) for path in Path(sys.base_prefix, "lib").glob("*.so*")}
analysis.binaries = [
    (name, python_libraries.get(name, source) if kind == "BINARY" else source, kind)
    for name, source, kind in analysis.binaries
]
libraries = collect_library_notices([Path(b[1]) for b in analysis.binaries])
write_notices(Path(workpath) / "NOTICES.txt", [*read_notices(), *libraries])
for_about = write_notices(Path(workpath) / "libraries.txt", libraries)  # beside the others
analysis.datas.append(("radiogui/resources/notices/libraries.txt", str(for_about), "DATA"))

modules = PYZ(analysis.pure)


def create_executable(name, console):
    return EXE(
        modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=str(icon)
    )


# Outside Linux, a program either has a console or has none.
programs = [create_executable("radiogui", console=True)]
if sys.platform != "linux":
    programs.append(create_executable("radiogui-window", console=False))
directory = COLLECT(*programs, analysis.binaries, analysis.datas, name="radiogui")
if sys.platform == "darwin":
    BUNDLE(
        directory,
        name="radiogui.app",
        icon=str(icon),
        version=radiogui.__version__,
        bundle_identifier="org.radiogui.radiogui",
        info_plist={"CFBundleExecutable": "radiogui-window"},
    )
