"""Encode a case as keyed entries of MessagePack, so that an edit stores only what it changed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import msgspec

from radiogui.core.case import Case
from radiogui.io.storage.schema import deserialize, get_stored_fields, serialize


class CaseEntry(NamedTuple):
    field: str  # the stored key of a field of `Case`
    key: bytes  # empty for a field that is not a mapping
    value: bytes | None  # None removes the entry


def diff_cases(old: Case, new: Case) -> list[CaseEntry]:
    """Return the entries that ``apply_entries`` needs to turn ``old`` into ``new``."""
    return [
        CaseEntry(field, key, None if value is None else _encode_value(value))
        for field, key, value in _find_differences(old, new)
    ]


def apply_entries(case: Case, entries: Iterable[CaseEntry]) -> Case:
    """Return ``case`` with ``entries`` applied. Raises one of `schema.DECODE_ERRORS`."""
    changed: dict[str, Any] = {}
    for field, key, value in entries:
        name, field_type = get_stored_fields(Case)[field]
        if not key:
            changed[name] = None if value is None else _decode_value(value, field_type)
            continue
        key_type, value_type = get_args(field_type)
        if name not in changed:
            changed[name] = dict(getattr(case, name))
        if value is None:
            changed[name].pop(_decode_value(key, key_type), None)
        else:
            changed[name][_decode_value(key, key_type)] = _decode_value(value, value_type)
    return replace(case, **changed)


def _find_differences(old: Case, new: Case) -> Iterator[tuple[str, bytes, object]]:
    for field, (name, _) in get_stored_fields(Case).items():
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(after, Mapping):
            for key in {**before, **after}:
                if before.get(key) is not after.get(key) and before.get(key) != after.get(key):
                    yield field, _encode_value(key), after.get(key)
        elif before != after:
            yield field, b"", after


def _encode_value(value: object) -> bytes:
    return msgspec.msgpack.encode(serialize(value))


def _decode_value(encoded: bytes, value_type: Any) -> Any:
    return deserialize(msgspec.msgpack.decode(encoded), value_type)
