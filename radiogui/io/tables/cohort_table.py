"""Read a cohort table: one row per lesion, with patient, path, masks, label and history."""

import math
import re
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.diagnoses import parse_verdict
from radiogui.core.errors import InputError
from radiogui.core.grid import Point
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import QUESTIONS
from radiogui.core.text import fold_case, is_blank, normalise_text
from radiogui.io.tables.cell_paths import CellPathResolver
from radiogui.io.tables.history import FIELD_NAMES, detect_date_order, parse_history
from radiogui.io.tables.history_answers import HistoryAnswer, classify_answer
from radiogui.io.tables.history_fields import parse_field_name, resembles_history_field
from radiogui.io.tables.reader import InputTable, read_table

MAX_MEMBERS = 10_000
_MAX_REPORTED_ERRORS = 5
_NUMBERED_CORE_COLUMNS = ("core_1", "core_2", "core_3")
_MASK_COLUMNS = (*RoiKind, *_NUMBERED_CORE_COLUMNS)
_COLUMNS = ("patient", "dicom_id", "path", "label", "study", "point", *_MASK_COLUMNS)


def read_cohort(path: Path, question: str, labelled: bool = True) -> Cohort:
    """Read the cohort at ``path``. Raises ``InputError`` that names the invalid rows.

    Missing files are not detected here.
    """
    table = read_table(path, ("patient", "path", "label") if labelled else ("patient", "path"))
    if len(table.rows) > MAX_MEMBERS:
        raise InputError(f"{path.name} is past the limit of {MAX_MEMBERS:,} rows for a cohort.")
    columns = {name: table.get_texts(name) for name in _COLUMNS}
    history_columns, unused = _classify_columns(table)
    day_first = detect_date_order(
        row.cells[column_index] for row in table.rows for column_index in history_columns
    )
    path_cells = (text for name in ("path", *_MASK_COLUMNS) for text in columns[name])
    resolver = CellPathResolver(path.absolute().parent, path_cells)

    members, errors = [], []
    spellings: dict[str, str] = {}  # p01 and P01 are one patient, and must share a fold
    for n, row in enumerate(table.rows):
        cells = {name: texts[n] for name, texts in columns.items()}
        try:
            if not cells["patient"]:
                raise InputError("the patient has no name or number.")
            scan_directory = resolver.resolve_directory(cells["path"])
            members.append(
                CohortMember(
                    spellings.setdefault(fold_case(cells["patient"]), cells["patient"]),
                    scan_directory,
                    _parse_label(cells["label"], question, labelled),
                    {
                        k: tuple(resolver.resolve_mask(m, scan_directory) for m in v)
                        for k, v in _parse_masks(cells).items()
                    },
                    parse_history(
                        [
                            (table.header[column_index], row.cells[column_index])
                            for column_index in history_columns
                        ],
                        day_first,
                    ),
                    cells["study"],
                    _parse_point(cells["point"]),
                    row.number,
                    dicom_id="" if is_blank(cells["dicom_id"]) else cells["dicom_id"],
                )
            )
        except InputError as error:
            errors.append(f"Row {row.number} of {path.name}: {error}")
    if errors:
        extra_count = len(errors) - _MAX_REPORTED_ERRORS
        summary = [f"{extra_count} more rows have faults."] if extra_count > 0 else []
        raise InputError(" ".join([*errors[:_MAX_REPORTED_ERRORS], *summary]))
    notes = (f"Columns that are not used: {', '.join(unused)[:300]}.",) if unused else ()
    return Cohort(question, tuple(members), notes)


def _classify_columns(table: InputTable) -> tuple[list[int], list[str]]:
    """Return the indices of the history columns, and the names of the unused columns.

    Raises `InputError` for a column with values that resembles history and is not understood.
    """
    history, unused, cohort_columns = [], [], set(map(normalise_text, _COLUMNS))
    for index, name in enumerate(table.header):
        if not name or normalise_text(name) in cohort_columns:
            continue
        if parse_field_name(name):
            history.append(index)
            continue
        answers = (classify_answer(row.cells[index]) for row in table.rows)
        if resembles_history_field(name) and any(a is not HistoryAnswer.UNKNOWN for a in answers):
            raise InputError(
                f'{table.name} has the column "{name}", which looks like history but is not one '
                f'of {FIELD_NAMES}. Rename it as one of those, or as "Note: {name}" to ignore it.'
            )
        unused.append(name)
    return history, unused


def _parse_label(text: str, question: str, is_required: bool) -> str:
    verdicts = QUESTIONS[question].verdicts
    if (index := parse_verdict(text, question)) is not None:
        return verdicts[index]
    if is_required and not is_blank(text, "none"):
        hint = "; write the diagnosis, as a code could stand for either" * text.isdecimal()
        label = " ".join(text.split())
        raise InputError(f'the label "{label}" is neither {verdicts[0]} nor {verdicts[1]}{hint}.')
    return ""


def _parse_masks(cells: Mapping[str, str]) -> dict[RoiKind, list[str]]:
    specs = {name: "" if is_blank(cells[name], "none") else cells[name] for name in _MASK_COLUMNS}
    masks = {kind: [specs[kind]] for kind in RoiKind if specs[kind]}
    if numbered := list(
        dropwhile(lambda text: not text, (specs[name] for name in _NUMBERED_CORE_COLUMNS))
    ):
        if specs[RoiKind.CORE] not in ("", numbered[-1]):
            raise InputError("it has both core and core_1 to core_3; keep one or the other.")
        masks[RoiKind.CORE] = numbered
    return masks


def _parse_point(text: str) -> Point | None:
    if is_blank(text, "none"):
        return None
    stripped = text.replace("−", "-").strip("()[] ")
    parts = re.split(r"\s*;\s*|,?\s+", stripped)
    try:
        x, y, z = (
            float(p.replace(",", ".")) for p in (parts if parts[1:] else stripped.split(","))
        )
        if math.isfinite(x + y + z):
            return x, y, z
    except ValueError:
        pass
    raise InputError(f'the point "{text}" is not three numbers, as in -31.5 12 40.')
