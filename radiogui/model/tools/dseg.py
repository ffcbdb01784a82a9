"""Flood-fill selected segments of the D-SEG colour map (Yang et al. 2014)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.imaging.slicing import SlicePlane, find_normal_axis
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, to_point
from radiogui.core.progress import Progress
from radiogui.core.records import Role
from radiogui.core.volume import SpatialImage
from radiogui.model.case.loader import CaseLoader
from radiogui.model.tools.region_fill import RegionFillTool
from radiogui.model.tools.target import EditTarget
from radiogui.model.tools.tool import PointerEvent, SwatchOption, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice

if TYPE_CHECKING:
    from radiogui.analysis.segmentation.dseg import DsegMap
    from radiogui.analysis.segmentation.flood_fill import FloodFillResult


class DsegTool(RegionFillTool):
    name, icon, shortcut = "D-SEG fill", "dseg", "G"
    segments: frozenset[int] = frozenset()
    _seeds: tuple[SeriesPoint, ...] = ()
    _slice_grid: Grid | None = None  # that of the last seed, for a 2D fill
    _map: DsegMap | None = None
    _frame = ""  # the series in whose frame the map lies
    _inputs: object = None
    _colours: tuple[object, np.ndarray] | None = None

    def get_hint(self) -> str:
        if self._map is None:
            return self.get_disabled_reason() or "Making the D-SEG map…"
        return self.describe_preview() or "Click a colour in the core; right-click drops one."

    def get_disabled_reason(self) -> str:
        case, visit = self.viewer.session.case, self.viewer.visit
        if not all(case.find_source_series(visit, role) for role in (Role.ADC, Role.FA)):
            return "D-SEG needs a DTI series, or ADC and FA maps."
        return super().get_disabled_reason()

    def get_seeds(self) -> Sequence[SeriesPoint]:
        return self._seeds

    def clear_seeds(self) -> None:
        self._seeds, self.segments = (), frozenset()

    def get_options(self) -> Sequence[ToolOption]:
        if self._map is None:
            return ()
        colours = tuple(map(tuple, self._map.colours[1:].tolist()))
        return [SwatchOption(self, "segments", colours), *self.get_common_options()]

    def on_activate(self) -> None:
        if self._map is None:
            self._inputs = None

    def on_viewer_changed(self) -> None:
        session, visit = self.viewer.session, self.viewer.visit
        inputs = visit.uid, session.case.roles, session.case.chosen, session.case.alignments
        if inputs == self._inputs:
            return
        self._inputs, self._map, self._colours = inputs, None, None
        self.cancel()
        if self.get_disabled_reason():
            return
        frame = session.loader.require_reference(visit).uid

        def task(loader: CaseLoader, progress: Progress) -> DsegMap:
            from radiogui.model.case.segmentation import load_dseg_map

            return load_dseg_map(loader, visit, progress)

        def on_success(dseg: DsegMap) -> None:
            if inputs == self._inputs:
                self._map, self._frame = dseg, frame
                self.viewer.changed.emit()

        session.submit_job("Making the D-SEG map", task, on_success, self.on_error, "D-SEG map")

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        """Overlay the map on the active pane only; the others keep their anatomical image."""
        if self._map is None or displayed.pane is not self.viewer.active:
            return ToolGraphics(self.build_marks(displayed))
        frame_transform = self.viewer.frames.get_transform(displayed.source.series, self._frame)
        key = displayed.stack, displayed.index, frame_transform
        if not (self._colours and self._colours[0] == key):
            # Never interpolated.
            labels = SpatialImage(self._map.labels.data, self._map.labels.grid)
            on_slice = SlicePlane(
                displayed.section.grid.apply_transform(frame_transform.matrix)
            ).sample_image(labels)
            alpha = np.r_[0, np.full(len(self._map.colours) - 1, 255)].astype(np.uint8)
            self._colours = key, np.column_stack([self._map.colours, alpha])[on_slice]
        return ToolGraphics(
            self.build_marks(displayed),
            colours=self._colours[1] if frame_transform.usable else None,
        )

    def on_press(self, pointer: PointerEvent) -> None:
        if self._map is None:
            return
        EditTarget.from_slice(self.viewer, pointer.displayed)
        frame_transform = self.viewer.frames.get_transform(
            pointer.displayed.source.series, self._frame
        )
        point, labels = frame_transform.map_points(pointer.point), self._map.labels
        inside = frame_transform.usable and labels.grid.contains(point)
        segment = inside and int(
            labels.data[tuple(np.rint(labels.grid.to_index(point)).astype(int))]
        )
        if not segment:
            raise RoiError("There is no D-SEG segment at that point.")
        if pointer.inverted:
            self.segments -= {segment}
        else:
            self.segments |= {segment}
            self._seeds += (SeriesPoint(self._frame, point),)
            self._slice_grid = pointer.displayed.section.grid.apply_transform(
                frame_transform.matrix
            )
        self.on_option_changed()

    def on_option_changed(self) -> None:
        if not (self._map and self._seeds and self._slice_grid):
            return
        dseg, segments, seeds = self._map, self.segments, [to_point(s.point) for s in self._seeds]
        axis = None if self.in_3d else find_normal_axis(dseg.labels.grid, self._slice_grid)

        def compute_fill() -> FloodFillResult:
            from radiogui.analysis.segmentation.dseg import fill_segments

            return fill_segments(dseg, seeds, segments, axis)

        self.start_fill(self._frame, compute_fill)

    def on_double_click(self, pointer: PointerEvent) -> bool:
        self.undo_click()
        return False

    def undo_click(self) -> None:
        if len(self._seeds) < 2 or self._map is None:
            self.cancel()
            return
        from radiogui.analysis.segmentation.dseg import sample_segments

        *remaining, removed = (to_point(seed.point) for seed in self._seeds)
        self.segments -= sample_segments(self._map, [removed]) - sample_segments(
            self._map, remaining
        )
        self._seeds = self._seeds[:-1]
        self.on_option_changed()
