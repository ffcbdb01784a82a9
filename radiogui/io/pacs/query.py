"""Send C-ECHO, and C-FIND for studies and their instances."""

import datetime as dt
import re
import warnings
from dataclasses import dataclass, replace
from functools import partial

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import RE_VALID_UID
from pynetdicom import build_context
from pynetdicom.association import Association
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelFind,
    Verification,
)

from radiogui.core.errors import InputError
from radiogui.core.pacs import (
    PacsError,
    PacsProtocolError,
    PacsServer,
    PacsStudy,
    QueryResult,
    RetrievalMethod,
    StudyQuery,
)
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io import limits
from radiogui.io.dicom.reading.header import parse_dicom_date
from radiogui.io.dicom.reading.identity import HeaderIdentity
from radiogui.io.pacs.association import DicomAssociation

MAX_MATCHES = 500
_PENDING_STATUSES = (0xFF00, 0xFF01)
_TRUNCATED_STATUSES = (0xFE00, 0xB001)  # cancelled by the server; response limit reached
_FIND_MODEL = StudyRootQueryRetrieveInformationModelFind
_SERIES_LABEL_KEYS = ("SeriesNumber", "Modality", "SeriesDescription")
_RETURN_KEYS = (
    *("StudyInstanceUID", "PatientName", "PatientID", "PatientBirthDate", "StudyDate", "StudyTime"),
    *("StudyDescription", "AccessionNumber", "ModalitiesInStudy", "NumberOfStudyRelatedInstances"),
)


@dataclass(frozen=True)
class PriorStudies:
    """The earlier MR studies with a patient's ID, latest first."""

    confirmed: tuple[PacsStudy, ...] = ()  # the same name
    unconfirmed: tuple[PacsStudy, ...] = ()  # another spelling, or another name
    warnings: tuple[str, ...] = ()  # name the studies that are left out


@dataclass(frozen=True)
class ListedInstance:
    uid: str
    sop_class: str  # empty if the server does not return it
    series_uid: str
    series_label: str


def verify_connection(server: PacsServer, progress: Progress = ignore_progress) -> PacsServer:
    """Send C-ECHO and return the working settings. TLS may be enabled, but never disabled."""
    try:
        _send_echo(server, progress)
    except PacsProtocolError as plaintext_error:
        if server.tls:
            raise
        server = replace(server, tls=True)
        try:
            # Needs no certificate.
            _send_echo(replace(server, retrieval=RetrievalMethod.GET), progress)
        except PacsProtocolError:
            raise plaintext_error from None
    return server


def _send_echo(server: PacsServer, progress: Progress) -> None:
    connection = DicomAssociation(server)

    def send_request() -> None:
        association = connection.request_association([build_context(Verification)], "the echo test")
        if status := connection.get_status(association.send_c_echo()):
            raise PacsError(f"{server.name} failed the echo test with status {status:04X}.")
        association.release()

    connection.run_operation(send_request, progress)


def search_studies(
    server: PacsServer, query: StudyQuery, progress: Progress = ignore_progress
) -> QueryResult:
    """Find the studies for ``query``. IDs and accession numbers match exactly, names by prefix."""
    name, patient_id, accession = (
        text.strip() for text in (query.name, query.patient_id, query.accession)
    )
    if not (
        re.search(r"[^\W_]", name) or patient_id or accession or query.start_date or query.end_date
    ):
        raise InputError("Give a name, an ID, an accession number or a date to search for.")
    if any("\\" in text or not text.isprintable() for text in (name, patient_id, accession)):
        raise InputError("A search cannot hold a backslash or a control character.")
    if max(len(name), len(patient_id)) > 60 or len(accession) > 16:
        raise InputError("A name or ID has at most 60 characters, and an accession number 16.")
    if query.start_date and query.end_date and query.start_date > query.end_date:
        raise InputError("The first date is after the last.")
    dates = "-".join(f"{day:%Y%m%d}" if day else "" for day in (query.start_date, query.end_date))
    keys = {
        "PatientID": patient_id,
        "AccessionNumber": accession,
        "StudyDate": "" if dates == "-" else dates,
    }
    pattern = "".join(f"{word}*" for word in re.findall(r"[^\s,^]+", name))
    # Whether names match without regard to case is left to each server.
    spellings = dict.fromkeys((pattern, pattern.upper(), pattern.title()))
    matches = _find_studies(
        server, [keys | {"PatientName": spelling} for spelling in spellings], progress
    )
    # DICOM cannot escape * and ?, so wildcard matches are filtered out here.
    exact = (
        study
        for study in matches.studies
        if patient_id.casefold() in ("", study.patient_id.casefold())
        and accession.casefold() in ("", study.accession.casefold())
    )
    return QueryResult(tuple(exact), matches.truncated)


