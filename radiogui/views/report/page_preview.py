"""Show a report's rendered pages in a scrolling column."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel, QScrollArea, QVBoxLayout, QWidget

from radiogui.model.export.pdf_report import ReportPreview
from radiogui.views.widgets.plain_text import create_label, set_message

_PAGE_WIDTH_PX = 660


class PagesView(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.page_labels: list[QLabel] = []
        self.message = create_label("Laying out the report…", "muted")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        container = QWidget()
        self._column = QVBoxLayout(container)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self.message)
        self.setWidget(container)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def width_px(self) -> int:
        return round(_PAGE_WIDTH_PX * self.devicePixelRatioF())

    def show_preview(self, preview: ReportPreview) -> None:
        """Show ``preview``, reusing the page labels to preserve the scroll position."""
        omitted_count = preview.page_count - len(preview.pages)
        self._set_page_count(
            len(preview.pages), f"The PDF has {omitted_count} more pages." if omitted_count else ""
        )
        for page_label, rgb in zip(self.page_labels, preview.pages, strict=True):
            rows, columns, _ = rgb.shape
            image = QImage(rgb.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
            image.setDevicePixelRatio(columns / _PAGE_WIDTH_PX)
            page_label.setPixmap(QPixmap.fromImage(image))

    def show_message(self, text: str) -> None:
        self._set_page_count(0, text)

    def _set_page_count(self, count: int, message: str) -> None:
        while len(self.page_labels) > count:
            self.page_labels.pop().deleteLater()
        while len(self.page_labels) < count:
            self.page_labels.append(QLabel(alignment=Qt.AlignmentFlag.AlignHCenter))
            self._column.insertWidget(self._column.indexOf(self.message), self.page_labels[-1])
        set_message(self.message, message)
