"""Map column names and JSON keys, such as "Date of surgery", to history fields."""

import difflib
import re
from functools import lru_cache
from typing import NamedTuple

from radiogui.core.history import Therapy
from radiogui.core.text import normalise_text


class HistoryField(NamedTuple):
    """One value of a history: a diagnosis field, or one attribute of a course of therapy."""

    attribute: str  # of `History`, or of `Treatment`; "given" is a therapy's yes, no or date
    therapies: tuple[Therapy, ...] = ()
    course: str = ""  # distinguishes "surgery 2" and "WBRT" from the therapy in general


def _index_synonyms(groups: dict[str, str]) -> dict[str, str]:
    """Map each space-separated synonym in the values of `groups` to its key."""
    return {word: meaning for meaning, words in groups.items() for word in words.split()}


_DIAGNOSIS_FIELDS = _index_synonyms(
    {
        "tumour": "tumour tumor tumourtype tumortype typeoftumour typeoftumor",
        "histology": "histology histopathology pathology",
        "known_primary": "knownprimary knownprimarycancer knownprimarytumour knownprimarytumor "
        "primarycancer primaryknown knowncancer historyofcancer cancerhistory",
        "primary_site": "primarysite siteofprimary primarytumour "
        "primarytumor primarycancersite primarytumoursite primarytumorsite",
        "non_enhancing": "nonenhancing",
        "enhancing": "enhancing",
    }
)
_GENERAL_NAMES = _index_synonyms(
    {
        "surgery": "surgery surgeries surgical resection resected operation operated op craniotomy",
        "radiotherapy": "radiotherapy rt rtx xrt radiation irradiation irradiated",
        "radiosurgery": "radiosurgery srs",
        "chemotherapy": "chemotherapy chemo temozolomide tmz",
        "bevacizumab": "bevacizumab bev avastin",
        "steroids": "steroids steroid corticosteroids corticosteroid dexamethasone dexa dex",
    }
)
# "No" under one of these does not mean that the therapy was never given.
_SPECIFIC_NAMES = _index_synonyms(
    {
        "surgery": "reoperation reresection",
        "radiotherapy": "wbrt imrt reirradiation brachytherapy",
        "radiosurgery": "gammaknife cyberknife",
        "chemotherapy": "lomustine ccnu carmustine pcv",
        "radiotherapy chemotherapy": "chemoradiation chemoradiotherapy radiochemotherapy crt ccrt",
    }
)
_QUALIFIERS = _index_synonyms(
    {
        "start": "start started starting begin began begun from since commenced initiation",
        "end": "end ended ending stop stopped to until finish finished completed completion",
        "detail": "detail details type extent regimen agent drug fractions cycles note notes",
        "dose": "dose dosage gy mg",
        "date": "date dates day dt",
        "last": "last latest",
        "course": "second third 2nd 3rd repeat adjuvant concurrent concomitant",
        "filler": "of the on first 1st initial prior previous past history had has received "
        "given use therapy treatment course stereotactic brain cranial status daily",
    }
)
_VOCABULARY = sorted([*_GENERAL_NAMES, *_SPECIFIC_NAMES, *_QUALIFIERS], key=len, reverse=True)
_WORD = re.compile("|".join([*_VOCABULARY, r"\d+"]))
_HISTORY_STEM = re.compile(
    r"surg(?!eon)|resect|operat(?!or)|(pre|post)op|craniot|radiat|th[eé]rap|terap|chemo|treat"
    r"|bevaci|steroid|dexam|predni|temozol|primary|histo(l|ry)|cirug|bestrahl"
    r"|medication|stupp|debulk|excision"
)
_FORMAT_HINT = re.compile(r"(yesno|yn|yyyymmdd|(ddmm|mmdd)(yy){1,2})$")
_REMARKS = re.compile(r"(note|comment|remark)s?(?![a-z])", re.IGNORECASE)
_MIN_SIMILARITY = 0.82  # one wrong letter in "surgery"


@lru_cache(1024)
def parse_field_name(name: str) -> HistoryField | None:
    """Return the field that `name` denotes in any word order or case, or None if it is not one."""
    text = _FORMAT_HINT.sub("", re.sub(r"[\W_]+", "", normalise_text(name)))
    if is_remarks_column(name) or "priorto" in text:
        return None
    if text in _DIAGNOSIS_FIELDS:
        return HistoryField(_DIAGNOSIS_FIELDS[text])
    words = _WORD.findall(text)
    specific = [word for word in words if word in _SPECIFIC_NAMES]
    names = {_SPECIFIC_NAMES[word] for word in specific}
    names = names or {_GENERAL_NAMES[word] for word in words if word in _GENERAL_NAMES}
    qualifiers = {_QUALIFIERS.get(word) for word in words}
    if "".join(words) != text or len(names) != 1 or {"start", "end"} <= qualifiers:
        return None
    therapies = tuple(map(Therapy, names.pop().split()))
    course = specific + [
        word
        for word in words
        if _QUALIFIERS.get(word) == "course" or (word.isdecimal() and word != "1")
    ]
    if "last" in qualifiers and (therapies[0].is_single_day or "start" in qualifiers):
        course.append("last")
    elif "last" in qualifiers and ("date" in qualifiers or "dose" not in qualifiers):
        qualifiers.add("end")  # as in "date of last RT"
    attributes = {
        "start": "start",
        "end": "end",
        "date": "start",
        "dose": "dose" if therapies == (Therapy.STEROIDS,) else "detail",
        "detail": "detail",
    }
    attribute = next((attributes[key] for key in attributes if key in qualifiers), "given")
    return HistoryField(attribute, therapies, " ".join(sorted(course)))


def is_remarks_column(name: str) -> bool:
    """Return whether `name` marks free text that is not history, as "Notes" does."""
    return bool(_REMARKS.match(name))


def resembles_history_field(name: str) -> bool:
    """Return whether `name` mentions a treatment or a primary cancer, or misspells one."""
    if is_remarks_column(name):
        return False
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    names = [*_GENERAL_NAMES, *_SPECIFIC_NAMES, "eor", "gtr"]
    return bool(_HISTORY_STEM.search(normalise_text(name))) or any(
        word in names
        or (len(word) > 5 and difflib.get_close_matches(word, names, 1, _MIN_SIMILARITY))
        for word in [*words, normalise_text(name)]
        if not word.startswith(("surgeon", "operator"))
    )
