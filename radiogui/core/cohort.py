"""Define cohorts: patients with confirmed diagnoses, and their image and mask paths."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from radiogui.core.grid import Point
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind


@dataclass(frozen=True)
class CaseSnapshot:
    """A case's saved entries at the time it was added to the cohort."""

    patient: str  # `Patient.key`
    lesion: str
    visit: str
    entries: tuple[tuple[str, bytes, bytes | None], ...]  # encoded as in a case file


@dataclass(frozen=True)
class CohortMember:
    """One lesion of one patient: a row of a table, or a case added from the window."""

    patient: str
    path: str
    label: str = ""  # one of the question's verdicts; empty if not known
    # Per visit, oldest first. An empty string is a blank cell.
    masks: Mapping[RoiKind, tuple[str, ...]] = field(default_factory=dict)
    history: History = field(default_factory=History)
    study: str = ""  # as `--study`
    point: Point | None = None  # as `--point`
    row: int = 0  # in its table
    snapshot: CaseSnapshot | None = None
    dicom_id: str = ""  # the PatientID of its scans, where `patient` is a study code

    @property
    def title(self) -> str:
        return f"{self.patient} (row {self.row})" if self.row else self.patient


@dataclass(frozen=True)
class Cohort:
    question: str
    members: tuple[CohortMember, ...] = ()
    notes: tuple[str, ...] = ()  # messages from parsing its table
