"""Check that a cohort's rows and their DICOM agree on who the patient is.

A row may name its patient by a study code, which no header can confirm. A disagreement is
therefore a name that identifies somebody else, within one row or between rows.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from unicodedata import combining, normalize

from radiogui.core.cohort import CohortMember
from radiogui.core.errors import InputError
from radiogui.core.records import Patient
from radiogui.io.dicom.reading.identity import is_placeholder
from radiogui.io.dicom.reading.slice_stack import get_slice_stack

_RECORD_NUMBER = re.compile(r"\d{6}")
_OVERRIDE = "Correct the row or, if the scans are right, put their ID in a dicom_id column."


@dataclass(frozen=True)
class ScanIdentity:
    """The PatientID and PatientName of a member's scans; empty for NIfTI or if anonymised."""

    id: str = ""
    name: str = ""

    @classmethod
    def from_patient(cls, patient: Patient) -> ScanIdentity:
        if not any(get_slice_stack(series) for visit in patient.visits for series in visit.series):
            return cls()
        return cls(*("" if is_placeholder(text) else text for text in (patient.id, patient.name)))

    def matches(self, text: str) -> bool:
        """Return whether `text` is this ID, perhaps with a suffix, or this name in any order."""
        tokens, id_tokens = _tokenise_name(text), _tokenise_name(self.id)
        names, own_names = set(tokens), set(_tokenise_name(self.name))
        has_id = id_tokens and any(
            tokens[index : index + len(id_tokens)] == id_tokens
            for index in (range(len(tokens)) if _RECORD_NUMBER.search(self.id) else [0])
        )
        has_name = len(names & own_names) >= min(2, len(own_names)) > 0 and (
            names <= own_names or own_names <= names
        )
        return bool(has_id or has_name)

    def differs_from(self, member: CohortMember) -> bool:
        """Return whether the scans have an ID that nothing in `member` confirms."""
        is_confirmed = member.snapshot or member.dicom_id or self.matches(member.patient)
        return bool(self.id and not is_confirmed)


def check_identity(member: CohortMember, patient: Patient) -> None:
    """Raise `InputError` if `member.patient` is the ID or name of someone other than `patient`."""
    identity = ScanIdentity.from_patient(patient)
    if member.dicom_id:
        if identity.id and _tokenise_name(member.dicom_id) != _tokenise_name(identity.id):
            raise InputError(
                f"Its dicom_id is {member.dicom_id}, but {_describe_identity(identity)}."
            )
    elif not identity.matches(member.patient) and _is_comparable(member.patient, identity):
        raise InputError(
            f"The row is for {member.patient}, but {_describe_identity(identity)}. {_OVERRIDE}"
        )


def find_identity_conflicts(
    members: Sequence[CohortMember], identities: Mapping[int, ScanIdentity]
) -> dict[int, str]:
    """Return an error message, by member index, for each row that other rows' scans contradict.

    Such a row has the ID of another row's scans, or shares its name with another patient's row.
    """
    known_ids = {_tokenise_name(identity.id) for identity in identities.values() if identity.id}
    ids_by_name: dict[str, set[tuple[str, ...]]] = {}
    for index, identity in identities.items():
        if identity.id:
            ids_by_name.setdefault(members[index].patient, set()).add(_tokenise_name(identity.id))
    conflicts = {}
    for index, identity in identities.items():
        member = members[index]
        if identity.differs_from(member) and (
            _tokenise_name(member.patient) in known_ids or len(ids_by_name[member.patient]) > 1
        ):
            conflicts[index] = (
                f"{member.patient} names another patient's scans in this table, and "
                f"{_describe_identity(identity)}. {_OVERRIDE}"
            )
    return conflicts


def _tokenise_name(text: str) -> tuple[str, ...]:
    """Split into lower-case words and numbers, without accents or leading zeros."""
    letters = (letter for letter in normalize("NFKD", text.casefold()) if not combining(letter))
    tokens = re.findall(r"\d+|[^\W\d_]+", "".join(letters))
    return tuple(token.lstrip("0") or "0" for token in tokens)


def _is_comparable(text: str, identity: ScanIdentity) -> bool:
    """Return whether `text` has the form of a record number, of this ID, or of this name."""

    def is_personal_name(name: str) -> bool:
        return len(tokens := _tokenise_name(name)) > 1 and all(map(str.isalpha, tokens))

    def get_scheme(name: str) -> list[str]:
        return ["0" if token.isdecimal() else token for token in _tokenise_name(name)]

    if identity.id and _RECORD_NUMBER.search(text):
        return True
    for identifier in filter(None, (identity.id, identity.name)):
        # Rows numbered 1, 2, 3 are not in the scheme of seven-digit record numbers.
        is_serial = text.isdecimal() and abs(len(text) - len(identifier.lstrip("0"))) > 1
        if get_scheme(text) == get_scheme(identifier) and not is_serial:
            return True
    return is_personal_name(text) and is_personal_name(identity.name)


def _describe_identity(identity: ScanIdentity) -> str:
    return f"its scans are of patient {identity.id or identity.name}"
