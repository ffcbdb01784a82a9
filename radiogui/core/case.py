"""Define the immutable case: a patient's images with the reader's annotations.

An edit returns a new case. Each visit's frame is that of its reference series, to which its other
series are registered. Each annotation is stored in the frame of one named series, so it stays on
the same anatomy when a role or a registration changes.
"""

import datetime as dt
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from radiogui.core.diameters import Diameters, Line
from radiogui.core.grid import Grid, Point
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.proposal import DetectionRecord, Proposal, Review
from radiogui.core.records import Alignment, Patient, Role, Series, Visit
from radiogui.core.response import ClinicalSigns, SavedSize
from radiogui.core.results import Result
from radiogui.core.volume import Mask

_REFERENCE_ORDER = (
    *(Role.T1C, Role.T1, Role.FLAIR, Role.T2),
    *(Role.ADC, Role.DTI, Role.DWI, Role.FA, Role.RCBV, Role.DSC, Role.OTHER),
)


class RoleKey(NamedTuple):
    visit: str
    role: Role


class SeriesPair(NamedTuple):
    moving: str
    fixed: str


class LesionVisit(NamedTuple):
    lesion: str
    visit: str


class RoiKey(NamedTuple):
    lesion: str
    visit: str
    kind: RoiKind


class FindingKey(NamedTuple):
    lesion: str
    visit: str
    question: str
    method: str


@dataclass(frozen=True)
class Lesion:
    name: str
    number: int  # orders the lesions
    target: bool | None = None  # for response criteria; None leaves it to their rules


@dataclass(frozen=True)
class Roi:
    mask: Mask
    series: str  # UID of the series whose frame the mask is in
    # Segmented by the software, not drawn or imported. An automatic enhancing ROI is removed
    # when its core changes.
    automatic: bool = False
    review: Review | None = None  # None unless it was detected with no seed

    @property
    def is_pending(self) -> bool:
        return self.review is Review.PENDING


@dataclass(frozen=True)
class Ruler:
    line: Line
    series: str  # UID of the series whose frame the line is in


@dataclass(frozen=True)
class ReferencePoint:
    """The centre of the white matter sphere to which the reader normalised rCBV."""

    point: Point
    series: str  # UID of the series whose frame the point is in


@dataclass(frozen=True)
class EditedDiameters:
    diameters: Diameters
    series: str  # UID of the series whose frame the lines are in
    kind: RoiKind = RoiKind.CORE  # the ROI that they measure


@dataclass(frozen=True)
class Finding:
    result: Result
    input_digest: str  # the result is stale once the current digest differs
    series: tuple[str, ...] = ()  # UIDs of the input series


@dataclass(frozen=True)
class Opinion:
    """The reader's assessment of a visit, stored separately from computed results."""

    impression: str = ""
    reader: str = ""
    category: str = ""  # the response category, as confirmed
    bt_rads: str = ""
    final_digest: str = ""  # of the report content that the reader made final; "" for a draft


@dataclass(frozen=True)
class SeriesRecord:
    """The saved header values of a viewable series."""

    uid: str
    content_digest: str  # `Series.content_digest`
    role: Role  # with the reader's correction
    shape: tuple[int, int, int]
    affine: tuple[tuple[float, ...], ...]

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, np.array(self.affine))


@dataclass(frozen=True)
class VisitRecord:
    """The saved header values of a visit, for use when its images are not open."""

    date: dt.date | None
    description: str
    reference: str  # UID of the series that defines the visit's frame
    series: tuple[SeriesRecord, ...]

    def get_grid(self, series_uid: str) -> Grid | None:
        """Return the grid of the series `series_uid`, or None if it is not of this visit."""
        return next((series.grid for series in self.series if series.uid == series_uid), None)


