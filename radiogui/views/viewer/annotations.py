"""Draw a slice's corner text, orientation labels, scale bar, colour bar and warnings."""

from collections.abc import Sequence
from functools import cache

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QLinearGradient, QPainter, QPen

from radiogui.model.viewer.captions import PaneCaptions
from radiogui.model.viewer.overlays import Overlay
from radiogui.views import theme
from radiogui.views.viewer.overlay_item import LINE_HEIGHT_PX, draw_text, make_colour

_MARGIN_PX = 7
_SCALES_MM = (100, 50, 20, 10, 5, 2, 1)
TRACK_WIDTH_PX = 10  # the slice scroll track at the right edge


@cache
def get_colour_map(name: str) -> pg.ColorMap:
    return pg.colormap.get(name)


def set_font(painter: QPainter, size_px: int = 11, bold: bool = False) -> None:
    font = painter.font()
    font.setPixelSize(size_px)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)


def draw_corners(painter: QPainter, rect: QRectF, captions: PaneCaptions, show_all: bool) -> None:
    """Draw the corner captions. A prior's date is drawn even if ``show_all`` is false."""
    top, bottom = _MARGIN_PX + 10, rect.height() - _MARGIN_PX - 2
    if captions.is_other_visit:
        set_font(painter, 12, bold=True)
        _draw_text_lines(painter, rect, captions.study[:1], top, True, theme.WARNING)
    if not show_all:
        return
    set_font(painter, 13, bold=True)
    _draw_text_lines(painter, rect, captions.series[-1:], bottom, True, theme.TEXT)
    set_font(painter)
    skipped = int(captions.is_other_visit)
    _draw_text_lines(painter, rect, captions.study[skipped:], top + skipped * LINE_HEIGHT_PX, True)
    _draw_text_lines(painter, rect, captions.patient, top, False)
    _draw_text_lines(painter, rect, captions.series[:-1], bottom - LINE_HEIGHT_PX - 2, True)
    _draw_text_lines(
        painter,
        rect,
        captions.readout,
        bottom - (len(captions.readout) - 1) * LINE_HEIGHT_PX,
        False,
    )


def draw_orientation_labels(painter: QPainter, rect: QRectF, edges: Sequence[str]) -> None:
    set_font(painter, 12, bold=True)
    left, top, right, bottom = edges
    text_width = painter.fontMetrics().horizontalAdvance
    x, y = rect.center().x(), rect.center().y() + 4
    draw_text(painter, _MARGIN_PX, y, left, theme.TEXT)
    draw_text(painter, x - text_width(top) / 2, _MARGIN_PX + 10, top, theme.TEXT)
    draw_text(painter, rect.width() - TRACK_WIDTH_PX - 2 - text_width(right), y, right, theme.TEXT)
    draw_text(
        painter, x - text_width(bottom) / 2, rect.height() - _MARGIN_PX - 2, bottom, theme.TEXT
    )


def draw_scale_bar(painter: QPainter, rect: QRectF, px_per_mm: float) -> None:
    length_mm = next((mm for mm in _SCALES_MM if mm * px_per_mm < rect.width() / 5), 1)
    right, y = rect.width() - TRACK_WIDTH_PX - 2, rect.height() - 50.5
    left = right - length_mm * px_per_mm
    painter.setPen(QPen(QColor(theme.CAPTION), 1))
    painter.drawLines([QLineF(left, y, right, y), *(QLineF(x, y - 4, x, y) for x in (left, right))])
    set_font(painter, 10)
    text = f"{length_mm} mm"
    draw_text(
        painter, right - painter.fontMetrics().horizontalAdvance(text), y - 7, text, theme.CAPTION
    )


def compute_track_fraction(rect: QRectF, y: float) -> float:
    return (y - _MARGIN_PX) / (rect.height() - 2 * _MARGIN_PX)


def draw_track(
    painter: QPainter,
    rect: QRectF,
    position: float,
    lesion_range: Sequence[float] | None,
    hex_colour: str,
) -> None:
    """Draw the slice track. ``position`` and ``lesion_range`` run from 0 (top) to 1."""
    x, span = rect.width() - 5, rect.height() - 2 * _MARGIN_PX
    painter.fillRect(QRectF(x - 1, _MARGIN_PX, 2, span), QColor(theme.RAISED))
    if lesion_range:
        first, last = (
            _MARGIN_PX + span * min(max(fraction, 0), 1) for fraction in sorted(lesion_range)
        )
        painter.fillRect(QRectF(x - 1, first, 2, max(last - first, 2)), QColor(hex_colour))
    painter.fillRect(QRectF(x - 2, _MARGIN_PX + span * position - 5, 4, 10), QColor(theme.MUTED))


def get_colour_bar_rect(rect: QRectF) -> QRectF:
    height = min(130.0, rect.height() / 2 - 88)
    return QRectF(_MARGIN_PX + 1, 70, 8, max(height, 40))


def draw_colour_bar(painter: QPainter, rect: QRectF, overlay: Overlay) -> None:
    bar = get_colour_bar_rect(rect)
    set_font(painter, 10)
    if overlay.title:
        draw_text(painter, _MARGIN_PX, bar.top() - 9, overlay.title, theme.TEXT)
    for index, (text, hex_colour) in enumerate(overlay.legend):
        draw_text(painter, _MARGIN_PX, bar.top() + 5 + index * LINE_HEIGHT_PX, text, hex_colour)
    if overlay.ticks:
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        for index, rgb in enumerate(get_colour_map(overlay.colour_map).getLookupTable(nPts=17)):
            gradient.setColorAt(index / 16, QColor(*rgb[:3].tolist()))
        painter.fillRect(bar, gradient)
        for index, text in enumerate(overlay.ticks):
            y = bar.bottom() - (bar.height() - 8) * index / (len(overlay.ticks) - 1)
            draw_text(painter, bar.right() + 4, y, text, theme.CAPTION)


def draw_notices(painter: QPainter, rect: QRectF, captions: PaneCaptions, is_empty: bool) -> None:
    """Draw the warnings and status at the top, or centred if the view ``is_empty``."""
    set_font(painter)
    y = rect.height() / 2 - 20 if is_empty else 40.0
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    notices = [(text, theme.WARNING) for text in captions.warnings[:3]]
    for text, hex_colour in [*notices, (captions.status, theme.TEXT)]:
        if text:
            box = painter.boundingRect(QRectF(28, y, rect.width() - 56, 0), flags, text)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(
                make_colour(
                    theme.WARNING_BACKGROUND if hex_colour == theme.WARNING else theme.RAISED, 0.9
                )
            )
            painter.drawRoundedRect(box.adjusted(-8, -3, 8, 3), 4, 4)
            painter.setPen(QColor(hex_colour))
            painter.drawText(box, flags, text)
            y = box.bottom() + 9


def _draw_text_lines(
    painter: QPainter,
    rect: QRectF,
    lines: Sequence[str],
    y: float,
    align_right: bool,
    hex_colour: str = theme.CAPTION,
) -> None:
    metrics, max_width = painter.fontMetrics(), int(rect.width() / 2) - 22
    for index, line in enumerate(lines):
        if (width := metrics.horizontalAdvance(line)) > max_width:
            line = metrics.elidedText(line, Qt.TextElideMode.ElideRight, max_width)
            width = metrics.horizontalAdvance(line)
        x = rect.width() - TRACK_WIDTH_PX - 2 - width if align_right else _MARGIN_PX
        draw_text(painter, x, y + index * LINE_HEIGHT_PX, line, hex_colour)
