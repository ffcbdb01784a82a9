"""Create and update small widgets that never interpret their text as markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QLabel,
    QLayout,
    QPushButton,
    QWidget,
)

from radiogui.views.theme import StyleClass, set_style_class


def create_label(text: str = "", style_class: StyleClass = "", wrap: bool = True) -> QLabel:
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    set_style_class(widget, style_class)
    return widget


def set_message(message_label: QLabel, text: str, style_class: StyleClass | None = None) -> None:
    """Set the text of ``message_label``, and hide it if ``text`` is empty."""
    message_label.setText(text)
    message_label.setVisible(bool(text))
    if style_class is not None:
        set_style_class(message_label, style_class)


def format_tooltip(text: str) -> str:
    """Escape ``text`` as HTML, because Qt tooltips have no plain-text mode."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def create_button(text: str, handler: Callable[[], object], primary: bool = False) -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"))
    set_style_class(widget, "primary" if primary else "")
    widget.setAutoDefault(False)
    widget.clicked.connect(lambda: handler())
    return widget


def set_disabled_reason(widget: QWidget, reason: str, enabled_tooltip: str = "") -> None:
    """Disable ``widget`` with ``reason`` as its tooltip, or enable it if that is empty."""
    widget.setEnabled(not reason)
    widget.setToolTip(format_tooltip(reason or enabled_tooltip))


def clear_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif child_layout := item.layout():
            clear_layout(child_layout)
