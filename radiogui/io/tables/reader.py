"""Read user-written tables: CSV with any common separator, and xlsx."""

import csv
import datetime as dt
import gzip
import io
import math
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from compression.zstd import ZstdError
from dataclasses import dataclass
from functools import cached_property
from lzma import LZMAError
from pathlib import Path
from unicodedata import normalize

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.text import is_blank, normalise_text
from radiogui.io.tables.csv_records import parse_records

MAX_BYTES = 600 * 10**6  # unpacked: 500 patients of 65,000 features, to nine figures
MAX_ROWS = 100_000
_SEPARATORS = ",;\t|"
_MAX_HEADER_SEARCH_ROWS = 30  # rows that are not blank
_MARKDOWN = re.compile(r"(```|~~~).*|:?-{3,}:?")  # a code fence, or the rule under a header
_DOCUMENTATION = re.compile(
    r"readme|instruction|legend|codebook|dictionary|definition|description|explanation|glossary"
    r"|example|template|howto|^(notes?|key|help|about|info|guide|lists?|fields|columns)$"
)
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_TOTAL = re.compile(r"((grand)?totals?|sum):?")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class TableRow:
    number: int  # as a spreadsheet shows it
    cells: tuple[str, ...]  # one for each column, without surrounding space


@dataclass(frozen=True)
class InputTable:
    name: str  # of the file, for messages
    header: tuple[str, ...]
    rows: tuple[TableRow, ...]
    separator: str = ""  # empty for a workbook

    def find_column(self, name: str) -> int | None:
        """Return the index of ``name``, or None. An exact match precedes a normalised one."""
        matches = [index for index, title in enumerate(self.header) if title == name.strip()]
        matches = matches or [
            index
            for index, title in enumerate(self.header)
            if normalise_text(title) == normalise_text(name)
        ]
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns called {name}; keep one.")
        return matches[0] if matches else None

    def get_texts(self, name: str) -> list[str]:
        """Return the cells of the column ``name``; empty strings if it is absent."""
        column_index = self.find_column(name)
        return ["" if column_index is None else row.cells[column_index] for row in self.rows]

    def parse_numbers(self, column_index: int) -> np.ndarray | None:
        """Parse a column, with NaN for empty cells; None if it is mostly text or all empty."""
        cells = [row.cells[column_index] for row in self.rows]
        if self._decimal_mark == "." and "_" not in "".join(cells):
            try:  # fast path for plain numbers
                if np.isfinite(values := np.array(cells, float)).all():
                    return values
            except ValueError:
                pass
        filled = [cell for cell in cells if not is_blank(cell, "none")]
        if 2 * sum(bool(_NUMBER.fullmatch(_normalise_number(cell))) for cell in filled) <= len(
            filled
        ):
            return None
        return np.array([self._parse_number(row, column_index) for row in self.rows])

    def _parse_number(self, row: TableRow, column_index: int) -> float:
        text = _normalise_number(row.cells[column_index])
        prefix = f"Row {row.number} of {self.name} has"
        if is_blank(text, "none"):
            return math.nan
        mark = _detect_decimal_mark(text) or self._decimal_mark
        if mark == "?" and ("," in text or "." in text):
            raise InputError(
                f"{prefix} {row.cells[column_index]} under "
                f"{self.header[column_index]}, where the mark could be a "
                "decimal or a thousands mark; save the table without thousands marks, and with "
                "decimal points."
            )
        grouping = "." if mark == "," else ","
        integer_part = text.partition(mark)[0]
        if _NUMBER.fullmatch(text) and (
            grouping not in text or _GROUPED[grouping].fullmatch(integer_part)
        ):
            digits = text.replace(grouping, "").replace(",", ".")
            if digits.count(".") < 2 and math.isfinite(value := float(digits)):
                return value
        raise InputError(
            f'{prefix} "{row.cells[column_index]}" under '
            f"{self.header[column_index]}, which is not a number."
        )

    @cached_property
    def _decimal_mark(self) -> str:
        """The decimal mark of the unambiguous cells; ``?`` if it cannot be determined."""
        sample = (_normalise_number(cell) for row in self.rows[:500] for cell in row.cells[:200])
        marks = {_detect_decimal_mark(cell) for cell in sample if _NUMBER.fullmatch(cell)} - {""}
        if not marks and self.separator in ("", ","):
            return "."
        return marks.pop() if len(marks) == 1 else "?"


