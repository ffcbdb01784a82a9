"""Read and edit the reader's follow-up decisions in a case. Safe on the GUI thread."""

from dataclasses import replace

from radiogui.core.case import Case, EditedDiameters, LesionVisit
from radiogui.core.diameters import Diameters
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Visit


def is_non_enhancing(case: Case) -> bool:
    """Test whether the case is assessed on T2/FLAIR."""
    return case.history.non_enhancing and case.history.tumour in (Tumour.GLIOMA, None)


def get_measured_kind(case: Case, lesion: str) -> RoiKind:
    """Return the kind of ROI on which ``lesion`` is measured, the same at every visit.

    It is the core, or for a non-enhancing glioma the whole lesion if any visit has that ROI.
    """
    has_whole = any(key.lesion == lesion and key.kind is RoiKind.WHOLE for key in case.rois)
    return RoiKind.WHOLE if has_whole and is_non_enhancing(case) else RoiKind.CORE


def get_edited_diameters(case: Case, lesion: str, visit: Visit) -> EditedDiameters | None:
    """Return the reader's diameters, if they were placed on the ROI that is measured."""
    edited = case.diameters.get(LesionVisit(lesion, visit.uid))
    return edited if edited and edited.kind is get_measured_kind(case, lesion) else None


def with_diameters(case: Case, lesion: str, visit: Visit, diameters: Diameters | None) -> Case:
    """Store ``diameters``, given in the visit's frame. None restores the automatic ones."""
    reference, kind = case.find_reference_series(visit), get_measured_kind(case, lesion)
    edited = EditedDiameters(diameters, reference.uid, kind) if diameters and reference else None
    return case.with_entry("diameters", LesionVisit(lesion, visit.uid), edited)


def with_absence(case: Case, lesion: str, visit: Visit, absent: bool) -> Case:
    return case.with_entry("absent", LesionVisit(lesion, visit.uid), absent or None)


def with_target(case: Case, lesion: str, target: bool) -> Case:
    return case.with_entry("lesions", lesion, replace(case.lesions[lesion], target=target))


def with_opinion(case: Case, visit: Visit, **fields: str) -> Case:
    opinion = case.get_opinion(visit)
    return case.with_entry("opinions", visit.uid, replace(opinion, **fields))


def find_nearest_segmented_visit(
    case: Case, lesion: str, visit: Visit, kind: RoiKind = RoiKind.CORE
) -> Visit | None:
    """Find the latest earlier visit with the lesion's ``kind`` ROI, else the first later one."""
    others = case.patient.list_other_visits(visit)
    return next((other for other in others if case.find_roi(lesion, other, kind)), None)
