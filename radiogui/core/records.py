"""Define the records of scanned input: patients, their visits and each visit's series."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

import numpy as np

from radiogui.core.errors import RegistrationError
from radiogui.core.grid import Grid
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.volume import DiffusionImage, Volume

PHANTOM_MANUFACTURER = "radiogui phantom"  # this Manufacturer marks a patient as synthetic


class Role(StrEnum):
    T1 = "t1"
    T1C = "t1c"
    T2 = "t2"
    FLAIR = "flair"
    DWI = "dwi"
    ADC = "adc"
    FA = "fa"
    DTI = "dti"
    RCBV = "rcbv"
    DSC = "dsc"
    OTHER = "other"

    @property
    def label(self) -> str:
        return {"t1c": "T1c", "rcbv": "rCBV", "other": "Other"}.get(self.value, self.name)


class PixelSource(Protocol):
    """Read a series' pixels on every call, from any thread. Methods raise ``InputError``."""

    def read_volume(self, role: Role) -> Volume:
        """Read one 3D float32 image in the physical units of ``role``.

        ``role`` may be a user override. From multi-volume diffusion, return the mean b = 0 volume
        for ``dti`` and the highest b for ``dwi``.
        """

    def read_acquired(self, role: Role) -> Volume:
        """Read every acquired volume, stacked along a fourth axis if there are several.

        Raises ``InputError`` where ``read_volume`` would fill a missing slice or return a map in
        unknown units.
        """

    def read_diffusion(self) -> DiffusionImage:
        """Read every volume with its b-value and gradient direction."""

    def read_middle_slice(self) -> Volume:
        """Read only the middle slice, for a thumbnail or the first displayed image."""


@dataclass(frozen=True)
class Series:
    uid: str  # unique, and independent of the directory's location
    number: int | None
    description: str
    role: Role  # as recognised from the headers
    pixels: PixelSource = field(compare=False, repr=False)
    grid: Grid | None = field(default=None, compare=False)  # None if it cannot be viewed
    problems: tuple[str, ...] = ()  # user-facing messages; no classifier ignores them
    score: float = 0  # among a visit's series of one role, the highest is used
    content_digest: str = ""  # changes when images are added, removed or replaced
    window: tuple[float, float] | None = None  # display minimum and maximum, in physical units
    b_values: tuple[float, ...] = ()  # distinct and ascending; for an ADC, its source b
    scanner: str = ""  # manufacturer, model and field strength
    localizer: bool = False  # listed and viewable, but never converted
    acquisition: str = ""  # shared by the series into which one acquisition was split
    role_warning: str = ""  # why the user should confirm the role; empty if unambiguous
    volume_interval_s: float = 0  # of a DSC series; 0 if unknown

    @property
    def label(self) -> str:
        number = "" if self.number is None else f"Series {self.number}"
        return ": ".join(filter(None, (number, self.description))) or "Unnamed series"


@dataclass(frozen=True)
class Visit:
    uid: str
    date: dt.date | None
    description: str
    series: tuple[Series, ...]
    accession: str = ""
    facility: str = ""

    @property
    def label(self) -> str:
        return self.date.isoformat() if self.date else self.description or "Undated"


def format_person_name(name: str) -> str:
    """Replace the component separators (^) of the DICOM person name ``name`` with spaces."""
    return name.replace("^", " ").strip()


@dataclass(frozen=True)
class Patient:
    key: str  # unique within a catalogue; changes when a study adds a birth date, sex or prior
    name: str
    id: str
    visits: tuple[Visit, ...]  # oldest first
    birth_date: dt.date | None = None
    sex: str = ""
    synthetic: bool = False
    identity: PatientIdentity | None = None  # None for NIfTI files, which state none

    def get_visit_index(self, visit: Visit) -> int:
        return [other.uid for other in self.visits].index(visit.uid)

    def list_earlier_visits(self, visit: Visit) -> tuple[Visit, ...]:
        return self.visits[: self.get_visit_index(visit)]

    def list_other_visits(self, visit: Visit) -> tuple[Visit, ...]:
        """List the visits before ``visit``, latest first, then the visits after it."""
        return (
            *self.list_earlier_visits(visit)[::-1],
            *self.visits[self.get_visit_index(visit) + 1 :],
        )


@dataclass(frozen=True)
class SkippedFile:
    path: str
    reason: str


@dataclass(frozen=True)
class Catalogue:
    patients: tuple[Patient, ...]
    skipped: tuple[SkippedFile, ...] = ()

    def list_problems(self, patient: Patient | None = None) -> list[str]:
        """List each skipped file, and the problems and role warnings of ``patient`` or of all."""
        patients = [patient] if patient else self.patients
        return [f"Skipped {file.path}: {file.reason}" for file in self.skipped] + [
            f"{series.label}: {problem}"
            for selected in patients
            for visit in selected.visits
            for series in visit.series
            for problem in filter(None, (*series.problems, series.role_warning))
        ]


@dataclass(frozen=True)
class Alignment:
    """A 4 x 4 transform from the moving image's frame to the fixed image's frame."""

    matrix_rows: tuple[tuple[float, ...], ...]
    failure: str = ""  # why registration failed; the matrix is then the header-based position
    manual: bool = False

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, failure: str = "", manual: bool = False) -> Alignment:
        return cls(tuple(map(tuple, np.asarray(matrix, float).tolist())), failure, manual)

    @property
    def matrix(self) -> np.ndarray:
        return np.array(self.matrix_rows)

    def require_matrix(self, error_message: str = "") -> np.ndarray:
        """Return the matrix, or raise ``RegistrationError`` if the registration failed.

        A non-empty ``error_message`` replaces ``failure`` as the error's text.
        """
        if self.failure:
            raise RegistrationError(error_message or self.failure)
        return self.matrix


@dataclass(frozen=True)
class RecentCase:
    """Summarise one saved case file for the list of recent cases."""

    file: Path
    name: str
    id: str
    source: str  # where the images were last opened from
    opened_at: dt.datetime
