"""Reconcile the visits and series of a saved case with those of the images that are open.

The UID of a NIfTI visit or series includes a path, so it changes when a file is renamed or moved.
The open images then take their saved UIDs, which keeps entries, undo steps and digests valid.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from radiogui.core.case import Case
from radiogui.core.records import Visit


@dataclass(frozen=True)
class VisitContents:
    reference: str  # `Series.content_digest` of the reference series
    series: Mapping[str, str]  # `Series.content_digest`, by series UID


def list_edited_visits(case: Case) -> set[str]:
    """Return the UIDs of the visits, open or not, on which the reader has worked."""
    keys = (*case.rois, *case.diameters, *case.findings, *case.absent)
    uids = {visit_uid for _, visit_uid, *_ in keys} | {key.visit for key in case.chosen}
    return {*uids, *case.opinions, *case.signs, *case.perfusion_references, case.baseline} - {""}


def list_saved_contents(case: Case) -> dict[str, VisitContents]:
    """Return the contents of each saved visit, by its saved UID."""
    saved = {}
    for uid, record in case.visit_records.items():
        contents = {series.uid: series.content_digest for series in record.series}
        saved[uid] = VisitContents(contents[record.reference], contents)
    # Format 1 has no records, but its NIfTI UIDs are VISIT:CONTENT and VISIT/FILE:CONTENT.
    series_uids = {
        *case.roles,
        *case.chosen.values(),
        *(uid for pair in case.alignments for uid in pair),
        *(roi.series for roi in case.rois.values()),
        *(edited.series for edited in case.diameters.values()),
        *(ruler.series for ruler in case.rulers.values()),
        *(uid for finding in case.findings.values() for uid in finding.series),
    }
    for uid in sorted(list_edited_visits(case) - saved.keys()):
        name, _, reference = uid.rpartition(":")
        visit_series = (s for s in sorted(series_uids) if ":" in s and s.rpartition("/")[0] == name)
        saved[uid] = VisitContents(reference, {s: s.rpartition(":")[2] for s in visit_series})
    return saved


def match_visits(case: Case) -> dict[str, str]:
    """Return the saved UID of each open visit that ``case`` holds, by its open UID.

    Two visits match by UID, or else if either holds the reference series of the other. Another
    shared file, such as an atlas that was copied to every patient, is not a match.
    """
    saved = list_saved_contents(case)
    matches = {visit.uid: visit.uid for visit in case.patient.visits if visit.uid in saved}
    for visit in reversed(case.patient.visits):
        reference = case.find_reference_series(visit)
        if visit.uid in matches or not (reference and reference.content_digest):
            continue
        contents = {series.content_digest for series in visit.series}
        overlaps = {
            uid: len(contents & {other.reference, *other.series.values()})
            for uid, other in reversed(saved.items())
            if uid not in matches.values()
            and (other.reference in contents or reference.content_digest in other.series.values())
        }
        if overlaps:
            matches[visit.uid] = max(overlaps, key=lambda uid: overlaps[uid])
    return matches


def restore_saved_uids(case: Case) -> Case:
    """Return ``case`` with its patient's visits and series under their saved UIDs.

    A visit without a date or description takes the saved one.
    """
    saved, matches = list_saved_contents(case), match_visits(case)

    def restore_visit(visit: Visit) -> Visit:
        if (uid := matches.get(visit.uid)) is None:
            return visit
        open_uids = {series.uid for series in visit.series}
        unused = {c: s for s, c in saved[uid].series.items() if c and s not in open_uids}
        series = tuple(
            s if s.uid in saved[uid].series else replace(s, uid=unused.pop(s.content_digest, s.uid))
            for s in visit.series
        )
        if not visit.date and (record := case.visit_records.get(uid)):
            description = visit.description or record.description
            visit = replace(visit, date=record.date, description=description)
        return replace(visit, uid=uid, series=series)

    visits = list(map(restore_visit, case.patient.visits))
    if all(visit.date for visit in visits):
        visits.sort(key=lambda visit: str(visit.date))
    return replace(case, patient=replace(case.patient, visits=tuple(visits)))


def merge_cases(case: Case, other: Case, same_person: bool) -> Case:
    """Add to ``case`` the work in ``other``, which was read for the same open patient.

    Only proposals of ``case`` are replaced, and a visit with other ROIs gets none from ``other``.
    Unless ``same_person``, only open visits are taken, and not the history.
    """
    reviewed = {key.visit for key, roi in other.rois.items() if not roi.is_pending}
    reviewed -= {key.visit for key, roi in case.rois.items() if not roi.is_pending}
    case = replace(case, rois={k: roi for k, roi in case.rois.items() if k.visit not in reviewed})
    case_uids, other_uids = match_visits(case), match_visits(other)
    visits_with_rois, edited = {key.visit for key in case.rois}, list_edited_visits(case)
    visits = list_edited_visits(other) - visits_with_rois
    if not same_person:
        visits &= set(other_uids.values())
    records = dict(case.visit_records)
    for open_uid, uid in other_uids.items():
        if uid in visits and (case_uid := case_uids.get(open_uid, uid)) != uid:
            if case_uid in edited:
                visits.remove(uid)
            else:
                del records[case_uid]
    contents = list_saved_contents(other)
    uids = visits.union(
        *(contents[uid].series for uid in visits),
        (s.uid for v in case.patient.visits if other_uids.get(v.uid) in visits for s in v.series),
    )
    merged = _copy_entries(replace(case, visit_records=records), other, uids, same_person)
    rulers = {name: ruler for name, ruler in other.rulers.items() if ruler.series in uids}
    lesions = dict(case.lesions)
    used_lesions = {lesion for lesion, *_ in (*merged.rois, *merged.absent, *merged.findings)}
    for lesion_id in other.lesion_ids:
        if lesion_id in used_lesions and lesion_id not in lesions:
            lesion = other.lesions[lesion_id]
            number = 1 + max((existing.number for existing in lesions.values()), default=0)
            name = f"Lesion {number}" if lesion.name == f"Lesion {lesion.number}" else lesion.name
            lesions[lesion_id] = replace(lesion, name=name, number=number)
    return replace(merged, lesions=lesions, rulers={**rulers, **case.rulers})


def _copy_entries(case: Case, other: Case, uids: Collection[str], with_scalars: bool) -> Case:
    """Copy the missing entries whose key holds one of ``uids``, and optionally unset scalars."""
    defaults, changes = Case(case.patient), dict[str, Any]()
    for name in (field.name for field in fields(Case)):
        value, other_value = getattr(case, name), getattr(other, name)
        if isinstance(value, Mapping):
            changes[name] = {
                key: entry
                for key, entry in other_value.items()
                if any(part in uids for part in (key if isinstance(key, tuple) else (key,)))
            } | dict(value)
        elif with_scalars and value == getattr(defaults, name):
            changes[name] = other_value
    return replace(case, **changes)
