"""Draw ROI contours and tool marks over a slice, in screen pixels for sharpness."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from radiogui.model.viewer.camera import Projection
from radiogui.model.viewer.marks import (
    CircleMark,
    ClickMark,
    ColourRole,
    Mark,
    PathMark,
    RegionMark,
)
from radiogui.views import theme

_MARK_COLOURS: dict[ColourRole, str] = {"measure": theme.MEASURE, "plain": theme.BRIGHT}
_PREVIEW_FILL_OPACITY = 0.3
_DASH_PX = 4
_MAX_DASH_PIECES = 32
_CROSSHAIR_GAP_PX = 9
_TEXT_BACKGROUND = QColor(0, 0, 0, 190)
LINE_HEIGHT_PX = 14


def make_colour(name: str, opacity: float = 1) -> QColor:
    result = QColor(name)
    result.setAlphaF(opacity)
    return result


def draw_text(painter: QPainter, x: float, y: float, text: str, hex_colour: str) -> None:
    """Draw ``text`` on a dark background, with its baseline starting at (x, y)."""
    width = painter.fontMetrics().horizontalAdvance(text)
    painter.fillRect(round(x) - 2, round(y) - 11, width + 4, LINE_HEIGHT_PX, _TEXT_BACKGROUND)
    painter.setPen(QColor(hex_colour))
    painter.drawText(QPointF(x, y), text)


def draw_mark(painter: QPainter, mark: Mark, projection: Projection, fill_opacity: float) -> None:
    hex_colour = theme.ROI_COLOURS.get(mark.colour_role) or _MARK_COLOURS[mark.colour_role]  # type: ignore[arg-type]
    painter.setBrush(Qt.BrushStyle.NoBrush)
    match mark:
        case RegionMark():
            _draw_region(painter, mark, projection, hex_colour, fill_opacity)
        case PathMark():
            _draw_path(painter, mark, projection, hex_colour)
        case CircleMark():
            radius = mark.radius_mm * projection.px_per_mm
            painter.setPen(QPen(make_colour(hex_colour), 1))
            painter.drawEllipse(QPointF(*projection.to_screen(mark.centre)), radius, radius)
        case ClickMark():
            x, y = projection.to_screen(mark.point)
            painter.setPen(QPen(make_colour(hex_colour), 1.3))
            painter.setBrush(make_colour(theme.IMAGE_BACKGROUND, 0.65))
            painter.drawEllipse(QPointF(x, y), 6, 6)
            painter.drawLine(QLineF(x - 3, y, x + 3, y))
            if mark.adds:
                painter.drawLine(QLineF(x, y - 3, x, y + 3))


def draw_crosshair(painter: QPainter, centre: np.ndarray, rect: QRectF) -> None:
    """Draw a crosshair with a gap at ``centre``, so that the point stays visible."""
    (x, y), gap = centre, _CROSSHAIR_GAP_PX
    painter.setPen(QPen(make_colour(theme.ACCENT, 0.6), 1))
    painter.drawLines(
        [
            *(QLineF(min(0, x - gap), y, x - gap, y), QLineF(x + gap, y, rect.right(), y)),
            *(QLineF(x, min(0, y - gap), x, y - gap), QLineF(x, y + gap, x, rect.bottom())),
        ]
    )


def _draw_region(
    painter: QPainter,
    region: RegionMark,
    projection: Projection,
    hex_colour: str,
    fill_opacity: float,
) -> None:
    if not region.edge.size:
        return
    fill_opacity = (
        max(fill_opacity, _PREVIEW_FILL_OPACITY) if region.style == "preview" else fill_opacity
    )
    if fill_opacity:
        inside = np.ascontiguousarray(region.inside.values, np.uint8)
        rows, columns = inside.shape
        image = QImage(inside.data, columns, rows, columns, QImage.Format.Format_Indexed8)
        image.setColorTable([0, make_colour(hex_colour, fill_opacity).rgba()])
        first, last = projection.to_screen(region.inside.corners)
        painter.drawImage(QRectF(QPointF(*first), QPointF(*last)), image)
    segments = projection.to_screen(region.edge).reshape(-1, 4)
    label_x, label_y = segments[segments[:, 1].argmin(), :2]
    if region.dashed:
        segments = _cut_dashes(segments)
    lines = pg.Qt.internals.PrimitiveArray(QLineF, 4)
    lines.resize(len(segments))
    lines.ndarray()[:] = segments
    # Qt draws a one-pixel pen much faster than a wider one, so thicken by repeating with offsets.
    painter.setPen(QPen(make_colour(hex_colour, 0.8 if region.style == "other" else 1), 0))
    device_px = 1 / painter.device().devicePixelRatio()
    is_thick = region.style != "other" or device_px < 0.7
    for dx, dy in ((-0.3, -0.3), (0.3, 0.3), (0.3, -0.3)) if is_thick else ((0, 0),):
        painter.translate(dx, dy)
        painter.drawLines(*lines.drawargs())
        painter.translate(-dx, -dy)
    if region.label:
        width = painter.fontMetrics().horizontalAdvance(region.label)
        draw_text(painter, label_x - width / 2, label_y - 6, region.label, hex_colour)


def _cut_dashes(segments: np.ndarray) -> np.ndarray:
    """Return the parts of `segments` (n, 4) that lie on the dark squares of a checkerboard.

    A pen's dash pattern would restart at each segment, and most are shorter than a dash.
    """
    starts, spans = segments[:, :2], segments[:, 2:] - segments[:, :2]
    piece_count = int(np.clip(np.abs(spans).max(), 1, _MAX_DASH_PIECES))
    steps = spans[:, None] / piece_count
    first = starts[:, None] + steps * np.arange(piece_count)[:, None]
    is_drawn = ((first + steps / 2) // _DASH_PX).sum(axis=2) % 2 == 0
    return np.concatenate([first, first + steps], axis=2)[is_drawn]


def _draw_path(painter: QPainter, path: PathMark, projection: Projection, hex_colour: str) -> None:
    points = projection.to_screen(path.points)
    polygon = QPolygonF([QPointF(x, y) for x, y in points.tolist()])
    for pen in (
        QPen(make_colour(theme.IMAGE_BACKGROUND, 0.5), 3),
        QPen(make_colour(hex_colour), 1.4),
    ):
        painter.setPen(pen)
        (painter.drawPolygon if path.closed else painter.drawPolyline)(polygon)
    if path.handles or path.label:
        radius = 3.2 if path.handles else 1.5
        painter.setBrush(make_colour(theme.IMAGE_BACKGROUND if path.handles else hex_colour))
        for x, y in points.tolist():
            painter.drawEllipse(QPointF(x, y), radius, radius)
    if path.label:
        # Put the label past the lower right end, so that crossed diameters' labels do not overlap.
        end, other = sorted(points[[0, -1]], key=lambda point: -point.sum())
        outward = (end - other) / max(float(np.linalg.norm(end - other)), 1e-9)
        half_size = np.array([painter.fontMetrics().horizontalAdvance(path.label) / 2, 5])
        x, y = end + outward * (half_size + 8) + half_size * (-1, 1)
        draw_text(painter, x, y, path.label, hex_colour)
