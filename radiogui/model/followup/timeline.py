"""Arrange a patient's visits and treatments in date order."""

import datetime as dt
from dataclasses import dataclass

from radiogui.core.case import Case
from radiogui.core.history import Therapy
from radiogui.core.records import Visit


@dataclass(frozen=True)
class TreatmentSpan:
    therapy: Therapy
    start: dt.date
    end: dt.date
    open_ended: bool  # drawn to the last study


@dataclass(frozen=True)
class Timeline:
    visits: tuple[Visit, ...]
    positions: tuple[float, ...]  # of the visits, from 0 to 1
    spans: tuple[tuple[TreatmentSpan, float, float], ...]


def list_visits(case: Case) -> list[Visit]:
    """List the viewable visits, and the saved ones whose images are not open, oldest first.

    A saved visit has no series. It is left out unless it has ROIs or absences, and dates that
    order it among the others.
    """
    visits = list(filter(case.find_reference_series, case.patient.visits))
    dates = {visit.date for visit in visits}
    if None in dates:
        return visits
    assessed = {visit_uid for _, visit_uid, *_ in (*case.rois, *case.absent)}
    for visit in case.list_unopened_visits():
        if visit.uid in assessed and visit.date and visit.date not in dates:
            visits.append(visit)
    return sorted(visits, key=lambda visit: visit.date or dt.date.min)


def build_timeline(case: Case) -> Timeline:
    """Build the timeline. If any visit is undated, space them evenly and omit treatments."""
    visits = tuple(list_visits(case))
    dates = [visit.date for visit in visits if visit.date]
    if not dates or len(dates) < len(visits):
        return Timeline(visits, tuple((n + 0.5) / len(visits) for n in range(len(visits))), ())
    spans = []
    for treatment in case.history.treatments:
        if start := treatment.start or treatment.end:
            is_ongoing = treatment.end is None and not treatment.therapy.is_single_day
            end = max(start, dates[-1]) if is_ongoing else treatment.end or start
            spans.append(TreatmentSpan(treatment.therapy, start, end, is_ongoing))
    all_dates = [*dates, *(span.start for span in spans), *(span.end for span in spans)]
    first_date, length_days = min(all_dates), (max(all_dates) - min(all_dates)).days

    def get_position(date: dt.date) -> float:
        return (date - first_date).days / length_days if length_days else 0.5

    positioned_spans = tuple(
        (span, get_position(span.start), get_position(span.end)) for span in spans
    )
    return Timeline(visits, tuple(map(get_position, dates)), positioned_spans)
