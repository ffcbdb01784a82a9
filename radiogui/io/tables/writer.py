"""Write CSV whose text cells a spreadsheet does not evaluate as formulas."""

import csv
from collections.abc import Iterable
from pathlib import Path

from radiogui.io.atomic_write import write_atomically

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[str | float]]) -> None:
    """Write ``rows``, with NaN as an empty cell. ``header`` is not escaped, so it reads back."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", newline="", encoding="utf-8-sig") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_escape_cell, row) for row in rows)


def _escape_cell(value: str | float) -> str | float:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_PREFIXES) else value
    return "" if value != value else value
