"""Build the report: the summary, then the images, then the supporting detail."""

from itertools import groupby
from pathlib import Path

from radiogui import DISCLAIMER, __version__
from radiogui.analysis.methods.technical_details import split_technical_details
from radiogui.core.answers import group_shared_results
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import format_person_name
from radiogui.core.results import Result
from radiogui.core.text import format_volume_ml
from radiogui.report import summary
from radiogui.report.charts import build_chart
from radiogui.report.data import (
    LesionReading,
    Reading,
    ReportedFinding,
    ReportedResponse,
    ReportedSize,
)
from radiogui.report.document import (
    Block,
    Document,
    FigureGrid,
    Heading,
    Paper,
    RowsBlock,
    TableBlock,
    TextBlock,
    ValuesBlock,
)
from radiogui.report.history import UNKNOWN, build_history_rows
from radiogui.report.images import (
    DIAMETER_STYLE,
    OUTLINE_STYLES,
    build_key_figure,
    build_picture_figure,
)
from radiogui.report.teaching_copy import replace_dates
from radiogui.report.typst_compiler import compile_pdf, save_pdf

SYNTHETIC_WARNING = "SYNTHETIC PATIENT: computer-generated images, for demonstration only."
_MAX_LESIONS_ABOVE_IMPRESSION = 3  # more would push it off the first half page
_MAX_COMPACT_LENGTH = 16  # characters; shorter history entries are set two to a line
_MAX_HEADER_LENGTH = 300  # characters; DICOM allows a name 194


def write_report(reading: Reading, path: Path, paper: Paper = "a4") -> None:
    save_pdf(compile_pdf(build_report_document(reading, paper)), path)


def build_report_document(reading: Reading, paper: Paper = "a4") -> Document:
    blocks: list[Block] = [
        summary.build_software_panel(reading),
        summary.build_reader_panel(reading),
    ]
    if len(reading.lesions) > _MAX_LESIONS_ABOVE_IMPRESSION:
        blocks.reverse()
    for lesion in reading.lesions:
        blocks += _build_lesion_blocks(lesion)
    if response := reading.response:
        blocks += _build_response_blocks(response)
    history = build_history_rows(reading.history, reading.date)
    is_compact = all(len(text) <= _MAX_COMPACT_LENGTH and "\n" not in text for _, text in history)
    blocks += [Heading("History"), ValuesBlock(history) if is_compact else RowsBlock(history)]
    blocks += [Heading("Technique"), RowsBlock(_build_technique_rows(reading))]
    technical_blocks: list[Block] = []
    for lesion in reading.lesions:
        prefix = f"{lesion.name}: " if len(reading.lesions) > 1 else ""
        findings = {finding.result: finding for finding in lesion.findings}
        for shared in group_shared_results(list(findings)):
            finding = findings[shared[0]]
            clinical, technical = split_technical_details(finding.result)
            title = " ".join(QUESTIONS[result.question].title for result in shared)
            blocks += _build_finding_blocks(finding, prefix + title) + _build_data_blocks(clinical)
            if details := _build_data_blocks(technical):
                technical_blocks += [Heading(prefix + finding.method_title, 2), *details]
    if technical_blocks:
        blocks += [Heading("Technical details"), *technical_blocks]

    name, identifiers, origin = _build_page_header(reading)
    timestamp = f", {reading.made:%Y-%m-%d %H:%M}" if reading.made else ""
    document = Document(
        title="MRI report",
        name=_truncate_header(name),
        identifiers=[_truncate_header(text) for text in identifiers],
        origin="\n".join(map(_truncate_header, origin)),
        stamp="FINAL REPORT" if reading.final else "DRAFT REPORT",
        warning=SYNTHETIC_WARNING if reading.synthetic else "",
        footer=f"{DISCLAIMER} Made with radiogui {__version__}{timestamp}.",
        blocks=blocks,
        paper=paper,
        dated=reading.identity is not None,
    )
    return document if reading.identity else replace_dates(document, reading.day_zero)


def _build_page_header(reading: Reading) -> tuple[str, list[str], list[str]]:
    identity, study_line = reading.identity, f"Study: {reading.date or 'date ' + UNKNOWN}"
    if identity is None:
        return "Teaching case", ["De-identified. Days count from the first study."], [study_line]
    identifiers = [f"ID: {identity.id or UNKNOWN}", f"Born: {identity.birth_date or UNKNOWN}"]
    identifiers += [f"Sex: {identity.sex}"] * bool(identity.sex)
    identifiers += [f"Accession: {identity.accession}"] * bool(identity.accession)
    name = format_person_name(identity.name) or f"Name {UNKNOWN}"
    return name, identifiers, [identity.facility or f"Facility {UNKNOWN}", study_line]


