"""Display a classifier's card or an evaluation sheet."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.card import SheetSection, SummarySheet
from radiogui.views.theme import StyleClass
from radiogui.views.widgets.plain_text import create_label
from radiogui.views.widgets.plot import PlotView

_LABEL_WIDTH_PX = 190
_PLOT_HEIGHT_PX = 210


class SheetView(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.sheet: SummarySheet | None = None
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def show_sheet(self, sheet: SummarySheet) -> None:
        self.sheet = sheet
        page = QWidget()
        column = QVBoxLayout(page)
        column.addWidget(_create_selectable_label(sheet.title, "title"))
        column.addWidget(_create_selectable_label(sheet.subtitle, "muted"))
        for warning in sheet.warnings:
            column.addWidget(_create_selectable_label(warning, "banner"))
        plots = QHBoxLayout()
        for plot in sheet.plots:
            plots.addWidget(PlotView(plot, _PLOT_HEIGHT_PX), 1, Qt.AlignmentFlag.AlignTop)
        column.addLayout(plots)
        for section in sheet.sections:
            column.addSpacing(10)
            column.addWidget(_create_selectable_label(section.heading, "heading"))
            column.addLayout(_create_section_grid(section))
        column.addStretch()
        self.setWidget(page)


def _create_section_grid(section: SheetSection) -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(3)
    grid.setColumnStretch(1, 1)
    for row, (name, text) in enumerate(section.rows):
        name_label = _create_selectable_label(name, "muted")
        name_label.setFixedWidth(_LABEL_WIDTH_PX)
        grid.addWidget(name_label, row, 0)
        grid.addWidget(_create_selectable_label(text), row, 1)
    return grid


def _create_selectable_label(text: str, style_class: StyleClass = "") -> QLabel:
    widget = create_label(text, style_class)
    widget.setAlignment(Qt.AlignmentFlag.AlignTop)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setMinimumWidth(1)  # one long word must not widen the page
    return widget
