"""Build the menu bar and keyboard shortcuts from action specs."""

from collections.abc import Sequence

from PySide6.QtWidgets import QMainWindow

from radiogui.views.commands.actions import ActionSpec, BoundAction

_MENU_ORDER = ("File", "Edit", "View", "Tools", "Lesions", "Classify", "Help")


class MenuBarController:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._menus = {name: window.menuBar().addMenu(name) for name in _MENU_ORDER}
        self._actions: list[BoundAction] = []
        self.specs: Sequence[ActionSpec] = ()
        for menu in self._menus.values():
            menu.setToolTipsVisible(True)
            menu.aboutToShow.connect(self._refresh)
            menu.aboutToHide.connect(self._enable_all_actions)

    def set_actions(self, specs: Sequence[ActionSpec]) -> None:
        for action in self._actions:
            self._window.removeAction(action)
            action.setParent(None)
        for menu in self._menus.values():
            menu.clear()
        self.specs = specs
        self._actions = [BoundAction(spec, self._window) for spec in specs if spec.handler]
        for action in self._actions:
            if action.spec.starts_group and action.spec.menu in self._menus:
                self._menus[action.spec.menu].addSeparator()
            self._menus.get(action.spec.menu, self._window).addAction(action)
        for menu in self._menus.values():
            menu.menuAction().setVisible(not menu.isEmpty())

    def _refresh(self) -> None:
        for action in self._actions:
            action.refresh()

    def _enable_all_actions(self) -> None:
        """Enable all shortcuts when the menus close. Each checks its spec when triggered."""
        for action in self._actions:
            action.setEnabled(True)
