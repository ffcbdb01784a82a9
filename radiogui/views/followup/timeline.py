"""Draw the patient's visits and treatments on a timeline. A click selects a visit."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from radiogui.core.history import Therapy
from radiogui.core.records import Visit
from radiogui.model.case.session import Session
from radiogui.model.followup.timeline import build_timeline
from radiogui.views import theme
from radiogui.views.widgets.plain_text import format_tooltip

_LANE_HEIGHT_PX = 16
_RIGHT_MARGIN_PX = 10
_HIT_RADIUS_PX = 14


class TimelineView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setMouseTracking(True)
        self.refresh()

    def refresh(self) -> None:
        self._timeline = build_timeline(self._session.case)
        therapies = {span.therapy for span, _, _ in self._timeline.spans}
        self._lanes = [therapy for therapy in Therapy if therapy in therapies]
        self.setFixedHeight(_LANE_HEIGHT_PX * (len(self._lanes) + 2) + 6)
        self.update()

    def get_marker_position(self, index: int) -> QPointF:
        """Return the position of the marker of visit ``index``, in widget pixels."""
        return QPointF(
            self._map_to_x(self._timeline.positions[index]),
            _LANE_HEIGHT_PX * (len(self._lanes) + 0.5) + 2,
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.MUTED))
            for lane, name in enumerate([*(t.capitalize() for t in self._lanes), "MRI"]):
                box = QRectF(
                    0,
                    lane * _LANE_HEIGHT_PX + 2 * (name == "MRI"),
                    self._map_to_x(0),
                    _LANE_HEIGHT_PX,
                )
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, name)
            painter.setPen(Qt.PenStyle.NoPen)
            for span, start, end in self._timeline.spans:
                colour = QColor(theme.WARNING)
                colour.setAlpha(110 if span.open_ended else 220)
                painter.setBrush(colour)
                top = self._lanes.index(span.therapy) * _LANE_HEIGHT_PX + 5
                box = QRectF(
                    self._map_to_x(start) - 3,
                    top,
                    self._map_to_x(end) - self._map_to_x(start) + 6,
                    6,
                )
                painter.drawRoundedRect(box, 3, 3)
            if self._timeline.visits:
                self._paint_visits(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        visit = self._find_nearest_visit(event.position())
        is_open = bool(visit and visit.series)
        hint = "Open {}" if is_open else "{}: saved measurements; its images are not open"
        self.setToolTip(format_tooltip(hint.format(visit.label)) if visit else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_open else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (visit := self._find_nearest_visit(event.position())) and visit.series:
            self._session.select(visit)

    def _paint_visits(self, painter: QPainter) -> None:
        y, visits = self.get_marker_position(0).y(), self._timeline.visits
        painter.setPen(QPen(QColor(theme.BORDER), 2))
        painter.drawLine(QPointF(self._map_to_x(0), y), QPointF(self._map_to_x(1), y))
        label_rects: list[QRectF] = []
        is_current = [visit.uid == self._session.visit.uid for visit in visits]
        for index in sorted(range(len(visits)), key=lambda index: not is_current[index]):
            colour = QColor(theme.ACCENT if is_current[index] else theme.MUTED)
            painter.setPen(colour)
            painter.setBrush(colour if visits[index].series else Qt.BrushStyle.NoBrush)
            painter.drawEllipse(
                self.get_marker_position(index), *(5, 5) if is_current[index] else (3.5, 3.5)
            )
            text = self.fontMetrics().elidedText(
                visits[index].label, Qt.TextElideMode.ElideRight, 100
            )
            width = self.fontMetrics().horizontalAdvance(text) + 8
            left = min(self.get_marker_position(index).x() - width / 2, self.width() - width)
            box = QRectF(left, y + 8, width, _LANE_HEIGHT_PX)
            if not any(box.intersects(other) for other in label_rects):
                label_rects.append(box)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _map_to_x(self, fraction: float) -> float:
        names = [therapy.capitalize() for therapy in self._lanes]
        left = max(map(self.fontMetrics().horizontalAdvance, [*names, "MRI"])) + 14
        return left + fraction * (self.width() - left - _RIGHT_MARGIN_PX)

    def _find_nearest_visit(self, position: QPointF) -> Visit | None:
        visits = self._timeline.visits
        distances = [
            abs(self.get_marker_position(index).x() - position.x()) for index in range(len(visits))
        ]
        return (
            visits[distances.index(min(distances))]
            if distances and min(distances) <= _HIT_RADIUS_PX
            else None
        )
