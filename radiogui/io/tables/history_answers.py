"""Classify a history cell as yes, no, unknown or free text."""

import re
from enum import Enum, auto

from radiogui.core.text import fold_case, is_blank
from radiogui.io.tables.history_fields import parse_field_name


class HistoryAnswer(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()
    TEXT = auto()  # a date, or free text that asserts something
    QUALIFIED_TEXT = auto()  # free text with a negation, a doubt or a plan in it


_YES = re.compile(r"yes|y|true|x|ja|wahr|vrai|oui|s[iíì]|given|done|received|present|known")
_ONGOING = re.compile(r"on ?going|current(ly)?|continu(ing|es|ed)|present|to date")
_NO = re.compile(
    r"no|n|not|false|never|none|nil|nothing|neg|negative|absent|denie[sd]|without|na[iï]ve"
    r"|untreated|declined|refused|withheld|contraindicated"
    r"|nope|nein|fals(ch|o)|faux|keine?|non|aucune?|nie|nee"
)
_UNKNOWN = re.compile(
    r"unknown|unk|u|^9{2,}$|n ?[akdrs]|unsure|uncertain|unclear|undetermined|unspecified"
    r"|unavailable|unrecorded|undocumented|unidentified|missing|pending|awaited|tb[acd]|occult|cup"
    r"|unbekannt|inconnue?|desconocid[oa]|sconosciut[oa]|onbekend"
    r"|(not|do not|don t) (yet )?(known?|sure|clear|recorded|stated|specified|available|documented"
    r"|reported|applicable|assessed|asked|provided|determined|established|identified|found)"
    r"|no (data|info|information|records?|entry|idea)( available)?"
    r"|to be (confirmed|determined)"
)
_FILLER = re.compile(
    r"given|done|received|present|administered|needed|required|indicated"
    r"|performed|started|used|taken|treated|had|has|was|is|yet|ever|any|prior"
    r"|previous|known|found|identified|history|evidence|of|on|so|far|treatment|therapy|patient"
    r"|primary|cancer|carcinoma|malignancy|site|origin|date|0(mg|gy)?|mg|gy"
)
_DOUBT = re.compile(
    r"plan(ned)?|scheduled|awaiting|considered|considering|offered|proposed|candidate|cancell?ed"
    r"|suspected|possibl[ey]|probabl[ey]|maybe|query|(un)?likely|excluded|ruled|unconfirmed|t"
)
# These name a subtype, and negate nothing.
_SUBTYPE = re.compile(
    r"\b(non (?=small|enhanc|hodgkin|squam|melanom|seminom|invasive)"
    r"|(triple|er|pr|her ?2|receptor) neg(ative)?|not otherwise)"
)


def classify_answer(text: str) -> HistoryAnswer:
    """Classify `text`. "Not known" is unknown, while "none known" and "no steroids" are no."""
    text = fold_case(text).strip()
    if re.fullmatch(r"1([.,]0+)?|[+✓✔]", text):
        return HistoryAnswer.YES
    if re.fullmatch(r"0([.,]0+)? ?(mg|gy)?", text):
        return HistoryAnswer.NO
    phrase = _normalise_phrase(text)
    if not phrase or is_blank(text) or re.fullmatch(r"-\d+", text):  # -1 and 99 code for missing
        return HistoryAnswer.UNKNOWN
    if "?" not in text and (_YES.fullmatch(phrase) or is_ongoing(text)):
        return HistoryAnswer.YES
    phrase, unknown_count = re.subn(rf"\b({_UNKNOWN.pattern})\b", "", _SUBTYPE.sub("", phrase))
    words = [w for w in phrase.split() if not (_FILLER.fullmatch(w) or parse_field_name(w))]
    negations = [word for word in words if _NO.fullmatch(word)]
    if unknown_count and negations == words:
        return HistoryAnswer.UNKNOWN
    if negations and negations == words and "?" not in text:
        return HistoryAnswer.NO
    is_qualified = negations or unknown_count or "?" in text or any(map(_DOUBT.fullmatch, words))
    return HistoryAnswer.QUALIFIED_TEXT if is_qualified else HistoryAnswer.TEXT


def is_ongoing(text: str) -> bool:
    """Return whether `text` says that a treatment has not ended."""
    return bool(_ONGOING.fullmatch(_normalise_phrase(text)))


def _normalise_phrase(text: str) -> str:
    """Return the lower-case words of `text`, without punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
