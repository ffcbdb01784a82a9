"""Apply operations to a whole ROI. Each runs as a background job and is one undo step.

The segmentation modules are slow to import, so they are imported inside the jobs.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from radiogui.analysis.imaging.resample import (
    intersect_masks,
    resample_mask_cropped,
    subtract_masks,
    unite_masks,
)
from radiogui.analysis.imaging.slicing import find_normal_axis, match_axes
from radiogui.core.case import Case, LesionVisit, Roi, RoiKey
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, to_point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Role, Visit
from radiogui.core.volume import Mask
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.split_edit import commit_split
from radiogui.model.followup.response_assessment import get_measured_kind
from radiogui.model.tools.mask_transfer import apply_patch
from radiogui.model.tools.target import ROI_NAMES, EditTarget
from radiogui.model.tools.tool import PointerEvent, report_error
from radiogui.model.viewer.state import ViewerState

BOOLEAN_OPERATIONS = {
    "Intersect with": intersect_masks,
    "Add": unite_masks,
    "Subtract": subtract_masks,
}


class RoiOperations:
    """Operations on the ROI being edited, at the visit of the active pane."""

    def __init__(self, viewer: ViewerState) -> None:
        self._viewer, self._session = viewer, viewer.session

    def get_disabled_reason(self) -> str:
        """Return why the ROI being edited cannot be changed, or ""."""
        kind = self._viewer.roi_kind
        return self._session.read_only_reason or self._check_roi_exists(kind)

    def check_derivable(self, kind: RoiKind) -> str:
        """Return why the ``kind`` ROI cannot be derived from the core, or ""."""
        case, visit = self._session.case, self._viewer.visit
        roles = (Role.FLAIR, Role.T2) if kind is RoiKind.WHOLE else (Role.T1C,)
        has_series = any(case.find_series(visit, role) for role in roles)
        missing = "" if has_series else f"This study has no {' or '.join(r.label for r in roles)}."
        return self._session.read_only_reason or missing or self._check_roi_exists(RoiKind.CORE)

    def list_other_rois(self) -> list[tuple[str, RoiKey]]:
        """List the label and key of each other ROI at the visit."""
        case, visit = self._session.case, self._viewer.visit
        return [
            (f"{case.lesions[lesion].name}: {ROI_NAMES[kind]}", RoiKey(lesion, visit.uid, kind))
            for lesion in case.lesion_ids
            for kind in RoiKind
            if case.find_roi(lesion, visit, kind)
            and (lesion, kind) != (self._session.lesion, self._viewer.roi_kind)
        ]

    def fill_holes(self) -> None:
        """Fill the holes enclosed on any slice of the active plane."""
        target, roi, slices = self._require_roi_and_slices()
        axis = find_normal_axis(roi.mask.grid, slices)

        def task(*_: object) -> Mask:
            from radiogui.analysis.segmentation.morphology import fill_holes

            return fill_holes(roi.mask, axis)

        self._submit_mask_edit("Fill holes", target, task)

    def interpolate_roi(self) -> None:
        """Interpolate between the drawn slices of the active pane, on any ROI grid."""
        target, roi, slices = self._require_roi_and_slices()

        def task(*_: object) -> Mask:
            from radiogui.analysis.segmentation.morphology import interpolate_slices

            if match_axes(roi.mask, slices):
                return interpolate_slices(roi.mask, find_normal_axis(roi.mask.grid, slices))
            drawn = resample_mask_cropped(roi.mask, slices.cover_points(roi.mask.grid.corners))
            return apply_patch(
                roi.mask, interpolate_slices(_remove_partial_slices(drawn), 2), add=True
            )

        self._submit_mask_edit("Interpolate", target, task)

    def grow_roi(self, distance_mm: float) -> None:
        """Dilate the ROI by ``distance_mm``, or erode it if that is negative."""
        target, roi = self._require_roi()
        series_grid = self._session.case.get_series(roi.series).grid
        if abs(distance_mm) < roi.mask.grid.spacing_mm.min() - 1e-4:
            raise RoiError(f"This ROI's voxels are more than {abs(distance_mm):g} mm wide.")

        def task(*_: object) -> Mask:
            from radiogui.analysis.segmentation.morphology import dilate_mask, erode_mask

            return (
                dilate_mask(roi.mask, distance_mm, series_grid)
                if distance_mm > 0
                else erode_mask(roi.mask, -distance_mm)
            )

        self._submit_mask_edit("Grow" if distance_mm > 0 else "Shrink", target, task)

    def edit_island(self, pointer: PointerEvent, keep: bool) -> None:
        if reason := self.get_disabled_reason():
            raise RoiError(reason)
        target, (_, roi) = (
            EditTarget.from_slice(self._viewer, pointer.displayed),
            self._require_roi(),
        )
        point = to_point(self._viewer.frames.map_point(pointer.series_point, roi.series))

        def task(*_: object) -> Mask:
            from radiogui.analysis.segmentation.morphology import keep_island, remove_island

            return (keep_island if keep else remove_island)(roi.mask, point)

        self._submit_mask_edit(
            "Keep island" if keep else "Remove island", target, task, allow_empty=True
        )

    def combine_roi(self, label: str, other: RoiKey | str) -> None:
        """Apply ``BOOLEAN_OPERATIONS[label]`` with ``other``: an ROI key or a mask file."""
        target, roi = self._require_roi()

        def task(loader: CaseLoader, progress: Progress) -> Mask:
            case = (
                self._import_into_case(loader, target, other)
                if isinstance(other, str)
                else loader.case
            )
            second = case.rois[target.key if isinstance(other, str) else other]
            to_first = np.linalg.inv(_get_roi_to_visit(loader, target.visit, roi))
            return BOOLEAN_OPERATIONS[label](
                roi.mask,
                second.mask.apply_transform(
                    to_first @ _get_roi_to_visit(loader, target.visit, second)
                ),
            )

        self._submit_mask_edit(label.split()[0], target, task)

    def clear_roi(self) -> None:
        target, _ = self._require_roi()
        target.replace_mask(f"Clear {ROI_NAMES[target.kind]}", None)

    def import_mask(self, spec: str) -> None:
        """Replace the ROI being edited by `FILE`, `FILE:1,4` or `FILE:GTV`, split into lesions."""
        target, before = self._create_target(self._viewer.roi_kind), self._session.case
        key = LesionVisit(target.lesion, target.visit.uid)

        def task(loader: CaseLoader, progress: Progress) -> Case:
            from radiogui.model.case.lesion_split import split_lesions

            loader = loader.with_case(self._import_into_case(loader, target, spec))
            measured = get_measured_kind(loader.case, target.lesion)
            case = split_lesions(loader, progress, [key] if target.kind is measured else []).case
            if case.find_roi(target.lesion, target.visit, measured):
                return case
            return case.with_entry("absent", key, before.absent.get(key))

        def on_success(case: Case) -> None:
            self._viewer.display.rois = True
            if not commit_split(self._session, before, case, "Import mask"):
                self._viewer.show_notice(
                    "Import mask: an ROI was changed meanwhile, so nothing was done."
                )
            elif names := [v.name for k, v in case.lesions.items() if k not in before.lesions]:
                self._viewer.show_notice(
                    f"The mask holds separate lesions. Added: {', '.join(names)}."
                )

        self._viewer.show_notice("")
        self._session.submit_job(
            "Import mask", task, on_success, lambda error: report_error(self._viewer, error)
        )

    def derive_roi(self, kind: RoiKind) -> None:
        """Segment the whole lesion or the enhancing ROI from the current core."""
        target = self._create_target(kind)

        def task(loader: CaseLoader, progress: Progress) -> Roi:
            from radiogui.model.case.segmentation import segment_enhancing_roi, segment_whole_roi

            core = loader.load_roi(target.lesion, target.visit, RoiKind.CORE)
            assert core  # ``check_derivable`` disables the action without one
            if kind is RoiKind.WHOLE:
                mask = segment_whole_roi(loader, target.lesion, target.visit, core, progress)
            else:
                mask = segment_enhancing_roi(loader, target.visit, core, progress)
            return Roi(_require_non_empty(mask), target.series, automatic=kind is RoiKind.ENHANCING)

        self._submit_roi_edit(f"Find {ROI_NAMES[kind]}", target, task)

    def _check_roi_exists(self, kind: RoiKind) -> str:
        roi = self._session.case.find_roi(self._session.lesion, self._viewer.visit, kind)
        return "" if roi else f"This lesion has no {ROI_NAMES[kind]} yet."

    def _create_target(self, kind: RoiKind) -> EditTarget:
        visit = self._viewer.visit
        frame = self._session.loader.require_reference(visit).uid
        return EditTarget(self._viewer, self._session.lesion, visit, kind, frame)

    def _require_roi(self) -> tuple[EditTarget, Roi]:
        target = self._create_target(self._viewer.roi_kind)
        if not (roi := target.roi):
            raise RoiError(self._check_roi_exists(target.kind))
        return replace(target, series=roi.series), roi

    def _require_roi_and_slices(self) -> tuple[EditTarget, Roi, Grid]:
        """Return the target, its ROI, and the active pane's slice grid in the ROI's frame."""
        target, roi = self._require_roi()
        if not (displayed := self._viewer.get_displayed_slice()):
            raise RoiError("This series is still loading.")
        return (
            target,
            roi,
            displayed.stack.grid.apply_transform(
                EditTarget.from_slice(self._viewer, displayed).compute_roi_transform()
            ),
        )

    @staticmethod
    def _import_into_case(loader: CaseLoader, target: EditTarget, spec: str) -> Case:
        from radiogui.model.case.headless_input import import_mask

        return import_mask(loader, target.lesion, target.visit, target.kind, spec)

    def _submit_mask_edit(
        self,
        label: str,
        target: EditTarget,
        task: Callable[[CaseLoader, Progress], Mask],
        allow_empty: bool = False,
    ) -> None:
        before, seeded = target.roi, target.is_seeded_core
        assert before

        def compute_roi(loader: CaseLoader, progress: Progress) -> Roi:
            mask = task(loader, progress)
            if abs(mask.volume_ml - before.mask.volume_ml) < mask.grid.voxel_ml / 2:
                raise RoiError(f"{label}: that leaves the {ROI_NAMES[target.kind]} as it is.")
            return Roi(mask if allow_empty else _require_non_empty(mask), before.series, seeded)

        self._submit_roi_edit(label, target, compute_roi)

    def _submit_roi_edit(
        self, label: str, target: EditTarget, task: Callable[[CaseLoader, Progress], Roi]
    ) -> None:
        session, before = self._session, target.roi

        def on_success(roi: Roi) -> None:
            case = session.case
            if target.roi is not before or target.lesion not in case.lesions:
                self._viewer.show_notice(
                    f"{label}: the ROI was changed meanwhile, so nothing was done."
                )
                return
            series = case.get_series(roi.series)
            self._viewer.display.rois = True
            case = case.with_roi(
                target.lesion, target.visit, target.kind, roi.mask, series, roi.automatic
            )
            session.commit_edit(label, case)

        self._viewer.show_notice("")
        session.submit_job(label, task, on_success, lambda error: report_error(self._viewer, error))


def _require_non_empty(mask: Mask) -> Mask:
    if not mask.voxel_count:
        raise RoiError("That would leave nothing, so the ROI was not changed.")
    return mask


def _remove_partial_slices(drawn: Mask) -> Mask:
    """Remove slices under half a neighbour's area, which are artefacts of resampling."""
    areas = np.pad(drawn.data.sum(axis=(0, 1)), 1)
    return Mask(drawn.data & (2 * areas[1:-1] >= np.maximum(areas[:-2], areas[2:])), drawn.grid)


def _get_roi_to_visit(loader: CaseLoader, visit: Visit, roi: Roi) -> np.ndarray:
    error_message = "One of the ROIs was drawn on a series that is not registered."
    return loader.register_to_visit(visit, loader.case.get_series(roi.series)).require_matrix(
        error_message
    )