def find_priors(
    server: PacsServer,
    study: PacsStudy,
    max_count: int | None = None,
    progress: Progress = ignore_progress,
) -> PriorStudies:
    """Find the priors of `study`, back to the `max_count`-th that has the same name.

    A patient with a blank or placeholder ID has none.
    """
    person = _build_identity(study)
    if person.fallback_study or not study.patient_id or not study.date or "\\" in study.patient_id:
        return PriorStudies()
    matches = _find_studies(server, [{"PatientID": study.patient_id}], progress)
    confirmed: list[PacsStudy] = []
    unconfirmed, notes = [], []
    for other in matches.studies:
        if len(confirmed) == max_count:
            break
        if (
            other.patient_id != study.patient_id
            or not other.date
            or (other.date, other.time) >= (study.date, study.time)
            or (other.modalities and "MR" not in other.modalities)
        ):
            continue
        if other.birth_date and study.birth_date and other.birth_date != study.birth_date:
            notes.append(
                f"The {other.label} has the same ID but another birth date "
                f"({other.birth_date.isoformat()}), so it is not used as a prior."
            )
        elif _build_identity(other).name == person.name:
            confirmed.append(other)
        else:
            unconfirmed.append(other)
    if matches.truncated:
        notes.append(f"{server.name} capped the search for priors, so there may be more.")
    return PriorStudies(tuple(confirmed), tuple(unconfirmed), tuple(notes))


def list_instances(
    server: PacsServer, study: PacsStudy, progress: Progress = ignore_progress
) -> list[ListedInstance]:
    """List the instances of `study`. Raises `PacsError` if the server does not list them all."""
    connection = DicomAssociation(server)

    def query_level(association: Association, level: str, **keys: str) -> list[Dataset]:
        request = build_identifier(
            {"QueryRetrieveLevel": level, "StudyInstanceUID": study.uid} | keys
        )
        matches: list[Dataset] = []
        for response, match in association.send_c_find(request, _FIND_MODEL):
            status = connection.get_status(response)
            if status and (status not in _PENDING_STATUSES or len(matches) > limits.MAX_FILES):
                raise PacsError(f"{server.name} did not list all of the {study.label}.")
            matches += [match] if match else []
        return matches

    def query_instances() -> list[ListedInstance]:
        association = connection.request_association([build_context(_FIND_MODEL)], "searching")
        connection.progress_state = (0, f"Checking the {study.label}")
        instances = []
        series_keys = dict.fromkeys(("SeriesInstanceUID", *_SERIES_LABEL_KEYS), "")
        for series in query_level(association, "SERIES", **series_keys):
            if not (series_uid := _get_uid(series, "SeriesInstanceUID")):
                continue
            number, modality, description = (_get_text(series, key) for key in _SERIES_LABEL_KEYS)
            name = description or modality
            label = " ".join(filter(None, ("series", number, name and f"({name})")))
            keys = {"SeriesInstanceUID": series_uid, "SOPInstanceUID": "", "SOPClassUID": ""}
            instances += [
                ListedInstance(uid, _get_uid(match, "SOPClassUID", True), series_uid, label)
                for match in query_level(association, "IMAGE", **keys)
                if (uid := _get_uid(match, "SOPInstanceUID"))
            ]
        association.release()
        return instances

    return connection.run_operation(query_instances, progress)


