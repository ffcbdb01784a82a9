"""Propose the baseline study under the response criteria. The reader can override it."""

import datetime as dt
from collections.abc import Sequence

from radiogui.analysis.response.criteria import PSEUDOPROGRESSION_DAYS
from radiogui.core.history import History, Therapy, Tumour

_AFTER_RADIOTHERAPY_DAYS = 28  # RANO 2.0 asks for about 21 to 35
_DRUGS = (Therapy.CHEMOTHERAPY, Therapy.BEVACIZUMAB)
_RADIATION = (Therapy.RADIOTHERAPY, Therapy.RADIOSURGERY)


def propose_baseline(dates: Sequence[dt.date | None], history: History) -> tuple[int, str]:
    """Return the baseline's index and the reason. ``dates`` ascend to the current study."""
    dated = {n: day for n, day in enumerate(dates) if day}
    latest_date = max(dated.values(), default=None)

    def list_start_dates(*therapies: Therapy) -> list[dt.date]:
        courses = (
            course for therapy in therapies for course in history.list_courses(therapy, latest_date)
        )
        return sorted(day for course in courses if (day := course.start or course.end))

    def find_last_before(start: dt.date) -> int | None:
        return max((n for n, day in dated.items() if day <= start), default=None)

    if history.tumour not in (Tumour.GLIOMA, None):
        treatment_starts = list_start_dates(*_RADIATION) or list_start_dates(*_DRUGS)
        if treatment_starts and (index := find_last_before(treatment_starts[0])) is not None:
            return index, "the last study before treatment"
        return 0, "the first study"

    # Each treatment event gives a candidate baseline; the latest event takes precedence.
    candidates: list[tuple[dt.date, int | None, str]] = []
    for surgery in list_start_dates(Therapy.SURGERY):
        after = min((n for n, day in dated.items() if day > surgery), default=None)
        candidates.append((surgery, after, "the first study after surgery"))
    ends = [
        course.end
        for course in history.list_courses(Therapy.RADIOTHERAPY, latest_date)
        if course.end
    ]
    for end in ends:
        intervals = {n: (day - end).days for n, day in dated.items()}
        intervals = {
            n: days for n, days in intervals.items() if 0 <= days <= PSEUDOPROGRESSION_DAYS
        }
        if intervals:
            nearest = min(intervals, key=lambda n: abs(intervals[n] - _AFTER_RADIOTHERAPY_DAYS))
            candidates.append(
                (end, nearest, f"{intervals[nearest]} days after the end of radiotherapy")
            )
    for start in list_start_dates(*_DRUGS):
        if ends and (start - min(ends)).days > PSEUDOPROGRESSION_DAYS:  # too late to be adjuvant
            candidates.append(
                (start, find_last_before(start), "the last study before a new treatment")
            )
    usable = [(day, index, reason) for day, index, reason in candidates if index is not None]
    return max(usable)[1:] if usable else (0, "the first study")
