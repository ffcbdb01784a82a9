"""Preview a fill until it is accepted. Shared by the flood fill and D-SEG tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.errors import RadioguiError
from radiogui.core.progress import Progress
from radiogui.core.text import format_volume_ml
from radiogui.core.volume import Mask
from radiogui.model.case.lesion_matching import LesionMatch, match_lesions
from radiogui.model.case.loader import CaseLoader
from radiogui.model.jobs import Job
from radiogui.model.tools.target import EditTarget
from radiogui.model.tools.tool import ChoiceOption, CommandOption, Tool, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import ClickMark, Mark, RegionMark
from radiogui.model.viewer.state import DisplayedSlice

if TYPE_CHECKING:
    from radiogui.analysis.segmentation.flood_fill import FloodFillResult


@dataclass(frozen=True)
class _FillPreview:
    mask: Mask
    series: str  # the UID of the series that defines the frame
    match: LesionMatch


class RegionFillTool(Tool):
    adds = True
    in_3d = True
    _preview: _FillPreview | None = None
    _job: Job | None = None
    _pending_target: EditTarget | None = None  # set if accepted while the fill is running

    def get_seeds(self) -> Sequence[SeriesPoint]:
        raise NotImplementedError

    def clear_seeds(self) -> None:
        raise NotImplementedError

    def get_common_options(self) -> list[ToolOption]:
        disabled_reason = (
            "" if self._preview or self._is_filling() else "Click in the lesion first."
        )
        return [
            ChoiceOption(self, "in_3d", (("3D", True), ("2D", False))),
            CommandOption(
                "Accept" if self.adds else "Cut out", self.accept, disabled_reason, primary=True
            ),
        ]

    def describe_preview(self) -> str:
        if self._preview:
            return f"{format_volume_ml(self._preview.mask.volume_ml)} mL. Enter accepts it."
        return "Filling…" if self._is_filling() else ""

    def build_marks(self, displayed: DisplayedSlice) -> tuple[Mark, ...]:
        frames, series_uid, marks = self.viewer.frames, displayed.source.series, list[Mark]()
        colour_role = self.get_colour_role(self.adds)
        visit_series_uids = {s.uid for s in displayed.visit.series}
        if (preview := self._preview) and preview.series in visit_series_uids:
            frame_transform = frames.get_transform(series_uid, preview.series)
            section = SlicePlane(displayed.section.grid.apply_transform(frame_transform.matrix))
            if frame_transform.usable:
                marks.append(
                    RegionMark.from_section(
                        section, *section.sample_mask(preview.mask), colour_role, "preview"
                    )
                )
        for seed in self.get_seeds():
            if seed.series in visit_series_uids and displayed.section.contains_points(
                point := frames.map_point(seed, series_uid)
            ):
                marks.append(ClickMark(displayed.section.to_pixel(point), "plain"))
        return tuple(marks)

    def start_fill(
        self,
        series: str,
        compute_fill: Callable[[], FloodFillResult],
        on_filled: Callable[[], None] | None = None,
    ) -> None:
        """Update the preview in a background job. A fill that leaks keeps the previous one."""

        visit, kind = self.viewer.session.case.get_visit(series), self.viewer.roi_kind

        def fill_and_match(
            loader: CaseLoader, progress: Progress
        ) -> tuple[FloodFillResult, _FillPreview | None]:
            fill = compute_fill()
            if fill.leaked or not fill.mask.voxel_count:
                return fill, None
            to_visit = loader.register_to_visit(
                visit, loader.case.get_series(series), progress
            ).matrix
            match = match_lesions(
                loader, visit, kind, fill.mask.apply_transform(to_visit), progress
            )
            return fill, _FillPreview(fill.mask, series, match)

        def on_success(result: tuple[FloodFillResult, _FillPreview | None]) -> None:
            self._job, (fill, preview) = None, result
            if on_filled:
                on_filled()
            if not fill.leaked:
                self._preview = preview
            self.viewer.notice = ""
            if fill.leaked:
                self.viewer.notice = "That leaks out of the lesion, so the fill was stopped."
            elif fill.trimmed:
                self.viewer.notice = "The fill leaked and was cut where it narrows: check it."
            self.viewer.changed.emit()
            try:
                if self._pending_target:
                    self._commit_preview(self._pending_target)
            except RadioguiError as error:
                self.on_error(error)

        def on_error(error: Exception) -> None:
            self.cancel()
            self.on_error(error)

        self._job = self.viewer.session.submit_job(
            self.name, fill_and_match, on_success, on_error, self.name
        )

    def accept(self) -> None:
        if self._is_filling():
            self._pending_target = EditTarget.from_series(self.viewer, self.get_seeds()[0].series)
        elif self._preview:
            self._commit_preview(EditTarget.from_series(self.viewer, self._preview.series))

    @property
    def is_editing(self) -> bool:
        return bool(self.get_seeds() or self._preview)

    def cancel(self) -> bool:
        was_active = self.is_editing
        if self._job:
            self.viewer.session.jobs.cancel(self._job)
        self._preview = self._job = self._pending_target = None
        self.clear_seeds()
        return was_active

    def _is_filling(self) -> bool:
        return bool(self._job and not self._job.cancelled)

    def _commit_preview(self, target: EditTarget) -> None:
        preview = self._preview
        self.cancel()
        if preview and self.adds:
            session = self.viewer.session
            match = replace(preview.match, kind=target.kind)
            case, lesion = match.assign_lesion(session.case, target.lesion, extend=True)
            replace(target, lesion=lesion).add_seeded_region(self.name, preview.mask, case)
            session.select(lesion=lesion)
            if notice := match.describe_assignment(case, target.lesion, lesion):
                self.viewer.show_notice(notice)
        elif preview:
            target.commit_patch(self.name, preview.mask, add=False)
