"""Define and validate the arguments shared by ``train`` and ``evaluate``."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from radiogui.core.errors import InputError, StorageError


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, help="CSV or xlsx: a cohort of scans or, with --label, ready features"
    )
    parser.add_argument("--label", metavar="COLUMN", help="the column of diagnoses")
    parser.add_argument("--id", metavar="COLUMN", help="with --label: the column of patients")
    parser.add_argument("--card", type=Path, metavar="PDF", help="also write the figures as a PDF")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="extract on this Dask cluster")


def check_destinations(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Fail early if one of ``outputs`` is unwritable, repeated, or among ``inputs``."""
    used_paths = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in used_paths:
            raise InputError(f"{path} is named twice, and would be overwritten; choose another.")
        used_paths.add(path.resolve())
        if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
            reason = (
                "it is a directory" if path.is_dir() else "its directory is missing or read-only"
            )
            raise StorageError(f"Cannot write {path}: {reason}.")