def _truncate_header(text: str) -> str:
    """Join ``text`` into one line and truncate it to ``_MAX_HEADER_LENGTH``."""
    line = " ".join(text.splitlines())
    return line if len(line) <= _MAX_HEADER_LENGTH else line[:_MAX_HEADER_LENGTH] + "…"


def _build_lesion_blocks(lesion: LesionReading) -> list[Block]:
    sizes = [*lesion.earlier, *filter(None, [lesion.size])]
    if not sizes:
        return []
    blocks: list[Block] = [
        Heading(": ".join(filter(None, (lesion.name, summary.format_location(lesion)))))
    ]
    if images := lesion.images:
        drawn = {kind for image in images for kind, lines in image.outlines.items() if len(lines)}
        legend = [OUTLINE_STYLES[kind] for kind in reversed(OUTLINE_STYLES) if kind in drawn]
        legend += [DIAMETER_STYLE] * any(len(image.diameters) for image in images)
        blocks.append(FigureGrid([build_key_figure(image) for image in images], 4, legend))
    kinds = [kind for kind in RoiKind if any(kind in size.volumes_ml for size in sizes)]
    header = ["Study", "Diameters, mm", *(f"{kind.capitalize()}, mL" for kind in kinds)]
    rows = [
        [
            f"{size.visit} ({size.mark})" if size.mark else size.visit,
            _describe_diameters(size),
            *(
                format_volume_ml(size.volumes_ml[kind]) if kind in size.volumes_ml else "–"
                for kind in kinds
            ),
        ]
        for size in sizes
    ]
    blocks.append(TableBlock(header, rows))
    if lesion.measurements:
        blocks.append(ValuesBlock([(value.label, value.text) for value in lesion.measurements]))
    return [*blocks, TextBlock("\n".join(lesion.notes), "muted")] if lesion.notes else blocks


def _describe_diameters(size: ReportedSize) -> str:
    diameters = summary.format_diameters(size)
    if size.truncated:
        return f"{diameters} (not evaluable: cut off)" if diameters else "outside the scan"
    text = diameters or ("–" if size.volumes_ml else "not present")
    return text + " (not measurable)" * (size.measurable is False)


def _build_response_blocks(response: ReportedResponse) -> list[Block]:
    rows = [("Criteria", response.criteria), ("Proposed category", response.category)]
    reasoning = ("Reasoning", "\n".join(response.reasoning))
    return [
        Heading("Follow-up"),
        RowsBlock([*rows, reasoning] if response.criteria else [reasoning]),
        FigureGrid(
            [build_chart(plot) for plot in response.plots], min(max(2, len(response.plots)), 3)
        ),
    ]


def _build_finding_blocks(finding: ReportedFinding, title: str) -> list[Block]:
    result = finding.result
    rows = [("Verdict", result.headline), ("Why", result.reason)]
    if result.probability:
        rows.append(("Probability", result.probability.text))
    rows.append(("Evidence", result.evidence.label))
    if provenance := result.provenance:
        rows += [
            ("Cohort", provenance.cohort),
            ("Performance", provenance.performance),
            ("Version", f"{provenance.name}, {provenance.version}"),
        ]
    rows += [
        ("Limits", "\n".join(result.caveats)),
        ("Method", f"{finding.method_title}. {finding.source}"),
        ("Series used", "\n".join(finding.series)),
    ]
    return [
        Heading(f"{title} ({finding.method_title})"),
        RowsBlock([(label, text) for label, text in rows if text]),
    ]


def _build_data_blocks(result: Result) -> list[Block]:
    """Build the blocks of the measurements, plots and pictures of ``result``."""
    blocks: list[Block] = []
    if result.measurements:
        blocks.append(ValuesBlock([(value.label, value.text) for value in result.measurements]))
    if result.plots or result.pictures:
        charts = map(build_chart, result.plots)
        pictures = map(build_picture_figure, result.pictures)
        blocks.append(FigureGrid([*charts, *pictures], 2))
    return blocks


def _build_technique_rows(reading: Reading) -> list[tuple[str, str]]:
    rows = [
        (
            "Study",
            ", ".join(map(str, filter(None, (reading.date, reading.description)))) or UNKNOWN,
        ),
        ("Compared with", ", ".join(reading.compared_with) or "none"),
        ("Scanner", "\n".join(reading.scanners) or UNKNOWN),
    ]
    for visit, group in groupby(reading.series, lambda series: series.visit):
        visit_series = list(group)
        names = [
            f"{item.role} ({item.label})" if item.label else item.role for item in visit_series
        ]
        lines = [f"{name}, {item.geometry}" for name, item in zip(names, visit_series, strict=True)]
        if visit != reading.series[0].visit:
            lines = [", ".join(names)]
        lines += [
            f"Problem with the {item.role}: {problem}"
            for item in visit_series
            for problem in item.problems
        ]
        rows.append((f"Series of {visit}", "\n".join(lines)))
    return rows
