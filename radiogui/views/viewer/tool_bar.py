"""Show the tool buttons, layout buttons and display menus above the views."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton, QWidget

from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.state import ViewerState
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.theme import set_style_class
from radiogui.views.viewer import commands
from radiogui.views.viewer.buttons import ActionGroup, create_action_button, create_menu_button

_MENUS = (
    (
        "Series, plane and prior",
        "series",
        (commands.list_series_actions, commands.list_plane_actions, commands.list_prior_actions),
    ),
    ("Colour overlay", "overlay", (commands.list_overlay_actions,)),
    (
        "Window presets and display",
        "presets",
        (commands.list_preset_actions, commands.list_display_actions),
    ),
)


class ViewerToolBar(QWidget):
    """A tool bar whose buttons shrink in a narrow window and are never hidden."""

    def __init__(self, toolbox: Toolbox, on_tool_selected: Callable[[], object]) -> None:
        super().__init__()
        self._refresh_callbacks: list[Callable[[], None]] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(5, 4, 5, 4)
        self._layout.setSpacing(1)
        for group in toolbox.groups:
            if group is not toolbox.groups[0]:
                self._add_separator()
            for tool in group:
                button = self._add_action_button(
                    commands.create_tool_action(toolbox, tool, on_tool_selected)
                )
                if tool is toolbox.segmentation_tool:
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
                    button.setFixedWidth(button.sizeHint().width())
        self._layout.addStretch()
        for spec in commands.list_layout_actions(toolbox.viewer):
            self._add_action_button(spec)
        self._add_separator()
        for name, icon_name, factories in _MENUS:
            self._add_button(
                create_menu_button(
                    name, icon_name, partial(_build_action_groups, toolbox.viewer, factories)
                )
            )

    def refresh(self) -> None:
        for callback in self._refresh_callbacks:
            callback()

    def _add_action_button(self, spec: ActionSpec) -> QToolButton:
        button, callback = create_action_button(spec)
        self._refresh_callbacks.append(callback)
        self._add_button(button)
        return button

    def _add_button(self, button: QToolButton) -> None:
        button.setMinimumSize(24, 30)
        button.setMaximumSize(31, 30)
        self._layout.addWidget(button)

    def _add_separator(self) -> None:
        separator = QFrame()
        separator.setFixedSize(1, 18)
        set_style_class(separator, "rule")
        self._layout.addSpacing(3)
        self._layout.addWidget(separator)
        self._layout.addSpacing(3)


def _build_action_groups(
    viewer: ViewerState, factories: Sequence[Callable[[ViewerState], ActionGroup]]
) -> list[ActionGroup]:
    return [factory(viewer) for factory in factories]
