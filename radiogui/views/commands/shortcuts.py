"""List the shortcuts, from the action specs that bind them."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from radiogui.views.commands.actions import ActionSpec
from radiogui.views.widgets.plain_text import create_label

_COLUMN_COUNT = 3


class ShortcutDialog(QDialog):
    def __init__(self, specs: Sequence[ActionSpec], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Mouse and keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        shortcut_specs = sorted(
            (spec for spec in specs if spec.keys), key=lambda spec: spec.handler is not None
        )
        body = QWidget()
        grid = QGridLayout(body)
        grid.setHorizontalSpacing(14)
        row_count = -(-len(shortcut_specs) // _COLUMN_COUNT)
        for index, spec in enumerate(shortcut_specs):
            column, row_index = divmod(index, row_count)
            keys = create_label(", ".join(spec.keys), "good", wrap=False)
            grid.addWidget(keys, row_index, 2 * column, Qt.AlignmentFlag.AlignRight)
            grid.addWidget(
                create_label(spec.text.rstrip("…"), wrap=False), row_index, 2 * column + 1
            )
        scroll = QScrollArea()
        scroll.setWidget(body)
        QVBoxLayout(self).addWidget(scroll)
        self.resize((body.sizeHint() * 1.06).boundedTo(self.screen().availableSize()))
