"""Render the application icon as an image, which PyInstaller converts for each platform."""

from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from radiogui.io.directories import get_resource_path


def draw_icon(path: Path) -> Path:
    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(get_resource_path("icons", "radiogui.svg"))).render(painter)
    image.save(str(path))
    Image.open(path).save(path.with_suffix(".ico"))  # Inno Setup accepts only ICO
    return path
