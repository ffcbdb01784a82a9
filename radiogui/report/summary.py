"""Build the report's summary panels: the software's findings and the reader's impression."""

from radiogui.core.answers import Answer, EvidenceLine, build_answers
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import QUESTIONS
from radiogui.core.response import BT_RADS, TRUNCATION_NOTE
from radiogui.core.results import Evidence
from radiogui.core.text import format_volume_ml
from radiogui.report.data import LesionReading, Reading, ReportedSize
from radiogui.report.document import (
    AnswerBlock,
    Block,
    EvidenceRow,
    PanelBlock,
    RowsBlock,
    TextBlock,
)

_VOLUME_NAMES = {
    RoiKind.CORE: "core",
    RoiKind.ENHANCING: "enhancing",
    RoiKind.WHOLE: "whole lesion",
    RoiKind.CAVITY: "cavity",
}


def build_software_panel(reading: Reading) -> PanelBlock:
    blocks: list[Block] = []
    if (response := reading.response) and response.criteria:
        details = [
            TextBlock(f"Proposed by {response.criteria}; for the reader to confirm.", "muted")
        ]
        blocks.append(AnswerBlock("Response", response.category, details))
    for lesion in reading.lesions:
        if lesion.size or lesion.earlier:
            blocks.append(_summarise_lesion(lesion))
        prefix = f"{lesion.name}: " if len(reading.lesions) > 1 else ""
        results = [finding.result for finding in lesion.findings]
        titles = {finding.result.method: finding.method_title for finding in lesion.findings}
        blocks += [_build_answer_block(prefix, answer) for answer in build_answers(results, titles)]
    if not blocks:
        blocks.append(TextBlock("No lesion is outlined on this study."))
    blocks[:0] = [TextBlock(note, "warning") for note in reading.notes]
    return PanelBlock("SOFTWARE FINDINGS", "software", blocks)


def build_reader_panel(reading: Reading) -> PanelBlock:
    opinion = reading.opinion
    placeholder = (
        "None entered." if reading.identity else "Free text is left out of a teaching copy."
    )
    blocks: list[Block] = [
        TextBlock(opinion.impression.strip())
        if opinion.impression.strip()
        else TextBlock(placeholder, "muted")
    ]
    rows = [
        ("Response category", opinion.category),
        ("BT-RADS", ": ".join(filter(None, (opinion.bt_rads, BT_RADS.get(opinion.bt_rads))))),
        ("Reader", opinion.reader),
    ]
    if filled_rows := [(label, text) for label, text in rows if text]:
        blocks.append(RowsBlock(filled_rows))
    return PanelBlock("READER’S IMPRESSION", "reader", blocks)


def format_diameters(size: ReportedSize) -> str:
    """Format the diameters to 0.1 mm, the precision at which the criteria apply."""
    return " × ".join(f"{mm:.1f}" for mm in size.diameters_mm or ())


def format_location(lesion: LesionReading) -> str:
    if lesion.side and not lesion.location:
        text = f"{lesion.side} (by the scanner’s coordinates)"
    else:
        text = f"{lesion.side} {lesion.location}".strip()
    return text[:1].upper() + text[1:]


def _summarise_lesion(lesion: LesionReading) -> AnswerBlock:
    size = lesion.size
    if size is None:
        return AnswerBlock(lesion.name, "Not outlined on this study", [])
    if size.truncated and not size.volumes_ml:
        return AnswerBlock(lesion.name, "Not evaluable: outside the scanned volume", [])
    if not size.volumes_ml:
        return AnswerBlock(lesion.name, "Not present on this study", [])
    headline = [format_location(lesion), format_diameters(size) and f"{format_diameters(size)} mm"]
    volumes = ", ".join(
        f"{name} {format_volume_ml(size.volumes_ml[kind])} mL"
        for kind, name in _VOLUME_NAMES.items()
        if kind in size.volumes_ml
    )
    details = [TextBlock(f"Volume: {volumes}.")]
    details += [TextBlock(TRUNCATION_NOTE, "warning")] * size.truncated
    details += [TextBlock(f"{label}: {text}.") for label, text in lesion.changes]
    return AnswerBlock(lesion.name, ", ".join(filter(None, headline)), details)


def _build_answer_block(prefix: str, answer: Answer) -> AnswerBlock:
    """Build the headline, the evidence table, the agreement and the first line's caveats."""
    return AnswerBlock(
        prefix + " ".join(QUESTIONS[question].title for question in answer.questions),
        answer.headline,
        [
            TextBlock(answer.agreement, "strong"),
            TextBlock(" ".join(answer.lines[0].result.caveats), "muted"),
        ],
        [_build_evidence_row(line, len(answer.lines) > 1) for line in answer.lines],
    )


def _build_evidence_row(line: EvidenceLine, with_headline: bool) -> EvidenceRow:
    is_trained = line.result.evidence is Evidence.TRAINED
    return EvidenceRow(
        line.method_title,
        [TextBlock(line.result.headline, "strong")] * with_headline + [TextBlock(line.detail)],
        TextBlock(line.basis, "plain" if is_trained else "warning"),
    )
