"""Digests of saved values that stay equal across releases and renames."""

import datetime as dt
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from enum import Enum
from typing import Any

import numpy as np

from radiogui.core.case import SeriesPair
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Alignment
from radiogui.core.volume import Mask
from radiogui.io.storage.schema import SCHEMA, get_stored_fields

# Saved results hold digests of this text, so no tag or count may change.
_ENUM_TAGS: Mapping[type, str] = {RoiKind: "RoiKind", Therapy: "Therapy", Tumour: "Tumour"}
# The tag, and how many leading fields are written even at their default.
_RECORD_TAGS: Mapping[type, tuple[str, int]] = {
    Alignment: ("Alignment", 3),
    History: ("History", 6),
    Treatment: ("Treatment", 4),
}


def hash_values(*values: object) -> str:
    """Return the SHA-256, in hex, of the canonical text of ``values``.

    Accepts scalars, dates, enums, tuples, lists, mappings and the dataclasses of `SCHEMA`, and
    raises `TypeError` for anything else. A field added later counts only when it differs from its
    default, so that older digests stay valid.
    """
    return hashlib.sha256(_format_value(list(values), int).encode()).hexdigest()


def _format_value(value: Any, convert_integer: Callable[[int], float]) -> str:
    def format_item(item: object) -> str:
        return _format_value(item, convert_integer)

    match value:
        case Enum() if type(value) in _ENUM_TAGS:
            return f"<{_ENUM_TAGS[type(value)]}.{value.value.upper()}: {value.value!r}>"
        case Enum():
            return repr(value.value)
        case np.generic():
            return format_item(value.item())
        case None | bool() | float() | str() | bytes():
            return repr(value)
        case int():
            return repr(convert_integer(value))
        case dt.date():
            return f"datetime.date({value.year}, {value.month}, {value.day})"
        case SeriesPair(moving, fixed):
            return f"SeriesPair(moving={moving!r}, fixed={fixed!r})"
        case tuple():
            return f"({', '.join(map(format_item, value))}{',' * (len(value) == 1)})"
        case list():
            return f"[{', '.join(map(format_item, value))}]"
        case Mapping():
            return f"{{{', '.join(sorted(map(format_item, value.items())))}}}"
        case Mask():
            return value.digest
        case _ if type(value) in SCHEMA:
            return _format_record(value)
    raise TypeError(f"{type(value).__name__} has no canonical text.")


def _format_record(record: Any) -> str:
    record_class: type = type(record)
    tag, fixed_count = _RECORD_TAGS.get(record_class, ("", 0))
    defaults = {field.name: field.default for field in fields(record)}
    parts = (
        # An int in a float field is read back from a file as a float.
        f"{key}={_format_value(getattr(record, name), float)}"
        for index, (key, (name, _)) in enumerate(get_stored_fields(record_class).items())
        if index < fixed_count or getattr(record, name) != defaults[name]
    )
    return f"{tag}({', '.join(parts)})"
