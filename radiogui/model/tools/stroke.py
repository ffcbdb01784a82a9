"""Segment a 3D lesion from one stroke or click, and refine it with further clicks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radiogui.core.case import Case, RoiKey
from radiogui.core.diameters import Line
from radiogui.core.errors import RoiError
from radiogui.core.grid import Point, to_point, transform_points
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Visit
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask
from radiogui.model.case.lesion_matching import LesionMatch, match_lesions
from radiogui.model.case.loader import CaseLoader
from radiogui.model.jobs import Job
from radiogui.model.tools.operations import RoiOperations
from radiogui.model.tools.target import MAX_CORRECTION_DISTANCE_MM, ROI_NAMES
from radiogui.model.tools.tool import ChoiceOption, PointerEvent, Tool, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import ClickMark, Mark, PathMark, ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice, ViewerState


@dataclass(frozen=True, eq=False)
class _SegmentationRequest:
    """The seed and correction clicks, each in the frame of the series it was made on."""

    lesion: str
    visit: Visit
    seed_points: tuple[SeriesPoint, ...]  # one click, or the two ends of a stroke
    cavity: bool
    clicks: tuple[tuple[SeriesPoint, bool, RoiKind], ...] = ()  # position, include flag, ROI kind
    assigned: bool = False  # `lesion` was matched to the outline, and is not just the selected one

    @property
    def kind(self) -> RoiKind:
        return RoiKind.CAVITY if self.cavity else RoiKind.CORE

    def segment_and_match(
        self, loader: CaseLoader, progress: Progress
    ) -> tuple[dict[RoiKind, Mask], LesionMatch]:
        """Segment the lesion, and match it to those of the case."""
        from radiogui.model.case.segmentation import segment_rois

        rois = segment_rois(loader, self.visit, self._build_seed(loader, self.kind), progress)
        if any(kind is RoiKind.WHOLE for _, _, kind in self.clicks):
            whole = segment_rois(
                loader, self.visit, self._build_seed(loader, RoiKind.WHOLE), progress
            )
            rois |= {kind: mask for kind, mask in whole.items() if kind is RoiKind.WHOLE}
        return rois, match_lesions(loader, self.visit, self.kind, rois[self.kind], progress)

    def _build_seed(self, loader: CaseLoader, target: RoiKind) -> Seed:
        def map_to_visit(position: SeriesPoint) -> Point:
            alignment = loader.register_to_visit(
                self.visit, loader.case.get_series(position.series)
            )
            error_message = "That series is not registered: use another, or check it (K)."
            return to_point(
                transform_points(alignment.require_matrix(error_message), position.point)
            )

        include, exclude = (
            tuple(
                map_to_visit(position)
                for position, adds, kind in self.clicks
                if (adds, kind) == (is_include, target)
            )
            for is_include in (True, False)
        )
        ends = [map_to_visit(position) for position in self.seed_points]
        point, line = (ends[0], None) if len(ends) == 1 else (None, Line(*ends))
        return Seed(point, line, include, exclude, target=target)


class SegmentationTool(Tool):
    name, icon, shortcut = "Outline", "stroke", "O"

    def __init__(self, viewer: ViewerState) -> None:
        super().__init__(viewer)
        self._drag: tuple[PointerEvent, PointerEvent] | None = None
        self._running: tuple[_SegmentationRequest, Job] | None = None
        # Keyed by the resulting ROI digests, so that undo and redo also restore the clicks.
        self._completed_requests: dict[tuple[str, ...], _SegmentationRequest] = {}
        self._clicked_at_revision = -1
        self.suggested_strokes: Mapping[str, Line] = {}  # by visit, on its reference series
        self._centred_visit_uid = ""

    @property
    def subject(self) -> RoiKind:
        """The kind of ROI that a click corrects."""
        return RoiKind.CORE if self.viewer.roi_kind is RoiKind.ENHANCING else self.viewer.roi_kind

    @subject.setter
    def subject(self, kind: RoiKind) -> None:
        self.viewer.set_kind(kind)

    @property
    def is_editing(self) -> bool:
        return bool(self._drag or self._get_pending_request())

    def get_hint(self) -> str:
        if self._get_pending_request():
            return "Outlining…"
        if self._find_request(self.viewer.visit):
            return f"Click to add to the {ROI_NAMES[self.subject]}, right-click to take away."
        if self.subject is RoiKind.CAVITY:
            return "Click inside the resection cavity."
        if self._can_derive_whole():
            return "Click the core to find the whole lesion round it; the core stays as drawn."
        if self._get_suggested_stroke(self.viewer.visit):
            return "Drag across the lesion from edge to edge, as along the line on the T1c."
        return "Drag across the enhancing lesion from edge to edge, or click in it."

    def on_viewer_changed(self) -> None:
        session, visit = self.viewer.session, self.viewer.session.visit
        if visit.uid != self._centred_visit_uid and (line := self._get_suggested_stroke(visit)):
            self._centred_visit_uid = visit.uid
            self.viewer.set_position(
                SeriesPoint(session.loader.require_reference(visit).uid, line.midpoint)
            )

    def get_options(self) -> Sequence[ToolOption]:
        kinds = (("Core", RoiKind.CORE), ("Whole", RoiKind.WHOLE), ("Cavity", RoiKind.CAVITY))
        return (ChoiceOption(self, "subject", kinds),)

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        section, marks = displayed.section, list[Mark]()
        if self._drag and self._drag[0].displayed.pane is displayed.pane:
            return ToolGraphics(
                (PathMark(section.to_pixel([end.point for end in self._drag]), "plain"),)
            )
        request = self._find_request(displayed.visit)
        if not request and (line := self._get_suggested_stroke(displayed.visit)):
            is_reference = (
                displayed.source.series
                == self.viewer.session.loader.require_reference(displayed.visit).uid
            )
            if is_reference and section.contains_points(
                line_ends := np.array([line.start, line.end])
            ):
                return ToolGraphics(
                    (PathMark(section.to_pixel(line_ends), "measure", label="Drag here"),)
                )
        if not (request and self.viewer.display.annotations):
            return ToolGraphics()
        series_uid = displayed.source.series
        ends = [
            self.viewer.frames.map_point(position, series_uid) for position in request.seed_points
        ]
        if section.contains_points(ends) and self._get_pending_request():
            pixels = section.to_pixel(ends)
            marks.append(
                PathMark(pixels, "plain") if len(ends) > 1 else ClickMark(pixels[0], "plain")
            )
        for position, adds, kind in request.clicks:
            if section.contains_points(point := self.viewer.frames.map_point(position, series_uid)):
                marks.append(ClickMark(section.to_pixel(point), kind, adds))
        return ToolGraphics(tuple(marks))

    def on_press(self, pointer: PointerEvent) -> None:
        if not pointer.displayed.image.is_complete:
            raise RoiError("This series is still loading.")
        self._drag = pointer, pointer

    def on_drag(self, pointer: PointerEvent) -> None:
        self._drag = self._drag and (self._drag[0], pointer)

    def on_release(self, pointer: PointerEvent) -> None:
        if not self._drag:
            return
        start, self._drag = self._drag[0], None
        session, visit = self.viewer.session, start.displayed.visit
        self._clicked_at_revision = session.revision
        is_stroke = np.linalg.norm(pointer.point - start.point) > start.hit_radius_mm / 2
        previous_request = None if is_stroke else self._find_request(visit)
        is_near = not is_stroke and self._is_near_roi(start)
        if previous_request and (is_near or start.inverted or self._get_pending_request()):
            click = start.series_point, not start.inverted, self.subject
            self._submit_request(
                replace(previous_request, clicks=(*previous_request.clicks, click))
            )
        elif (
            self._can_derive_whole()
            and not start.inverted
            and (is_near or (self.subject is RoiKind.WHOLE and self._is_near_roi(start)))
        ):
            RoiOperations(self.viewer).derive_roi(RoiKind.WHOLE)
        elif is_near or start.inverted:  # a stray click must not discard manual edits
            raise RoiError(
                "Clicks only correct an outline just made: drag to outline afresh, or brush (B)."
            )
        else:
            seed_points = (
                (start.series_point, pointer.series_point) if is_stroke else (start.series_point,)
            )
            self._submit_request(
                _SegmentationRequest(
                    session.lesion, visit, seed_points, self.subject is RoiKind.CAVITY
                )
            )

    def on_double_click(self, pointer: PointerEvent) -> bool:
        """Cancel or undo the segmentation that the first click started."""
        session = self.viewer.session
        if not self._cancel_job() and session.revision == self._clicked_at_revision + 1:
            session.undo()
        return False

    def finish_gesture(self) -> None:
        self._drag = None

    def accept(self) -> None:
        """End the corrections, so that the next click starts a new segmentation."""
        self._completed_requests.clear()

    def on_deactivate(self) -> None:
        self._drag = None

    def cancel(self) -> bool:
        drag, self._drag = self._drag, None
        return bool(drag) or self._cancel_job()

    def _can_derive_whole(self) -> bool:
        """Return whether the lesion has no whole ROI, and one can be derived from its core."""
        viewer, session = self.viewer, self.viewer.session
        return not (
            self.subject is RoiKind.CAVITY
            or session.case.find_roi(session.lesion, viewer.visit, RoiKind.WHOLE)
            or RoiOperations(viewer).check_derivable(RoiKind.WHOLE)
        )

    def _get_suggested_stroke(self, visit: Visit) -> Line | None:
        segmented_lesions = self.viewer.session.case.list_lesions(visit)
        return None if segmented_lesions else self.suggested_strokes.get(visit.uid)

    def _cancel_job(self) -> bool:
        if running := self._get_pending_request() and self._running:
            self.viewer.session.jobs.cancel(running[1])
        return bool(running)

    def _get_pending_request(self) -> _SegmentationRequest | None:
        return self._running[0] if self._running and not self._running[1].cancelled else None

    def _find_request(self, visit: Visit) -> _SegmentationRequest | None:
        """Return the request that a click extends: the running one, or the current ROIs'."""
        session, cavity = self.viewer.session, self.subject is RoiKind.CAVITY
        request = self._get_pending_request() or self._completed_requests.get(
            _compute_request_key(session.case, session.lesion, visit, cavity)
        )
        return (
            request
            if request and (request.visit.uid, request.cavity) == (visit.uid, cavity)
            else None
        )

    def _is_near_roi(self, pointer: PointerEvent) -> bool:
        session, visit = self.viewer.session, pointer.displayed.visit
        roi = session.case.find_roi(session.lesion, visit, self.subject)
        if self.subject is RoiKind.WHOLE:
            roi = roi or session.case.find_roi(session.lesion, visit, RoiKind.CORE)
        if not roi:
            return False
        point = self.viewer.frames.map_point(pointer.series_point, roi.series)
        return bool(
            roi.mask.data[
                roi.mask.grid.compute_bounding_box(point, MAX_CORRECTION_DISTANCE_MM)
            ].any()
        )

    def _submit_request(self, request: _SegmentationRequest) -> None:
        viewer, session = self.viewer, self.viewer.session
        before, frame = session.case, session.loader.require_reference(request.visit).uid

        def on_success(result: tuple[Mapping[RoiKind, Mask], LesionMatch]) -> None:
            self._running = None
            (rois, match), case, lesion = result, session.case, request.lesion
            try:
                if not (request.assigned and lesion in case.lesions):
                    case, lesion = match.assign_lesion(case, lesion)
            except RoiError as error:
                self.on_error(error)
                return
            keys = [RoiKey(lesion, request.visit.uid, kind) for kind in rois]
            if any(case.rois.get(key) is not before.rois.get(key) for key in keys):
                viewer.show_notice(
                    "The ROI was changed meanwhile, so the new outline was not used."
                )
                return
            series = case.get_series(frame)
            for kind in (kind for kind in RoiKind if kind in rois):
                case = case.with_roi(lesion, request.visit, kind, rois[kind], series, True)
            roi_key = _compute_request_key(case, lesion, request.visit, request.cavity)
            self._completed_requests[roi_key] = replace(request, lesion=lesion, assigned=True)
            viewer.display.rois = True
            session.commit_edit("Correct outline" if request.clicks else "Outline", case)
            session.select(lesion=lesion)
            if notice := match.describe_assignment(case, request.lesion, lesion):
                viewer.show_notice(notice)

        def on_error(error: Exception) -> None:
            self._running = None
            self.on_error(error)

        self._running = (
            request,
            session.submit_job(
                "Outlining", request.segment_and_match, on_success, on_error, "outline"
            ),
        )


def _compute_request_key(case: Case, lesion: str, visit: Visit, cavity: bool) -> tuple[str, ...]:
    kinds = (RoiKind.CAVITY,) if cavity else (RoiKind.CORE, RoiKind.WHOLE)
    rois = (case.find_roi(lesion, visit, kind) for kind in kinds)
    return lesion, visit.uid, *(roi.mask.digest if roi else "" for roi in rois)
