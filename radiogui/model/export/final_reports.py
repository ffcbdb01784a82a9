"""Decide whether a visit's report is final. Safe to call on the GUI thread.

The case stores a digest of the report's inputs when the reader makes it final. The report is
final while the case gives the same digest.
"""

from dataclasses import replace

from radiogui import __version__
from radiogui.core.case import Case, Opinion
from radiogui.core.errors import InputError
from radiogui.core.records import Role, Visit
from radiogui.core.results import Evidence
from radiogui.io.storage.case_codec import diff_cases
from radiogui.io.storage.digest import hash_values
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.staleness import get_findings, is_stale


def has_reader_name(opinion: Opinion) -> bool:
    """Return whether `opinion.reader` contains a letter or digit."""
    return any(map(str.isalnum, opinion.reader))


def require_reader_name(opinion: Opinion) -> None:
    """Raise `InputError` unless `opinion` names a reader."""
    if not has_reader_name(opinion):
        raise InputError("A final report needs the reader's name.")


def is_final(loader: CaseLoader, visit: Visit, include_unproven: bool = False) -> bool:
    """Return whether the report of `visit` is unchanged since the reader made it final."""
    digest = loader.case.get_opinion(visit).final_digest
    return bool(digest) and digest == _compute_digest(loader, visit, include_unproven)


def set_final(
    loader: CaseLoader, visit: Visit, final: bool, include_unproven: bool = False
) -> Case:
    """Return the case with the report of `visit` final, or a draft.

    Raise `InputError` if `final` is set and no reader is named.
    """
    opinion, digest = loader.case.get_opinion(visit), ""
    if final:
        require_reader_name(opinion)
        digest = _compute_digest(loader, visit, include_unproven)
    return loader.case.with_entry("opinions", visit.uid, replace(opinion, final_digest=digest))


def _compute_digest(loader: CaseLoader, visit: Visit, include_unproven: bool) -> str:
    """Hash the inputs of the report of `visit`. Work on later visits is not among them."""
    case, patient = loader.case, loader.case.patient
    visits = (*patient.list_earlier_visits(visit), visit)
    later = {uid for uid in case.visit_records if _is_later(case, uid, visit)}
    later |= {other.uid for other in patient.visits[len(visits) :]}
    rois = {key: roi for key, roi in case.rois.items() if key.visit not in later}
    absent = {key: True for key in case.absent if key.visit not in later}
    series = [(role, case.find_series(visit, role)) for role in Role]
    later_series = {s.uid for other in patient.visits if other.uid in later for s in other.series}
    earlier_series = {s.uid for other in visits for s in other.series}
    lesions = {lesion for lesion, *_ in (*rois, *absent)}
    reported = Case(
        patient,
        history=case.history,
        baseline=case.baseline,
        by_volume=case.by_volume,
        roles={uid: role for uid, role in case.roles.items() if uid in earlier_series},
        chosen={key: uid for key, uid in case.chosen.items() if key.visit not in later},
        alignments={k: a for k, a in case.alignments.items() if later_series.isdisjoint(k)},
        lesions={key: lesion for key, lesion in case.lesions.items() if key in lesions},
        diameters={key: d for key, d in case.diameters.items() if key.visit not in later},
        absent=absent,
        signs={uid: signs for uid, signs in case.signs.items() if uid not in later},
        perfusion_references={
            uid: point for uid, point in case.perfusion_references.items() if uid not in later
        },
        opinions={visit.uid: replace(case.get_opinion(visit), final_digest="")},
    )
    content = (
        (__version__, include_unproven, patient.name, patient.id, visit.date),
        sorted(diff_cases(Case(patient), reported)),
        sorted((*key, roi.series, roi.mask.digest, roi.review) for key, roi in rois.items()),
        [(role, item.content_digest, item.problems) for role, item in series if item],
        [
            (key, item.input_digest, is_stale(loader, visit, key), result.headline, result.reason)
            + ((result.probability.text,) if result.probability else ())
            for key, item in get_findings(loader, visit).items()
            if (result := item.result).evidence is not Evidence.NONE or include_unproven
        ],
    )
    return hash_values(*content)


def _is_later(case: Case, visit_uid: str, visit: Visit) -> bool:
    date = case.visit_records[visit_uid].date
    return bool(date and visit.date and date > visit.date)
