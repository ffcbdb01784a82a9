"""Paint or erase with a disc, sized in millimetres, on the displayed slice."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.case import Case
from radiogui.model.jobs import Job
from radiogui.model.tools.target import ROI_NAMES, EditTarget
from radiogui.model.tools.tool import NumberOption, PointerEvent, ToggleOption, Tool, ToolOption
from radiogui.model.viewer.marks import CircleMark, Mark, RegionMark, ToolGraphics
from radiogui.model.viewer.sources import ImageSource
from radiogui.model.viewer.state import DisplayedSlice, ViewerState

BRUSH_SIZES_MM = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 32, 40)
_DRAFT_INTERVAL_S = 0.2  # between updates of the other panes and the volumes


@dataclass
class BrushTip:
    """The disc size, shared by the brush and the eraser."""

    diameter_mm: float = 8

    def step_size(self, direction: int) -> None:
        candidates = [
            size
            for size in BRUSH_SIZES_MM[::direction]
            if (size - self.diameter_mm) * direction > 0
        ]
        self.diameter_mm = next(iter(candidates), self.diameter_mm)


@dataclass
class IntensityLimits:
    """The intensity range, in physical units, that a limited brush may change."""

    low: float
    high: float


@dataclass(eq=False)
class _BrushStroke:
    target: EditTarget
    displayed: DisplayedSlice
    canvas: SlicePlane
    before: np.ndarray
    allowed: np.ndarray | None
    add: bool
    last_point: np.ndarray
    painted: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.painted = np.zeros_like(self.before)

    def extend_to(self, point: np.ndarray, radius_mm: float) -> None:
        """Sweep the disc from ``last_point`` to ``point``, so that fast drags leave no gaps."""
        spacing_mm, shape = self.canvas.spacing_mm, self.canvas.grid.shape[:2]
        start, end = self.canvas.to_pixel([self.last_point, point]) * spacing_mm
        self.last_point = point
        margin_mm = np.maximum(radius_mm, spacing_mm / 2)
        low = np.clip(np.ceil((np.minimum(start, end) - margin_mm) / spacing_mm), 0, shape)
        high = np.clip(np.floor((np.maximum(start, end) + margin_mm) / spacing_mm) + 1, low, shape)
        box = slice(int(low[1]), int(high[1])), slice(int(low[0]), int(high[0]))
        rows, columns = np.ogrid[box]
        x, y = columns * spacing_mm[0] - start[0], rows * spacing_mm[1] - start[1]
        dx, dy = end - start
        fraction = np.clip((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-12), 0, 1)
        x, y = np.abs(x - fraction * dx), np.abs(y - fraction * dy)
        on_path = (x <= spacing_mm[0] / 2) & (y <= spacing_mm[1] / 2)  # for sub-pixel discs
        swept = (x**2 + y**2 <= radius_mm**2) | on_path
        self.painted[box] |= swept if self.allowed is None else swept & self.allowed[box]

    @property
    def after(self) -> np.ndarray:
        return self.before | self.painted if self.add else self.before > self.painted


class BrushTool(Tool):
    name, icon, shortcut = "Brush", "brush", "B"
    adds = True

    def __init__(self, viewer: ViewerState, tip: BrushTip) -> None:
        super().__init__(viewer)
        self.tip = tip
        self.limited = False
        self._limits: dict[ImageSource, IntensityLimits] = {}
        self._stroke: _BrushStroke | None = None
        self._draft_job: Job | None = None

    @property
    def is_editing(self) -> bool:
        return self._stroke is not None

    def get_hint(self) -> str:
        roi = ROI_NAMES[self.viewer.roi_kind]
        return f"Paint the {roi}; Alt erases." if self.adds else f"Erase the {roi}; Alt paints."

    def get_options(self) -> Sequence[ToolOption]:
        options: list[ToolOption] = [
            NumberOption(
                "Size", self.tip, "diameter_mm", BRUSH_SIZES_MM[0], BRUSH_SIZES_MM[-1], "mm"
            ),
            ToggleOption("Only values from" if self.limited else "Limit by value", self, "limited"),
        ]
        if (
            self.limited
            and (displayed := self.viewer.get_displayed_slice())
            and (limits := self._get_limits(displayed))
        ):
            units, auto_window = displayed.image.units, displayed.image.presets["Automatic"]
            bound = 100 * units.scale * max(abs(auto_window.low), abs(auto_window.high))
            options += [
                NumberOption(
                    text,
                    limits,
                    name,
                    -bound,
                    bound,
                    "",
                    units.count_decimals(auto_window),
                    units.scale,
                    False,
                )
                for text, name in (("", "low"), ("to", "high"))
            ]
        return options

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        stroke, marks = self._stroke, list[Mark]()
        if stroke and stroke.displayed.pane is not displayed.pane:
            stroke = None
        if stroke:
            kind = stroke.target.kind
            marks.append(
                RegionMark.from_section(
                    displayed.section, stroke.canvas, stroke.after, kind, "edited"
                )
            )
        if hover:
            marks += self._build_cursor_marks(displayed, hover)
        return ToolGraphics(tuple(marks), stroke.target.key if stroke else None)

    def on_press(self, pointer: PointerEvent) -> None:
        displayed, target = pointer.displayed, EditTarget.from_slice(self.viewer, pointer.displayed)
        canvas, before = target.create_canvas(displayed.section)
        allowed = self._compute_allowed_pixels(displayed, canvas)
        add = self.adds != pointer.inverted
        self._stroke = _BrushStroke(target, displayed, canvas, before, allowed, add, pointer.point)
        self._extend_stroke(pointer)

    def on_drag(self, pointer: PointerEvent) -> None:
        self._extend_stroke(pointer)
        if self._stroke and not self._draft_job:
            self._start_draft(self._stroke)

    def on_release(self, pointer: PointerEvent) -> None:
        self._extend_stroke(pointer)
        self.accept()

    def on_double_click(self, pointer: PointerEvent) -> bool:
        self.on_press(pointer)
        return True

    def accept(self) -> None:
        stroke = self._end_stroke()
        if stroke and stroke.painted.any():
            label = "Brush" if stroke.add else "Erase"
            stroke.target.paint_pixels(label, stroke.canvas, stroke.painted, stroke.add)

    finish_gesture = accept

    def cancel(self) -> bool:
        return self._end_stroke() is not None

    def _extend_stroke(self, pointer: PointerEvent) -> None:
        if self._stroke:
            self._stroke.extend_to(pointer.point, self.tip.diameter_mm / 2)

    def _end_stroke(self) -> _BrushStroke | None:
        if self._draft_job:
            self.viewer.session.jobs.cancel(self._draft_job)
        stroke = self._stroke
        self._stroke = None
        self._draft_job = None
        self.viewer.draft_case = None
        return stroke

    def _start_draft(self, stroke: _BrushStroke) -> None:
        """Compute the draft case in a job, so that painting never waits for the other panes."""
        compute_draft = stroke.target.create_draft_task(stroke.canvas, stroke.painted, stroke.add)
        painted_count = np.count_nonzero(stroke.painted)

        def task(*_: object) -> Case:
            time.sleep(_DRAFT_INTERVAL_S)
            return compute_draft()

        def on_success(case: Case) -> None:
            self._draft_job, self.viewer.draft_case = None, case
            self.viewer.changed.emit()
            if np.count_nonzero(stroke.painted) > painted_count:
                self._start_draft(stroke)

        self._draft_job = self.viewer.session.submit_job(
            "Painting", task, on_success, self.on_error, "draft"
        )

    def _get_limits(self, displayed: DisplayedSlice) -> IntensityLimits | None:
        """Return the image's limits, initially the values above the current window level."""
        if not self.limited or displayed.image.is_colour or not displayed.image.is_complete:
            return None
        if displayed.source not in self._limits:
            window = self.viewer.get_window(displayed.source, displayed.image)
            self._limits[displayed.source] = IntensityLimits(
                window.level, window.high + 4 * window.width
            )
        return self._limits[displayed.source]

    def _compute_allowed_pixels(
        self, displayed: DisplayedSlice, crop: SlicePlane
    ) -> np.ndarray | None:
        if not (limits := self._get_limits(displayed)):
            return None
        values = crop.sample_image(displayed.image.volume)
        return (values >= limits.low) & (values <= limits.high)

    def _build_cursor_marks(self, displayed: DisplayedSlice, hover: PointerEvent) -> list[Mark]:
        """Build the cursor circle and, for a limited brush, the pixels that it would change."""
        radius_mm, section = self.tip.diameter_mm / 2, displayed.section
        colour_role = self.get_colour_role(self.adds != hover.inverted)
        marks: list[Mark] = [CircleMark(section.to_pixel(hover.point), radius_mm, colour_role)]
        if self.limited and not self._stroke:
            crop = section.crop_around(hover.point, radius_mm)
            if (
                allowed := self._compute_allowed_pixels(displayed, crop)
            ) is not None and allowed.size:
                pixels = np.indices(allowed.shape).transpose(1, 2, 0)[..., ::-1]
                in_disc = np.linalg.norm(crop.to_world(pixels) - hover.point, axis=2) <= radius_mm
                marks.append(
                    RegionMark.from_section(
                        section, crop, allowed & in_disc, colour_role, "preview"
                    )
                )
        return marks


class EraserTool(BrushTool):
    name, icon, shortcut = "Eraser", "eraser", "E"
    adds = False
