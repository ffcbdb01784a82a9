"""Find a patient's saved work, although their identity or files may have changed since."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, product
from pathlib import Path

from radiogui.core.case import Case, VisitRecord
from radiogui.core.case_reconciliation import (
    list_edited_visits,
    list_saved_contents,
    match_visits,
    merge_cases,
    restore_saved_uids,
)
from radiogui.core.errors import RadioguiError, StorageError
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.records import Patient, RecentCase
from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.identity import compute_patient_key, normalise_name
from radiogui.io.storage import case_index
from radiogui.io.storage.case_store import SavedCase, get_case_file, read_case


@dataclass(frozen=True)
class _LegacySource:
    """What format 1 did not save about a patient, read from the path where it was last opened."""

    identity: PatientIdentity | None
    visit_records: dict[str, VisitRecord]


@dataclass(frozen=True)
class _CaseMatch:
    file: Path
    saved: SavedCase
    same_person: bool  # False if only its work on the open visits is this patient's
    sources: tuple[_LegacySource, ...] = ()


@dataclass(frozen=True)
class SavedWork:
    """The file in which a patient's case is saved, and other files that hold their work."""

    file: Path  # may not exist yet
    error: StorageError | None = None  # why `file` could not be read
    matches: tuple[_CaseMatch, ...] = ()

    def reconcile_case(self, case: Case) -> Case:
        """Complete ``case``, as read from `file`, with the other work and the open images."""
        identity = case.patient.identity
        for match in self.matches:
            if match.file != self.file:
                case = merge_cases(case, match.saved.case, match.same_person)
                case = replace(case, merged_files=(*case.merged_files, match.file.name))
            if not match.same_person:
                continue
            for source in match.sources:
                case = replace(case, visit_records={**source.visit_records, **case.visit_records})
            for other in (
                match.saved.case.identity,
                *(source.identity for source in match.sources),
            ):
                identity = identity.merge_identity(other) if identity and other else identity
        return restore_saved_uids(replace(case, identity=identity))


def find_saved_work(patient: Patient) -> SavedWork:
    """Search the saved cases for ``patient``. Raises `StorageError` if they cannot be listed.

    The first search may be slow: it indexes new files, and reads the source of a format 1 case.
    """
    cases, errors = {}, {}
    for file in sorted(_list_candidates(patient)):
        try:
            cases[file] = read_case(file, patient)
        except StorageError as error:
            errors[file] = error
    namesakes = [saved.case.identity for saved in cases.values() if saved.case.identity]
    matches = _match_cases(patient, cases, namesakes)
    owned = [match for match in matches if match.same_person]
    merged = {name for match in owned for name in match.saved.case.merged_files}
    matches = [match for match in matches if match.file.name not in merged]
    for file, failure in errors.items():
        if file.name not in merged:
            return SavedWork(file, failure)
    if owned := [match for match in matches if match.same_person]:
        return SavedWork(max(owned, key=_rank_match).file, None, tuple(matches))
    # The first save of a file without a summary was cut short, so that file is free.
    unused_files = (
        file
        for file in _generate_file_names(patient)
        if (cases[file].summary is None if file in cases else not file.exists())
    )
    return SavedWork(next(unused_files), None, tuple(matches))


def list_index_terms(case: Case, summary: RecentCase | None = None) -> set[str]:
    """Return the terms under which ``case`` is indexed; format 1 needs its ``summary``."""
    saved = list_saved_contents(case)
    terms = {"case"}  # marks the file as indexed
    if identity := case.identity or (summary and _read_summary_identity(summary)):
        terms |= _list_identity_terms(identity, list(saved))
    if not case.identity:
        terms |= {f"reference {visit.reference}" for visit in saved.values()}
        terms |= {f"series {c}" for visit in saved.values() for c in visit.series.values()}
    return terms


def _list_identity_terms(identity: PatientIdentity, visit_uids: list[str]) -> set[str]:
    suffixes = visit_uids if identity.study else ["", *visit_uids]
    return {f"person {identity.id}\\{identity.name}\\{suffix}" for suffix in suffixes}


def _list_candidates(patient: Patient) -> set[Path]:
    if patient.identity:
        terms = _list_identity_terms(patient.identity, [visit.uid for visit in patient.visits])
    else:
        references = filter(None, map(Case(patient).find_reference_series, patient.visits))
        terms = {
            f"series {series.content_digest}" for series in references if series.content_digest
        }
        terms |= {f"reference {content}" for content in _list_contents(patient)}
    try:
        files, unindexed = case_index.search_index(terms)
    except OSError as error:
        raise StorageError(f"Cannot list the saved cases: {error.strerror}.") from error
    for file in unindexed:
        with suppress(StorageError, OSError):  # one that is this patient's is reported by its key
            saved = read_case(file, patient)
            saved_terms = list_index_terms(saved.case, saved.summary)
            files |= {file} if terms & saved_terms else set()
            case_index.add_terms(file, saved_terms)
    return files | set(filter(Path.exists, _list_key_files(patient)))


