"""Format a patient's history as of the study date. Missing entries are shown as unknown."""

import datetime as dt

from radiogui.core.history import History, Therapy, Treatment

UNKNOWN = "unknown"


def build_history_rows(history: History, day: dt.date | None) -> list[tuple[str, str]]:
    primary = {True: "yes", False: "no", None: UNKNOWN}[history.known_primary]
    rows = [
        ("Tumour", "non-enhancing " * history.non_enhancing + (history.tumour or UNKNOWN)),
        ("Histology", history.histology or UNKNOWN),
        ("Known primary cancer", ", ".join(filter(None, (primary, history.primary_site)))),
    ]
    rows += [(therapy.capitalize(), _format_therapy(history, therapy, day)) for therapy in Therapy]
    return [*rows, ("Since radiotherapy", _format_time_since_radiotherapy(history, day))]


def _format_therapy(history: History, therapy: Therapy, day: dt.date | None) -> str:
    if courses := history.list_courses(therapy, day):
        return "\n".join(_format_course(course) for course in courses)
    if history.list_courses(therapy):
        return "none by the day of this study"
    return UNKNOWN if history.has_received(therapy, day) is None else "none"


def _format_course(course: Treatment) -> str:
    start, end = course.start, course.end
    if start and end and start != end:
        period = f"{start} to {end}"
    elif (start or end) and (course.therapy.is_single_day or start == end):
        period = str(start or end)
    elif start or end:
        period = f"from {start}, no end entered" if start else f"ended {end}"
    else:
        period = f"yes, date {UNKNOWN}"
    dose = "" if course.dose_mg is None else f"{course.dose_mg:g} mg a day of dexamethasone"
    detail = "; ".join(filter(None, (dose, course.detail)))
    return f"{period} ({detail})" if detail else period


def _format_time_since_radiotherapy(history: History, day: dt.date | None) -> str:
    days = history.count_days_since_radiotherapy(day)
    if days is None:
        received = [
            history.has_received(therapy, day)
            for therapy in (Therapy.RADIOTHERAPY, Therapy.RADIOSURGERY)
        ]
        return "not applicable" if received[0] is False and not received[1] else UNKNOWN
    if days < 0:
        return "still under way at this study"
    return f"{days} {'day' if days == 1 else 'days'} from its end to this study"
