"""Place the white matter region to which rCBV is normalised. It is saved with the case."""

from collections.abc import Sequence
from functools import partial

from radiogui.core.case import ReferencePoint
from radiogui.core.grid import to_point
from radiogui.core.perfusion import REFERENCE_RADIUS_MM
from radiogui.core.progress import Progress
from radiogui.core.records import Role, Visit
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import load_perfusion
from radiogui.model.tools.tool import CommandOption, PointerEvent, Tool, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import CircleMark, ToolGraphics
from radiogui.model.viewer.sources import DerivedMap, find_perfusion_source
from radiogui.model.viewer.state import DisplayedSlice


class PerfusionReferenceTool(Tool):
    name, icon, shortcut = "rCBV reference", "reference", "V"

    def get_hint(self) -> str:
        return "The outline is what rCBV is normalised to. Click normal white matter to move it."

    def get_disabled_reason(self) -> str:
        viewer = self.viewer
        if not find_perfusion_source(viewer.session.case, viewer.visit, DerivedMap.RCBV):
            return "This study has no DSC series or rCBV map."
        return super().get_disabled_reason()

    def get_options(self) -> Sequence[ToolOption]:
        visit = self.viewer.visit
        is_manual = visit.uid in self.viewer.session.case.perfusion_references
        reason = "" if is_manual else "The reference region is already automatic."
        return (
            CommandOption("Go to the reference", self._show_reference),
            CommandOption("Automatic", partial(self._commit_reference, visit, None), reason),
        )

    def on_activate(self) -> None:
        viewer = self.viewer
        pane = viewer.active
        if pane and not any(
            source and source.is_perfusion for source in (pane.source, pane.overlay)
        ):
            viewer.set_overlay(
                find_perfusion_source(viewer.session.case, viewer.visit, DerivedMap.RCBV)
            )

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        if hover is None:
            return ToolGraphics()
        centre = displayed.section.to_pixel(hover.point)
        return ToolGraphics((CircleMark(centre, REFERENCE_RADIUS_MM, "plain"),))

    def on_release(self, pointer: PointerEvent) -> None:
        """Move the region to the pointer, unless a job finds that it cannot serve there."""
        session, visit = self.viewer.session, pointer.displayed.visit
        reference = ReferencePoint(to_point(pointer.point), pointer.displayed.source.series)
        case = session.case.with_entry("perfusion_references", visit.uid, reference)
        session.submit_job(
            "Moving the rCBV reference",
            lambda loader, progress: load_perfusion(loader.with_case(case), visit, progress),
            lambda _: self._commit_reference(visit, reference),
            self.on_error,
            key=self,
        )

    def _show_reference(self) -> None:
        """Move every pane to the slice that holds most of the region."""
        viewer, visit = self.viewer, self.viewer.visit
        if not (series := viewer.session.case.find_source_series(visit, Role.RCBV)):
            return

        def find_centre(loader: CaseLoader, progress: Progress) -> SeriesPoint:
            reference = load_perfusion(loader, visit, progress).reference
            return SeriesPoint(series.uid, reference.largest_slice_centre)

        self.on_activate()
        viewer.session.submit_job(
            "Finding the rCBV reference", find_centre, viewer.set_position, self.on_error
        )

    def _commit_reference(self, visit: Visit, reference: ReferencePoint | None) -> None:
        session = self.viewer.session
        self.viewer.show_notice("")
        session.commit_edit(
            "Move rCBV reference" if reference else "Automatic rCBV reference",
            session.case.with_entry("perfusion_references", visit.uid, reference),
        )
