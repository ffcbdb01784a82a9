"""Inspect a registration by checkerboard or fade, and adjust it manually."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radiogui.core.case import SeriesPair
from radiogui.core.errors import RegistrationError
from radiogui.core.records import Alignment
from radiogui.model.tools.tool import (
    ChoiceOption,
    CommandOption,
    NumberOption,
    PointerEvent,
    Tool,
    ToolOption,
)
from radiogui.model.viewer.layouts import list_comparison_visits
from radiogui.model.viewer.sources import list_sources
from radiogui.model.viewer.state import DisplayedSlice

NUDGE_MM = 0.5
NUDGE_DEGREES = 0.5


class AlignTool(Tool):
    name, icon, shortcut = "Check registration", "align", "K"
    _drag_start: tuple[PointerEvent, SeriesPair, Alignment] | None = None

    def get_hint(self) -> str:
        if self.viewer.active and not self._get_active_pair():
            return "The others are registered to this series: click another view."
        return "Drag to shift, Alt+drag to turn."

    def get_disabled_reason(self) -> str:
        case, visit = self.viewer.session.case, self.viewer.session.visit
        has_multiple_series = len({source.series for source in list_sources(case, visit)}) > 1
        return (
            ""
            if has_multiple_series or list_comparison_visits(case, visit)
            else "There is only one series."
        )

    def get_options(self) -> Sequence[ToolOption]:
        display, pair = self.viewer.display, self._get_active_pair()
        alignment = pair and self.viewer.frames.peek_alignment(pair)
        manual = pair in self.viewer.session.case.alignments
        options: list[ToolOption] = [
            ChoiceOption(display, "checkerboard", (("Checkerboard", True), ("Fade", False)))
        ]
        if not display.checkerboard:
            options.append(NumberOption("", display, "fade", 0, 100, "%", scale=100))
        if alignment and alignment.failure:
            options.append(CommandOption("Use as shown", self._accept_alignment, primary=True))
        disabled_reason = "" if manual else "This registration has not been adjusted."
        return [*options, CommandOption("Reset", self._reset_alignment, disabled_reason)]

    def on_activate(self) -> None:
        viewer = self.viewer
        viewer.display.compare_registration = True
        if not self._get_active_pair() and (
            pane := next(filter(viewer.get_registration_pair, viewer.panes), None)
        ):
            viewer.activate_pane(pane)

    def on_deactivate(self) -> None:
        self.cancel()
        self.viewer.display.compare_registration = False

    def on_press(self, pointer: PointerEvent) -> None:
        if self._get_active_pair():
            self._drag_start = pointer, *self._require_alignment()

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._drag_start:
            self.viewer.frames.preview_alignments(
                {self._drag_start[1]: self._compute_drag_alignment(pointer)}
            )
            self.viewer.redraw.emit(None)

    def on_release(self, pointer: PointerEvent) -> None:
        if self._drag_start:
            start, pair, _ = self._drag_start
            alignment = self._compute_drag_alignment(pointer)
            self.cancel()
            if (pointer.screen != start.screen).any():
                self._commit_alignment("Nudge registration", pair, alignment)

    def cancel(self) -> bool:
        start, self._drag_start = self._drag_start, None
        self.viewer.frames.preview_alignments({})
        return start is not None

    def nudge(self, right: int, down: int, rotate: bool) -> None:
        """Translate one step in the active slice or, with ``rotate``, rotate (right: clockwise)."""
        if (displayed := self.viewer.get_displayed_slice()) and self._get_active_pair():
            pair, alignment = self._require_alignment()
            motion = np.eye(4)
            if rotate:
                motion = _build_rotation(displayed, np.radians(NUDGE_DEGREES) * (right + down))
            else:
                motion[:3, 3] = displayed.section.grid.direction[:, :2] @ (right, down) * NUDGE_MM
            self._commit_alignment(
                "Nudge registration", pair, _compose_alignment(motion, alignment)
            )

    def _get_active_pair(self) -> SeriesPair | None:
        return self.viewer.get_registration_pair(self.viewer.active) if self.viewer.active else None

    def _require_alignment(self) -> tuple[SeriesPair, Alignment]:
        pair = self._get_active_pair()
        if not (pair and (alignment := self.viewer.frames.peek_alignment(pair))):
            raise RegistrationError("This series is still being registered.")
        return pair, alignment

    def _compute_drag_alignment(self, pointer: PointerEvent) -> Alignment:
        assert self._drag_start
        start, _, alignment = self._drag_start
        # Use screen coordinates, since the camera and slice may follow the moving series.
        grid, motion = start.displayed.section.grid, np.eye(4)
        offset_mm = (pointer.screen - start.screen) / start.px_per_mm
        if start.inverted:
            radius_vector = (start.point - grid.centre) @ grid.direction[:, :2]
            angle = np.arctan2(*(radius_vector + offset_mm)[::-1]) - np.arctan2(
                *radius_vector[::-1]
            )
            motion = _build_rotation(start.displayed, angle)
        else:
            motion[:3, 3] = grid.direction[:, :2] @ offset_mm
        return _compose_alignment(motion, alignment)

    def _accept_alignment(self) -> None:
        pair, alignment = self._require_alignment()
        self._commit_alignment(
            "Accept registration", pair, replace(alignment, failure="", manual=True)
        )

    def _reset_alignment(self) -> None:
        if pair := self._get_active_pair():
            self._commit_alignment("Reset registration", pair, None)

    def _commit_alignment(self, label: str, pair: SeriesPair, alignment: Alignment | None) -> None:
        session = self.viewer.session
        session.commit_edit(label, session.case.with_entry("alignments", pair, alignment))


def _compose_alignment(motion: np.ndarray, alignment: Alignment) -> Alignment:
    """Apply ``motion`` after ``alignment``. Its ``failure`` stays until the reader accepts."""
    return Alignment.from_matrix(motion @ alignment.matrix, alignment.failure, manual=True)


def _build_rotation(displayed: DisplayedSlice, radians: float) -> np.ndarray:
    """Build a rotation by ``radians``, clockwise on screen, about the slice's centre."""
    grid = displayed.section.grid
    right, down = grid.direction.T[:2]
    motion = np.eye(4)
    motion[:3, :3] += (np.cos(radians) - 1) * (np.outer(right, right) + np.outer(down, down))
    motion[:3, :3] += np.sin(radians) * (np.outer(down, right) - np.outer(right, down))
    motion[:3, 3] = grid.centre - motion[:3, :3] @ grid.centre
    return motion
