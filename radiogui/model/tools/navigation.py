"""Implement the tools that do not edit the case: window and level, and the crosshair."""

from radiogui.model.tools.tool import PointerEvent, Tool
from radiogui.model.viewer.images import DisplayImage
from radiogui.model.viewer.sources import ImageSource
from radiogui.model.viewer.window_level import DisplayWindow


class WindowLevelTool(Tool):
    name, icon, shortcut = "Window and level", "window", "W"
    on_overlay = False  # the drag began on the colour bar
    _drag_start: tuple[PointerEvent, ImageSource, DisplayImage, DisplayWindow] | None = None

    def get_hint(self) -> str:
        session = self.viewer.session
        if session.case.list_lesions(session.visit) or session.read_only_reason:
            return "Drag to set the window. The wheel scrolls; Shift and the mouse link a point."
        return "Scroll to the lesion, choose Outline, and drag once across it."

    def get_disabled_reason(self) -> str:
        return ""

    def on_press(self, pointer: PointerEvent) -> None:
        displayed = pointer.displayed
        source = displayed.pane.overlay if self.on_overlay else displayed.source
        if source and (image := self.viewer.images.get(source)):
            self._drag_start = pointer, source, image, self.viewer.get_window(source, image)

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._drag_start:
            start, source, image, window = self._drag_start
            self.viewer.set_window(
                source, image, window.apply_drag(*(pointer.screen - start.screen))
            )

    def on_release(self, pointer: PointerEvent) -> None:
        self._drag_start, self.on_overlay = None, False


class CrosshairTool(Tool):
    name, icon, shortcut = "Crosshair", "crosshair", "X"

    def get_hint(self) -> str:
        return "Click a point to find it in every view."

    def get_disabled_reason(self) -> str:
        return ""

    def on_activate(self) -> None:
        self.viewer.display.crosshair = True

    def on_deactivate(self) -> None:
        self.viewer.display.crosshair = False

    def on_press(self, pointer: PointerEvent) -> None:
        self.viewer.move_crosshair(pointer.displayed, pointer.point)

    on_drag = on_press
