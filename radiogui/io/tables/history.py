"""Build a patient's history from named fields: a history file's, or a cohort table's columns."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from radiogui.core.errors import InputError
from radiogui.core.history import History, Therapy, Treatment, Tumour, parse_dose_mg
from radiogui.core.text import fold_case, normalise_text
from radiogui.io.tables.dates import detect_day_first, parse_treatment_date
from radiogui.io.tables.history_answers import HistoryAnswer, classify_answer, is_ongoing
from radiogui.io.tables.history_fields import is_remarks_column, parse_field_name
from radiogui.io.tables.history_layouts import HistoryFields, read_json_fields, read_table_fields

FIELD_NAMES = (
    "tumour, histology, non_enhancing, known_primary, primary_site, steroids_dose or a therapy "
    f"({', '.join(Therapy)}) with or without _start, _end or _detail"
)
_TUMOURS = {normalise_text(tumour): tumour for tumour in Tumour} | {
    **dict.fromkeys(("gbm", "glioblastoma", "astrocytoma", "oligodendroglioma"), Tumour.GLIOMA),
    **dict.fromkeys(("met", "mets", "metastases"), Tumour.METASTASIS),
}
_DEMOGRAPHICS = re.compile(
    r"(patient|subject)?(id|name|number|age|sex|gender|)|mrn|dob|dateofbirth|birthdate"
)
_BRAIN_SITE = re.compile(
    r"(left|right|primary|lobe|tumou?r|brain|cns|intracranial|cerebr(al|um)|cerebell(ar|um)"
    r"|front(al|o)|tempor(al|o)|pariet(al|o)|occipital|glioma|glioblastoma|gbm|astrocytoma|\W)+"
)


def read_history(path: Path) -> History:
    """Read a JSON, CSV or xlsx history.

    Raises `InputError` for a field that is not understood, since it could be a treatment.
    """
    fields = read_json_fields(path) if path.suffix.lower() == ".json" else read_table_fields(path)
    for name, text in fields:
        is_ignored = is_remarks_column(name) or (
            name and _DEMOGRAPHICS.fullmatch(normalise_text(name))
        )
        if text and not parse_field_name(name) and not is_ignored:
            raise InputError(
                f'{path.name} has the field "{name}", which is not one of {FIELD_NAMES}.'
            )
    try:
        return parse_history(fields, detect_date_order(text for _, text in fields))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def detect_date_order(cells: Iterable[str]) -> bool | None:
    """Return whether the dates in `cells` put the day first, or None if they do not show."""
    return detect_day_first(text for cell in cells for text in _split_courses(cell))


def parse_history(fields: HistoryFields, day_first: bool | None = None) -> History:
    """Build a history, ignoring names that are not history fields.

    Raises `InputError` for a value that is unreadable, ambiguous or contradicts another.
    """
    diagnosis: dict[str, str] = {}
    courses: dict[tuple[Therapy, str], dict[str, str]] = defaultdict(dict)
    for name, text in fields:
        field = parse_field_name(name)
        if field is None or classify_answer(text) is HistoryAnswer.UNKNOWN:
            continue
        targets = [courses[therapy, field.course] for therapy in field.therapies] or [diagnosis]
        for values in targets:
            _store_value(values, field.attribute, name, text)
    treatments, never = [], []
    for (therapy, course), values in courses.items():
        parsed = _parse_treatments(therapy, values, day_first)
        treatments += parsed
        if not parsed and not course and _denies_therapy(values):
            never.append(therapy)
    if contradicted := [t.therapy for t in treatments if t.therapy in never]:
        raise InputError(f"{contradicted[0]} is marked as never given, yet it has a course.")
    histology = diagnosis.get("histology", "")
    tumour, non_enhancing = _parse_tumour(diagnosis)
    return History(
        tumour,
        "" if classify_answer(histology) is HistoryAnswer.NO else histology,
        *_parse_primary(diagnosis),
        tuple(t for therapy in Therapy for t in treatments if t.therapy is therapy),
        tuple(therapy for therapy in Therapy if therapy in never),
        non_enhancing,
    )


def _store_value(values: dict[str, str], attribute: str, name: str, text: str) -> None:
    """Add `text` to `values`. Details accumulate; any other attribute has one value."""
    answer = classify_answer(text)
    if attribute == "detail" and answer is not HistoryAnswer.NO and re.fullmatch(r"[\d.,]+", text):
        text = f"{name}: {text}"  # a bare number has its unit in the name
    previous = values.setdefault(attribute, text)
    is_same_answer = (
        answer in (HistoryAnswer.YES, HistoryAnswer.NO) and classify_answer(previous) is answer
    )
    if previous == text or is_same_answer:
        return
    if attribute != "detail":
        raise InputError(f'{name} is given twice, as "{previous}" and "{text}".')
    details = (
        detail for detail in (previous, text) if classify_answer(detail) is not HistoryAnswer.NO
    )
    values[attribute] = "; ".join(details)


def _parse_boolean(diagnosis: dict[str, str], attribute: str) -> bool | None:
    """Return a yes-or-no field, or None if it is absent. Raises `InputError` for other text."""
    if attribute not in diagnosis:
        return None
    if (answer := classify_answer(diagnosis[attribute])) not in (
        HistoryAnswer.YES,
        HistoryAnswer.NO,
    ):
        raise InputError(f'{attribute} is "{diagnosis[attribute]}"; write yes or no.')
    return answer is HistoryAnswer.YES


def _parse_tumour(diagnosis: dict[str, str]) -> tuple[Tumour | None, bool]:
    """Return the tumour type, and whether it is a non-enhancing glioma."""
    text = diagnosis.get("tumour", "")
    name = normalise_text(text).removeprefix("nonenhancing")
    if text and name not in _TUMOURS:
        raise InputError(f'the tumour "{text}" is not one of {", ".join(Tumour)}.')
    enhancing = _parse_boolean(diagnosis, "enhancing")
    statements = {
        _parse_boolean(diagnosis, "non_enhancing"),
        None if enhancing is None else not enhancing,
        name != normalise_text(text) or None,
    }
    if {True, False} <= statements:
        raise InputError("the tumour is marked as both enhancing and non-enhancing.")
    if True not in statements:
        return _TUMOURS.get(name), False
    if _TUMOURS.get(name, Tumour.GLIOMA) is not Tumour.GLIOMA:
        raise InputError(f'non_enhancing applies only to a glioma, and the tumour is "{text}".')
    return Tumour.GLIOMA, True


def _parse_primary(diagnosis: dict[str, str]) -> tuple[bool | None, str]:
    """Return whether there is a known primary cancer outside the brain, and its site."""
    known, site = _parse_boolean(diagnosis, "known_primary"), diagnosis.get("primary_site", "")
    site_answer = classify_answer(site)
    if site_answer is HistoryAnswer.UNKNOWN or _BRAIN_SITE.fullmatch(normalise_text(site)):
        return known, ""
    if site_answer is HistoryAnswer.QUALIFIED_TEXT:
        if known is None:
            raise InputError(
                f'primary_site is "{site}", which does not say whether a primary cancer is known; '
                "write yes or no under known_primary."
            )
        return known, site if known else ""
    implied = site_answer is not HistoryAnswer.NO
    if known not in (None, implied):
        raise InputError(f'primary_site is "{site}", which contradicts known_primary.')
    return implied, site if site_answer is HistoryAnswer.TEXT else ""


def _denies_therapy(values: dict[str, str]) -> bool:
    """Return whether any attribute of a therapy, except its end, is a negation."""
    return any(
        classify_answer(text) is HistoryAnswer.NO for key, text in values.items() if key != "end"
    )


def _parse_treatments(
    therapy: Therapy, values: dict[str, str], day_first: bool | None
) -> list[Treatment]:
    """Return the courses that one therapy's `values`, keyed by attribute, record."""
    given, start, end, dose, detail = (
        values.get(attribute, "") for attribute in ("given", "start", "end", "dose", "detail")
    )
    starts = "; ".join(dict.fromkeys(filter(_is_free_text, (given, start))))
    ends = end if _is_free_text(end) or is_ongoing(end) else ""
    periods = _pair_dates(therapy, starts, ends, day_first)
    doses = [_parse_dose(text) for text in _split_courses(dose)] if dose else []
    is_given = (
        periods or any(doses) or HistoryAnswer.YES in map(classify_answer, (given, start, end))
    )
    detail_answer = classify_answer(detail)
    if is_given and classify_answer(given) is HistoryAnswer.NO:
        raise InputError(f"{therapy} is marked as never given, yet it has a date or a dose.")
    if not is_given and (_denies_therapy(values) or detail_answer is HistoryAnswer.UNKNOWN):
        return []
    if not is_given and detail_answer is HistoryAnswer.QUALIFIED_TEXT:
        raise InputError(
            f'{therapy}_detail is "{detail}", which does not say whether it was given; '
            f"write yes or no under {therapy}."
        )
    periods = periods or [(None, None)]
    if doses and len(doses) != len(periods):
        raise InputError(f'{therapy}_dose is "{dose}"; give one dose for each start date.')
    detail = detail if _is_free_text(detail) else ""
    return [
        Treatment.from_user_input(therapy, *period, detail, doses[index] if doses else None)
        for index, period in enumerate(periods)
    ]


