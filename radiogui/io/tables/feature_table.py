"""Read and write feature tables: one row per patient, a label, and numeric columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from radiogui.analysis.learning.dataset import Dataset
from radiogui.core.diagnoses import parse_verdict
from radiogui.core.errors import InputError
from radiogui.core.questions import QUESTIONS
from radiogui.core.text import is_blank, normalise_text
from radiogui.io.grouping import group_by
from radiogui.io.tables.reader import InputTable, read_table
from radiogui.io.tables.writer import write_csv

# Metadata columns that export writes; they are never used as features.
SYNTHETIC_COLUMN, SCANNER_COLUMN, VOLUME_COLUMN = "synthetic", "scanner", "baseline_volume_ml"
_IDENTIFIER = re.compile(
    r"(pt|pat|patient|subject|case|study|sample|record|hospital)?(id|no|nr|number|name)"
    r"|patient|subject|case|mrn|accession(number)?|"
)
_ENDS_IN_ID = re.compile(r"[\W_](?i:u?id|mrn)$|[a-z\d]I[Dd]$")
_ROW_COUNTER = re.compile(r"unnamed:\d+|index|row|#|")
_FALSE_VALUES = {"", "0", "false", "no", "n", "f", "real"}


def read_features(
    path: Path, label: str, id_column: str | None = None, classes: tuple[str, str] | None = None
) -> Dataset:
    """Read a feature table, with notes on what is ignored. ``classes`` restricts the labels."""
    table = read_table(path, [label, id_column] if id_column else [label])
    identifiers = [
        t
        for t in table.header
        if t
        and _IDENTIFIER.fullmatch(normalise_text(t))
        and normalise_text(t) != normalise_text(label)
    ]
    if id_column is None and len({_compute_row_groups(table, title) for title in identifiers}) > 1:
        raise InputError(
            f"Either {identifiers[0]} or {identifiers[1]} could name the patients of "
            f"{table.name}; say which with --id."
        )
    id_column = id_column or next(iter(identifiers), None)
    patients = _read_patients(table, id_column)
    training = classes is None
    question, classes, labels = _parse_labels(table, label, classes)
    excluded = {
        table.find_column(n)
        for n in (label, SYNTHETIC_COLUMN, SCANNER_COLUMN, VOLUME_COLUMN, *identifiers, id_column)
        if n
    }
    columns, notes = _read_numeric_columns(table, excluded, training)
    values = np.column_stack(list(columns.values()))
    used = (labels >= 0) & np.isfinite(values).any(axis=1)
    left_out = [
        f"Row {row.number} of {table.name} is left out: it has no "
        f"{'label' if labels[n] < 0 else 'features'}."
        for n, row in enumerate(table.rows)
        if not used[n]
    ]
    if empty_count := int(np.isnan(values[used]).sum()):
        notes.append(
            f"Each empty cell ({empty_count} in all) takes its column's median in training."
        )
    for name, column in zip(columns, values[used].T, strict=True):
        if (
            len(set(column))
            == 2
            == len(set(zip(column, labels[used], strict=True)))
            == len(set(labels[used]))
        ):
            notes.append(f"The column {name} repeats the label; remove it unless it is a finding.")
    volumes = (
        None
        if (volume_column := table.find_column(VOLUME_COLUMN)) is None
        else table.parse_numbers(volume_column)
    )
    is_synthetic = np.array(
        [normalise_text(cell) not in _FALSE_VALUES for cell in table.get_texts(SYNTHETIC_COLUMN)]
    )
    return Dataset(
        tuple(columns),
        values[used],
        labels[used],
        classes,
        tuple(np.array(patients)[used].tolist()),
        question,
        synthetic=bool(is_synthetic.any()),
        volumes_ml=None if volumes is None else volumes[used],
        scanners=tuple(np.array(_unify_spellings(table.get_texts(SCANNER_COLUMN)))[used].tolist()),
        exclusion_reasons=tuple(left_out),
        notes=tuple(notes),
        real_rows=frozenset(np.flatnonzero(~is_synthetic[used]).tolist()),
    )


def match_feature_names(names: Sequence[str], expected: Collection[str]) -> tuple[str, ...]:
    """Respell each of `names` that differs from one of `expected` only in case or separators.

    Names that those differences tell apart are left as they are.
    """

    def normalise_name(name: str) -> str:
        return re.sub(r"[\s_.-]+", "_", name).casefold()

    exact = set(names) & set(expected)
    missing = group_by((name for name in expected if name not in exact), normalise_name)
    unmatched = group_by((name for name in names if name not in exact), normalise_name)
    spellings = {
        group[0]: missing[key][0]
        for key, group in unmatched.items()
        if len(group) == len(missing.get(key, ())) == 1
    }
    return tuple(spellings.get(name, name) for name in names)


def _read_patients(table: InputTable, id_column: str | None) -> list[str]:
    """Return each row's patient. A row without a name is a separate patient."""
    names = _unify_spellings(table.get_texts(id_column)) if id_column else [""] * len(table.rows)
    return [name or f"Row {row.number}" for name, row in zip(names, table.rows, strict=True)]


