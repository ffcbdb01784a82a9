"""Define a patient's disease and treatment history. Missing values mean unknown."""

import datetime as dt
import re
from dataclasses import dataclass
from enum import StrEnum

from radiogui.core.errors import InputError

_BEVACIZUMAB_WASHOUT = dt.timedelta(100)  # five half-lives
_DOSE_PATTERN = re.compile(r"(\d+(?:\.\d+|,\d\d?)?)\s*(?:mg(?:\s*(?:/|per)\s*d(?:ay)?|\s+daily)?)?")


def parse_dose_mg(text: str) -> float | None:
    """Parse a daily dose such as "4", "0,5" or "4 mg/day"; return None for blank ``text``.

    Raises `InputError` if ``text`` is anything else.
    """
    if not text.strip():
        return None
    if not (match := _DOSE_PATTERN.fullmatch(text.strip().lower())):
        raise InputError(f'The steroid dose "{text}" is not a number of mg of dexamethasone a day.')
    return float(match[1].replace(",", "."))


class Tumour(StrEnum):
    GLIOMA = "glioma"
    METASTASIS = "metastasis"
    SARCOMA = "sarcoma"
    OTHER = "other"


class Therapy(StrEnum):
    SURGERY = "surgery"
    RADIOTHERAPY = "radiotherapy"
    RADIOSURGERY = "radiosurgery"
    CHEMOTHERAPY = "chemotherapy"
    BEVACIZUMAB = "bevacizumab"
    STEROIDS = "steroids"

    @property
    def is_single_day(self) -> bool:
        return self in (Therapy.SURGERY, Therapy.RADIOSURGERY)


@dataclass(frozen=True)
class Treatment:
    therapy: Therapy
    start: dt.date | None = None
    end: dt.date | None = None  # None if ongoing or unknown
    detail: str = ""
    dose_mg: float | None = None  # steroids only: daily dexamethasone equivalent

    @classmethod
    def from_user_input(
        cls,
        therapy: Therapy,
        start: dt.date | None,
        end: dt.date | None,
        detail: str,
        dose_mg: float | None = None,
    ) -> Treatment:
        """Build a treatment, defaulting ``end`` to ``start`` for a single-day therapy.

        Raises ``InputError`` if ``end`` is before ``start``.
        """
        if start and end and end < start:
            raise InputError(f"{therapy.capitalize()} ends on {end}, before it starts on {start}.")
        end = end or (start if therapy.is_single_day else None)
        return cls(therapy, start, end, detail, dose_mg)

    def has_started_by(self, date: dt.date | None) -> bool:
        """Return whether treatment had started by ``date``; True if either date is unknown."""
        start_date = self.start or self.end
        return start_date is None or date is None or start_date <= date


@dataclass(frozen=True)
class History:
    tumour: Tumour | None = None
    histology: str = ""
    known_primary: bool | None = None  # a cancer outside the brain
    primary_site: str = ""
    treatments: tuple[Treatment, ...] = ()
    never_given: tuple[Therapy, ...] = ()  # known not to have been given
    non_enhancing: bool = False  # a glioma whose response is assessed on T2/FLAIR

    def list_courses(self, therapy: Therapy, date: dt.date | None = None) -> list[Treatment]:
        return [t for t in self.treatments if t.therapy == therapy and t.has_started_by(date)]

    def has_received(self, therapy: Therapy, date: dt.date | None = None) -> bool | None:
        """Return whether ``therapy`` had been given by ``date``, or None if unknown."""
        if self.list_courses(therapy, date):
            return True
        return False if therapy in self.never_given or self.list_courses(therapy) else None

    def is_on_bevacizumab(self, date: dt.date | None) -> bool:
        """Return whether bevacizumab may still act on ``date``."""
        return any(
            course.end is None or date is None or date - course.end <= _BEVACIZUMAB_WASHOUT
            for course in self.list_courses(Therapy.BEVACIZUMAB, date)
        )

    def count_days_since_radiotherapy(self, date: dt.date | None) -> int | None:
        """Count the days to ``date`` from the end of the last radiotherapy or radiosurgery.

        Only courses started by ``date`` count. Return None if ``date`` or every end date is
        unknown.
        """
        ends = [course.end for course in self.list_courses(Therapy.RADIOTHERAPY, date)]
        ends += [
            course.end or course.start for course in self.list_courses(Therapy.RADIOSURGERY, date)
        ]
        known_ends = [end for end in ends if end]
        return (date - max(known_ends)).days if date and known_ends else None
