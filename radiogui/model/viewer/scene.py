"""Build the content of one pane as data for a view to draw."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any, Literal

import numpy as np

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.case import Roi, RoiKey
from radiogui.core.diameters import Line
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.model.viewer.layouts import PaneLayout
from radiogui.model.viewer.marks import ColourRole, Mark, PathMark, RegionMark, ToolGraphics
from radiogui.model.viewer.overlays import Overlay, build_overlay, render_colour_fa
from radiogui.model.viewer.state import DisplayedSlice, ViewerState
from radiogui.model.viewer.window_level import DisplayWindow

_DRAWING_ORDER = (RoiKind.WHOLE, RoiKind.ENHANCING, RoiKind.CAVITY, RoiKind.CORE)
_TOOL_MAP_OPACITY = 0.85


@dataclass(frozen=True, eq=False)
class PaneScene:
    pixels: np.ndarray  # (rows, columns), or with 8-bit red, green and blue
    window: DisplayWindow | None
    overlay: Overlay | None
    marks: tuple[Mark, ...]
    crosshair: np.ndarray | None
    lesion_slices: tuple[float, float] | None  # the first and last that the edited ROI reaches


class SceneBuilder:
    """Build one pane's scenes. Unchanged parts keep their identity between calls."""

    def __init__(self, viewer: ViewerState) -> None:
        self._viewer = viewer
        self._previous_cache: dict[Hashable, Any] = {}
        self._cache: dict[Hashable, Any] = {}

    def build_scene(self, displayed: DisplayedSlice, tool_graphics: ToolGraphics) -> PaneScene:
        viewer, image, display = self._viewer, displayed.image, self._viewer.display
        self._previous_cache, self._cache = self._cache, {}
        slice_key = displayed.stack, displayed.index
        pixels = self._get_or_compute(slice_key, lambda: _extract_pixels(displayed))
        window = None if image.is_colour else viewer.get_window(displayed.source, image)
        if not image.is_complete:
            return PaneScene(pixels, window, None, (), None, None)
        marks: list[Mark] = []
        if display.rois and not display.compare_registration:
            marks += self._iter_region_marks(displayed, tool_graphics.replaces)
            marks += self._iter_reference_marks(displayed)
        if display.annotations:
            rulers = find_rulers_on_slice(viewer, displayed).items()
            marks += [
                build_ruler_mark(displayed, ends)
                for name, ends in rulers
                if name != tool_graphics.replaces
            ]
        crosshair = None
        show_crosshair = display.crosshair or (
            viewer.layout is PaneLayout.PLANES and display.annotations
        )
        if show_crosshair and viewer.position:
            position = viewer.frames.map_point(viewer.position, displayed.source.series)
            crosshair = displayed.section.to_pixel(position)
        if tool_graphics.colours is not None:
            overlay: Overlay | None = Overlay(tool_graphics.colours, _TOOL_MAP_OPACITY)
        else:
            overlay = self._get_overlay(displayed)
        return PaneScene(
            pixels,
            window,
            overlay,
            (*marks, *tool_graphics.marks),
            crosshair,
            self._get_roi_slice_range(displayed),
        )

    def _get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        self._cache[key] = self._previous_cache[key] if key in self._previous_cache else compute()
        return self._cache[key]

    def _get_overlay(self, displayed: DisplayedSlice) -> Overlay | None:
        viewer = self._viewer
        source = viewer.get_moving_source(displayed.pane) or displayed.pane.overlay
        if not (source and (image := viewer.images.get(source))):
            return None
        frame_transform = viewer.frames.get_transform(displayed.source.series, source.series)
        appearance = viewer.get_window(source, image), astuple(viewer.display)
        key = displayed.stack, displayed.index, image, frame_transform, appearance
        return self._get_or_compute(key, lambda: build_overlay(viewer, displayed))

    def _iter_region_marks(
        self, displayed: DisplayedSlice, skipped_key: object
    ) -> Iterator[RegionMark]:
        viewer, case = self._viewer, self._viewer.displayed_case
        show_names = (
            sum(key.visit == displayed.visit.uid and key.kind is RoiKind.CORE for key in case.rois)
            > 1
        )
        # The enhancing ROI is only meaningful on T1c, so hide it elsewhere unless it is edited.
        on_t1c = case.get_role(case.get_series(displayed.source.series)) is Role.T1C
        kinds = [
            k
            for k in _DRAWING_ORDER
            if on_t1c or k is viewer.roi_kind or k is not RoiKind.ENHANCING
        ]
        for lesion in case.lesion_ids:
            for kind in kinds:
                roi = case.find_roi(lesion, displayed.visit, kind)
                if not roi or RoiKey(lesion, displayed.visit.uid, kind) == skipped_key:
                    continue
                region = self._get_region_mark(displayed, roi, kind)
                if region and region.edge.size:
                    edited = (lesion, kind) == (viewer.session.lesion, viewer.roi_kind)
                    label = case.lesions[lesion].name if show_names and kind is RoiKind.CORE else ""
                    style: Literal["edited", "other"] = "edited" if edited else "other"
                    yield replace(region, style=style, label=label, dashed=roi.is_pending)

    def _iter_reference_marks(self, displayed: DisplayedSlice) -> Iterator[RegionMark]:
        """Yield the outline of the region to which the pane's rCBV is normalised, if it has one."""
        for source in (displayed.pane.overlay, displayed.source):
            if source and (image := self._viewer.images.get(source)) and image.reference:
                mark = self._get_region_mark(
                    displayed, Roi(image.reference, source.series), "plain"
                )
                if mark and mark.edge.size:
                    yield replace(mark, label="Reference")
                return

    def _get_region_mark(
        self, displayed: DisplayedSlice, roi: Roi, kind: ColourRole
    ) -> RegionMark | None:
        """Return the mark of ``roi``, or None if its registration is pending or failed."""
        frame_transform = self._viewer.frames.get_transform(displayed.source.series, roi.series)
        if not frame_transform.usable:
            return None

        def build_mark() -> RegionMark:
            section = SlicePlane(displayed.section.grid.apply_transform(frame_transform.matrix))
            return RegionMark.from_section(section, *section.sample_mask(roi.mask), kind, "other")

        return self._get_or_compute(
            (displayed.stack, displayed.index, roi.mask, kind, frame_transform.matrix.tobytes()),
            build_mark,
        )

    def _get_roi_slice_range(self, displayed: DisplayedSlice) -> tuple[float, float] | None:
        viewer = self._viewer
        roi = viewer.session.case.find_roi(viewer.session.lesion, displayed.visit, viewer.roi_kind)
        if not roi:
            return None
        frame_transform = viewer.frames.get_transform(roi.series, displayed.source.series)

        def compute_range() -> tuple[float, float]:
            slices = displayed.stack.grid.to_index(
                frame_transform.map_points(roi.mask.grid.corners)
            )[:, 2]
            return slices.min(), slices.max()

        return self._get_or_compute((displayed.stack, roi.mask, frame_transform), compute_range)


