"""Add detected lesions to a case as proposals, matched to the lesions that it has.

Blocks on detection and registration and is slow to import, so the GUI calls it from a job.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from radiogui.analysis.atlas.anatomy import describe_location, find_side
from radiogui.analysis.detection.lesions import DetectedLesion
from radiogui.analysis.imaging.resample import unite_masks
from radiogui.core.case import Case, LesionVisit, Roi, RoiKey
from radiogui.core.errors import InputError
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.proposal import DetectionRecord, Proposal, Review
from radiogui.core.records import Role, Visit
from radiogui.core.volume import Mask
from radiogui.model.case import detection
from radiogui.model.case.lesion_matching import match_lesions
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.proposals import (
    compute_detection_digest,
    get_pending_rois,
    is_duplicate,
    list_proposals,
    remove_proposal,
)
from radiogui.model.followup.measurement import compute_diameters, get_reading_plane


def propose_lesions(loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress) -> Case:
    """Detect the lesions at `visit`, and return the case with them as its proposals.

    They replace the visit's earlier proposals, but never an ROI that the reader made or accepted.
    If the visit cannot be searched, its `DetectionRecord` has the reason.
    """
    digest = compute_detection_digest(loader, visit)
    detected: Sequence[DetectedLesion] = ()
    try:
        if loader.case.history.tumour is Tumour.SARCOMA:
            raise InputError("Only the brain is searched, and the history is of a sarcoma.")
        detected = loader.cache.get_or_compute(
            ("detection", digest),
            lambda: _detect_lesions(loader, visit, scale_progress(progress, 0, 0.9)),
        )
        record = DetectionRecord(digest, len(detected))
    except InputError as error:
        record = DetectionRecord(digest, failure=str(error))
    case = _add_proposals(loader, visit, detected, scale_progress(progress, 0.9, 1))
    return case.with_entry("detections", visit.uid, record)


def _detect_lesions(
    loader: CaseLoader, visit: Visit, progress: Progress
) -> tuple[DetectedLesion, ...]:
    """Detect lesions, without whole ROIs if the visit has no FLAIR or T2 to show them."""
    lesions = detection.detect_visit_lesions(loader, visit, progress).lesions
    if any(loader.case.find_series(visit, role) for role in (Role.FLAIR, Role.T2)):
        return tuple(lesions)
    return tuple(
        replace(lesion, masks={k: m for k, m in lesion.masks.items() if k is not RoiKind.WHOLE})
        for lesion in lesions
        if lesion.primary_kind is not RoiKind.WHOLE
    )


def _add_proposals(
    loader: CaseLoader, visit: Visit, detected: Sequence[DetectedLesion], progress: Progress
) -> Case:
    previous = loader.case
    known = loader.with_case(_remove_untouched_proposals(previous, visit))
    case, existing = known.case, _list_decided_regions(known, visit)
    # A repeated detection keeps each lesion's ID and name. A new case has one empty lesion.
    unused = [lesion for lesion in previous.lesion_ids if lesion not in case.lesions]
    if len(case.lesions) == 1 and not (case.rois or case.absent or unused):
        unused = case.lesion_ids
    for index, item in enumerate(detected):
        progress(index / len(detected), "Matching the lesions")
        kind, mask = item.primary_kind, item.primary_mask
        if is_duplicate(kind, mask, existing):
            continue
        match = match_lesions(known, visit, kind, mask, progress)
        vacant = (k for k in match.coincident if RoiKey(k, visit.uid, kind) not in known.case.rois)
        lesion = next(vacant, None)
        if lesion is None and unused:
            lesion = unused.pop(0)
            case = case.with_entry("lesions", lesion, previous.lesions[lesion])
        elif lesion is None:
            case, lesion = case.with_new_lesion()
        elif kind is RoiKind.CORE and LesionVisit(lesion, visit.uid) in case.absent:
            continue  # the reader has decided
        case = _add_masks(case, known.case, lesion, visit, item.masks)
        clear_priors = tuple(prior.uid for prior in match.clear_priors)
        proposal = _describe_proposal(loader.with_case(case), lesion, visit, clear_priors)
        case = case.with_entry("proposals", LesionVisit(lesion, visit.uid), proposal)
    return case if case.lesions else case.with_new_lesion()[0]


def _remove_untouched_proposals(case: Case, visit: Visit) -> Case:
    """Remove the proposals at `visit` whose lesion has no reviewed ROI and no edited diameters."""
    touched = {key[:2] for key, roi in case.rois.items() if not roi.is_pending} | {*case.diameters}
    for lesion in list_proposals(case, visit):
        if (lesion, visit.uid) not in touched:
            case = remove_proposal(case, lesion, visit.uid)
    return case


def _list_decided_regions(loader: CaseLoader, visit: Visit) -> list[tuple[RoiKind, Mask]]:
    """List the ROIs and the rejected proposals of `visit`, in its frame."""
    case, regions = loader.case, []
    for key, roi in (*case.rois.items(), *case.rejections.items()):
        if key.visit == visit.uid:
            if location := case.locate_series(roi.series):
                matrix = loader.register_to_visit(*location).matrix
                regions.append((key.kind, roi.mask.apply_transform(matrix)))
            else:  # without its pixels, a series keeps the scanner's frame
                regions.append((key.kind, roi.mask))
    return regions


def _add_masks(
    case: Case, known: Case, lesion: str, visit: Visit, masks: Mapping[RoiKind, Mask]
) -> Case:
    """Add the `masks` that `lesion` lacks in `known`, united with those already proposed for it."""
    reference = case.find_reference_series(visit)
    assert reference
    for kind, mask in masks.items():
        if (key := RoiKey(lesion, visit.uid, kind)) not in known.rois:
            united = unite_masks(case.rois[key].mask, mask) if key in case.rois else mask
            roi = Roi(united.crop_to_content(), reference.uid, True, Review.PENDING)
            case = case.with_entry("rois", key, roi)
    return case


def _describe_proposal(
    loader: CaseLoader, lesion: str, visit: Visit, clear_priors: tuple[str, ...]
) -> Proposal:
    mask = next(iter(get_pending_rois(loader.case, lesion, visit.uid).values())).mask
    to_template = loader.compute_template_affine(visit)
    location = f"{find_side(mask, to_template)} {describe_location(mask, to_template)}"
    diameters = compute_diameters(loader, mask, get_reading_plane(loader.require_reference(visit)))
    return Proposal(location.strip(), float(diameters.longest.length_mm), clear_priors)
