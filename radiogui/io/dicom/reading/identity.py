"""Decide which studies belong to one patient. Ambiguous studies stay separate."""

import datetime as dt
import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from radiogui.core.patient_identity import UNBOUNDED, PatientIdentity
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.grouping import group_by

# Both are matched without case, accents or punctuation.
_ANONYMISER_WORD = re.compile(
    r"anonym|\b(anon|pseudon|de ?ident|redact|unknown|unbekannt|inconnu|desconoc|desconhec|sconosc"
    r"|onbekend|аноним|неизвест)|匿名|不明|未知"
)
_PLACEHOLDER_WORDS = re.compile(
    r"(none|null|nil|na|nn|no|not|un|available|applicable|provided|given|specified|defined|named"
    r"|removed|deleted|erased|cleared|hidden|masked|blinded|blank|empty|missing|withheld|private"
    r"|confidential|deid|dummy|default|placeholder|test|temp|tbd|patient|subject|name|id|mrn|value"
    r"|first|last|male|female|john|jane|doe|x|z|0)*"
)
_FILLER_NUMBER = re.compile(r"\D*((\d)\2{3,}|0?1234(5(6(7(8(90?)?)?)?)?)?)")
_AGE = re.compile(r"(\d{1,3}) ?([DWMY]?)")
_AGE_UNITS_PER_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1, "": 1}
_CAPPED_AGE_YEARS = 89  # anonymisers report all older ages as one value
_BIRTH_YEAR_MARGIN = 1
_UNDATED_AGE_MARGIN_YEARS = 5


class HeaderIdentity(NamedTuple):
    """The identifying attributes of one header."""

    id: str
    name: str
    fallback_study: str  # set if the ID and name do not identify a patient
    birth_date: str
    sex: str
    issuer: str

    @classmethod
    def from_values(
        cls, patient_id: str, name: str, birth_date: dt.date | None, study: str
    ) -> HeaderIdentity:
        name = normalise_name(name)
        has_name = not is_placeholder(name) and name != _normalise_text(patient_id)
        # An ID with no digit, or one such as 12345, may have been given to everybody.
        is_distinctive = any(map(str.isdigit, patient_id)) and not _FILLER_NUMBER.fullmatch(
            patient_id
        )
        has_birth_date = birth_date is not None and (birth_date.month, birth_date.day) != (1, 1)
        has_id = not is_placeholder(patient_id) and (is_distinctive or has_name or has_birth_date)
        fallback_study = "" if has_id or (has_name and has_birth_date) else study
        return cls(
            patient_id, name, fallback_study, birth_date.isoformat() if birth_date else "", "", ""
        )

    @classmethod
    def from_header(cls, header: DicomHeader) -> HeaderIdentity:
        sex = header.get_ascii(tags.PATIENT_SEX).upper()[:1]
        return cls.from_values(
            header.get_text(tags.PATIENT_ID),
            header.get_text(tags.PATIENT_NAME),
            header.get_date(tags.PATIENT_BIRTH_DATE),
            f"{get_study_uid(header)} {header.get_ascii(tags.STUDY_DATE)}",
        )._replace(
            sex=sex if sex in ("M", "F") else "", issuer=header.get_text(tags.ISSUER_OF_PATIENT_ID)
        )


def is_placeholder(text: str) -> bool:
    """Return whether the PatientID or PatientName ``text`` is empty or an anonymiser's constant.

    A numbered pseudonym such as ANON017 is not a placeholder.
    """
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = _normalise_text("".join(letters))
    return bool(
        _PLACEHOLDER_WORDS.fullmatch(words.replace(" ", ""))
        or (_ANONYMISER_WORD.search(words) and not re.search(r"[1-9]", words))
    )


def normalise_name(name: str) -> str:
    """Return the first component group of a DICOM person name, without case or punctuation."""
    return _normalise_text(name.strip("=").partition("=")[0])


def _normalise_text(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def get_study_uid(header: DicomHeader) -> str:
    candidate_tags = (
        tags.STUDY_INSTANCE_UID,
        tags.FRAME_OF_REFERENCE_UID,
        tags.SERIES_INSTANCE_UID,
    )
    return next(filter(None, map(header.get_ascii, candidate_tags)), "")


def compute_patient_key(identity: PatientIdentity) -> str:
    """Return `Patient.key`. Saved cases and cohorts hold it, so its formula may not change."""
    values = identity.id, identity.name, identity.study, identity.birth_date, identity.sex
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def compute_series_suffix(identity: HeaderIdentity, study: str, series: str, number: str) -> str:
    """Return the digest that makes a reused series UID unique. Saved cases hold it."""
    template = "Identity(id={!r}, name={!r}, alone={!r}, birth_date={!r}, sex={!r}, issuer={!r})"
    text = f"({template.format(*identity)}, {study!r}, {series!r}, {number!r})"
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def assign_identities(
    headers: Mapping[tuple[HeaderIdentity, str], Sequence[DicomHeader]],
) -> dict[tuple[HeaderIdentity, str], PatientIdentity]:
    """Return the person for each key of ``headers``, which is an identity and a study UID.

    A study that could belong to either of two people belongs to neither.
    """
    identities = {key: _read_identity(key[0], headers[key]) for key in headers}
    assignments: dict = {}
    for keys in group_by(headers, lambda key: key[0][:3]).values():
        namesakes = list(dict.fromkeys(identities[key] for key in keys))
        for identity in namesakes:
            matches = (other for other in namesakes if identity.is_same_person(other, namesakes))
            person = reduce(PatientIdentity.merge_identity, matches)
            assignments |= {key: person for key in keys if identities[key] == identity}
    return assignments


def _read_identity(
    header_identity: HeaderIdentity, headers: Sequence[DicomHeader]
) -> PatientIdentity:
    """Add the age in one study's ``headers``, which anonymisers often keep."""
    identity = PatientIdentity(*header_identity)
    if is_placeholder(identity.issuer):
        identity = replace(identity, issuer="")
    for header in headers:
        match = _AGE.fullmatch(header.get_ascii(tags.PATIENT_AGE).upper())
        if not match or not int(match[1]):
            continue
        age = min(int(match[1]) // _AGE_UNITS_PER_YEAR[match[2]], _CAPPED_AGE_YEARS)
        max_age = age if age < _CAPPED_AGE_YEARS else UNBOUNDED[1]
        if date := header.get_date(tags.STUDY_DATE) or header.get_date(tags.SERIES_DATE):
            years = date.year - max_age - _BIRTH_YEAR_MARGIN, date.year - age + _BIRTH_YEAR_MARGIN
            return replace(identity, birth_years=years)
        ages = age - _UNDATED_AGE_MARGIN_YEARS, max_age + _UNDATED_AGE_MARGIN_YEARS
        return replace(identity, undated_ages=ages)
    if identity.birth_date and not identity.birth_date.endswith("-01-01"):
        year = int(identity.birth_date[:4])
        return replace(identity, birth_years=(year - _BIRTH_YEAR_MARGIN, year + _BIRTH_YEAR_MARGIN))
    return identity