def _parse_dose(text: str) -> float | None:
    answer = classify_answer(text)
    return (
        None
        if answer is HistoryAnswer.UNKNOWN
        else 0.0
        if answer is HistoryAnswer.NO
        else parse_dose_mg(fold_case(text))
    )


def _is_free_text(text: str) -> bool:
    return classify_answer(text) in (HistoryAnswer.TEXT, HistoryAnswer.QUALIFIED_TEXT)


def _pair_dates(
    therapy: Therapy, start_text: str, end_text: str, day_first: bool | None
) -> list[tuple[dt.date | None, dt.date | None]]:
    """Return each course's (start, end). Raises `InputError` if the two lists do not pair up."""

    def parse_date(text: str, field_name: str) -> dt.date | None:
        if classify_answer(text) is HistoryAnswer.UNKNOWN or is_ongoing(text):
            return None
        try:
            return parse_treatment_date(text, day_first)
        except InputError as error:
            raise InputError(f"under {field_name}, {error}") from error

    starts, ends = _split_courses(start_text), _split_courses(end_text)
    if start_text and end_text and any(starts[len(ends) :] + ends[len(starts) :]):
        raise InputError(
            f"{therapy} has {len(starts)} start and {len(ends)} end dates, which cannot be paired; "
            'give each course both, with "unknown" or "ongoing" for a missing date.'
        )
    return [
        (parse_date(start, f"{therapy}_start"), parse_date(end, f"{therapy}_end"))
        for start, end in zip_longest(starts, ends, fillvalue="")
        if start or end
    ]


def _split_courses(cell: str) -> list[str]:
    return [text.strip() for text in re.split(r"[;|\n]", cell)]
