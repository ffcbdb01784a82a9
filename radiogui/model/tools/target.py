"""Identify and edit the ROI that a tool acts on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.imaging.slicing import SlicePlane, match_axes
from radiogui.core.case import Case, Roi, RoiKey
from radiogui.core.errors import RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Visit
from radiogui.core.volume import Mask
from radiogui.model.tools.mask_transfer import apply_patch
from radiogui.model.viewer.state import DisplayedSlice, ViewerState

MAX_CORRECTION_DISTANCE_MM = 15.0  # an edit further from an ROI starts a new one
ROI_NAMES = {
    RoiKind.CORE: "core",
    RoiKind.ENHANCING: "enhancing part",
    RoiKind.WHOLE: "whole lesion",
    RoiKind.CAVITY: "cavity",
}


@dataclass(frozen=True, eq=False)
class EditTarget:
    """The lesion, visit and ROI kind of an edit, fixed when its gesture starts."""

    viewer: ViewerState
    lesion: str
    visit: Visit
    kind: RoiKind
    series: str  # the UID of the series that defines the drawing frame

    @classmethod
    def from_slice(cls, viewer: ViewerState, displayed: DisplayedSlice) -> EditTarget:
        """Create the target for a slice. Raise ``RoiError`` unless loaded and registered."""
        if not displayed.image.is_complete:
            raise RoiError("This series is still loading.")
        return cls.from_series(viewer, displayed.source.series)

    @classmethod
    def from_series(cls, viewer: ViewerState, series: str) -> EditTarget:
        visit = viewer.session.case.get_visit(series)
        target = cls(viewer, viewer.session.lesion, visit, viewer.roi_kind, series)
        target.compute_roi_transform()
        if not viewer.display.rois:
            viewer.display.rois = True
            viewer.changed.emit()
        return target

    @property
    def key(self) -> RoiKey:
        return RoiKey(self.lesion, self.visit.uid, self.kind)

    @property
    def roi(self) -> Roi | None:
        return self.viewer.session.case.find_roi(self.lesion, self.visit, self.kind)

    @property
    def is_seeded_core(self) -> bool:
        """Whether the ROI is a core segmented from a seed. Editing it does not change that."""
        return bool(self.kind is RoiKind.CORE and self.roi and self.roi.automatic)

    def compute_roi_transform(self) -> np.ndarray:
        """Return the transform from the drawing frame to the ROI's; identity for a new ROI."""
        frames, roi = self.viewer.frames, self.roi
        frame_transform = frames.get_transform(self.series, roi.series if roi else self.series)
        reference = self.viewer.session.loader.require_reference(self.visit)
        if frame_transform.failure or frames.get_transform(self.series, reference.uid).failure:
            raise RoiError(
                "A registration failed, so this could land in the wrong place: check it (K)."
            )
        if frame_transform.pending:
            raise RoiError("This series is still being registered; try again in a moment.")
        return frame_transform.matrix

    def create_canvas(self, section: SlicePlane) -> tuple[SlicePlane, np.ndarray]:
        """Return ``section`` at the ROI's display resolution, and the ROI's pixels on it."""
        if roi := self.roi:
            matrix = self.compute_roi_transform()
            if match_axes(roi.mask, section.grid.apply_transform(matrix)) is None:
                section = section.subdivide_pixels(max(float(roi.mask.grid.spacing_mm.min()), 0.5))
        inside = np.zeros(section.grid.shape[1::-1], bool)
        if roi:
            roi_section = SlicePlane(section.grid.apply_transform(matrix))
            columns, rows, _ = roi_section.grid.compute_bounding_box(roi.mask.grid.corners)
            inside[rows, columns] = roi_section.crop_around(roi.mask.grid.corners).sample_image(
                roi.mask
            )
        return section, inside

    def paint_pixels(self, label: str, canvas: SlicePlane, pixels: np.ndarray, add: bool) -> None:
        self.commit_patch(label, Mask(pixels.T[:, :, None], canvas.grid), add)

    def create_draft_task(
        self, canvas: SlicePlane, pixels: np.ndarray, add: bool
    ) -> Callable[[], Case]:
        """Return a thread-safe function that computes the case after ``paint_pixels``."""
        case, roi = self.viewer.session.case, self.roi
        patch = Mask(pixels.T[:, :, None].copy(), canvas.grid).apply_transform(
            self.compute_roi_transform()
        )
        series, seeded = case.get_series(roi.series if roi else self.series), self.is_seeded_core

        def compute_draft() -> Case:
            mask = apply_patch(roi.mask, patch, add) if roi else patch if add else None
            return case.with_roi(self.lesion, self.visit, self.kind, mask, series, seeded)

        return compute_draft

    def commit_patch(self, label: str, patch: Mask, add: bool) -> None:
        """Add or subtract ``patch``, given in the drawing frame, as one undo step."""
        roi = self.roi
        if not (add or roi):
            raise RoiError(f"There is no {ROI_NAMES[self.kind]} here to take away from.")
        if add and roi and roi.is_pending and not self._is_near(patch, roi):
            self._start_lesion(label, patch)
            return
        mask = self._combine_patch(patch, add)
        if not roi or abs(mask.volume_ml - roi.mask.volume_ml) > mask.grid.voxel_ml / 2:
            self.replace_mask(label, mask)

    def add_seeded_region(self, label: str, region: Mask, case: Case) -> None:
        """Add `region`, filled from a seed, as one undo step. `case` contains `self.lesion`.

        A core counts as seeded once a fill has more than doubled it.
        """
        roi, mask = self.roi, self._combine_patch(region, add=True)
        before_ml = roi.mask.volume_ml if roi else 0
        if mask.volume_ml - before_ml > mask.grid.voxel_ml / 2:
            dominant = self.kind is RoiKind.CORE and mask.volume_ml > 2 * before_ml
            self._commit_mask(label, case, mask, dominant or self.is_seeded_core)

    def replace_mask(self, label: str, mask: Mask | None) -> None:
        """Replace the ROI with ``mask``, given in the ROI's own frame."""
        if self.lesion in self.viewer.session.case.lesions:
            self._commit_mask(label, self.viewer.session.case, mask, self.is_seeded_core)

    def _is_near(self, patch: Mask, roi: Roi) -> bool:
        points = patch.apply_transform(self.compute_roi_transform()).points
        box = points.size and roi.mask.grid.compute_bounding_box(points, MAX_CORRECTION_DISTANCE_MM)
        return not box or bool(roi.mask.data[box].any())

    def _start_lesion(self, label: str, patch: Mask) -> None:
        """Commit `patch`, drawn far from the selected proposal, as a new lesion."""
        case, lesion = self.viewer.session.case.with_new_lesion()
        target = replace(self, lesion=lesion)
        target._commit_mask(label, case, target._combine_patch(patch, add=True), automatic=False)
        self.viewer.session.select(lesion=lesion)

    def _combine_patch(self, patch: Mask, add: bool) -> Mask:
        """Return the ROI with `patch`, given in the frame drawn in, added or subtracted."""
        if roi := self.roi:
            return apply_patch(roi.mask, patch.apply_transform(self.compute_roi_transform()), add)
        grid = self.viewer.session.case.get_series(self.series).grid
        aligned = grid and match_axes(patch, grid)  # the series' own axes, in any drawing plane
        return Mask(aligned.data, aligned.grid) if aligned else patch

    def _commit_mask(self, label: str, case: Case, mask: Mask | None, automatic: bool) -> None:
        series = case.get_series(self.roi.series if self.roi else self.series)
        case = case.with_roi(self.lesion, self.visit, self.kind, mask, series, automatic)
        self.viewer.session.commit_edit(label, case)
