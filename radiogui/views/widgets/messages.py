"""Show non-blocking message and confirmation dialogs."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QMessageBox,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from radiogui.model.failures import describe_error
from radiogui.views.widgets.plain_text import create_button, create_label


def _create_message_box(parent: QWidget | None, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "radiogui", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget | None, error: BaseException) -> None:
    """Show ``error`` and return immediately, without a nested event loop."""
    _create_message_box(parent, QMessageBox.Icon.Warning, describe_error(error)).open()


def request_confirmation(
    parent: QWidget, question: str, accept_text: str, on_accept: Callable[[], object]
) -> None:
    box = _create_message_box(parent, QMessageBox.Icon.Question, question)
    box.addButton(accept_text, QMessageBox.ButtonRole.AcceptRole).clicked.connect(
        lambda: on_accept()
    )
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()


def show_list(parent: QWidget, heading: str, lines: Iterable[str]) -> None:
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    text = QPlainTextEdit()
    text.setPlainText("\n".join(lines))
    text.setReadOnly(True)
    column = QVBoxLayout(dialog)
    column.addWidget(create_label(heading, "heading"))
    column.addWidget(text)
    column.addWidget(create_button("Close", dialog.close), alignment=Qt.AlignmentFlag.AlignRight)
    dialog.resize(720, 440)
    dialog.open()
