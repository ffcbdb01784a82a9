"""Pair lesions between visits that were segmented while the other visit was not open."""

from dataclasses import replace
from typing import Any

from radiogui.analysis.response.lesion_components import match_lesion, score_proximity
from radiogui.core.case import Case, LesionVisit
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Visit
from radiogui.model.case.lesion_matching import get_registered_rois
from radiogui.model.case.loader import CaseLoader
from radiogui.model.followup.response_assessment import get_measured_kind

_LESION_FIELDS = ("rois", "diameters", "findings", "sizes")  # of `Case`, keyed by lesion and visit
_MAX_DISPLACEMENT_MM = 20  # of a lesion's surface, by brain shift and cavity collapse


def pair_lesions(loader: CaseLoader, progress: Progress) -> CaseLoader:
    """Give each visit's ROIs to the lesion that lay at their registered position earlier.

    ROIs far from their own lesion's earlier position, and at no other's, start a new lesion. The
    reader's Not there ticks are never overridden. Only tumours with response criteria are paired.
    With nothing to change, ``loader`` itself is returned.
    """
    if loader.case.history.tumour not in (Tumour.GLIOMA, Tumour.METASTASIS):
        return loader
    visits = loader.case.patient.visits
    for visit in [visit for visit in visits if loader.case.has_rois(visit)][1:]:
        if moves := _find_moves(loader, visit, progress):
            loader = loader.with_case(_move_lesions(loader.case, visit, moves))
    return loader


def _find_moves(loader: CaseLoader, visit: Visit, progress: Progress) -> dict[str, str | None]:
    """Return the right lesion, None for a new one, of each misassigned lesion at ``visit``."""
    case = loader.case
    earlier = case.patient.list_earlier_visits(visit)
    excluded = {
        LesionVisit(lesion, other.uid)
        for lesion in case.lesions
        for other in case.patient.visits[len(earlier) :]
    }
    kinds = {get_measured_kind(case, lesion) for lesion in case.lesions} | {RoiKind.CAVITY}
    positions = get_registered_rois(loader, visit, sorted(kinds), progress, excluded)
    moves: dict[str, str | None] = {}
    unmatched = {}
    for lesion in case.lesion_ids:
        mask = loader.load_roi(lesion, visit, get_measured_kind(case, lesion))
        if mask is None:
            continue
        if lesion in positions:
            if not any(score_proximity(mask, m, _MAX_DISPLACEMENT_MM) for m in positions[lesion]):
                moves[lesion], unmatched[lesion] = None, mask
        elif not any(LesionVisit(lesion, prior.uid) in case.absent for prior in earlier):
            unmatched[lesion] = mask
    assessed = {lesion for lesion, uid, *_ in (*case.rois, *case.absent) if uid == visit.uid}
    vacant = {k: masks[0] for k, masks in positions.items() if k not in assessed or k in moves}
    for lesion, mask in sorted(unmatched.items(), key=lambda item: -item[1].volume_ml):
        if match := match_lesion(mask, vacant):
            moves[lesion] = match
            del vacant[match]
    return moves


def _move_lesions(case: Case, visit: Visit, moves: dict[str, str | None]) -> Case:
    """Apply ``moves`` to the entries of ``visit``, and remove the lesions left with none."""
    targets = {}
    for source, target in moves.items():
        if target is None:
            case, target = case.with_new_lesion()
        targets[source] = target
    changes: dict[str, Any] = {}
    for name in _LESION_FIELDS:
        entries = dict(getattr(case, name))
        keys = [key for key in entries if key.visit == visit.uid and key.lesion in targets]
        moved = {key._replace(lesion=targets[key.lesion]): entries.pop(key) for key in keys}
        changes[name] = entries | moved
    case = replace(case, **changes)
    for source in moves.keys() - {key.lesion for key in case.rois}:
        lesion, target = case.lesions[source], targets[source]
        if lesion.name != f"Lesion {lesion.number}":  # the reader named it
            case = case.with_entry(
                "lesions", target, replace(case.lesions[target], name=lesion.name)
            )
        absent = {
            key._replace(lesion=target) if key.lesion == source else key: True
            for key in case.absent
        }
        case = replace(case.without_lesion(source), absent=absent)
    return case
