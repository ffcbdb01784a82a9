"""Define a labelled feature table, extracted from images or read from a file."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    names: tuple[str, ...]
    table: np.ndarray  # (rows, names); NaN only for an empty cell of an imported table
    labels: np.ndarray  # 0 or 1, as indices into `classes`
    classes: tuple[str, str]  # a question's verdicts, in its order, if there is a question
    patients: tuple[str, ...]  # of each row; may repeat, and is never stored in a classifier
    question: str = ""
    method: str = ""  # the method that extracts these columns
    synthetic: bool = False  # if any row is
    volumes_ml: np.ndarray | None = None  # of each row's core; NaN where there is none
    scanners: tuple[str, ...] = ()  # of each row, if known
    scan_digests: tuple[tuple[str, ...], ...] = ()  # of each row's pixel data
    exclusion_reasons: tuple[str, ...] = ()  # a message per excluded patient
    notes: tuple[str, ...] = ()  # other messages for the user; these may name patients
    real_rows: frozenset[int] = frozenset()  # if `synthetic`, the rows that are not