def _compute_row_groups(table: InputTable, id_column: str) -> tuple[int, ...]:
    """Map each row to its patient's first row, so that two ID columns can be compared."""
    first_rows: dict[str, int] = {}
    return tuple(
        first_rows.setdefault(name, n) for n, name in enumerate(_read_patients(table, id_column))
    )


def _unify_spellings(names: list[str]) -> list[str]:
    """Give names that differ only in case, spacing or a final stop their first spelling."""
    spellings: dict[str, str] = {}
    keys = ("".join(normalize("NFKC", name).casefold().split()).rstrip(".") for name in names)
    return [spellings.setdefault(key, name) for key, name in zip(keys, names, strict=True)]


def _is_serial_number(title: str, values: np.ndarray) -> bool:
    """Detect serial numbers, which leak the label if patients are numbered by diagnosis."""
    values = values[np.isfinite(values)]
    if not np.all(values == np.rint(values)):
        return False
    if _ENDS_IN_ID.search(title):
        return True
    steps = np.diff(np.sort(values))
    if len(values) <= 10 or not steps.all():
        return False
    # Voxel counts may be unique too, but they are not consecutive.
    return bool(np.all(np.diff(values) > 0) or np.mean(steps == 1) >= 0.5)


def _read_numeric_columns(
    table: InputTable, excluded: set[int | None], training: bool
) -> tuple[dict[str, np.ndarray], list[str]]:
    columns, ignored = {}, []
    for index, title in enumerate(table.header):
        # PyRadiomics writes its settings and checksums beside the features.
        if (
            index in excluded
            or _ROW_COUNTER.fullmatch(normalise_text(title))
            or title.lower().startswith("diagnostics_")
        ):
            continue
        if (values := table.parse_numbers(index)) is None or (
            training and _is_serial_number(title, values)
        ):
            ignored.append(title)
        elif title in columns:
            raise InputError(f"{table.name} has two columns called {title}; rename one.")
        else:
            columns[title] = values
    if not columns:
        hint = (
            ""
            if table.find_column("path") is None
            else "; for a cohort of scans, leave out --label"
        )
        raise InputError(f"{table.name} has no columns of numbers to use as features{hint}.")
    summary = ", ".join(ignored[:6]) + (f" and {len(ignored) - 6} more" if len(ignored) > 6 else "")
    return columns, [
        f"Columns of words or serial numbers are not used: {summary}."
    ] if ignored else []


def _parse_labels(
    table: InputTable, column: str, classes: tuple[str, str] | None
) -> tuple[str, tuple[str, str], np.ndarray]:
    """Return the question (empty if none), the classes, and each row's class index or -1."""
    cells = table.get_texts(column)
    keys = [_normalise_label(text) for text in cells]
    question = max(
        QUESTIONS, key=lambda q: sum(parse_verdict(text, q) is not None for text in cells)
    )
    verdict_indices = [parse_verdict(text, question) for text in cells]
    if {0, 1} <= set(verdict_indices) or (
        classes == QUESTIONS[question].verdicts and set(verdict_indices) != {None}
    ):
        verdicts = QUESTIONS[question].verdicts
        keys = [
            key if k is None else verdicts[k] for key, k in zip(keys, verdict_indices, strict=True)
        ]
        classes = classes or verdicts
    if classes is None:
        most_common = sorted(key for key, _ in Counter(filter(None, keys)).most_common(2))
        if len(most_common) < 2:
            raise InputError(f"The {column} column of {table.name} does not have two labels.")
        classes = most_common[0], most_common[1]
    for row, text, key in zip(table.rows, cells, keys, strict=True):
        if key and key not in classes:
            raise InputError(
                f"Row {row.number} of {table.name} has the label {text!r}, "
                f"which is neither {classes[0]} nor {classes[1]}."
            )
    labels = np.array([classes.index(key) if key else -1 for key in keys])
    return question if classes == QUESTIONS[question].verdicts else "", classes, labels


def _normalise_label(label: str) -> str:
    """Normalise ``label``, so that 1 equals 1.0 and 1,00, and "Wild type" equals "wild-type"."""
    if integer_match := re.fullmatch(r"([+-]?\d+)([.,]0*)?", label):
        return str(int(integer_match[1]))
    key = re.sub(r"(?<=\w)[\s_-]+(?=\w)|\s+", "", normalize("NFKC", label)).casefold()
    is_minus = key in ("-", "–")  # the other class of a plus
    return "" if is_blank(key) and not is_minus else key


def write_features(dataset: Dataset, path: Path) -> None:
    """Write ``dataset`` with its training metadata, in the format of ``read_features``."""
    row_count = len(dataset.labels)
    volumes = np.full(row_count, np.nan) if dataset.volumes_ml is None else dataset.volumes_ml

    def build_row(index: int) -> list[str | float]:
        is_synthetic = dataset.synthetic and index not in dataset.real_rows
        metadata = (
            dataset.patients[index],
            dataset.classes[dataset.labels[index]],
            "yes" if is_synthetic else "no",
        )
        scanner = dataset.scanners[index] if dataset.scanners else ""
        return [*metadata, scanner, *np.r_[volumes[index], dataset.table[index]].tolist()]

    header = ["patient", "label", SYNTHETIC_COLUMN, SCANNER_COLUMN, VOLUME_COLUMN, *dataset.names]
    write_csv(path, header, map(build_row, range(row_count)))
