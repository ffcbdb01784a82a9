"""Split CSV text into records, and refuse an unclosed quote that would merge cells or rows."""

import csv
import re
from collections.abc import Iterator, Sequence

from radiogui.core.errors import InputError


def parse_records(lines: Sequence[str], separator: str, file_name: str) -> list[list[str]]:
    """Return the cells of each record in `lines`, which have no line terminators.

    Raises `InputError` naming the line of `file_name` on which an unclosed quote opens.
    """
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    records, quoted_records, start, column_count = [], [], 0, 0
    for cells in reader:
        records.append(cells)
        if separator in (text := "".join(cells)) or "\n" in text:
            quoted_records.append((start, reader.line_num, len(cells)))
        if reader.line_num == start + 1:
            column_count = max(column_count, len(cells))
        start = reader.line_num
    for start, end, cell_count in quoted_records:
        row_width = min(cell_count, column_count) if column_count > 1 else cell_count
        source = lines[start:end]
        if not _is_well_quoted(source, separator):
            raise InputError(
                f'Line {start + 1} of {file_name} opens a quote (") that is not closed at the end '
                "of its cell; close it or remove it."
            )
        if sum(count >= max(row_width, 2) for count in _count_cells(source, separator)) > 1:
            raise InputError(
                f'Line {start + 1} of {file_name} opens a quote (") that is not closed until line '
                f"{end}, so several rows would be read as one cell; close it on its own line, or "
                "save the table as xlsx."
            )
    return records


def _is_well_quoted(lines: Sequence[str], separator: str) -> bool:
    """Check one record against RFC 4180, allowing spaces after a closing quote."""
    text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', "\n".join(lines))
    try:
        next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _count_cells(lines: Sequence[str], separator: str) -> Iterator[int]:
    """Yield the cell count that each line of one record would have as a row with no quotes.

    A separator followed by a space is punctuation, unless the record's own separators have one.
    """
    unquoted = re.sub(r'"[^"]*"', "_", "\n".join(lines))
    suffix = "" if f"{separator} " in unquoted else "(?! )"
    return (len(re.split(re.escape(separator) + suffix, line)) for line in lines)