def _build_identity(study: PacsStudy) -> HeaderIdentity:
    return HeaderIdentity.from_values(
        study.patient_id, study.patient_name, study.birth_date, study.uid
    )


def _find_studies(
    server: PacsServer, queries: list[dict[str, str]], progress: Progress
) -> QueryResult:
    connection = DicomAssociation(server)
    studies: dict[tuple[str, str], PacsStudy] = {}
    end_statuses: list[int] = []  # of the queries that the server ended early

    def collect_matches(association: Association, keys: dict[str, str]) -> bool:
        """Collect the matches of one query. Return False if there are more than MAX_MATCHES."""
        responses = association.send_c_find(
            build_identifier(dict.fromkeys(_RETURN_KEYS, "") | keys), _FIND_MODEL
        )
        for count, (response, match) in enumerate(responses):
            status = connection.get_status(response)
            if status and status not in _PENDING_STATUSES:
                end_statuses.append(status)
            elif status and max(len(studies), count) >= MAX_MATCHES:
                return False
            elif match and (study := _parse_study(match)).uid:
                studies[study.uid, study.patient_id] = study
                connection.progress_state = (0.5, f"Found {len(studies)}")
        return True

    def send_queries() -> bool:
        association = connection.request_association([build_context(_FIND_MODEL)], "searching")
        connection.progress_state = (0.2, "Searching")
        is_complete = all(collect_matches(association, keys) for keys in queries)
        association.release() if is_complete else association.abort()
        return is_complete

    is_complete = connection.run_operation(send_queries, progress) and not end_statuses
    # Servers also signal their limit by a failure status, such as A700, after the last match.
    if not studies and (
        failures := [status for status in end_statuses if status not in _TRUNCATED_STATUSES]
    ):
        raise PacsError(f"{server.name} refused the search with status {failures[0]:04X}.")
    latest = sorted(studies.values(), key=lambda s: (s.date or dt.date.min, s.time), reverse=True)
    return QueryResult(tuple(latest), not is_complete)


def build_identifier(keys: dict[str, str]) -> Dataset:
    """Build the identifier of a query or retrieve, at study level unless `keys` give another."""
    dataset = Dataset()
    dataset.QueryRetrieveLevel = "STUDY"
    if not all(value.isascii() for value in keys.values()):
        is_latin1 = all(ord(letter) < 256 for value in keys.values() for letter in value)
        # The first is safer.
        dataset.SpecificCharacterSet = "ISO_IR 100" if is_latin1 else "ISO_IR 192"
    with warnings.catch_warnings(action="ignore"):
        dataset.update(keys)  # type: ignore[arg-type]
    return dataset


def _get_text(match: Dataset, keyword: str) -> str:
    """Return the value of `keyword`; "" if it is absent or malformed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = match.get(keyword) or ""
    except ValueError, LookupError:
        return ""
    return ("\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)).strip()


def _get_uid(match: Dataset, keyword: str, strict: bool = False) -> str:
    """Return a single UID without wildcards, with `strict` a conformant one; otherwise ""."""
    value = _get_text(match, keyword)
    is_valid = re.fullmatch(RE_VALID_UID if strict else r"[\w.-]+", value) and len(value) <= 64
    return value if is_valid else ""


def _parse_study(match: Dataset) -> PacsStudy:
    get_text = partial(_get_text, match)
    count = get_text("NumberOfStudyRelatedInstances")
    return PacsStudy(
        get_text("StudyInstanceUID"),
        get_text("PatientName"),
        get_text("PatientID"),
        parse_dicom_date(get_text("PatientBirthDate")),
        parse_dicom_date(get_text("StudyDate")),
        get_text("StudyTime"),
        get_text("StudyDescription"),
        get_text("AccessionNumber"),
        tuple(re.findall(r"\w+", get_text("ModalitiesInStudy"))),
        int(count) if count.isdecimal() else None,
    )
