"""Get a lesion's size at one visit: measured on the images, saved, or absent.

Blocks on loading and registration, so the GUI calls it from a job.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from radiogui.analysis.imaging.resample import MIN_COVERED_FRACTION, compute_covered_fraction
from radiogui.analysis.imaging.slicing import choose_default_plane
from radiogui.analysis.response.criteria import ResponseCriteria
from radiogui.analysis.response.truncation import reaches_boundary
from radiogui.core.case import Case, LesionVisit, Roi, RoiKey, SeriesPair
from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Visit
from radiogui.core.response import LesionSize, SavedSize
from radiogui.io.storage.digest import hash_values
from radiogui.model.case.loader import IDENTITY_ALIGNMENT, CaseLoader, combine_rois
from radiogui.model.followup import measurement, response_assessment
from radiogui.model.followup.measurement import LesionMeasures

_NEW_LESION_COVERAGE = 0.5  # a prior that scanned this fraction of a later lesion shows it is new


@dataclass(frozen=True)
class LesionVisitEntry:
    """The size and measurements of one lesion at one visit."""

    visit: Visit
    size: LesionSize | None = None  # None if it is neither outlined nor marked as absent
    volumes_ml: Mapping[RoiKind, float] = field(default_factory=dict)
    measures: LesionMeasures | None = None  # None unless it is outlined on images that are open
    measurable: bool | None = None  # None without an outline, or where no criteria apply

    @property
    def absent(self) -> bool:
        return self.size is not None and not self.size.present

    @property
    def truncated(self) -> bool:
        return self.size is not None and self.size.truncated


def build_entry(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    criteria: ResponseCriteria | None,
    progress: Progress,
) -> LesionVisitEntry:
    """Measure ``lesion`` at ``visit``, from its saved ROIs if their images are not open."""
    if measures := measurement.measure_lesion(loader, lesion, visit, progress):
        entry = LesionVisitEntry(visit, measures.size, measures.volumes_ml, measures)
    else:
        entry = _build_saved_entry(loader, lesion, visit)
    if entry.size:
        measurable = (
            criteria.is_measurable(entry.size) and not entry.truncated if criteria else None
        )
        return replace(entry, measurable=measurable)
    if LesionVisit(lesion, visit.uid) not in loader.case.absent:
        return entry
    if loader.case.find_reference_series(visit) and _is_unscanned(loader, lesion, visit):
        return LesionVisitEntry(visit, LesionSize(truncated=True))
    return LesionVisitEntry(visit, _get_saved_size(loader.case, lesion, visit) or LesionSize())


def build_saved_size(case: Case, lesion: str, entry: LesionVisitEntry) -> SavedSize | None:
    """Return the value for `Case.sizes`, or None if ``entry`` was not assessed on open images."""
    if entry.size and (entry.measures or (entry.absent and entry.visit.series)):
        return SavedSize(_compute_digest(case, lesion, entry.visit), entry.size)
    return None


def is_saved_size_current(case: Case, lesion: str, visit: Visit) -> bool:
    """Test whether `Case.sizes` has a size measured on the present ROIs of ``lesion``."""
    saved = case.sizes.get(LesionVisit(lesion, visit.uid))
    return saved is not None and saved.digest == _compute_digest(case, lesion, visit)


def _get_saved_rois(case: Case, lesion: str, visit: Visit) -> dict[RoiKind, Roi]:
    rois = {kind: case.rois.get(RoiKey(lesion, visit.uid, kind)) for kind in RoiKind}
    return {kind: roi for kind, roi in rois.items() if roi}


def _compute_digest(case: Case, lesion: str, visit: Visit) -> str:
    rois = _get_saved_rois(case, lesion, visit)
    return hash_values(
        response_assessment.get_measured_kind(case, lesion),
        response_assessment.is_non_enhancing(case),
        [(kind, roi.mask.digest) for kind, roi in rois.items()],
        response_assessment.get_edited_diameters(case, lesion, visit),
    )


def _get_saved_size(case: Case, lesion: str, visit: Visit) -> LesionSize | None:
    """Return the size last measured on images that are no longer open, unless it is stale."""
    saved = case.sizes.get(LesionVisit(lesion, visit.uid))
    if not saved or (case.find_reference_series(visit) and not saved.size.present):
        return None
    return saved.size if is_saved_size_current(case, lesion, visit) else None


def _build_saved_entry(loader: CaseLoader, lesion: str, visit: Visit) -> LesionVisitEntry:
    """Measure without pixels. The entry has no size if there is no such saved ROI."""
    case = loader.case
    kind = response_assessment.get_measured_kind(case, lesion)
    rois = _get_saved_rois(case, lesion, visit)
    record = case.visit_records.get(visit.uid)
    if not record or kind not in rois or case.locate_series(rois[kind].series):
        return LesionVisitEntry(visit)
    # Without pixels there is no automatic registration: the series keep the scanner's frame.
    matrices = {
        roi.series: case.alignments.get(
            SeriesPair(roi.series, record.reference), IDENTITY_ALIGNMENT
        ).matrix
        for roi in rois.values()
    }
    regions = combine_rois(
        {k: roi.mask.apply_transform(matrices[roi.series]) for k, roi in rois.items()}
    )
    image_grid, reference_grid = map(record.get_grid, (rois[kind].series, record.reference))
    if not (kind in regions and image_grid and reference_grid):
        return LesionVisitEntry(visit)
    volumes_ml = {roi_kind: mask.volume_ml for roi_kind, mask in regions.items()}
    size = _get_saved_size(case, lesion, visit)
    if size is None:
        region, plane = regions[kind], choose_default_plane(reference_grid)
        edited = response_assessment.get_edited_diameters(case, lesion, visit)
        diameters = (
            edited.diameters if edited else measurement.compute_diameters(loader, region, plane)
        )
        grids = [image_grid.apply_transform(matrices[rois[kind].series])]
        grids += [reference_grid] * (not response_assessment.is_non_enhancing(case))
        size = replace(
            measurement.compute_size(region, diameters, image_grid, plane),
            enhancing_ml=volumes_ml.get(RoiKind.ENHANCING),
            truncated=any(reaches_boundary(region, grid) for grid in grids),
        )
    volumes_ml[kind] = size.volume_ml
    if size.enhancing_ml is not None:
        volumes_ml[RoiKind.ENHANCING] = size.enhancing_ml
    return LesionVisitEntry(visit, size, volumes_ml)


def _is_unscanned(loader: CaseLoader, lesion: str, visit: Visit) -> bool:
    """Test whether the site of a lesion marked as absent lies outside the scanned volume."""
    case = loader.case
    kind = response_assessment.get_measured_kind(case, lesion)
    source_visit = response_assessment.find_nearest_segmented_visit(case, lesion, visit, kind)
    if not (source_visit and (source_mask := loader.load_roi(lesion, source_visit, kind))):
        return False
    series = measurement.get_defining_series(case, visit) or loader.require_reference(visit)
    try:
        alignment = loader.register_pair(loader.get_visit_pair(source_visit, visit))
        grid = measurement.get_scanned_grid(loader, visit, series)
    except InputError:  # a damaged series, which its own measurements report
        return False
    min_coverage = (
        MIN_COVERED_FRACTION
        if source_visit in case.patient.list_earlier_visits(visit)
        else _NEW_LESION_COVERAGE
    )
    if alignment.failure:
        return False
    site = source_mask.apply_transform(alignment.matrix)
    uncut_fraction = 1 - measurement.compute_cut_fraction(loader, visit, series, site)
    return min(compute_covered_fraction(site, grid), uncut_fraction) < min_coverage
