"""Render the plots and pictures that methods return as data."""

import html
import textwrap

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from radiogui.core.plots import Picture, Plot, Trace
from radiogui.views import theme
from radiogui.views.widgets.plain_text import create_label

_PICTURE_WIDTH_PX = 300
_TICK_WRAP_CHARS = 18
_MAX_BAR_LABEL_WIDTH_PX = 300  # the usable width of the side panel


class PlotView(QWidget):
    def __init__(self, plot: Plot, height: int = 170) -> None:
        super().__init__()
        canvas = pg.PlotWidget(background=None, enableMenu=False)
        has_bar_labels = bool(plot.y_ticks) and any(trace.kind == "hbars" for trace in plot.traces)
        canvas.setFixedHeight(
            max(height - 20, 30 + (30 if has_bar_labels else 18) * len(plot.y_ticks))
        )
        canvas.setMinimumWidth(200)
        canvas.setMouseEnabled(False, False)
        canvas.hideButtons()
        canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        y_ticks = tuple(
            (position, textwrap.fill(name, _TICK_WRAP_CHARS)) for position, name in plot.y_ticks
        )
        for side, ticks in (("bottom", plot.x_ticks), ("left", y_ticks)):
            axis = canvas.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.MUTED)
            axis.setTextPen(theme.MUTED)
            axis.setStyle(maxTickLevel=1)
            if ticks:
                axis.setTicks([list(ticks)])
                axis.setStyle(hideOverlappingLabels=False)
        if plot.y_label:
            canvas.setLabel("left", html.escape(plot.y_label))
        x_label = create_label(plot.x_label, "muted")  # an axis label would truncate long text
        x_label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        if plot.x_ticks:  # margin for half of the last label
            canvas.plotItem.setContentsMargins(0, 0, 3 * len(plot.x_ticks[-1][1]), 0)
        if has_bar_labels:
            _add_bar_labels(canvas, plot)
        elif plot.y_ticks:  # pyqtgraph sizes the axis only after the first paint
            max_label_width = max(canvas.fontMetrics().size(0, text).width() for _, text in y_ticks)
            canvas.getAxis("left").setWidth(max_label_width + (34 if plot.y_label else 14))
        for trace in plot.traces:
            for item in _create_trace_items(trace):
                canvas.addItem(item)
        _build_figure_layout(
            self, plot.title, [canvas, x_label, _create_legend(plot)], plot.caption
        )


class PictureView(QWidget):
    def __init__(self, picture: Picture) -> None:
        super().__init__()
        width, image_format = picture.width, QImage.Format.Format_Grayscale8
        image = QImage(picture.grey, width, len(picture.grey) // width, width, image_format)
        smooth = Qt.TransformationMode.SmoothTransformation
        pixmap = QPixmap.fromImage(image.scaledToWidth(_PICTURE_WIDTH_PX, smooth))
        scale = _PICTURE_WIDTH_PX / width
        with QPainter(pixmap) as painter:
            for patch in picture.patches:
                painter.setPen(QPen(QColor(theme.TONE_COLOURS[patch.tone]), 1.5))
                box = (patch.column, patch.row, patch.size, patch.size)
                painter.drawRect(*(round(side * scale) for side in box))
            painter.setPen(QColor(theme.MUTED))
            flags = Qt.AlignmentFlag
            alignments = (flags.AlignLeft, flags.AlignTop, flags.AlignRight, flags.AlignBottom)
            for letter, alignment, cross_alignment in zip(
                picture.edges,
                alignments,
                (flags.AlignVCenter, flags.AlignHCenter) * 2,
                strict=False,
            ):
                painter.drawText(
                    pixmap.rect().adjusted(4, 2, -4, -2), alignment | cross_alignment, letter
                )
        image_label = QLabel()
        image_label.setPixmap(pixmap)
        _build_figure_layout(self, picture.title, [image_label], picture.caption)


def _add_bar_labels(canvas: pg.PlotWidget, plot: Plot) -> None:
    """Draw each label above its bar, since a feature name can fill the panel's width."""
    canvas.hideAxis("left")
    left = min(0, *(x for trace in plot.traces for x in trace.x))
    rows = [row for row, _ in plot.y_ticks]
    canvas.setYRange(min(rows) - 0.3, max(rows) + 0.8, padding=0)
    for row, name in plot.y_ticks:
        elided = canvas.fontMetrics().elidedText(
            name, Qt.TextElideMode.ElideMiddle, _MAX_BAR_LABEL_WIDTH_PX
        )
        text = pg.TextItem(elided, theme.MUTED, anchor=(0, 0.5))
        text.textItem.document().setDocumentMargin(0)
        text.setPos(left, row + 0.45)
        canvas.addItem(text, ignoreBounds=True)


def _build_figure_layout(
    parent: QWidget, title: str, body: list[QWidget | None], caption: str
) -> None:
    column = QVBoxLayout(parent)
    column.setContentsMargins(0, 6, 0, 0)
    column.setSpacing(2)
    for widget in (
        create_label(title, "heading"),
        *body,
        create_label(caption, "muted") if caption else None,
    ):
        if widget:
            column.addWidget(widget)


def _create_legend(plot: Plot) -> QLabel | None:
    entries = {
        trace.label: f'<span style="color: {theme.TONE_COLOURS[trace.tone]}">●</span>&nbsp;'
        + html.escape(trace.label).replace(" ", "&nbsp;")
        for trace in plot.traces
        if trace.label
    }
    if not entries:
        return None
    legend = QLabel("&nbsp;&nbsp;&nbsp; ".join(entries.values()))
    legend.setTextFormat(Qt.TextFormat.RichText)
    legend.setWordWrap(True)
    return legend


def _create_trace_items(trace: Trace) -> list[pg.GraphicsObject]:
    colour = QColor(theme.TONE_COLOURS[trace.tone])
    x, y, translucent = np.array(trace.x), np.array(trace.y), QColor(colour)
    translucent.setAlpha(40 if trace.kind == "vband" else 170)
    pen = pg.mkPen(colour, width=2)
    match trace.kind:
        case "points":
            size, brush = (12, colour) if trace.tone == "patient" else (6, translucent)
            return [pg.ScatterPlotItem(x, y, size=size, brush=brush, pen=None, antialias=True)]
        case "line":
            line = pg.PlotCurveItem(x, y, pen=pen, antialias=True)
            markers = pg.ScatterPlotItem(x, y, size=6, brush=colour, pen=None, antialias=True)
            return [line, markers] if len(x) <= 12 else [line]
        case "hbars":
            return [
                pg.BarGraphItem(x0=0, x1=x, y=y, height=0.3, brush=translucent, pen=pg.mkPen(None))
            ]
        case "vline":
            return [pg.InfiniteLine(position, pen=pen) for position in trace.x]
        case "vband":
            band = pg.LinearRegionItem(
                trace.x[:2], brush=translucent, pen=pg.mkPen(None), movable=False
            )
            return [band]
