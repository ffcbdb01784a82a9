"""Query and review a case's proposals. Safe on the GUI thread.

A proposal is a lesion's detected ROIs at one visit, while their status is `Review.PENDING`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from radiogui.core.case import Case, LesionVisit, Roi, RoiKey
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.proposal import Review
from radiogui.core.records import Role, Visit
from radiogui.core.volume import Mask
from radiogui.io.storage.digest import hash_values
from radiogui.model.case.loader import CaseLoader
from radiogui.model.followup.response_assessment import get_measured_kind

_ROLES = (Role.FLAIR, Role.T2, Role.T1)
# In order of precedence: the ROI that locates a proposal, and the ROI kinds that duplicate it.
_DUPLICATE_KINDS = {
    RoiKind.CORE: {RoiKind.CORE, RoiKind.ENHANCING},
    RoiKind.CAVITY: {RoiKind.CAVITY, RoiKind.CORE},
    RoiKind.WHOLE: set(RoiKind),
    RoiKind.ENHANCING: {RoiKind.ENHANCING},
}
_MIN_DUPLICATE_FRACTION = 0.25  # of either mask
_SAMPLE_COUNT = 500


def compute_detection_digest(loader: CaseLoader, visit: Visit) -> str:
    """Hash the series, manual registrations and history that detection uses at `visit`."""
    case = loader.case
    inputs = (case.find_reference_series(visit), *(case.find_series(visit, r) for r in _ROLES))
    values: list[object] = [case.history.tumour is Tumour.SARCOMA]
    for series in filter(None, inputs):
        alignment = case.alignments.get(loader.get_series_pair(visit, series))
        values += [series.uid, series.content_digest, case.get_role(series), alignment]
    return hash_values(*values)


def get_pending_rois(case: Case, lesion: str, visit_uid: str) -> dict[RoiKey, Roi]:
    """Return the unreviewed ROIs of `lesion` at a visit; the first one locates the proposal."""
    keys = (RoiKey(lesion, visit_uid, kind) for kind in _DUPLICATE_KINDS)
    return {key: roi for key in keys if (roi := case.rois.get(key)) and roi.is_pending}


def list_proposals(case: Case, visit: Visit) -> list[str]:
    """List the IDs of the lesions that have an unreviewed ROI at `visit`."""
    return [lesion for lesion in case.lesion_ids if get_pending_rois(case, lesion, visit.uid)]


def list_undetected_lesions(case: Case, visit: Visit) -> list[str]:
    """List the lesions outlined at another visit, and neither outlined nor absent at `visit`."""
    return [
        lesion
        for lesion in case.lesion_ids
        if LesionVisit(lesion, visit.uid) not in case.absent
        and RoiKey(lesion, visit.uid, kind := get_measured_kind(case, lesion)) not in case.rois
        and any((key.lesion, key.kind) == (lesion, kind) for key in case.rois)
    ]


def is_duplicate(kind: RoiKind, mask: Mask, others: Iterable[tuple[RoiKind, Mask]]) -> bool:
    """Test whether a proposal's `mask` of `kind` outlines the same region as one of `others`.

    All masks are in one frame.
    """
    return any(
        max(_compute_overlap(mask, other), _compute_overlap(other, mask)) >= _MIN_DUPLICATE_FRACTION
        for other_kind, other in others
        if other_kind in _DUPLICATE_KINDS[kind]
    )


def accept_proposal(case: Case, lesion: str, visit: Visit) -> Case:
    """Mark the unreviewed ROIs of `lesion` at `visit` as accepted."""
    pending = get_pending_rois(case, lesion, visit.uid)
    accepted = {key: replace(roi, review=Review.ACCEPTED) for key, roi in pending.items()}
    return replace(case, rois={**case.rois, **accepted})


def reject_proposal(case: Case, lesion: str, visit: Visit) -> Case:
    """Remove the proposal, and record its region so that it is not proposed again."""
    key, roi = next(iter(get_pending_rois(case, lesion, visit.uid).items()))
    return remove_proposal(case.with_entry("rejections", key, roi), lesion, visit.uid)


def reassign_proposal(case: Case, lesion: str, visit: Visit, target: str) -> Case:
    """Move the proposal of `lesion` to the lesion `target`, whose own ROIs are kept."""
    pending = get_pending_rois(case, lesion, visit.uid)
    moved = {key._replace(lesion=target): roi for key, roi in pending.items()}
    proposal = case.proposals.get(LesionVisit(lesion, visit.uid))
    proposal = proposal and replace(proposal, clear_priors=())
    case = remove_proposal(case, lesion, visit.uid)
    case = case.with_entry("proposals", LesionVisit(target, visit.uid), proposal)
    return replace(case, rois={**moved, **case.rois})


def remove_proposal(case: Case, lesion: str, visit_uid: str) -> Case:
    """Remove the unreviewed ROIs of `lesion` at a visit, and the lesion if it has no other ROI."""
    pending, key = get_pending_rois(case, lesion, visit_uid), LesionVisit(lesion, visit_uid)
    case = replace(case, rois={k: roi for k, roi in case.rois.items() if k not in pending})
    case = case.with_entry("proposals", key, None)
    if (edited := case.diameters.get(key)) and RoiKey(*key, edited.kind) in pending:
        case = case.with_entry("diameters", key, None)
    return case if any(k.lesion == lesion for k in case.rois) else case.without_lesion(lesion)


def reconcile_proposals(loader: CaseLoader, previous: Case) -> Case:
    """Return the case of `loader`, an edit of `previous`, with its proposals made consistent.

    Detection is no undo step, so an undo can delete a lesion that has since received a proposal,
    or restore an ROI that a proposal duplicates.
    """
    case = loader.case
    for key, roi in case.rois.items():
        if roi.review and key.lesion not in case.lesions:
            case, _ = case.with_new_lesion(lesion_id=key.lesion)
    for key, roi in loader.case.rois.items():
        before = previous.rois.get(key)
        is_edited = not roi.is_pending and not (before and before.mask is roi.mask)
        if is_edited and (location := case.locate_series(roi.series)):
            case = _remove_duplicates(loader.with_case(case), key, location[0])
    return case


def confirm_new_lesions(case: Case) -> Case:
    """Mark each reviewed proposal as absent at the priors that show no enhancement there.

    This waits for the review, so that a false detection is never reported as progression.
    """
    for key, proposal in case.proposals.items():
        core = case.rois.get(RoiKey(*key, RoiKind.CORE))
        if proposal.clear_priors and core and not core.is_pending:
            case = case.with_entry("proposals", key, replace(proposal, clear_priors=()))
            for prior_uid in proposal.clear_priors:
                if RoiKey(key.lesion, prior_uid, RoiKind.CORE) not in case.rois:
                    case = case.with_entry("absent", key._replace(visit=prior_uid), True)
    return case


def _remove_duplicates(loader: CaseLoader, edited_key: RoiKey, visit: Visit) -> Case:
    """Remove the proposals of other lesions that duplicate the ROI `edited_key`."""
    case = loader.case
    for lesion in list_proposals(case, visit):
        kind = next(iter(get_pending_rois(case, lesion, visit.uid))).kind
        mask = loader.peek_roi(lesion, visit, kind)
        edited = loader.peek_roi(edited_key.lesion, visit, edited_key.kind)
        others = [(edited_key.kind, edited)] if edited and lesion != edited_key.lesion else []
        if mask and is_duplicate(kind, mask, others):
            case = remove_proposal(case, lesion, visit.uid)
    return case


def _compute_overlap(mask: Mask, other: Mask) -> float:
    """Estimate the fraction of `mask` that lies in `other`."""
    if not other.data[other.grid.compute_bounding_box(mask.grid.corners)].size:
        return 0
    indices = np.rint(other.grid.to_index(mask.sample_points(_SAMPLE_COUNT))).astype(int)
    in_grid = np.all((indices >= 0) & (indices < other.grid.shape), axis=1)
    return float(other.data[tuple(indices[in_grid].T)].sum() / len(indices))