def _normalise_number(cell: str) -> str:
    """Return a numeric cell with ASCII digits, a leading minus sign and no grouping spaces."""
    text = _SPACES.sub("", normalize("NFKC", cell).replace("−", "-").removeprefix("'"))
    negative = _ACCOUNTING_NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _detect_decimal_mark(number: str) -> str:
    """Return the decimal mark of ``number``; empty if ambiguous or absent, as in 1,234 or 12."""
    last = max(",.", key=number.rfind)
    if number.count(last) != 1 or _GROUPED[last].fullmatch(number):
        return ""
    return last


def read_sheet(
    path: Path,
    is_relevant: Callable[[list[TableRow]], bool],
    expected_columns: Collection[str] = (),
) -> tuple[str, list[TableRow]]:
    """Return the separator (empty for a workbook) and the non-blank rows of a file.

    ``is_relevant`` selects a workbook's sheet by its rows; ``expected_columns`` helps to identify a
    CSV's separator. Raises ``InputError`` if the file is unreadable or empty, or if several sheets
    are relevant.
    """
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            separator, lines = "", _select_sheet(_read_workbook(path), is_relevant, path.name)
        else:
            separator, lines = _read_csv_rows(path, expected_columns)
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8 or xlsx.") from error
    except (csv.Error, EOFError, zlib.error, LZMAError, ZstdError) as error:
        raise InputError(f"{path.name} cannot be read as a table: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror or error}.") from error
    if not lines:
        raise InputError(f"{path.name} is empty.")
    return separator, lines


def read_table(path: Path, expected_columns: Collection[str] = ()) -> InputTable:
    """Read the table whose header has ``expected_columns``, skipping any title above it."""

    def has_header(lines: list[TableRow]) -> bool:
        scores = (
            _score_header(line, expected_columns) for line in lines[:-1][:_MAX_HEADER_SEARCH_ROWS]
        )
        return any(score[:2] == (len(expected_columns), True) for score in scores)

    separator, lines = read_sheet(path, has_header, expected_columns)
    header_index = max(
        range(min(len(lines), _MAX_HEADER_SEARCH_ROWS)),
        key=lambda n: _score_header(lines[n], expected_columns),
    )
    header = lines[header_index].cells
    if missing := [
        name for name in expected_columns if normalise_text(name) not in map(normalise_text, header)
    ]:
        summary = ", ".join(header[:8]) + (" and more" if len(header) > 8 else "")
        raise InputError(f"{path.name} has no column called {missing[0]}; it has {summary[:300]}.")
    return build_table(path.name, lines[header_index:], separator)


def build_table(file_name: str, lines: Sequence[TableRow], separator: str) -> InputTable:
    """Build a table whose header is `lines[0]`, padding short rows and dropping a totals row.

    Raises `InputError` if there is no data row, or a CSV row is wider than the header.
    """
    header, rows = lines[0].cells, []
    for line in lines[1:]:
        if len(line.cells) > len(header) and separator:
            raise InputError(
                f"Row {line.number} of {file_name} has more cells than there are column names; "
                f"name every column, and put quotes round any cell that holds {separator!r}."
            )
        if line.cells != header and not (len(line.cells) == 1 and line.cells[0].startswith("#")):
            rows.append(TableRow(line.number, (*line.cells, *[""] * len(header))[: len(header)]))
    first_cells = [normalise_text(row.cells[0]) for row in rows]
    # A value that other rows have too, such as a "total" resection, is data.
    if rows and _TOTAL.fullmatch(first_cells[-1]) and first_cells[-1] not in first_cells[:-1]:
        rows.pop()
    if not rows:
        raise InputError(f"{file_name} has no rows under its column names.")
    return InputTable(file_name, header, tuple(rows), separator)


