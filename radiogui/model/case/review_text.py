"""Describe which ROIs were detected automatically, and whether a reader reviewed them."""

from collections.abc import Sequence

from radiogui.core.case import Case, RoiKey
from radiogui.core.method_input import RoiKind
from radiogui.core.proposal import Review
from radiogui.core.records import Role, Visit
from radiogui.model.case.proposals import list_proposals

UNREVIEWED_CAVEAT = "The lesion was detected automatically, and no reader has reviewed its outline."
SENSITIVITY_CAVEAT = "Detection misses many small metastases, above all on thick slices."
_STATUS_TEXTS = {
    Review.PENDING: "not reviewed",
    Review.ACCEPTED: "accepted by the reader",
    Review.CORRECTED: "corrected by the reader",
}


def get_review_statuses(case: Case, lesion: str, visit: Visit) -> dict[RoiKind, Review]:
    """Return the status of each detected ROI of `lesion` at `visit`."""
    rois = {kind: case.rois.get(RoiKey(lesion, visit.uid, kind)) for kind in RoiKind}
    return {kind: roi.review for kind, roi in rois.items() if roi and roi.review}


def describe_review(case: Case, lesion: str, visit: Visit) -> str:
    """Name the detected ROIs of `lesion` at `visit` with their status; "" if there are none."""
    kinds_by_status: dict[Review, list[RoiKind]] = {}
    for kind, status in get_review_statuses(case, lesion, visit).items():
        kinds_by_status.setdefault(status, []).append(kind)
    parts = [f"{_STATUS_TEXTS[s]} ({', '.join(kinds)})" for s, kinds in kinds_by_status.items()]
    return f"Detected automatically on {visit.label}: {'; '.join(parts)}." if parts else ""


def describe_unreviewed(case: Case, visits: Sequence[Visit]) -> str:
    """Name the lesions that have unreviewed ROIs at `visits`; "" if there are none."""
    parts = [
        f"{', '.join(case.lesions[lesion].name for lesion in lesions)} on {visit.label}"
        for visit in visits
        if (lesions := list_proposals(case, visit))
    ]
    if not parts:
        return ""
    return (
        f"Not reviewed: {'; '.join(parts)}. These outlines were detected automatically, and no "
        "reader has accepted them. The sizes and results rest on them."
    )


def describe_missing_core(case: Case, visit: Visit) -> str:
    """State why detection left nothing to classify at `visit`; "" if there is a core."""
    if visit.uid not in case.detections or case.list_lesions(visit):
        return ""
    return (
        describe_empty_detection(case, visit)
        or "Automatic detection found no lesion with an enhancing core."
    )


def describe_empty_detection(case: Case, visit: Visit) -> str:
    """State that detection found no lesion at `visit`; "" if it did, or the visit has an ROI."""
    record = case.detections.get(visit.uid)
    if not record or record.lesion_count or record.failure or case.has_rois(visit):
        return ""
    missing_series = describe_missing_series(case, visit)
    sentences = ("Automatic detection found no lesion.", missing_series, SENSITIVITY_CAVEAT)
    return " ".join(filter(None, sentences))


def describe_missing_series(case: Case, visit: Visit) -> str:
    """State which kind of lesion detection cannot see at `visit` for lack of a series, or ""."""
    if not case.find_series(visit, Role.T1C):
        return "No series is marked as T1c, so enhancing lesions may be missed."
    if not (case.find_series(visit, Role.FLAIR) or case.find_series(visit, Role.T2)):
        return "There is no FLAIR or T2, so non-enhancing lesions were not sought."
    return ""
