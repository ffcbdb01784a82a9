"""Measure distances on a slice. Rulers are saved with the case."""

import secrets
from dataclasses import dataclass

import numpy as np

from radiogui.analysis.imaging.contours import project_onto_segments
from radiogui.core.case import Ruler
from radiogui.core.diameters import Line
from radiogui.model.tools.tool import PointerEvent, Tool
from radiogui.model.viewer.marks import PathMark, ToolGraphics
from radiogui.model.viewer.scene import build_ruler_mark, find_rulers_on_slice
from radiogui.model.viewer.state import DisplayedSlice


@dataclass(eq=False)
class _RulerDrag:
    name: str
    displayed: DisplayedSlice
    ends: np.ndarray
    end_index: int
    is_new: bool = False


class RulerTool(Tool):
    name, icon, shortcut = "Ruler", "ruler", "R"
    _drag: _RulerDrag | None = None

    def get_hint(self) -> str:
        return "Drag to measure. Drag an end to move it; right-click removes a ruler."

    def on_activate(self) -> None:
        self.viewer.display.annotations = True

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        drag = self._drag
        if drag and drag.displayed.pane is displayed.pane:
            return ToolGraphics((build_ruler_mark(displayed, drag.ends, handles=True),), drag.name)
        ends = find_rulers_on_slice(self.viewer, displayed).values() if hover else ()
        return ToolGraphics(
            tuple(PathMark(displayed.section.to_pixel(e), "measure", handles=True) for e in ends)
        )

    def on_press(self, pointer: PointerEvent) -> None:
        displayed, session = pointer.displayed, self.viewer.session
        for name, ends in find_rulers_on_slice(self.viewer, displayed).items():
            is_hit = (
                pointer.hit_test(project_onto_segments(ends[0], ends[1], pointer.point)) is not None
            )
            if pointer.inverted and is_hit:
                session.commit_edit("Remove ruler", session.case.with_entry("rulers", name, None))
                return
            if (end := pointer.hit_test(ends)) is not None:
                on_slice = displayed.section.to_world(displayed.section.to_pixel(ends))
                self._drag = _RulerDrag(name, displayed, on_slice, end)
                return
        if not pointer.inverted:
            self._drag = _RulerDrag(
                secrets.token_hex(6), displayed, np.array([pointer.point] * 2), 1, True
            )

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._drag:
            self._drag.ends[self._drag.end_index] = pointer.point

    def on_release(self, pointer: PointerEvent) -> None:
        drag, self._drag, session = self._drag, None, self.viewer.session
        if drag and np.linalg.norm(drag.ends[1] - drag.ends[0]) > pointer.hit_radius_mm / 2:
            ruler = Ruler(Line.from_endpoints(drag.ends), drag.displayed.source.series)
            label = "Ruler" if drag.is_new else "Move ruler"
            session.commit_edit(label, session.case.with_entry("rulers", drag.name, ruler))

    def cancel(self) -> bool:
        drag, self._drag = self._drag, None
        return drag is not None

    def finish_gesture(self) -> None:
        self.cancel()
