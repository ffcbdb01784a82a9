"""Hold the viewer's state: panes, linked position, display windows and zoom."""

from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.imaging.slicing import DisplayStack, SlicePlane
from radiogui.core.case import Case, SeriesPair
from radiogui.core.grid import Plane
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Visit
from radiogui.model.case.session import Session
from radiogui.model.signal import Signal
from radiogui.model.viewer.camera import Camera, Projection
from radiogui.model.viewer.frames import FrameGraph, SeriesPoint
from radiogui.model.viewer.images import DisplayImage, DisplayImageStore
from radiogui.model.viewer.layouts import Pane, PaneLayout, create_panes, list_comparison_visits
from radiogui.model.viewer.sources import ImageSource, find_matching_source, list_sources
from radiogui.model.viewer.window_level import DisplayWindow


@dataclass(frozen=True, eq=False)
class DisplayedSlice:
    """The slice in a pane. Its geometry is in the frame of `source.series`."""

    pane: Pane
    source: ImageSource
    visit: Visit
    image: DisplayImage
    stack: DisplayStack
    index: int
    section: SlicePlane


@dataclass
class DisplaySettings:
    """The reader's choices of what is drawn over the images."""

    rois: bool = True
    roi_fill: float = 0
    annotations: bool = True
    crosshair: bool = False
    overlay_opacity: float = 0.6
    compare_registration: bool = False  # blend each series with its registration target
    checkerboard: bool = True  # or else a fade
    fade: float = 0.5


