"""Read the (name, value) pairs of a history file: a JSON object or a small table."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from radiogui.core.errors import InputError
from radiogui.core.text import normalise_text
from radiogui.io.tables.dates import is_date
from radiogui.io.tables.history_answers import HistoryAnswer, classify_answer
from radiogui.io.tables.history_fields import (
    is_remarks_column,
    parse_field_name,
    resembles_history_field,
)
from radiogui.io.tables.reader import TableRow, build_table, read_sheet

MAX_BYTES = 10**6
_VALUE_TITLES = ("value", "values", "answer", "entry", "response")
_ANNOTATION_TITLE = re.compile(
    r"source|descri|explan|format|example|unit|entered|checked|updated|#|no$"
)

type HistoryFields = Sequence[tuple[str, str]]


def read_table_fields(path: Path) -> HistoryFields:
    """Read one row under the fields' names, or a field and its value on each row.

    Raises `InputError` if the table is unreadable or holds more than one patient.
    """
    separator, lines = read_sheet(path, lambda rows: any(map(_find_field_columns, rows)))
    named = [index for index, line in enumerate(lines) if _find_field_columns(line)] or [0]
    top = next((index for index in named if lines[index].cells[1:]), named[0])
    # A misspelt field above the first known one is no title, and must reach the caller's check.
    fields = [
        (name, value)
        for name, value, *_ in (line.cells for line in lines[:top] if line.cells[1:])
        if resembles_history_field(name) and _is_history_value(value)
    ]
    if _is_vertical(lines[top:]):
        return [*fields, *_read_vertical(lines, top, path.name)]
    table = build_table(path.name, lines[top:], separator)
    if len(table.rows) > 1:
        raise InputError(f"{path.name} has {len(table.rows)} rows, and a history is one patient's.")
    return [*fields, *zip(table.header, table.rows[0].cells, strict=True)]


def _find_field_columns(line: TableRow) -> list[int]:
    return [index for index, cell in enumerate(line.cells) if parse_field_name(cell)]


def _is_vertical(lines: list[TableRow]) -> bool:
    """Return whether field names run down a column, rather than across `lines[0]`."""
    if not (columns := _find_field_columns(lines[0])):
        return False
    values = lines[0].cells[columns[0] + 1 :]
    if values and _is_history_value(values[0]):
        return True
    if len(lines) <= 2 and columns[1:]:
        return False
    if any(columns[0] in _find_field_columns(line) for line in lines[1:]):
        return True
    return columns == [0] and bool(values) and len(lines) != 2


def _is_history_value(cell: str) -> bool:
    return classify_answer(cell) in (HistoryAnswer.YES, HistoryAnswer.NO) or is_date(cell)


def _read_vertical(lines: list[TableRow], top: int, file_name: str) -> Iterator[tuple[str, str]]:
    """Yield the pairs of each row, where `lines[top]` is the first with a known field name.

    Columns such as start and end qualify a row's therapy, and each such row is one course.
    """
    column = _find_field_columns(lines[top])[0]
    width = max(len(line.cells) for line in lines)

    def rotate_cells(line: TableRow) -> list[str]:
        """Return the row's cells with the field name first, and any to its left last."""
        cells = [*line.cells, *[""] * (width - len(line.cells))]
        start = min([column, *_find_field_columns(line)])
        return cells[start:] + cells[:start]

    rows = [rotate_cells(line) for line in lines]
    header_index = next((n for n in reversed(range(top)) if _is_vertical_header(rows[n])), None)
    titles = [] if header_index is None else rows[header_index][1:]
    value_index = _find_value_column(titles)
    course_counts = Counter[object]()
    for name, *cells in rows[top if header_index is None else header_index + 1 :]:
        if name.startswith("#") or cells == titles:
            continue
        field = parse_field_name(name)
        is_course = field and field.attribute == "given" and any(map(_is_course_column, titles))
        course_counts[field] += 1
        if is_course and course_counts[field] > 1:
            name = f"{name} {course_counts[field]}"
        for index, (title, cell) in enumerate(zip_longest(titles, cells, fillvalue="")):
            if is_course and _is_course_column(title):
                yield f"{name} {title}", cell
            elif index == value_index or (value_index is None and not _is_annotation(title)):
                yield name, cell
            elif field and _is_history_value(cell) and not _is_annotation(title):
                raise InputError(
                    f'{file_name} has a second value for {name}, "{cell}"; give a field one value, '
                    "and head any other column Remarks."
                )


def _is_vertical_header(cells: Sequence[str]) -> bool:
    return any(
        normalise_text(title) in _VALUE_TITLES
        or is_remarks_column(title)
        or _is_course_column(title)
        for title in cells[1:]
    )


def _find_value_column(titles: Sequence[str]) -> int | None:
    """Return the index in `titles` of the values; None if all are course or remarks columns."""
    if not titles:
        return 0
    candidates = [
        index
        for index, title in enumerate(titles)
        if title and not (_is_course_column(title) or _is_annotation(title))
    ]
    titled = (index for index in candidates if normalise_text(titles[index]) in _VALUE_TITLES)
    return next(titled, next(iter(candidates), None))


def _is_course_column(title: str) -> bool:
    field = None if is_remarks_column(title) else parse_field_name(f"radiotherapy {title}")
    return field is not None and field.attribute != "given"


def _is_annotation(title: str) -> bool:
    return is_remarks_column(title) or bool(_ANNOTATION_TITLE.match(normalise_text(title)))


def read_json_fields(path: Path) -> HistoryFields:
    """Read flat or nested fields, and the lists `treatments` and `never` as `History` has them.

    Raises `InputError` if the file is unreadable, is not a JSON object, or repeats a key.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is past the limit of 1 MB for a history.")
        document = json.loads(path.read_text("utf-8-sig"), object_pairs_hook=_build_object)
        if not isinstance(document, dict):
            raise ValueError("expected an object")
        return list(_flatten_object(document))
    except OSError as error:
        raise InputError(f"Cannot read the history {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not a history in UTF-8 JSON: {error}.") from error


def _build_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'the key "{key}" is given twice; put several courses in one list')
    return dict(pairs)


def _flatten_object(document: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        name = f"{prefix} {key}".strip()
        if normalise_text(name) == "treatments":
            yield from _flatten_treatments(_coerce_list(value))
        elif normalise_text(name) == "never":
            yield from ((_format_value(therapy), "no") for therapy in _coerce_list(value))
        elif isinstance(value, dict):
            yield from _flatten_object(value, name)
        else:
            yield name, _format_value(value)


def _flatten_treatments(treatments: list[object]) -> Iterator[tuple[str, str]]:
    for number, treatment in enumerate(treatments, 2):  # course 1 is the flat fields'
        items = treatment.items() if isinstance(treatment, dict) else ()
        attributes = {normalise_text(key): value for key, value in items}
        if not isinstance(therapy := attributes.pop("therapy", None), str):
            raise ValueError("each of the treatments must be an object that names its therapy")
        yield from _flatten_object({"given": "yes"} | attributes, f"{therapy} {number}")


def _coerce_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        raise ValueError('an object in a list belongs under "treatments"')
    if isinstance(value, list):
        return "; ".join(map(_format_value, value))
    return "" if value is None else str(value).strip()