def _list_contents(patient: Patient) -> set[str]:
    return {series.content_digest for visit in patient.visits for series in visit.series} - {""}


def _list_key_files(patient: Patient) -> set[Path]:
    """Return the files in which format 1 may have saved ``patient`` or some of their studies."""
    if (identity := patient.identity) is None:
        contents = _list_contents(patient)
        keys = [hashlib.sha256(content.encode()).hexdigest()[:32] for content in contents]
    else:
        variants = product(
            {"", identity.study, identity.issuer, *(visit.uid for visit in patient.visits)},
            {"", identity.birth_date},
            ("", identity.sex) if identity.sex else ("", "F", "M"),
        )
        keys = [
            compute_patient_key(replace(identity, study=study, birth_date=birth_date, sex=sex))
            for study, birth_date, sex in variants
        ]
    return set(map(get_case_file, (patient.key, *keys)))


def _generate_file_names(patient: Patient) -> Iterator[Path]:
    file = get_case_file(patient.key)
    yield file
    yield from (file.with_stem(f"{file.stem}-{number}") for number in count(2))


def _match_cases(
    patient: Patient, cases: dict[Path, SavedCase], namesakes: list[PatientIdentity]
) -> list[_CaseMatch]:
    current = [
        match
        for file, saved in cases.items()
        if saved.version > 1 and (match := _match_current(patient, file, saved, namesakes))
    ]
    owned = [match.saved.case for match in current if match.same_person]
    merged = {name for case in owned for name in case.merged_files}
    # Matching format 1 may read images, so it is skipped where it could add no open visit.
    return current + [
        match
        for file, saved in cases.items()
        if saved.version == 1
        and file.name not in merged
        and (not owned or match_visits(saved.case))
        and (match := _match_version_1(patient, file, saved))
    ]


def _match_current(
    patient: Patient, file: Path, saved: SavedCase, namesakes: list[PatientIdentity]
) -> _CaseMatch | None:
    shared = set(match_visits(saved.case).values())
    identity, other = patient.identity, saved.case.identity
    if not (identity and other):
        by_content = shared and _list_contents(patient)
        same = identity == other and (by_content or file == get_case_file(patient.key))
        return _CaseMatch(file, saved, True) if same else None
    if shared & saved.case.visit_records.keys() or (identity.study and identity == other):
        return _CaseMatch(file, saved, True) if identity.is_compatible(other) else None
    if not (identity.study or other.study) and identity.is_same_person(other, namesakes):
        return _CaseMatch(file, saved, True)
    # Work without a visit record was saved in format 1, in a file that a namesake now owns.
    return _CaseMatch(file, saved, identity.is_compatible(other)) if shared else None


def _match_version_1(patient: Patient, file: Path, saved: SavedCase) -> _CaseMatch | None:
    """Match a case that states only a name and an ID, and that several people may have shared."""
    assert saved.summary
    shared = set(match_visits(saved.case).values())
    unopened = list_edited_visits(saved.case) - shared
    has_key = file in _list_key_files(patient)
    if (identity := patient.identity) is None:
        if not (has_key or (shared and _list_contents(patient))):
            return None
        return _CaseMatch(file, saved, True, _read_sources(saved.summary) if unopened else ())
    if not identity.is_compatible(_read_summary_identity(saved.summary)):
        return None
    if identity.birth_date and not has_key:  # the key holds another birth date or sex
        return None
    if (shared and not unopened) or (identity.study and file == get_case_file(patient.key)):
        return _CaseMatch(file, saved, True)
    if identity.study and unopened:
        return _CaseMatch(file, saved, False) if shared else None
    sources = _read_sources(saved.summary)
    if all(source.identity and identity.is_compatible(source.identity) for source in sources) and (
        sources or (not identity.study and (has_key or shared))
    ):
        return _CaseMatch(file, saved, True, sources)
    return _CaseMatch(file, saved, False) if shared else None


def _read_summary_identity(summary: RecentCase) -> PatientIdentity:
    return PatientIdentity(summary.id, normalise_name(summary.name))


@lru_cache(4)
def _read_sources(summary: RecentCase) -> tuple[_LegacySource, ...]:
    """Read the headers at ``summary.source``, for each patient there that the case could be of."""
    try:
        patients = open_path(Path(summary.source)).patients
        cases = [
            read_case(summary.file, p).case for p in patients if summary.file in _list_key_files(p)
        ]
    except RadioguiError:
        return ()
    sources = []
    for case in cases:
        edited = list_edited_visits(case)
        if match_visits(case) or not edited:
            records = restore_saved_uids(case).with_visit_records().visit_records
            edited_records = {uid: record for uid, record in records.items() if uid in edited}
            sources.append(_LegacySource(case.patient.identity, edited_records))
    return tuple(sources)


def _rank_match(match: _CaseMatch) -> tuple[bool, float]:
    """Rank a case with reviewed ROIs above one without, then the more recently opened."""
    summary = match.saved.summary
    has_rois = not all(roi.is_pending for roi in match.saved.case.rois.values())
    return has_rois, summary.opened_at.timestamp() if summary else 0
