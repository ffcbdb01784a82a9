"""Handle a view's mouse and key events by PACS conventions, in place of pyqtgraph's."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QDropEvent, QKeyEvent, QMouseEvent, QSinglePointEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsView

from radiogui.model.tools.alignment import AlignTool
from radiogui.model.tools.navigation import CrosshairTool
from radiogui.model.tools.tool import PointerEvent, Tool
from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.camera import Projection
from radiogui.model.viewer.layouts import Pane
from radiogui.model.viewer.sources import ImageSource
from radiogui.model.viewer.state import DisplayedSlice
from radiogui.views.case.series_browser import SERIES_MIME
from radiogui.views.viewer.annotations import (
    TRACK_WIDTH_PX,
    compute_track_fraction,
    get_colour_bar_rect,
)

Key, Button, Modifier, Type = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier, QEvent.Type

_WHEEL_NOTCH_DELTA = 120  # a touchpad sends fractions of a notch
_ZOOM_PER_NOTCH = 1.15
_ZOOM_DOUBLING_PX = 150
_DRAG_THRESHOLD_PX = 4
_ARROW_DIRECTIONS = {
    Key.Key_Left: (-1, 0),
    Key.Key_Right: (1, 0),
    Key.Key_Up: (0, -1),
    Key.Key_Down: (0, 1),
}


class ViewEventFilter(QObject):
    def __init__(
        self, view: QGraphicsView, toolbox: Toolbox, pane: Pane, redraw: Callable[[], None]
    ) -> None:
        super().__init__(view)
        self._view, self._toolbox, self._viewer, self._pane = view, toolbox, toolbox.viewer, pane
        self._redraw = redraw
        self._mouse_position: np.ndarray | None = None
        self._press_position = np.zeros(2)
        self._button = Button.NoButton
        self._tool: Tool | None = None  # the tool that receives the current left drag
        self._has_dragged = self._alt_pressed = self._on_track = False
        self._wheel_remainder = 0
        self._handlers: dict[QEvent.Type, Callable[..., object]] = {
            Type.MouseButtonPress: self._on_mouse_press,
            Type.MouseButtonDblClick: self._on_double_click,
            Type.MouseMove: self._on_mouse_move,
            Type.MouseButtonRelease: self._on_mouse_release,
            Type.Wheel: self._on_wheel,
            Type.Leave: self._on_leave,
            Type.ContextMenu: lambda event: None,
            Type.DragEnter: self._on_drag_move,
            Type.DragMove: self._on_drag_move,
            Type.DragLeave: lambda event: None,
            Type.Drop: self._on_drop,
        }
        self._viewport = view.viewport()
        self._viewport.installEventFilter(self)
        view.installEventFilter(self)

    @property
    def size_px(self) -> np.ndarray:
        return np.array([self._view.width(), self._view.height()], float)

    def get_hover_pointer(
        self, displayed: DisplayedSlice, projection: Projection
    ) -> PointerEvent | None:
        if self._mouse_position is None:
            return None
        point = displayed.section.to_world(projection.to_pixel(self._mouse_position))
        return PointerEvent(
            displayed, point, self._mouse_position, projection.px_per_mm, self._alt_pressed
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if (
            kind in self._handlers
            and watched is self._viewport
            and self._pane in self._viewer.panes
        ):
            if isinstance(event, QSinglePointEvent):
                self._alt_pressed = bool(event.modifiers() & Modifier.AltModifier)
            self._handlers[kind](event)
            return True
        if kind in (Type.KeyPress, Type.KeyRelease) and isinstance(event, QKeyEvent):
            if kind == Type.KeyPress:
                return self._on_key_press(event)
            if event.key() == Key.Key_Shift:
                self._set_crosshair_visible(False)
        return False

    def _get_pointer(self) -> PointerEvent | None:
        displayed = self._viewer.get_displayed_slice(self._pane)
        if displayed is None:
            return None
        return self.get_hover_pointer(
            displayed, self._viewer.compute_projection(displayed, self.size_px)
        )

    def _activate_view(self) -> None:
        self._view.setFocus()
        self._viewer.activate_pane(self._pane)

    def _on_mouse_press(self, event: QMouseEvent) -> None:
        if event.buttons() & self._button and event.button() != self._button:
            return  # a second button, during a drag
        self._activate_view()
        self._mouse_position = self._press_position = _get_event_position(event)
        self._button, self._has_dragged, self._tool = event.button(), False, None
        self._on_track = self._mouse_position[0] >= self.size_px[0] - TRACK_WIDTH_PX
        if self._button != Button.LeftButton or not (pointer := self._get_pointer()):
            return
        if self._on_track:
            self._scroll_to_track_position(pointer)
            return
        toolbox = self._toolbox
        colour_bar_rect = get_colour_bar_rect(QRectF(self._view.rect())).adjusted(-8, 0, 8, 0)
        toolbox.window_tool.on_overlay = bool(self._pane.overlay) and colour_bar_rect.contains(
            event.position()
        )
        windowing = toolbox.window_tool.on_overlay or event.modifiers() & Modifier.ControlModifier
        tool = self._tool = toolbox.window_tool if windowing else toolbox.active
        self._viewer.notice = ""
        toolbox.run_and_notify(lambda: tool.on_press(pointer))

    def _on_double_click(self, event: QMouseEvent) -> None:
        self._mouse_position, tool = _get_event_position(event), self._toolbox.active
        if (
            event.button() != Button.LeftButton
            or self._mouse_position[0] >= self.size_px[0] - TRACK_WIDTH_PX
        ):
            self._on_mouse_press(event)
            return
        self._activate_view()
        pointer = self._get_pointer()
        if pointer and self._toolbox.run_and_notify(lambda: tool.on_double_click(pointer)):
            self._button, self._tool = Button.LeftButton, tool
        else:
            self._viewer.toggle_maximised()

    def _on_mouse_move(self, event: QMouseEvent) -> None:
        previous, self._mouse_position = self._mouse_position, _get_event_position(event)
        self._redraw()
        if previous is None or not (pointer := self._get_pointer()):
            return
        viewer, button = self._viewer, self._button & event.buttons()
        self._has_dragged |= bool(
            np.abs(self._mouse_position - self._press_position).max() > _DRAG_THRESHOLD_PX
        )
        if button == Button.LeftButton and self._on_track:
            self._scroll_to_track_position(pointer)
        elif button == Button.LeftButton and (tool := self._tool):
            self._toolbox.run_action(lambda: tool.on_drag(pointer))
        elif button == Button.MiddleButton:
            viewer.pan_and_zoom(pointer.displayed, self.size_px, previous, self._mouse_position, 1)
        elif button == Button.RightButton and self._has_dragged:
            factor = 2 ** ((previous - self._mouse_position)[1] / _ZOOM_DOUBLING_PX)
            viewer.pan_and_zoom(
                pointer.displayed, self.size_px, self._press_position, self._press_position, factor
            )
        elif not event.buttons():
            self._set_crosshair_visible(shift := bool(event.modifiers() & Modifier.ShiftModifier))
            if shift:
                viewer.move_crosshair(pointer.displayed, pointer.point)

    def _on_mouse_release(self, event: QMouseEvent) -> None:
        if event.button() != self._button:
            return
        tool, self._tool, self._button = self._tool, None, Button.NoButton
        self._mouse_position = _get_event_position(event)
        if event.button() == Button.RightButton and not self._has_dragged:
            self._alt_pressed, self._viewer.notice = True, ""
            if pointer := self._get_pointer():
                tool = self._toolbox.active
                self._toolbox.run_action(lambda: self._toolbox.active.on_press(pointer))
        if tool and (final_pointer := self._get_pointer()):
            self._toolbox.run_and_notify(lambda: tool.on_release(final_pointer))
        self._alt_pressed = bool(event.modifiers() & Modifier.AltModifier)

    def _on_wheel(self, event: QWheelEvent) -> None:
        self._activate_view()
        self._mouse_position = _get_event_position(event)
        # Shift swaps the axes on some systems.
        delta = event.angleDelta().y() or event.angleDelta().x()
        if event.modifiers() & Modifier.ControlModifier:
            if displayed := self._viewer.get_displayed_slice(self._pane):
                factor = _ZOOM_PER_NOTCH ** (delta / _WHEEL_NOTCH_DELTA)
                self._viewer.pan_and_zoom(
                    displayed, self.size_px, self._mouse_position, self._mouse_position, factor
                )
            return
        self._wheel_remainder += delta
        if notches := int(self._wheel_remainder / _WHEEL_NOTCH_DELTA):
            self._wheel_remainder -= notches * _WHEEL_NOTCH_DELTA
            self._viewer.scroll_slices(
                notches * (10 if event.modifiers() & Modifier.ShiftModifier else 1)
            )

    def _on_leave(self, event: QEvent) -> None:
        if self._button == Button.NoButton:
            self._mouse_position = None
            self._set_crosshair_visible(False)
            self._redraw()

    def _on_key_press(self, event: QKeyEvent) -> bool:
        """Handle the keys that act only while a view has focus; return whether consumed."""
        viewer, toolbox, tool = self._viewer, self._toolbox, self._toolbox.active
        key, modifiers = Key(event.key()), event.modifiers()
        right, down = _ARROW_DIRECTIONS.get(key, (0, 0))
        shift = bool(modifiers & Modifier.ShiftModifier)
        if (
            key in _ARROW_DIRECTIONS
            and modifiers & Modifier.ControlModifier
            and isinstance(tool, AlignTool)
        ):
            toolbox.run_and_notify(lambda: tool.nudge(right, down, rotate=shift))
        elif down:
            viewer.scroll_slices(-down * (10 if shift else 1))
        elif right:
            viewer.step_series(right)
        elif key in (Key.Key_Home, Key.Key_End) and (displayed := viewer.get_displayed_slice()):
            viewer.scroll_slices(len(displayed.stack) * (-1 if key == Key.Key_Home else 1))
        elif key in (Key.Key_Return, Key.Key_Enter):
            toolbox.run_and_notify(tool.accept)
        elif key == Key.Key_Escape:
            toolbox.cancel_or_deselect()
        elif key in (Key.Key_Backspace, Key.Key_Delete):
            toolbox.run_and_notify(tool.undo_click)
        elif key == Key.Key_Space:
            viewer.display.annotations ^= True
            viewer.changed.emit()
        else:
            return False
        return True

    def _scroll_to_track_position(self, pointer: PointerEvent) -> None:
        fraction = compute_track_fraction(QRectF(self._view.rect()), pointer.screen[1])
        self._viewer.scroll_slices(
            round((1 - fraction) * (len(pointer.displayed.stack) - 1)) - pointer.displayed.index
        )

    def _set_crosshair_visible(self, visible: bool) -> None:
        visible |= isinstance(self._toolbox.active, CrosshairTool)
        if visible != self._viewer.display.crosshair:
            self._viewer.display.crosshair = visible
            self._viewer.redraw.emit(None)

    def _on_drag_move(self, event: QDropEvent) -> None:
        event.setAccepted(self._get_dragged_source(event) is not None)

    def _on_drop(self, event: QDropEvent) -> None:
        if source := self._get_dragged_source(event):
            self._activate_view()
            self._viewer.show_source(source)
            event.acceptProposedAction()

    def _get_dragged_source(self, event: QDropEvent) -> ImageSource | None:
        uid = bytes(event.mimeData().data(SERIES_MIME).data()).decode(errors="replace")
        return ImageSource(uid) if self._viewer.session.case.locate_readable_series(uid) else None


def _get_event_position(event: QSinglePointEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])
