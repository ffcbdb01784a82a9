"""De-identify a report for teaching.

Names cannot be detected reliably in free text, so all text from a person or a scanner is removed.
"""

import datetime as dt
import re
from collections.abc import Collection
from dataclasses import astuple, replace
from typing import Any

import msgspec

from radiogui.core.results import Evidence, Provenance, Result
from radiogui.report.data import LesionReading, Reading
from radiogui.report.document import Document

WITHHELD = "Withheld, as it quotes the patient’s record."
_DATE_PATTERN = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


def deidentify_reading(
    reading: Reading, private_texts: Collection[str], day_zero: dt.date | None
) -> Reading:
    """De-identify ``reading``. ``private_texts`` are the record's texts that results may quote."""
    history = reading.history
    treatments = tuple(replace(course, detail="") for course in history.treatments)
    pattern = re.compile(
        "|".join(rf"(?<!\w){re.escape(t)}(?!\w)" for t in private_texts if t) or "(?!)"
    )

    def redact_lesion(original: LesionReading) -> LesionReading:
        findings = (
            replace(f, result=_redact_result(pattern, f.result), series=())
            for f in original.findings
        )
        return replace(original, findings=tuple(findings), notes=())

    return replace(
        reading,
        identity=None,
        description="",
        history=replace(
            history,
            histology=history.histology and "withheld",
            primary_site="",
            treatments=treatments,
        ),
        scanners=("withheld",),
        series=tuple(
            replace(series, label="", problems=(WITHHELD,) * bool(series.problems))
            for series in reading.series
        ),
        lesions=tuple(map(redact_lesion, reading.lesions)),
        opinion=replace(reading.opinion, impression="", reader=""),
        made=None,
        day_zero=day_zero,
    )


def replace_dates(document: Document, day_zero: dt.date | None) -> Document:
    """Replace every date in ``document`` with a day count from ``day_zero``."""

    def format_day(match: re.Match[str]) -> str:
        if day_zero is None:
            return "(date withheld)"
        return f"day {(dt.date.fromisoformat(match[0]) - day_zero).days}".replace("-", "−")

    def replace_in_node(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: replace_in_node(value) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [replace_in_node(value) for value in node]
        return _DATE_PATTERN.sub(format_day, node) if isinstance(node, str) else node

    return msgspec.convert(replace_in_node(msgspec.to_builtins(document)), Document)


def _redact_sentences(pattern: re.Pattern[str], *sentences: str) -> tuple[str, ...]:
    return tuple(WITHHELD if pattern.search(sentence) else sentence for sentence in sentences)


def _redact_result(pattern: re.Pattern[str], result: Result) -> Result:
    provenance = result.provenance
    if provenance:
        # As a day number, the known date of a classifier would reveal the date of the scan.
        texts = _redact_sentences(pattern, *astuple(provenance))
        provenance = Provenance(*(_DATE_PATTERN.sub("(date withheld)", text) for text in texts))
    reason, *caveats = _redact_sentences(pattern, result.reason, *result.caveats)
    if result.evidence is Evidence.NONE:
        reason = ""  # like a lesion's notes, it may be an error that names a file
    return replace(
        result, reason=reason, caveats=tuple(dict.fromkeys(caveats)), provenance=provenance
    )