@dataclass(frozen=True)
class Case:
    """A patient and all edits. Every field but ``patient`` is saved.

    Mapping fields are saved and undone per entry.
    """

    patient: Patient
    history: History = field(default_factory=History)
    baseline: str = ""  # the visit that the reader confirmed as baseline
    roles: Mapping[str, Role] = field(default_factory=dict)  # corrections, by series
    chosen: Mapping[RoleKey, str] = field(default_factory=dict)  # the series picked for a role
    alignments: Mapping[SeriesPair, Alignment] = field(default_factory=dict)  # set by the reader
    lesions: Mapping[str, Lesion] = field(default_factory=dict)
    rois: Mapping[RoiKey, Roi] = field(default_factory=dict)
    diameters: Mapping[LesionVisit, EditedDiameters] = field(default_factory=dict)
    rulers: Mapping[str, Ruler] = field(default_factory=dict)
    findings: Mapping[FindingKey, Finding] = field(default_factory=dict)
    opinions: Mapping[str, Opinion] = field(default_factory=dict)  # by visit
    # Confirmed absent by the reader.
    absent: Mapping[LesionVisit, bool] = field(default_factory=dict)
    signs: Mapping[str, ClinicalSigns] = field(default_factory=dict)  # by visit
    by_volume: bool = False  # RANO 2.0 on volumes instead of diameters
    visit_records: Mapping[str, VisitRecord] = field(default_factory=dict)  # by visit UID
    sizes: Mapping[LesionVisit, SavedSize] = field(default_factory=dict)  # as last measured
    identity: PatientIdentity | None = None  # from every study opened so far
    merged_files: tuple[str, ...] = ()  # names of other case files merged into this case
    perfusion_references: Mapping[str, ReferencePoint] = field(default_factory=dict)  # by visit
    detections: Mapping[str, DetectionRecord] = field(default_factory=dict)  # by visit
    proposals: Mapping[LesionVisit, Proposal] = field(default_factory=dict)
    rejections: Mapping[RoiKey, Roi] = field(default_factory=dict)  # never proposed again

    def with_visit_records(self) -> Case:
        """Return the case with a current record of each open visit that has a viewable series.

        Records of visits and series that are not open are kept.
        """
        records = dict(self.visit_records)
        for visit in self.patient.visits:
            if reference := self.find_reference_series(visit):
                saved = records[visit.uid].series if visit.uid in records else ()
                series = {record.uid: record for record in saved} | {
                    s.uid: SeriesRecord(
                        s.uid,
                        s.content_digest,
                        self.get_role(s),
                        s.grid.shape,
                        tuple(map(tuple, s.grid.affine.tolist())),
                    )
                    for s in visit.series
                    if s.grid
                }
                records[visit.uid] = VisitRecord(
                    visit.date, visit.description, reference.uid, tuple(series.values())
                )
        return replace(self, visit_records=records)

    def list_unopened_visits(self) -> list[Visit]:
        """Return the recorded visits whose images are not open, with no series, oldest first."""
        open_uids = {visit.uid for visit in self.patient.visits}
        visits = (
            Visit(uid, record.date, record.description, ())
            for uid, record in self.visit_records.items()
            if uid not in open_uids
        )
        return sorted(visits, key=lambda visit: (visit.date or dt.date.min, visit.description))

    def get_role(self, series: Series) -> Role:
        return self.roles.get(series.uid, series.role)

    def list_candidates(self, visit: Visit, role: Role) -> list[Series]:
        """List the viewable series of ``role`` in ``visit``, the active one first."""
        selected_uid = self.chosen.get(RoleKey(visit.uid, role))
        matches = [s for s in visit.series if s.grid is not None and self.get_role(s) == role]
        return sorted(matches, key=lambda s: (s.uid != selected_uid, bool(s.problems), -s.score))

    def find_series(self, visit: Visit, role: Role) -> Series | None:
        return next(iter(self.list_candidates(visit, role)), None)

    def find_source_series(self, visit: Visit, role: Role) -> Series | None:
        """Return the series of ``role``, or the raw series from which to compute it.

        Intact raw DSC is preferred to a scanner's rCBV map, unless the reader picked that map.
        """
        series = self.find_series(visit, role)
        if role is Role.RCBV and (dsc := self.find_series(visit, Role.DSC)):
            is_picked = series and self.chosen.get(RoleKey(visit.uid, role)) == series.uid
            return series if series and (is_picked or dsc.problems) else dsc
        if series or role not in (Role.ADC, Role.FA, Role.DWI):
            return series
        dwi = self.find_series(visit, Role.DWI)
        if role is Role.ADC and dwi and len(dwi.b_values) > 1:
            return dwi
        return self.find_series(visit, Role.DTI)

    def find_reference_series(self, visit: Visit) -> Series | None:
        """Return the series that defines the frame of ``visit``: the T1c if there is one."""
        return next(filter(None, (self.find_series(visit, r) for r in _REFERENCE_ORDER)), None)

    def locate_series(self, series_uid: str) -> tuple[Visit, Series] | None:
        """Return the visit and series of ``series_uid``, or None if its images are not open."""
        pairs = ((v, s) for v in self.patient.visits for s in v.series if s.uid == series_uid)
        return next(pairs, None)

    def locate_readable_series(self, series_uid: str) -> tuple[Visit, Series] | None:
        """Return the same as `locate_series`, or None if the series has no grid to display."""
        location = self.locate_series(series_uid)
        return location if location and location[1].grid else None

    def get_series(self, uid: str) -> Series:
        """Return the series ``uid``, which must be among the open images."""
        return next(s for visit in self.patient.visits for s in visit.series if s.uid == uid)

    def get_visit(self, series_uid: str) -> Visit:
        return next(v for v in self.patient.visits if any(s.uid == series_uid for s in v.series))

    def find_roi(self, lesion: str, visit: Visit, kind: RoiKind) -> Roi | None:
        roi = self.rois.get(RoiKey(lesion, visit.uid, kind))
        return roi if roi and self.locate_series(roi.series) else None

    def find_roi_series(self, lesion: str, visit: Visit, kind: RoiKind) -> Series | None:
        roi = self.find_roi(lesion, visit, kind)
        return self.get_series(roi.series) if roi else None

    def has_rois(self, visit: Visit) -> bool:
        return any(key.visit == visit.uid for key in self.rois)

    def get_opinion(self, visit: Visit) -> Opinion:
        return self.opinions.get(visit.uid, Opinion())

    @property
    def lesion_ids(self) -> list[str]:
        return sorted(self.lesions, key=lambda lesion: self.lesions[lesion].number)

    def list_lesions(self, visit: Visit) -> list[str]:
        """List the IDs of the lesions that have a core ROI at ``visit``."""
        return [lesion for lesion in self.lesion_ids if self.find_roi(lesion, visit, RoiKind.CORE)]

    def with_entry(self, field_name: str, key: object, value: object | None) -> Case:
        """Return a copy with ``key`` set in the mapping ``field_name``; None removes the key."""
        entries = {
            k: v for k, v in {**getattr(self, field_name), key: value}.items() if v is not None
        }
        changes: dict[str, Any] = {field_name: entries}
        return replace(self, **changes)

    def with_new_lesion(self, name: str = "", lesion_id: str = "") -> tuple[Case, str]:
        """Return a copy with one more lesion, and that lesion's ID."""
        number = 1 + max((lesion.number for lesion in self.lesions.values()), default=0)
        lesion = lesion_id or secrets.token_hex(6)
        record = Lesion(name or f"Lesion {number}", number)
        return self.with_entry("lesions", lesion, record), lesion

    def without_lesion(self, lesion: str) -> Case:
        """Return a copy without ``lesion``. Its findings are kept, so that undo restores them."""
        return replace(
            self.with_entry("lesions", lesion, None),
            rois={key: roi for key, roi in self.rois.items() if key.lesion != lesion},
            diameters={key: d for key, d in self.diameters.items() if key.lesion != lesion},
        )

    def with_roi(
        self,
        lesion: str,
        visit: Visit,
        kind: RoiKind,
        mask: Mask | None,
        series: Series | None = None,
        automatic: bool = False,
    ) -> Case:
        """Return a copy with one ROI set, or removed if ``mask`` is None or empty.

        ``mask`` is in the frame of ``series``, which defaults to the reference series of ``visit``.
        """
        frame_series = series or self.find_reference_series(visit)
        previous = self.rois.get(RoiKey(lesion, visit.uid, kind))
        review = Review.CORRECTED if previous and previous.review else None
        roi = (
            Roi(mask.crop_to_content(), frame_series.uid, automatic, review)
            if mask and mask.voxel_count and frame_series
            else None
        )
        case = self.with_entry("rois", RoiKey(lesion, visit.uid, kind), roi)
        edited = self.diameters.get(LesionVisit(lesion, visit.uid))
        if edited and (kind is not RoiKind.WHOLE or edited.kind is kind):
            # The diameters were placed on the previous outline.
            case = case.with_entry("diameters", LesionVisit(lesion, visit.uid), None)
        if kind is RoiKind.CORE and roi:
            case = case.with_entry("absent", LesionVisit(lesion, visit.uid), None)
        enhancing = self.find_roi(lesion, visit, RoiKind.ENHANCING)
        if kind is RoiKind.CORE and enhancing and enhancing.automatic:
            case = case.with_entry("rois", RoiKey(lesion, visit.uid, RoiKind.ENHANCING), None)
        return case

    def with_missing_rois(self, lesion: str, visit: Visit, masks: Mapping[RoiKind, Mask]) -> Case:
        """Return a copy with each of ``masks`` that ``lesion`` lacks added as an automatic ROI."""
        case = self
        for kind in RoiKind:
            if kind in masks and not case.find_roi(lesion, visit, kind):
                case = case.with_roi(lesion, visit, kind, masks[kind], automatic=True)
        return case

    def with_role(self, visit: Visit, series: Series, role: Role) -> Case:
        """Return a copy in which ``series`` has ``role`` and is the active series for it."""
        case = self.with_entry("roles", series.uid, None if role == series.role else role)
        return case.with_entry("chosen", RoleKey(visit.uid, role), series.uid)
