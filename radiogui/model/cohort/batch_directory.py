"""The files in a batch's output directory: report names, and archiving an earlier run."""

import datetime as dt
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from radiogui.core.cohort import CohortMember
from radiogui.core.errors import StorageError
from radiogui.io.atomic_write import make_directory
from radiogui.model.export.pdf_report import sanitise_filename_part

SUMMARY_FILENAME = "results.csv"


def archive_previous_run(output_directory: Path) -> Path | None:
    """Move an earlier run's reports and summary to `previous/TIMESTAMP`, and return that path.

    Returns None if there is nothing to move. Raises `StorageError` if a file cannot be moved.
    """
    candidates = [*output_directory.glob("report_*.pdf"), output_directory / SUMMARY_FILENAME]
    if not (files := [file for file in candidates if file.is_file()]):
        return None
    modified = dt.datetime.fromtimestamp(max(file.stat().st_mtime for file in files))
    stem = output_directory / "previous" / f"{modified:%Y-%m-%d_%H%M%S}"
    paths = (Path(f"{stem}_{number}") if number > 1 else stem for number in count(1))
    archive = make_directory(next(path for path in paths if not path.exists()))
    for file in files:
        try:
            file.rename(archive / file.name)
        except OSError as error:
            raise StorageError(f"Cannot move {file} to {archive}: {error.strerror}.") from error
    return archive


class ReportNameAllocator:
    """Allocate report file names that differ even on a case-insensitive file system."""

    def __init__(self, members: Iterable[CohortMember]) -> None:
        self._reserved: set[str] = set()
        self.defaults = [self.reserve(member.patient, member.row) for member in members]

    def reserve(self, identifier: str, row_number: int) -> str:
        """Return an unused name for `identifier`, adding `row_number` if it has one already."""
        stem = f"report_{sanitise_filename_part(identifier)}"
        while stem.casefold() in self._reserved:
            stem += f"_row{row_number}"
        self._reserved.add(stem.casefold())
        return f"{stem}.pdf"