class ViewerState:
    """The viewer's state for one case. ``panes`` is empty if the visit has no image."""

    def __init__(self, session: Session) -> None:
        self.changed: Signal[[]] = Signal()  # any state; the controls must update
        self.redraw: Signal[[Pane | None]] = Signal()  # only the picture, of one pane or of all
        # The slice, series, lesion or ROI is about to change.
        self.about_to_change: Signal[[]] = Signal()
        self.session = session
        self.images = DisplayImageStore(session, self.refresh)
        self.frames = FrameGraph(session, self.refresh)
        self.display = DisplaySettings()
        self.roi_kind = RoiKind.CORE  # the ROI being edited
        self.notice = ""  # a message about the last action
        self.layout = PaneLayout.SEQUENCES
        self.plane: Plane | None = None
        self.panes: list[Pane] = []
        self.prior: Visit | None = None
        self.maximised = False
        self.position: SeriesPoint | None = None
        self.has_navigated = False  # the reader has moved the position at the selected visit
        self.draft_case: Case | None = None  # the case with the stroke that is being painted
        self._active_index = 0
        self._cameras: dict[Plane, Camera] = {}
        self._windows: dict[object, DisplayWindow] = {}
        self._layout_inputs: tuple[object, ...] = ()
        self._closed = False
        session.changed.connect(self.refresh)
        session.prefetched.connect(self.refresh)
        self.refresh()
        if len(self.panes) == 1 and self._has_thin_slices(self.panes[0].source):
            self.set_layout(PaneLayout.PLANES)

    @property
    def active(self) -> Pane | None:
        return self.panes[self._active_index] if self.panes else None

    @property
    def visit(self) -> Visit:
        """The visit of the active pane, which may be a prior."""
        return (
            self.session.case.get_visit(self.active.source.series)
            if self.active
            else self.session.visit
        )

    @property
    def empty_reason(self) -> str:
        """The reason why there are no panes, or ""."""
        return "" if self.panes else "This study has no image that can be shown."

    @property
    def displayed_case(self) -> Case:
        """The case whose ROIs are shown and measured."""
        return self.draft_case or self.session.case

    def refresh(self) -> None:
        """Synchronise with the case, and request missing images and registrations."""
        if self._closed:
            return
        case, visit = self.session.case, self.session.visit
        self.frames.invalidate()
        if self._layout_inputs != (visit.uid, case.roles, case.chosen):
            if self._layout_inputs and self._layout_inputs[0] != visit.uid:
                self.prior = None  # a new visit defaults to its nearest prior
                self.has_navigated = False
            self._layout_inputs = visit.uid, case.roles, case.chosen
            self._rebuild_panes()
        sources = [
            source for pane in self.panes for source in self._get_pane_sources(pane) if source
        ]
        self.images.request_sources(sources)
        if reference := case.find_reference_series(visit):
            loaded = [source.series for source in sources if not self.images.get_status(source)]
            roi_series_uids = [
                roi.series for roi in case.rois.values() if case.locate_series(roi.series)
            ]
            visits = {case.get_visit(uid).uid for uid in loaded}
            loaded += [uid for uid in roi_series_uids if case.get_visit(uid).uid in visits]
            self.frames.request_transforms((uid, reference.uid) for uid in loaded)
        self.changed.emit()

    def close(self) -> None:
        self._closed, self.panes = True, []
        self.session.changed.disconnect(self.refresh)
        self.session.prefetched.disconnect(self.refresh)
        self.images.request_sources([])
        self.changed.clear()
        self.redraw.clear()
        self.about_to_change.clear()

    def show_notice(self, notice: str) -> None:
        if notice != self.notice:
            self.notice = notice
            self.changed.emit()

    def get_displayed_slice(self, pane: Pane | None = None) -> DisplayedSlice | None:
        """Return the slice in ``pane`` (default: the active one); None until pixels load."""
        if not (pane := pane or self.active) or not self.position:
            return None
        pair = self.get_compared_pair(pane)
        source = ImageSource(pair.fixed) if pair else pane.source
        if not (image := self.images.get(source)):
            return None
        stack = image.get_stack(pane.plane or self.plane)
        index = stack.find_slice_index(self.frames.map_point(self.position, source.series))
        visit = self.session.case.get_visit(source.series)
        return DisplayedSlice(pane, source, visit, image, stack, index, stack.get_slice(index))

    def get_registration_pair(self, pane: Pane) -> SeriesPair | None:
        """Return the pair that registers ``pane``; None for the current visit's reference."""
        reference = self.session.case.find_reference_series(self.session.visit)
        route = self.frames.find_route(pane.source.series, reference.uid) if reference else []
        return route[0][0] if route else None

    def get_compared_pair(self, pane: Pane) -> SeriesPair | None:
        return self.get_registration_pair(pane) if self.display.compare_registration else None

    def get_moving_source(self, pane: Pane) -> ImageSource | None:
        """Return the image blended over the fixed series during a registration check."""
        pair = self.get_compared_pair(pane)
        return pair and (
            ImageSource(pair.moving) if pair.fixed == pane.source.series else pane.source
        )

    def activate_pane(self, pane: Pane) -> None:
        retried = self.images.retry_cancelled() | self.frames.retry_cancelled()
        if pane is not self.active or retried:
            self._active_index = self.panes.index(pane)
            self.refresh()

    def set_layout(self, layout: PaneLayout, prior: Visit | None = None) -> None:
        self.about_to_change.emit()
        self.layout, self.prior = layout, prior or self.prior
        self._rebuild_panes(keep_primary=True)
        self.refresh()

    def set_plane(self, plane: Plane | None) -> None:
        self.about_to_change.emit()
        self.plane = plane
        self.changed.emit()

    def set_kind(self, kind: RoiKind) -> None:
        self.about_to_change.emit()
        self.roi_kind, self.notice = kind, ""
        self.changed.emit()

    def toggle_maximised(self) -> None:
        self.maximised = not self.maximised and len(self.panes) > 1
        self.changed.emit()

    def show_source(self, source: ImageSource) -> None:
        """Show ``source`` in the active pane; update its other planes or its comparison pane."""
        case, active = self.session.case, self.active
        if active is None:
            return
        self.about_to_change.emit()
        visit = case.get_visit(source.series)
        for pane in self.panes:
            pane_visit = case.get_visit(pane.source.series)
            if pane is active or self.layout is PaneLayout.PLANES:
                overlay = pane.overlay and find_matching_source(pane.overlay, case, visit)
                pane.source, pane.overlay = source, overlay
            elif self.layout is PaneLayout.PRIOR and pane.cell[1] == active.cell[1]:
                other = pane_visit.uid != visit.uid and find_matching_source(
                    source, case, pane_visit
                )
                pane.source = other or pane.source
        self.refresh()

    def step_series(self, step: int) -> None:
        if self.active:
            sources = list_sources(self.session.case, self.visit)
            index = sources.index(self.active.source) if self.active.source in sources else 0
            self.show_source(sources[(index + step) % len(sources)])

    def set_overlay(self, overlay: ImageSource | None) -> None:
        """Set ``overlay`` on the active pane, or on all panes in the three-plane layout."""
        for pane in self.panes:
            if pane is self.active or self.layout is PaneLayout.PLANES:
                pane.overlay = overlay
        self.refresh()

    def set_position(self, position: SeriesPoint) -> None:
        self.position = position
        self.redraw.emit(None)

    def go_to_lesion(self, lesion: str) -> None:
        """Select ``lesion`` and move the linked position to its centroid."""
        self.about_to_change.emit()
        self.session.select(lesion=lesion)
        if centre := self._find_lesion_centre(lesion):
            self.set_position(centre)

    def move_crosshair(self, displayed: DisplayedSlice, point: np.ndarray) -> None:
        """Set the linked position to ``point``, clamped to the slice stack's field of view."""
        if displayed.image.is_complete:
            self.has_navigated = True
            grid = displayed.stack.grid
            clamped_index = np.clip(grid.to_index(point), 0, np.array(grid.shape) - 1)
            self.set_position(SeriesPoint(displayed.source.series, grid.to_world(clamped_index)))

    def scroll_slices(self, step: int) -> None:
        """Move ``step`` slices in the active pane; the others follow by patient position."""
        if (
            (displayed := self.get_displayed_slice())
            and displayed.image.is_complete
            and self.position
        ):
            self.about_to_change.emit()
            self.has_navigated = True
            point = self.frames.map_point(self.position, displayed.source.series)
            self.set_position(
                SeriesPoint(
                    displayed.source.series,
                    displayed.stack.project_to_slice(point, displayed.index + step),
                )
            )

    def compute_projection(self, displayed: DisplayedSlice, size_px: np.ndarray) -> Projection:
        return self._get_camera(displayed).compute_projection(
            self.frames, displayed.source.series, displayed.section, size_px
        )

    def pan_and_zoom(
        self,
        displayed: DisplayedSlice,
        size_px: np.ndarray,
        start: np.ndarray,
        end: np.ndarray,
        factor: float,
    ) -> None:
        """Zoom by ``factor``, and pan so that the screen point ``start`` moves to ``end``."""
        series, section = displayed.source.series, displayed.section
        anchor = section.to_world(self.compute_projection(displayed, size_px).to_pixel(start))
        camera = self._get_camera(displayed).zoom_by(factor)
        end_pixel = camera.compute_projection(self.frames, series, section, size_px).to_pixel(end)
        centre = self.frames.map_point(camera.centre, series) + anchor - section.to_world(end_pixel)
        self._cameras[displayed.stack.plane] = replace(camera, centre=SeriesPoint(series, centre))
        self.redraw.emit(None)

    def centre_cameras(self) -> None:
        """Centre each zoomed or panned view on the linked position."""
        if position := self.position:
            self._cameras = {p: replace(c, centre=position) for p, c in self._cameras.items()}
            self.redraw.emit(None)

    def reset_cameras(self) -> None:
        self._cameras.clear()
        self.redraw.emit(None)

    def get_window(self, source: ImageSource, image: DisplayImage) -> DisplayWindow:
        return self._windows.get((source, image.units)) or image.presets["Default"]

    def set_window(self, source: ImageSource, image: DisplayImage, window: DisplayWindow) -> None:
        self._windows[source, image.units] = window
        for pane in self.panes:
            if source in self._get_pane_sources(pane):
                self.redraw.emit(pane)

    def _find_lesion_centre(self, lesion: str) -> SeriesPoint | None:
        case = self.session.case
        rois = (case.find_roi(lesion, self.visit, kind) for kind in (self.roi_kind, *RoiKind))
        return next((SeriesPoint(roi.series, roi.mask.centroid) for roi in rois if roi), None)

    def _get_camera(self, displayed: DisplayedSlice) -> Camera:
        """Return the plane's camera; by default, one fitted to the first pane of that plane."""
        plane = displayed.stack.plane
        if plane in self._cameras:
            return self._cameras[plane]
        earlier_slices = (
            self.get_displayed_slice(pane)
            for pane in self.panes[: self.panes.index(displayed.pane)]
        )
        first = next(
            (other for other in earlier_slices if other and other.stack.plane is plane), displayed
        )
        return Camera.from_stack(first.source.series, first.stack)

    def _get_pane_sources(self, pane: Pane) -> tuple[ImageSource | None, ...]:
        pair = self.get_compared_pair(pane)
        return (
            (ImageSource(pair.fixed), self.get_moving_source(pane))
            if pair
            else (pane.source, pane.overlay)
        )

    def _has_thin_slices(self, source: ImageSource) -> bool:
        grid = self.session.case.get_series(source.series).grid
        return grid is not None and grid.spacing_mm.max() < 2 and min(grid.shape) > 20

    def _rebuild_panes(self, keep_primary: bool = False) -> None:
        case, visit, previous_pane = self.session.case, self.session.visit, self.active
        reference = case.find_reference_series(visit)
        self.panes, self._active_index, self.maximised = [], 0, False
        if reference is None or reference.grid is None:
            return
        primary = ImageSource(reference.uid)
        if previous_pane and keep_primary:
            primary = previous_pane.source
        others = list_comparison_visits(case, visit)
        if self.prior not in others:
            self.prior = next(iter(others), None)
        self.panes = create_panes(self.layout, case, visit, self.prior, primary)
        for index, pane in reversed(list(enumerate(self.panes))):
            if previous_pane and keep_primary and pane.source == primary:
                self._active_index, pane.overlay = index, previous_pane.overlay
        self.position = self.position or self._find_lesion_centre(self.session.lesion)
        if self.position is None:
            centre_index = np.array(reference.grid.shape) // 2
            self.position = SeriesPoint(reference.uid, reference.grid.to_world(centre_index))
