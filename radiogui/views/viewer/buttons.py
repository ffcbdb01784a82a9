"""Create tool buttons and menus from action specs. The window binds the shortcuts."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QToolButton

from radiogui.views.commands.actions import ActionSpec, BoundAction
from radiogui.views.theme import load_icon
from radiogui.views.widgets.plain_text import format_tooltip, set_disabled_reason

ActionGroup = Sequence[ActionSpec] | Mapping[str, Sequence[ActionSpec]]
"""Actions between two separators, or submenus by name."""


def create_tool_button(name: str, icon_name: str) -> QToolButton:
    """Create a button that never takes focus, so that the views keep the keyboard."""
    button = QToolButton()
    button.setText(name)
    button.setAccessibleName(name)
    button.setToolTip(format_tooltip(name))
    button.setIcon(load_icon(icon_name))
    button.setIconSize(QSize(20, 20))
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def create_action_button(spec: ActionSpec) -> tuple[QToolButton, Callable[[], None]]:
    """Return a button for ``spec``, and a callback that refreshes its state."""
    button = create_tool_button(spec.text, spec.icon)
    button.setCheckable(spec.is_checked is not None)
    button.clicked.connect(lambda: spec.handler and spec.handler())

    def refresh() -> None:
        set_disabled_reason(
            button,
            spec.get_disabled_reason(),
            "".join([spec.text, *(f"  ({key})" for key in spec.keys[:1])]),
        )
        button.setChecked(bool(spec.is_checked and spec.is_checked()))

    return button, refresh


def create_menu_button(
    name: str, icon_name: str, get_groups: Callable[[], Iterable[ActionGroup]]
) -> QToolButton:
    """Create a button whose menu is rebuilt from ``get_groups`` each time it opens."""
    button = create_tool_button(name, icon_name)
    menu = QMenu(button)
    menu.aboutToShow.connect(lambda: _populate_menu(menu, get_groups()))
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button


def _populate_menu(menu: QMenu, groups: Iterable[ActionGroup]) -> None:
    for submenu in menu.findChildren(QMenu):
        submenu.deleteLater()
    menu.clear()
    menu.setToolTipsVisible(True)
    for group in groups:
        menu.addSeparator()
        if isinstance(group, Mapping):
            for title, specs in group.items():
                _populate_menu(menu.addMenu(title), [specs])
            continue
        for spec in group:
            action = BoundAction(spec, menu)
            action.setText(spec.text.replace("&", "&&").replace("\t", " "))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.refresh()
            menu.addAction(action)
