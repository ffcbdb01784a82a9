"""Look up the medication on the day of a study that affects its response category."""

import datetime as dt

from radiogui.core.history import History, Therapy, Treatment


def find_active_course(history: History, therapy: Therapy, day: dt.date | None) -> Treatment | None:
    """Return the course being taken on ``day``. A later start supersedes an earlier one."""
    courses = history.list_courses(therapy, day)
    latest = max(courses, key=lambda course: course.start or dt.date.min, default=None)
    # A course with no end does not resume once the course that superseded it has ended.
    active = [
        course
        for course in courses
        if (day is None or day <= course.end if course.end else course is latest)
    ]
    course = max(active, key=lambda course: course.start or dt.date.min, default=None)
    return course if course and course.dose_mg != 0 else None


def is_on_treatment(history: History, therapy: Therapy, day: dt.date | None) -> bool | None:
    """Test whether ``therapy`` was being taken on ``day``; return None if that is unknown."""
    if history.has_received(therapy, day) is None:
        return None
    course = find_active_course(history, therapy, day)
    return None if course and course.end and day is None else course is not None


def describe_steroid_increase(
    history: History, baseline_day: dt.date | None, day: dt.date | None
) -> str:
    """State how steroids on ``day`` exceed those on ``baseline_day``; "" if they do not."""
    initial, current = (
        find_active_course(history, Therapy.STEROIDS, date) for date in (baseline_day, day)
    )
    if current is None or current is initial:
        return ""
    if initial is None:
        return "Steroids have been begun since the baseline"
    if initial.dose_mg is None or current.dose_mg is None:
        return "Steroids have changed since the baseline and the history lacks a dose to compare"
    if current.dose_mg > initial.dose_mg:
        return (
            f"Steroids have been raised since the baseline from {initial.dose_mg:g} "
            f"to {current.dose_mg:g} mg a day"
        )
    return ""