def map_line_to_slice(
    viewer: ViewerState, displayed: DisplayedSlice, line: Line, series: str
) -> np.ndarray | None:
    """Map the ends of ``line`` from ``series`` to the slice's frame; None if off the slice."""
    frame_transform = viewer.frames.get_transform(series, displayed.source.series)
    ends = frame_transform.map_points([line.start, line.end])
    return ends if frame_transform.usable and displayed.section.contains_points(ends) else None


def find_rulers_on_slice(viewer: ViewerState, displayed: DisplayedSlice) -> dict[str, np.ndarray]:
    """Return the ends of each ruler of the displayed visit that lies on this slice."""
    visit_series_uids = {series.uid for series in displayed.visit.series}
    return {
        name: ends
        for name, ruler in viewer.session.case.rulers.items()
        if ruler.series in visit_series_uids
        and (ends := map_line_to_slice(viewer, displayed, ruler.line, ruler.series)) is not None
    }


def build_ruler_mark(
    displayed: DisplayedSlice, ends: np.ndarray, handles: bool = False
) -> PathMark:
    length_mm = np.linalg.norm(ends[1] - ends[0])
    return PathMark(
        displayed.section.to_pixel(ends), "measure", False, handles, f"{length_mm:.1f} mm"
    )


def _extract_pixels(displayed: DisplayedSlice) -> np.ndarray:
    if displayed.image.is_colour:
        return render_colour_fa(displayed.section, displayed.image)
    return np.ascontiguousarray(displayed.section.sample_image(displayed.image.volume))
