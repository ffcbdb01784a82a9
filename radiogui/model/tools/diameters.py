"""Display and edit a lesion's two diameters on the slice where they were measured."""

from collections.abc import Sequence

import numpy as np

from radiogui.core.case import LesionVisit
from radiogui.core.diameters import Diameters, Line
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.model.case.loader import CaseLoader
from radiogui.model.followup.response_assessment import get_measured_kind, with_diameters
from radiogui.model.tools.tool import CommandOption, PointerEvent, Tool, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import PathMark, ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice

_MIN_PLANE_COSINE = np.cos(np.radians(30))
_MIN_LENGTH_MM = 0.5


class DiametersTool(Tool):
    name, icon, shortcut = "Diameters", "diameters", "T"
    _ends: np.ndarray | None = None  # of the longest, then of the perpendicular; in `_frame`
    _frame = ""
    _inputs: object = None
    _drag: tuple[int, np.ndarray] | None = None  # the end's index, and the original ends
    _centred_key: LesionVisit | None = None

    def get_hint(self) -> str:
        if self._ends is None:
            return "Measuring…"
        longest, perpendicular = np.linalg.norm(self._ends[1::2] - self._ends[::2], axis=1)
        return f"{longest:.1f} × {perpendicular:.1f} mm. Drag an end to correct it."

    def get_disabled_reason(self) -> str:
        session = self.viewer.session
        kind = get_measured_kind(session.case, session.lesion)
        roi = session.case.find_roi(session.lesion, self.viewer.visit, kind)
        name = "a core" if kind is RoiKind.CORE else "the whole lesion"
        return "" if roi else f"Diameters need {name}: outline the lesion first."

    def get_options(self) -> Sequence[ToolOption]:
        edited = self._key in self.viewer.session.case.diameters
        return (
            CommandOption("Go to their slice", self._go_to_diameters, self.get_disabled_reason()),
            CommandOption(
                "Automatic",
                lambda: self._commit_diameters(None),
                "" if edited else "They are automatic.",
            ),
        )

    @property
    def _key(self) -> LesionVisit:
        return LesionVisit(self.viewer.session.lesion, self.viewer.visit.uid)

    def on_activate(self) -> None:
        self._inputs = self._centred_key = None

    def on_viewer_changed(self) -> None:
        session, key, visit = self.viewer.session, self._key, self.viewer.visit
        case = session.case
        kinds = get_measured_kind(case, key.lesion), RoiKind.CORE, RoiKind.CAVITY
        rois = [case.find_roi(key.lesion, visit, kind) for kind in kinds]
        inputs = (
            key,
            rois,
            case.diameters.get(key),
            case.alignments,
            case.find_reference_series(visit),
        )
        if inputs == self._inputs:
            return
        self._inputs, self._ends, self._drag = inputs, None, None
        if self.get_disabled_reason():
            return

        def task(loader: CaseLoader, progress: Progress) -> Diameters | None:
            from radiogui.model.followup.measurement import measure_diameters

            return measure_diameters(loader, key.lesion, visit)

        def on_success(diameters: Diameters | None) -> None:
            if inputs is not self._inputs:
                return
            if diameters is None:
                self.viewer.show_notice(
                    "The cavity covers the whole core, so there is nothing to measure."
                )
                return
            lines = diameters.longest, diameters.perpendicular
            self._ends = np.array([end for line in lines for end in (line.start, line.end)])
            self._frame = session.loader.require_reference(visit).uid
            if self._centred_key != key:
                self._centred_key = key
                self._go_to_diameters()
            self.viewer.changed.emit()

        session.submit_job("Measuring diameters", task, on_success, self.on_error, "diameters")

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        ends = self._map_ends_to_slice(displayed)
        if ends is None or self._ends is None:
            return ToolGraphics()
        lengths_mm = np.linalg.norm(self._ends[1::2] - self._ends[::2], axis=1)
        lines = zip(displayed.section.to_pixel(ends).reshape(2, 2, 2), lengths_mm, strict=True)
        return ToolGraphics(
            tuple(PathMark(line, "measure", False, True, f"{mm:.1f} mm") for line, mm in lines)
        )

    def on_press(self, pointer: PointerEvent) -> None:
        ends, section = self._map_ends_to_slice(pointer.displayed), pointer.displayed.section
        if ends is not None and self._ends is not None:
            end = pointer.hit_test(section.to_world(section.to_pixel(ends)))
            self._drag = None if end is None else (end, self._ends)

    def on_drag(self, pointer: PointerEvent) -> None:
        if not self._drag:
            return
        end, before = self._drag
        frame_transform = self.viewer.frames.get_transform(
            pointer.displayed.source.series, self._frame
        )
        view_direction = (
            frame_transform.matrix[:3, :3] @ pointer.displayed.section.grid.direction[:, 2]
        )
        normal = _compute_normal(before, view_direction)
        point = frame_transform.map_points(pointer.point)
        point += view_direction * ((before[0] - point) @ normal) / (view_direction @ normal)
        ends = move_endpoint(before, end, point, normal)
        if np.linalg.norm(ends[end] - ends[end ^ 1]) > _MIN_LENGTH_MM:
            self._ends = ends

    def on_release(self, pointer: PointerEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and self._ends is not None and self._ends is not drag[1]:
            lines = map(Line.from_endpoints, self._ends.reshape(2, 2, 3))
            self._inputs = None  # reload the saved diameters if the edit is rejected
            self._commit_diameters(Diameters(*sorted(lines, key=lambda line: -line.length_mm)))

    def cancel(self) -> bool:
        drag, self._drag = self._drag, None
        self._ends = drag[1] if drag else self._ends
        return drag is not None

    def _map_ends_to_slice(self, displayed: DisplayedSlice) -> np.ndarray | None:
        """Return the ends in the slice's frame, or None unless they lie nearly in its plane."""
        if self._ends is None or displayed.visit.uid != self._key.visit:
            return None
        frame_transform = self.viewer.frames.get_transform(self._frame, displayed.source.series)
        ends = frame_transform.map_points(self._ends)
        view_direction = displayed.section.grid.direction[:, 2]
        is_parallel = (
            abs(_compute_normal(ends, view_direction) @ view_direction) > _MIN_PLANE_COSINE
        )
        return (
            ends
            if frame_transform.usable
            and is_parallel
            and displayed.section.contains_points(ends.mean(axis=0))
            else None
        )

    def _go_to_diameters(self) -> None:
        if self._ends is not None:
            self.viewer.set_position(SeriesPoint(self._frame, self._ends.mean(axis=0)))

    def _commit_diameters(self, diameters: Diameters | None) -> None:
        session = self.viewer.session
        case = with_diameters(session.case, session.lesion, self.viewer.visit, diameters)
        session.commit_edit("Move diameter" if diameters else "Automatic diameters", case)


def move_endpoint(
    before: np.ndarray, end: int, point: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """Return the four ends with index ``end`` at ``point``, keeping the lines perpendicular."""
    ends = before.copy()
    ends[end] = point
    direction = (ends[1] - ends[0]) / max(float(np.linalg.norm(ends[1] - ends[0])), 1e-9)
    if end < 2:
        half = np.cross(normal, direction) * np.linalg.norm(before[3] - before[2]) / 2
        ends[2:] = before[2:].mean(axis=0) + np.array([-half, half])
    else:
        ends[end ^ 1] += direction * ((point - ends[end ^ 1]) @ direction)
    return ends


def _compute_normal(ends: np.ndarray, default: np.ndarray) -> np.ndarray:
    normal = np.cross(ends[1] - ends[0], ends[3] - ends[2])
    norm = np.linalg.norm(normal)
    return normal / norm if norm > 1e-6 else default
