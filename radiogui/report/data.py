"""Plain data classes for everything that a report prints."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field

from radiogui.core.case import Opinion
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Plot
from radiogui.core.results import Measurement, Result
from radiogui.report.images import KeyImage


@dataclass(frozen=True)
class ReportedIdentity:
    name: str
    id: str
    birth_date: dt.date | None = None
    sex: str = ""
    accession: str = ""
    facility: str = ""


@dataclass(frozen=True)
class ReportedSize:
    """The size of one lesion at one visit."""

    visit: str  # its label
    volumes_ml: Mapping[RoiKind, float]  # empty if the reader found that it is not there
    diameters_mm: tuple[float, float] | None = None  # longest, perpendicular
    measurable: bool | None = None  # None where no response criteria apply
    mark: str = ""  # "baseline", "nadir" or both
    truncated: bool = False  # not wholly inside the scanned volume, so not evaluable


@dataclass(frozen=True)
class ReportedFinding:
    result: Result
    method_title: str
    source: str  # the paper or cohort
    series: tuple[str, ...] = ()


@dataclass(frozen=True)
class LesionReading:
    name: str
    side: str = ""
    location: str = ""  # empty if no brain was recognised, and the side is the scanner's
    size: ReportedSize | None = None  # None if it is not outlined at this visit
    earlier: tuple[ReportedSize, ...] = ()  # oldest first
    changes: tuple[tuple[str, str], ...] = ()  # such as ("From baseline", "+31% in volume")
    measurements: tuple[Measurement, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be measured, or is in doubt
    images: tuple[KeyImage, ...] = ()
    findings: tuple[ReportedFinding, ...] = ()  # best evidence first


@dataclass(frozen=True)
class ReportedResponse:
    """The response that the criteria propose. The reader's category takes precedence."""

    criteria: str  # empty where none apply
    category: str
    reasoning: tuple[str, ...]
    plots: tuple[Plot, ...] = ()


@dataclass(frozen=True)
class ReportedSeries:
    role: str
    visit: str  # its label
    label: str
    geometry: str
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    identity: ReportedIdentity | None  # None in a teaching copy
    date: dt.date | None
    description: str = ""
    synthetic: bool = False
    final: bool = False
    history: History = field(default_factory=History)
    scanners: tuple[str, ...] = ()
    series: tuple[ReportedSeries, ...] = ()  # this visit's, then those of earlier ones
    compared_with: tuple[str, ...] = ()  # visit labels
    lesions: tuple[LesionReading, ...] = ()
    response: ReportedResponse | None = None
    notes: tuple[str, ...] = ()  # what was left out, and why
    opinion: Opinion = field(default_factory=Opinion)
    made: dt.datetime | None = None
    day_zero: dt.date | None = None  # from which a teaching copy counts its days