def _score_header(line: TableRow, expected_columns: Collection[str]) -> tuple[int, bool, int]:
    """Score ``line`` as a header: by ``expected_columns`` matched, then by its number of titles."""
    titles = Counter(normalise_text(cell) for cell in line.cells if cell)
    match_count = sum(normalise_text(name) in titles for name in expected_columns)
    return match_count, titles.total() > 1, 0 if expected_columns else titles.total()


def _build_rows(rows: Iterable[Sequence[str]], name: str) -> list[TableRow]:
    """Number the rows, dropping blank rows, Markdown markup and trailing empty cells."""
    lines = []
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not all(map(_MARKDOWN.fullmatch, filter(None, cells))):
            lines.append(TableRow(number, tuple(cells)))
        if len(lines) > MAX_ROWS:
            raise InputError(f"{name} is past the limit of {MAX_ROWS:,} rows.")
    return lines


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES // 10**6} MB for a table.")


def _read_csv_rows(path: Path, expected_columns: Collection[str]) -> tuple[str, list[TableRow]]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} cannot be read; save it as xlsx or CSV.")
    _check_size(path.stat().st_size, path.name)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1)
    _check_size(len(text), path.name)
    lines = text.split("\n")
    first_lines = [line for line in lines[:1000] if line.strip()][:_MAX_HEADER_SEARCH_ROWS]

    def score_separator(separator: str) -> tuple[int, int]:
        # Only the true separator splits the column names: decimal commas split the data alone.
        split = [
            next(csv.reader([line], delimiter=separator)) if separator in line else []
            for line in first_lines
        ]
        title_rows = [
            TableRow(0, tuple(c for c in cells if not _NUMBER.fullmatch(c.strip())))
            for cells in split
        ]
        return max(
            ((_score_header(r, expected_columns)[0], len(r.cells)) for r in title_rows),
            default=(0, 0),
        )

    csv.field_size_limit(MAX_BYTES + 1)
    separator = max(_SEPARATORS, key=score_separator)
    return separator, _build_rows(parse_records(lines, separator, path.name), path.name)


def _read_workbook(path: Path) -> dict[str, list[TableRow]]:
    """Return the rows of each visible sheet that has any, by sheet title."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), path.name)
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some writers state them wrongly
                rows = (
                    [_format_cell(cell) for cell in row]
                    for row in sheet.iter_rows(values_only=True)
                )
                sheets[sheet.title] = _build_rows(rows, path.name)
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{path.name} is damaged, or is not an xlsx workbook.") from error
    return {title: lines for title, lines in sheets.items() if lines}


def _select_sheet(
    sheets: dict[str, list[TableRow]], is_relevant: Callable[[list[TableRow]], bool], file_name: str
) -> list[TableRow]:
    """Return the one relevant sheet, or the longest if there is none, for the caller to refuse."""
    titles = [title for title, lines in sheets.items() if is_relevant(lines)]
    # A sheet that documents the columns names them too.
    titles = [
        title for title in titles if not _DOCUMENTATION.search(normalise_text(title))
    ] or titles
    if len(titles) > 1:
        raise InputError(
            f"{file_name} has the table on several sheets ({', '.join(titles)}); keep one."
        )
    return sheets[titles[0]] if titles else max(sheets.values(), key=len, default=[])


def _format_cell(cell: object) -> str:
    if isinstance(cell, dt.datetime):
        return cell.date().isoformat() if cell.time() == dt.time() else cell.isoformat(" ")
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    return "" if cell is None else str(cell)
