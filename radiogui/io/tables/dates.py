"""Parse dates in common written formats, and reject ambiguous ones."""

import datetime as dt
import re
from collections.abc import Iterable

from radiogui.core.errors import InputError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EARLIEST_DATE = dt.date(1901, 1, 1)  # spreadsheets show an empty date as one in 1899 or 1900
_PLANNING_HORIZON = dt.timedelta(days=366)  # a course may have a planned end
_TIME = re.compile(r"[ T]\d{1,2}:\d\d.*$")


def detect_day_first(texts: Iterable[str]) -> bool | None:
    """Infer the order from unambiguous dates such as 31/01/2024; None if absent or mixed."""
    orders = {
        next(iter(candidates)) for text in texts if len(candidates := _parse_candidates(text)) == 1
    } - {None}
    return orders.pop() if len(orders) == 1 else None


def is_date(text: str) -> bool:
    """Return whether `text` has the form of a date, even an ambiguous one."""
    return bool(_parse_candidates(text))


def parse_treatment_date(text: str, day_first: bool | None = None) -> dt.date:
    """Parse a treatment date; `day_first` resolves forms such as 02/04/2023.

    Raises `InputError` if `text` is not a date, is ambiguous, or has an impossible year.
    """
    candidates = _parse_candidates(text)
    if not candidates and re.fullmatch(r"\d{5}([.,]\d+)?", text):  # from 1900, or from 1904
        raise InputError(f'"{text}" is a spreadsheet serial number; format the cell as a date.')
    if not candidates:
        raise InputError(f'"{text}" is not a date that can be read; write it as YYYY-MM-DD.')
    if len(set(candidates.values())) > 1 and day_first is None:
        raise InputError(
            f"{text} could be {candidates[True]} or {candidates[False]}; write it as YYYY-MM-DD."
        )
    date = candidates.get(day_first) or next(iter(candidates.values()))
    if not _EARLIEST_DATE <= date <= dt.date.today() + _PLANNING_HORIZON:
        raise InputError(
            f'"{text}" has the impossible year {date.year}; a date must lie between '
            f"{_EARLIEST_DATE.year} and one year from today."
        )
    return date


def _parse_candidates(text: str) -> dict[bool | None, dt.date]:
    """Return each possible date, keyed by day-first order; by None if the format is unambiguous."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", _TIME.sub("", text.strip()).lower())
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    words = [part for part in parts if not part.isdecimal()]
    if len(parts) != 3 or len(words) > 1 or (words and words[0][:3] not in _MONTHS):
        return {}
    a, b, c = parts
    orders: dict[bool | None, tuple[str, str, str]]
    if words:
        month = str(_MONTHS.index(words[0][:3]) + 1)
        day, year = sorted((part for part in parts if part.isdecimal()), key=lambda p: len(p) == 4)
        orders = {None: (year, month, day)}
    elif len(a) == 4:
        orders = {None: (a, b, c)}
    elif "-" in text and len(c) < 4:  # 24-03-17 could start or end with its year
        return {}
    elif "." in text:  # no country puts the month first with dots
        orders = {None: (c, b, a)}
    else:
        orders = {True: (c, b, a), False: (c, a, b)}
    dates = {order: _build_date(*fields) for order, fields in orders.items()}
    return {order: date for order, date in dates.items() if date}


def _build_date(year: str, month: str, day: str) -> dt.date | None:
    try:
        date_format = "%y %m %d" if len(year) == 2 else "%Y %m %d"
        return dt.datetime.strptime(f"{year} {month} {day}", date_format).date()
    except ValueError:
        return None
