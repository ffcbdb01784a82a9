"""Parse DICOM data elements (PS3.5, section 7) without interpreting their values."""

import struct
from typing import NamedTuple

UNDEFINED_LENGTH = 0xFFFFFFFF
ITEM, ITEM_END, SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD

type ElementValues = dict[int, bytes | list[ElementValues]]
"""Values by tag. A sequence of defined length stays as bytes until it is accessed."""

_SHORT_LENGTH_VRS = frozenset(
    b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split()
)
_LONG_LENGTH_VRS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())


class ElementEncoding(NamedTuple):
    explicit: bool
    byte_order: str  # as in `struct`
    header_struct: struct.Struct
    length_struct: struct.Struct

    @classmethod
    def from_syntax(cls, explicit: bool, byte_order: str) -> ElementEncoding:
        return cls(
            explicit,
            byte_order,
            struct.Struct(byte_order + "HH2sH"),
            struct.Struct(byte_order + "I"),
        )


IMPLICIT, EXPLICIT = ElementEncoding.from_syntax(False, "<"), ElementEncoding.from_syntax(True, "<")
BIG_ENDIAN = ElementEncoding.from_syntax(True, ">")


def has_explicit_vr(data: bytes, offset: int) -> bool:
    vr = data[offset + 4 : offset + 6]
    return vr in _SHORT_LENGTH_VRS or vr in _LONG_LENGTH_VRS


def read_element_header(
    data: bytes, offset: int, encoding: ElementEncoding
) -> tuple[int, int, int]:
    """Return the tag, value offset and length at ``offset``; ``struct.error`` if truncated."""
    group, element, vr, length = encoding.header_struct.unpack_from(data, offset)
    tag = group << 16 | element
    if encoding.explicit and group != 0xFFFE:
        if vr in _SHORT_LENGTH_VRS:
            return tag, offset + 8, length
        if vr in _LONG_LENGTH_VRS:
            return tag, offset + 12, encoding.length_struct.unpack_from(data, offset + 8)[0]
    return tag, offset + 8, encoding.length_struct.unpack_from(data, offset + 4)[0]


def read_element(
    data: bytes, offset: int, encoding: ElementEncoding
) -> tuple[int, bytes | list[ElementValues], int]:
    """Return the tag and value at ``offset``, and the offset of the next element."""
    tag, start, length = read_element_header(data, offset, encoding)
    if length != UNDEFINED_LENGTH:
        return tag, data[start : start + length], start + length
    if tag >> 16 == 0x7FE0:  # the fragments of a compressed icon
        return tag, b"", find_fragments_end(data, start)
    is_unknown_vr = data[offset + 4 : offset + 6] == b"UN"
    items, end = read_items(data, start, UNDEFINED_LENGTH, IMPLICIT if is_unknown_vr else encoding)
    return tag, items, end


def read_items(
    data: bytes, offset: int, end: int, encoding: ElementEncoding
) -> tuple[list[ElementValues], int]:
    """Return a sequence's items, up to ``end`` or its delimiter, and its end offset."""
    items: list[ElementValues] = []
    while offset < end:
        tag, offset, length = read_element_header(data, offset, encoding)
        if tag == SEQUENCE_END:
            break
        if tag != ITEM:
            raise ValueError("Expected an item tag in the sequence")
        values: ElementValues = {}
        stop = offset + length
        while offset < stop:
            tag, value, offset = read_element(data, offset, encoding)
            if tag == ITEM_END:
                break
            if not tag and not value:
                raise ValueError("Unexpected zero tag in a sequence item")
            values[tag] = value
        items.append(values)
    return items, offset


def find_fragments_end(data: bytes, offset: int) -> int:
    """Return the end offset of the encapsulated pixel data that starts at ``offset``."""
    while True:
        tag, start, length = read_element_header(data, offset, IMPLICIT)
        if tag == SEQUENCE_END:
            return start
        if tag != ITEM:
            raise ValueError("Expected an item tag in encapsulated pixel data")
        offset = start + length
