"""Hold a DICOM header's raw values, and decode them on access.

The caller chooses the decoding, so private attributes also read correctly in implicit VR, which
omits their type.
"""

import datetime as dt
import math
import re
import struct
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.elements import ElementEncoding, ElementValues, read_items


class PrivateBlock(NamedTuple):
    """A vendor's private block, which a PACS may have relocated within its group."""

    group: int
    creator: bytes  # in upper case


@dataclass(slots=True)
class DicomHeader:
    """The undecoded values of a data set or sequence item, by tag."""

    values: ElementValues
    encoding: ElementEncoding

    def get_bytes(self, tag: int) -> bytes:
        value = self.values.get(tag)
        return value if isinstance(value, bytes) else b""

    def get_ascii(self, tag: int) -> str:
        """Decode a value that the standard restricts to ASCII, such as a UID."""
        return self.get_bytes(tag).strip(b" \0").decode("ascii", "replace")

    def get_text(self, tag: int) -> str:
        raw = self.get_bytes(tag).strip(b" \0")
        if raw.isascii() and b"\x1b" not in raw:
            return raw.decode()
        from pydicom import charset  # slow to import, and most headers are ASCII

        with warnings.catch_warnings(action="ignore"):
            character_sets = [
                name.strip() for name in self.get_ascii(tags.SPECIFIC_CHARACTER_SET).split("\\")
            ]
            delimiters = {0x5E, 0x3D} if tag == tags.PATIENT_NAME else set()
            return charset.decode_bytes(raw, charset.convert_encodings(character_sets), delimiters)

    def get_numbers(self, tag: int) -> tuple[float, ...]:
        """Parse a DS or IS value; empty if absent, malformed or not finite."""
        value = self.values.get(tag)
        return _parse_numbers(value) if value and isinstance(value, bytes) else ()

    def get_number(self, tag: int, default: float = 0) -> float:
        numbers = self.get_numbers(tag)
        return numbers[0] if numbers else default

    def get_binary(self, tag: int, format_code: str) -> tuple[float, ...]:
        """Unpack numbers of the ``struct`` type ``format_code``; empty if absent or not finite."""
        value = self.values.get(tag)
        return (
            _unpack_numbers(value, self.encoding.byte_order, format_code)
            if isinstance(value, bytes)
            else ()
        )

    def get_unsigned(self, tag: int, default: int = 0) -> int:
        return int((self.get_binary(tag, "H") or (default,))[0])

    def get_date(self, tag: int) -> dt.date | None:
        return parse_dicom_date(self.get_ascii(tag))

    def get_items(self, tag: int) -> list[DicomHeader]:
        value = self.values.get(tag) or []
        if isinstance(value, bytes):
            value = read_items(value, 0, len(value), self.encoding)[0]
        return [DicomHeader(item, self.encoding) for item in value]

    def find_block(self, private: PrivateBlock) -> int:
        """Return the tag of element 0 of the ``private`` block; add an element number to it.

        Anonymisers remove creators and keep the values, so a first block without a creator is
        assumed to be the vendor's. If another creator owns it, the result matches no attribute.
        """
        group = private.group << 16
        first_creator = self.values.get(group | 0x10)
        for element in _CREATOR_ELEMENTS:
            creator = self.values.get(group | element)
            if isinstance(creator, bytes) and creator.strip(b" \0").upper() == private.creator:
                return group | element << 8
        return -0x100 if first_creator else group | 0x1000


_CREATOR_ELEMENTS = range(0x10, 0x100)


def parse_dicom_date(text: str) -> dt.date | None:
    """Parse a DA value, including the legacy dotted form; None if it is invalid."""
    try:
        return dt.date.fromisoformat(re.sub(r"\D", "", text)[:8])
    except ValueError:
        return None


@lru_cache(4096)
def _parse_numbers(raw: bytes) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, raw.rstrip(b" \0\\").replace(b",", b".").split(b"\\")))
    except ValueError:
        return ()
    return numbers if math.isfinite(sum(numbers)) else ()


@lru_cache(4096)
def _unpack_numbers(raw: bytes, byte_order: str, format_code: str) -> tuple[float, ...]:
    count, remainder = divmod(len(raw), struct.calcsize(byte_order + format_code))
    numbers = () if remainder else struct.unpack(f"{byte_order}{count}{format_code}", raw)
    return numbers if math.isfinite(sum(numbers)) else ()
