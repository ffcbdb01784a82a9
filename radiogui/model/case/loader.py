"""Load and register a case's images on demand.

A ``CaseLoader`` is immutable, so a job can use it from any thread. Its methods block on loading and
registration, except those named ``peek_...``, which are safe on the GUI thread.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.imaging.resample import intersect_masks, subtract_masks, unite_masks
from radiogui.core.case import Case, SeriesPair
from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.perfusion import DscAnalysis, PerfusionError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Alignment, Role, Series, Visit
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.cache import CaseCache

if TYPE_CHECKING:
    from radiogui.analysis.diffusion.tensor import DiffusionMaps

IDENTITY_ALIGNMENT = Alignment.from_matrix(np.eye(4))


def combine_rois(rois: Mapping[RoiKind, Mask]) -> dict[RoiKind, Mask]:
    """Combine one lesion's ``rois``, all in one frame, for measurement. Omit empty results.

    The whole lesion contains the core, the core its enhancing part, and none contains cavity.
    """
    regions = dict(rois)
    if core := regions.get(RoiKind.CORE):
        for kind, operation in ((RoiKind.WHOLE, unite_masks), (RoiKind.ENHANCING, intersect_masks)):
            if kind in regions:
                regions[kind] = operation(core, regions[kind])
    if cavity := regions.get(RoiKind.CAVITY):
        regions |= {k: subtract_masks(m, cavity) for k, m in regions.items() if m is not cavity}
    return {kind: mask for kind, mask in regions.items() if mask.voxel_count}


@dataclass(frozen=True, eq=False)
class CaseLoader:
    """Load and register the images of one immutable case, through a shared cache."""

    case: Case
    # Shared by all revisions of a case.
    cache: CaseCache = field(default_factory=CaseCache, repr=False)

    def with_case(self, case: Case) -> CaseLoader:
        return CaseLoader(case, self.cache)

    def require_reference(self, visit: Visit) -> Series:
        """Return the reference series of ``visit``. Raise ``InputError`` if it has none."""
        reference = self.case.find_reference_series(visit)
        if reference is None:
            raise InputError(f"The study of {visit.label} has no series that can be read.")
        return reference

    def load_pixels(self, series: Series) -> Volume:
        """Return the volume of ``series`` in its own frame."""
        role = self.case.get_role(series)
        size_bytes = 4 * math.prod(series.grid.shape) if series.grid else 0
        volume = self.cache.get_or_compute(
            ("pixels", series.uid, role), lambda: series.pixels.read_volume(role), size_bytes
        )
        self.cache.get_or_compute(("readable", series.uid, role), lambda: True)
        return volume

    def check_readable(self, series: Series) -> str:
        """Return the error from loading ``series``, or "". A successful load is not repeated."""
        try:
            if not self.cache.peek(("readable", series.uid, self.case.get_role(series))):
                self.load_pixels(series)
        except InputError as error:
            return str(error)
        return ""

    def peek_pixels(self, series: Series) -> Volume | None:
        """Return the cached volume of ``series``, or None."""
        return self.cache.peek(("pixels", series.uid, self.case.get_role(series)))

    def get_series_pair(self, visit: Visit, series: Series) -> SeriesPair:
        """Return the ``Case.alignments`` key that registers ``series`` to ``visit``."""
        proxy = self._find_registration_proxy(visit, series)
        reference = self.require_reference(visit)
        shares_frame = proxy.uid == self._find_registration_proxy(visit, reference).uid
        return SeriesPair(reference.uid if shares_frame else proxy.uid, reference.uid)

    def get_visit_pair(self, moving: Visit, fixed: Visit) -> SeriesPair:
        return SeriesPair(self.require_reference(moving).uid, self.require_reference(fixed).uid)

    def peek_alignment(self, pair: SeriesPair) -> Alignment | None:
        """Return the manual or cached alignment of ``pair``, or None."""
        if pair.moving == pair.fixed:
            return IDENTITY_ALIGNMENT
        return self.case.alignments.get(pair) or self.cache.peek(pair)

    def register_pair(self, pair: SeriesPair, progress: Progress = ignore_progress) -> Alignment:
        """Return the manual alignment of ``pair``, else the automatic one; check ``failure``."""

        def register() -> Alignment:
            from radiogui.analysis.registration.rigid import register_rigid

            moving, fixed = (self.load_pixels(self.case.get_series(uid)) for uid in pair)
            return register_rigid(fixed, moving, progress)

        return self.peek_alignment(pair) or self.cache.get_or_compute(pair, register)

    def register_to_visit(
        self, visit: Visit, series: Series, progress: Progress = ignore_progress
    ) -> Alignment:
        """Return the alignment from the frame of ``series`` to that of ``visit``."""
        return self.register_pair(self.get_series_pair(visit, series), progress)

    def list_series_problems(
        self, visit: Visit, series: Series, progress: Progress = ignore_progress
    ) -> list[str]:
        """List the problems of ``series``, including a registration failure."""
        failure = self.register_to_visit(visit, series, progress).failure
        return [problem for problem in (*series.problems, failure) if problem]

    def load_registered_series(
        self, visit: Visit, series: Series, progress: Progress = ignore_progress
    ) -> Volume:
        """Return the volume of ``series`` in the frame of ``visit``."""
        return self.load_pixels(series).apply_transform(
            self.register_to_visit(visit, series, progress).matrix
        )

    def load_volume(self, visit: Visit, role: Role, progress: Progress = ignore_progress) -> Volume:
        """Return the ``role`` image in the visit's frame, from a raw series if necessary."""
        series = self.case.find_source_series(visit, role)
        if series is None:
            raise InputError(f"The study of {visit.label} has no {role.label} series.")
        if self.case.get_role(series) is role:
            return self.load_registered_series(visit, series, progress)
        matrix = self.register_to_visit(visit, series, progress).matrix
        if role is Role.RCBV:  # in arbitrary units, as a scanner's map is
            return self.load_dsc_analysis(series, progress).cbv.apply_transform(matrix)
        return self._compute_diffusion_map(series, role, progress).apply_transform(matrix)

    def load_registered_volumes(
        self, visit: Visit, roles: tuple[Role, ...], progress: Progress = ignore_progress
    ) -> dict[Role, Volume]:
        """Load the ``roles`` that ``visit`` has, omitting those whose registration failed."""
        sources = {role: self.case.find_source_series(visit, role) for role in roles}
        return {
            role: self.load_volume(visit, role, progress)
            for role, series in sources.items()
            if series and not self.register_to_visit(visit, series, progress).failure
        }

    def load_diffusion_maps(
        self, series: Series, progress: Progress = ignore_progress
    ) -> DiffusionMaps:
        """Return the tensor maps of the DTI ``series``, in its own frame."""
        from radiogui.analysis.diffusion.tensor import compute_diffusion_maps

        return self.cache.get_or_compute(
            ("tensor", series.uid),
            lambda: compute_diffusion_maps(series.pixels.read_diffusion(), progress=progress),
        )

    def load_dsc_analysis(
        self, series: Series, progress: Progress = ignore_progress
    ) -> DscAnalysis:
        """Return the maps of the DSC ``series``, in its own frame. Raise ``PerfusionError``."""
        from radiogui.analysis.perfusion.dsc import analyse_dsc

        def analyse_series() -> DscAnalysis | str:
            try:
                acquired = series.pixels.read_acquired(Role.DSC)
                return analyse_dsc(acquired, series.volume_interval_s, progress)
            except PerfusionError as error:  # cached too, since it takes as long to find
                return str(error)

        analysis = self.cache.get_or_compute(("dsc", series.uid), analyse_series)
        if isinstance(analysis, str):
            raise PerfusionError(analysis)
        return analysis

    def compute_template_affine(
        self, visit: Visit, progress: Progress = ignore_progress
    ) -> np.ndarray | None:
        """Return the visit-to-template affine, or None if registration fails."""
        reference = self.require_reference(visit)

        def register() -> Alignment:
            from radiogui.analysis.atlas.anatomy import register_to_template
            from radiogui.io.template import load_template

            return register_to_template(self.load_pixels(reference), load_template(), progress)

        alignment = self.cache.get_or_compute(("template", reference.uid), register)
        return None if alignment.failure else alignment.matrix

    def load_roi(self, lesion: str, visit: Visit, kind: RoiKind) -> Mask | None:
        """Return the ``kind`` ROI as drawn, in the frame of ``visit``."""
        roi = self.case.find_roi(lesion, visit, kind)
        if roi:
            self.register_to_visit(visit, self.case.get_series(roi.series))
        return self.peek_roi(lesion, visit, kind)

    def peek_roi(self, lesion: str, visit: Visit, kind: RoiKind) -> Mask | None:
        """Return what ``load_roi`` would, or None while the ROI's series is unregistered."""
        roi = self.case.find_roi(lesion, visit, kind)
        alignment = roi and self.peek_alignment(
            self.get_series_pair(visit, self.case.get_series(roi.series))
        )
        if not (roi and alignment):
            return None
        return (
            roi.mask
            if alignment is IDENTITY_ALIGNMENT
            else roi.mask.apply_transform(alignment.matrix)
        )

    def load_regions(self, lesion: str, visit: Visit) -> dict[RoiKind, Mask]:
        """Return the lesion's ROIs in the visit's frame, combined by `combine_rois`."""
        return combine_rois({k: mask for k in RoiKind if (mask := self.load_roi(lesion, visit, k))})

    def _find_registration_proxy(self, visit: Visit, series: Series) -> Series:
        """Return the series registered on behalf of ``series``.

        The diffusion maps or echoes of one acquisition share a grid and a motion, so only one of
        them is registered.
        """
        candidates: list[Series] = []
        if self.case.get_role(series) in (Role.DWI, Role.FA):
            candidates += self.case.list_candidates(visit, Role.ADC)
        if series.acquisition:
            echoes = (other for other in visit.series if other.acquisition == series.acquisition)
            candidates += sorted(echoes, key=lambda other: (other.role is Role.OTHER, -other.score))
        grid = series.grid
        return next((s for s in candidates if grid and s.grid and s.grid.matches(grid)), series)

    def _compute_diffusion_map(self, raw_series: Series, role: Role, progress: Progress) -> Volume:
        from radiogui.analysis.diffusion.adc import compute_adc_map

        if role is Role.DWI:
            return self.cache.get_or_compute(
                ("pixels", raw_series.uid, role), lambda: raw_series.pixels.read_volume(role)
            )
        if self.case.get_role(raw_series) is Role.DWI:
            return self.cache.get_or_compute(
                ("adc", raw_series.uid), lambda: compute_adc_map(raw_series.pixels.read_diffusion())
            )
        maps = self.load_diffusion_maps(raw_series, progress)
        return maps.fa if role is Role.FA else maps.md
