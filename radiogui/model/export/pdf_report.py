"""Export the PDF report of one visit. The typesetter is imported lazily."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radiogui.core.case import Case
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Visit
from radiogui.core.text import replace_unprintable
from radiogui.model.case.loader import CaseLoader
from radiogui.model.export.report_options import ReportOptions

_MAX_PREVIEW_PAGES = 12
_MAX_NAME_PART_BYTES = 60  # a whole file name must stay under 255 bytes


DRAFT_OPTIONS = ReportOptions()


@dataclass(frozen=True, eq=False)
class ReportPreview:
    pages: list[np.ndarray]  # the first few, as RGB (rows, columns, 3)
    page_count: int


def render_report_pdf(
    loader: CaseLoader,
    visit: Visit,
    options: ReportOptions = DRAFT_OPTIONS,
    progress: Progress = ignore_progress,
) -> bytes:
    from radiogui.model.export.report_data import build_report_data
    from radiogui.report.pdf import build_report_document
    from radiogui.report.typst_compiler import compile_pdf

    return compile_pdf(
        build_report_document(build_report_data(loader, visit, options, progress), options.paper)
    )


def export_pdf(
    loader: CaseLoader,
    visit: Visit,
    path: Path,
    options: ReportOptions = DRAFT_OPTIONS,
    progress: Progress = ignore_progress,
) -> None:
    """Write the report to ``path`` atomically. An existing file is replaced only if a PDF."""
    from radiogui.model.export.report_data import build_report_data
    from radiogui.report.pdf import write_report

    write_report(build_report_data(loader, visit, options, progress), path, options.paper)


def render_preview(
    loader: CaseLoader,
    visit: Visit,
    options: ReportOptions,
    width_px: int,
    progress: Progress = ignore_progress,
) -> ReportPreview:
    """Render the first pages of the PDF that ``export_pdf`` would write."""
    from radiogui.report.preview import render_pages

    pdf = render_report_pdf(loader, visit, options, progress)
    return ReportPreview(*render_pages(pdf, width_px, _MAX_PREVIEW_PAGES))


def suggest_report_filename(
    case: Case, visit: Visit, options: ReportOptions = DRAFT_OPTIONS
) -> str:
    """Return a report file name that is valid on every platform."""
    if options.teaching:
        return "teaching-report.pdf"
    parts = (case.patient.name, case.patient.id, str(visit.date or ""))
    return "_".join(["report", *filter(None, map(sanitise_filename_part, parts))]) + ".pdf"


def sanitise_filename_part(text: str) -> str:
    """Replace reserved characters in ``text`` and truncate it for use in a file name."""
    words = "_".join(re.split(r'[\s^=<>:"/\\|?*.~$%]+', replace_unprintable(text)))
    return words.encode()[:_MAX_NAME_PART_BYTES].decode(errors="ignore").strip("_")


def resolve_pdf_path(text: str) -> Path:
    """Resolve ``text`` against the home directory, appending ``.pdf`` if it is missing."""
    path = Path.home() / os.path.expanduser(text)  # noqa: PTH111 - Path's own raises on ~nobody
    return path if path.suffix.lower() == ".pdf" else Path(f"{path}.pdf")


def report_exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path's own raises on a name that is too long
