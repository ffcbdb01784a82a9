"""Draw a polygon on one slice by clicking or tracing. It is editable until accepted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radiogui.analysis.imaging.contours import (
    compute_winding_numbers,
    project_onto_segments,
    simplify_polyline,
)
from radiogui.model.tools.target import ROI_NAMES, EditTarget
from radiogui.model.tools.tool import ChoiceOption, CommandOption, PointerEvent, Tool, ToolOption
from radiogui.model.viewer.marks import PathMark, ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice

_SIMPLIFY_TOLERANCE_PX = 0.8  # maximum deviation from the traced path


@dataclass(eq=False)
class _Polygon:
    target: EditTarget
    displayed: DisplayedSlice
    points: list[np.ndarray]
    inverted: bool
    closed: bool = False

    def is_on_slice(self, displayed: DisplayedSlice) -> bool:
        return (displayed.stack, displayed.index) == (self.displayed.stack, self.displayed.index)


class PolygonTool(Tool):
    name, icon, shortcut = "Polygon", "polygon", "P"
    adds = True
    _shows_points = True
    _polygon: _Polygon | None = None
    _dragged_index: int | None = None

    @property
    def is_editing(self) -> bool:
        return self._polygon is not None

    def get_hint(self) -> str:
        if self._polygon and self._polygon.closed:
            return "Drag a point or an edge; right-click removes a point."
        return f"Click round the {ROI_NAMES[self.viewer.roi_kind]}; the first point closes it."

    def get_options(self) -> Sequence[ToolOption]:
        point_count = len(self._polygon.points) if self._polygon else 0
        return (
            ChoiceOption(self, "adds", (("Add", True), ("Cut out", False))),
            CommandOption(
                "Accept", self.accept, "" if point_count > 2 else "Draw an outline first.", True
            ),
            CommandOption(
                "Cancel", self.cancel, "" if point_count else "There is no outline to cancel."
            ),
        )

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        polygon = self._polygon
        if not (polygon and polygon.is_on_slice(displayed)):
            return ToolGraphics()
        colour_role = self.get_colour_role(self.adds != polygon.inverted)
        points = displayed.section.to_pixel(polygon.points)
        marks = [
            PathMark(points, colour_role, polygon.closed, polygon.closed or self._shows_points)
        ]
        if hover and not polygon.closed:
            marks.append(
                PathMark(displayed.section.to_pixel([polygon.points[-1], hover.point]), colour_role)
            )
        return ToolGraphics(tuple(marks))

    def on_press(self, pointer: PointerEvent) -> None:
        polygon = self._polygon
        if (
            polygon
            and polygon.is_on_slice(pointer.displayed)
            and self._edit_polygon(polygon, pointer)
        ):
            return
        self.accept()
        target = EditTarget.from_slice(self.viewer, pointer.displayed)
        self._polygon = _Polygon(target, pointer.displayed, [pointer.point], pointer.inverted)

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._polygon and self._dragged_index is not None:
            self._polygon.points[self._dragged_index] = pointer.point

    def on_release(self, pointer: PointerEvent) -> None:
        self._dragged_index = None

    def on_double_click(self, pointer: PointerEvent) -> bool:
        if self._polygon and len(self._polygon.points) > 2:
            self._polygon.closed = True
            return True
        self.cancel()
        return False

    def accept(self) -> None:
        polygon, self._polygon, self._dragged_index = self._polygon, None, None
        if polygon and len(polygon.points) > 2:
            canvas, _ = polygon.target.create_canvas(polygon.displayed.section)
            inside = (
                compute_winding_numbers(canvas.to_pixel(polygon.points), canvas.grid.shape[1::-1])
                != 0
            )
            polygon.target.paint_pixels(self.name, canvas, inside, self.adds != polygon.inverted)

    finish_gesture = accept

    def cancel(self) -> bool:
        polygon, self._polygon, self._dragged_index = self._polygon, None, None
        return polygon is not None

    def undo_click(self) -> None:
        if self._polygon:
            self._remove_vertex(self._polygon, -1)

    def _edit_polygon(self, polygon: _Polygon, pointer: PointerEvent) -> bool:
        """Apply a press to ``polygon``. Return False if it misses a closed polygon."""
        index = pointer.hit_test(np.array(polygon.points))
        if index is not None and pointer.inverted and polygon.closed:
            self._remove_vertex(polygon, index)
        elif (
            (index == 0 or (pointer.inverted and not polygon.inverted))
            and not polygon.closed
            and len(polygon.points) > 2
        ):
            polygon.closed = True
        elif index is not None and polygon.closed:
            self._dragged_index = index
        elif not polygon.closed:
            polygon.points.append(pointer.point)
            self._dragged_index = len(polygon.points) - 1
        else:
            vertices = np.array(polygon.points)
            edge = pointer.hit_test(
                project_onto_segments(vertices, np.roll(vertices, -1, axis=0), pointer.point)
            )
            if edge is None:
                return False
            self._dragged_index = edge + 1
            polygon.points.insert(self._dragged_index, pointer.point)
        return True

    def _remove_vertex(self, polygon: _Polygon, index: int) -> None:
        del polygon.points[index]
        self._dragged_index = None
        polygon.closed &= len(polygon.points) > 2
        if not polygon.points:
            self._polygon = None


class FreehandTool(PolygonTool):
    name, icon, shortcut = "Freehand", "freehand", "L"
    _shows_points = False

    def get_hint(self) -> str:
        return (
            super().get_hint()
            if self._polygon
            else f"Trace round the {ROI_NAMES[self.viewer.roi_kind]}."
        )

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._polygon and not self._polygon.closed:
            self._polygon.points.append(pointer.point)
        else:
            super().on_drag(pointer)

    def on_release(self, pointer: PointerEvent) -> None:
        super().on_release(pointer)
        if (polygon := self._polygon) and not polygon.closed:
            polygon.points = simplify_polyline(
                np.array(polygon.points), _SIMPLIFY_TOLERANCE_PX / pointer.px_per_mm
            )
            polygon.closed = True
            if len(polygon.points) < 3:
                self.cancel()
