"""Interpret the free text of a contrast agent field."""

import re
from enum import Enum, auto

from radiogui.io.series.names import SeriesName

_ABSENT = re.compile(r"(n ?a|unknown|not (specified|stated|available))?")
_NEGATION = re.compile(
    r"^(n|no|none|non(?! ?ion)|not|nil|null|false|off|nein|kein\w*|ohne|sans|aucun\w*|sin|senza|sem"
    r"|nessun\w*|ningun\w*|nenhum\w*|geen|nee|ingen|nej|nie|brak|bez|yok|without|нет|без)\b"
    r"|\b(none|not|withheld|refused|declined)\b|无|無|なし|없음"
)
_AGENT = re.compile(
    r"^(y|yes|true|ja|oui|si|sim|applied|given|iv|c|cm|\+)$|\bgad|vist\b|hance\b|dota|гадо|钆|ガド"
)
_DOSE = re.compile(r"(\d+(?:[.,]\d+)?) ?(?:ml|cc|mmol|$)", re.I)
_FLUSH = re.compile(r"saline|na ?cl")


class AgentRecord(Enum):
    """What a header states about contrast at the time of acquisition."""

    ABSENT = auto()
    DENIED = auto()
    UNCLEAR = auto()  # text that names no known agent, such as an anonymiser's placeholder
    GIVEN = auto()


def parse_agent(text: str) -> AgentRecord:
    """Classify ``text``, the value of ContrastBolusAgent or of a field like it."""
    name = SeriesName(text)
    words = " ".join(name.words).strip("- ")
    if _ABSENT.fullmatch(words):
        return AgentRecord.ABSENT
    doses = [float(dose.replace(",", ".")) for dose in _DOSE.findall(text)]
    if _NEGATION.search(words) or name.has_keyword("unenhanced") or (doses and not any(doses)):
        return AgentRecord.DENIED
    dose_only = _DOSE.match(text) and not _FLUSH.search(words) and max(doses) <= 100
    if dose_only or name.has_keyword("enhanced") or _AGENT.search(words):
        return AgentRecord.GIVEN
    return AgentRecord.UNCLEAR
