"""Declare each command's shortcuts, menu item, help text and disabled reason."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from radiogui.views.theme import load_icon
from radiogui.views.widgets.plain_text import format_tooltip


@dataclass(frozen=True)
class ActionSpec:
    menu: str  # "File", "Edit", "View", "Tools", "Help"; "" for a key with no menu item
    text: str
    handler: Callable[[], object] | None  # None lists a mouse gesture on the shortcut sheet only
    keys: tuple[str, ...] = ()  # QKeySequence strings, or the name of a gesture
    get_disabled_reason: Callable[[], str] = lambda: ""  # "" if enabled
    is_checked: Callable[[], bool] | None = None
    icon: str = ""
    starts_group: bool = False  # add a separator above it in the menu


class BoundAction(QAction):
    def __init__(self, spec: ActionSpec, parent: QWidget) -> None:
        super().__init__(spec.text, parent)
        self.spec = spec
        self.setShortcuts([QKeySequence(key) for key in spec.keys])
        self.setCheckable(spec.is_checked is not None)
        if spec.icon:
            self.setIcon(load_icon(spec.icon))
            self.setIconVisibleInMenu(False)
        self.triggered.connect(self._on_triggered)

    def refresh(self) -> None:
        reason = self.spec.get_disabled_reason()
        self.setEnabled(not reason)
        self.setToolTip(format_tooltip(reason or "   ".join((self.spec.text, *self.spec.keys[:1]))))
        if self.spec.is_checked:
            self.setChecked(self.spec.is_checked())

    def _on_triggered(self) -> None:
        if self.spec.handler and not self.spec.get_disabled_reason():
            self.spec.handler()
        self.refresh()
