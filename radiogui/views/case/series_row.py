"""Paint the study and series rows of the series browser."""

from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from radiogui.views import theme

ROW_DATA_ROLE = Qt.ItemDataRole.UserRole
THUMBNAIL_SIZE_PX = 58

_MARGIN_PX = 4
_LINE_HEIGHT_PX = 18


@dataclass(frozen=True)
class SeriesRow:
    title: str
    detail: str
    role: str = ""  # empty for a study's heading
    in_use: bool = False
    problem: str = ""
    thumbnail: QPixmap | None = None


def get_role_rect(row_rect: QRect) -> QRect:
    """Return the rectangle within ``row_rect`` that opens the role menu."""
    return QRect(
        row_rect.left() + THUMBNAIL_SIZE_PX + 14,
        row_rect.top() + _MARGIN_PX + 1,
        96,
        _LINE_HEIGHT_PX,
    )


class SeriesRowDelegate(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return QSize(
            0,
            (THUMBNAIL_SIZE_PX if index.parent().isValid() else 2 * _LINE_HEIGHT_PX)
            + 2 * _MARGIN_PX,
        )

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        row: SeriesRow | None = index.data(ROW_DATA_ROLE)
        if row is None:
            return
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(theme.RAISED))
        (_paint_series if row.role else _paint_study)(painter, option.rect, row)
        painter.restore()


def _paint_study(painter: QPainter, rect: QRect, row: SeriesRow) -> None:
    painter.fillRect(
        rect.adjusted(0, 0, 0, -1), QColor(theme.SELECTED if row.in_use else theme.RAISED)
    )
    line = QRect(rect.left() + 8, rect.top() + _MARGIN_PX, rect.width() - 12, _LINE_HEIGHT_PX)
    _draw_elided_text(painter, line.translated(0, _LINE_HEIGHT_PX - 1), row.detail, theme.MUTED)
    _draw_elided_text(painter, line, row.title, theme.TEXT, bold=True)


def _paint_series(painter: QPainter, rect: QRect, row: SeriesRow) -> None:
    thumbnail_rect = QRect(
        rect.left() + 7, rect.top() + _MARGIN_PX, THUMBNAIL_SIZE_PX, THUMBNAIL_SIZE_PX
    )
    painter.fillRect(thumbnail_rect, QColor(theme.IMAGE_BACKGROUND))
    if row.thumbnail:
        painter.drawPixmap(thumbnail_rect, row.thumbnail)
    role_rect = get_role_rect(rect)
    line = QRect(
        role_rect.left(),
        role_rect.bottom() + 3,
        rect.right() - role_rect.left() - 4,
        _LINE_HEIGHT_PX,
    )
    _draw_elided_text(painter, line, row.title, theme.TEXT)
    colour = theme.WARNING if row.problem else theme.MUTED
    _draw_elided_text(
        painter, line.translated(0, _LINE_HEIGHT_PX - 2), row.problem or row.detail, colour
    )
    if row.problem:
        theme.load_icon("warning", colour).paint(
            painter, role_rect.right() + 6, role_rect.top() + 1, 16, 16
        )
    painter.setPen(QColor(theme.PRIMARY if row.in_use else theme.BORDER))
    painter.setBrush(QColor(theme.SELECTED if row.in_use else theme.PANEL))
    painter.drawRoundedRect(role_rect, 4, 4)
    theme.load_icon("down").paint(painter, role_rect.right() - 14, role_rect.top() + 4, 11, 11)
    text_colour = theme.TEXT if row.in_use else theme.MUTED
    _draw_elided_text(
        painter, role_rect.adjusted(6, 0, -12, 0), row.role, text_colour, bold=row.in_use
    )


def _draw_elided_text(
    painter: QPainter, rect: QRect, text: str, colour: str, bold: bool = False
) -> None:
    font = QFont(painter.font())
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor(colour))
    elided = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.drawText(rect, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, elided)
