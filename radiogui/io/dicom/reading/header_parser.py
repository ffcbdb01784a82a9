"""Parse the headers of thousands of DICOM files quickly.

The files of a series differ in a dozen elements out of hundreds. After two are fully parsed, the
rest are compared with the bytes that those share, and only the varying elements are parsed. Every
header byte is still compared, so the result equals that of a full parse.
"""

import os
import struct
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from radiogui.core.errors import InputError
from radiogui.io import limits
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import elements
from radiogui.io.dicom.reading.elements import (
    ElementEncoding,
    ElementValues,
    read_element,
    read_element_header,
)
from radiogui.io.dicom.reading.header import DicomHeader

_DEFLATED = b"1.2.840.10008.1.2.1.99"
_BIG_ENDIAN = b"1.2.840.10008.1.2.2"
_FRAGMENTS_END = b"\xfe\xff\xdd\xe0\0\0\0\0"
_PIXEL_TAGS = (tags.FLOAT_PIXEL_DATA, tags.DOUBLE_FLOAT_PIXEL_DATA, tags.PIXEL_DATA)
_FIRST_READ_BYTES = 8192
_MAX_CACHED_TEMPLATES = 64
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class DicomFile(NamedTuple):
    path: str
    header: DicomHeader
    pixel_tag: int = 0  # 0 if the file has no pixels
    pixel_offset: int = 0
    pixel_bytes: int = 0  # UNDEFINED_LENGTH if they need a decoder
    is_damaged: bool = False  # truncated or corrupt; the header has the preceding elements


@dataclass
class _HeaderTemplate:
    """One file's encoded elements, and the tags that vary among similar files."""

    header: DicomHeader
    encoded: dict[int, bytes]
    varying_tags: set[int] = field(default_factory=set)
    steps: list[tuple[bytes, int, ElementEncoding]] = field(default_factory=list)
    tail: bytes = b""

    def update_varying_tags(self, encoded: dict[int, bytes]) -> None:
        self.varying_tags.update(tag for tag, raw in encoded.items() if raw != self.encoded[tag])
        self.steps = []
        constant_run: list[bytes] = []
        for tag, raw in self.encoded.items():
            if tag in self.varying_tags:
                encoding = elements.EXPLICIT if tag >> 16 == 2 else self.header.encoding
                self.steps.append((b"".join(constant_run), tag, encoding))
                constant_run = []
            else:
                constant_run.append(raw)
        self.tail = b"".join(constant_run)

    def match_header(self, data: bytes, offset: int) -> tuple[DicomHeader, int] | None:
        """Return the header and its end offset; None unless only ``varying_tags`` differ."""
        values: ElementValues = {}
        for constant_run, expected_tag, encoding in self.steps:
            if not data.startswith(constant_run, offset):
                return None
            tag, values[expected_tag], offset = read_element(
                data, offset + len(constant_run), encoding
            )
            if tag != expected_tag:
                return None
        if not data.startswith(self.tail, offset):
            return None
        return DicomHeader(self.header.values | values, self.header.encoding), offset + len(
            self.tail
        )


class HeaderParser:
    """Parse DICOM files in sequence, reusing their common structure. Not thread-safe."""

    def __init__(self) -> None:
        self._templates: dict[tuple[object, ...], _HeaderTemplate] = {}
        self._recent: list[_HeaderTemplate] = []
        self._read_size = _FIRST_READ_BYTES

    def parse_file(self, path: str) -> DicomFile | None:
        """Parse the header of ``path``; return None if it is not DICOM.

        Raises ``OSError``, or ``InputError`` if a size limit is exceeded.
        """
        handle = os.open(path, _READ_ONLY)
        try:
            data = os.read(handle, self._read_size)
            start = _find_elements_start(data)
            if start is None:
                return None
            size = os.lseek(handle, 0, os.SEEK_END)
            if size > limits.MAX_FILE_BYTES:
                raise InputError(f"It is past the limit of {limits.MAX_FILE_BYTES:,} bytes.")
            file = self._match_template(path, data, start)
            while file is None:
                file = self._parse_elements(path, data, start, is_complete=len(data) >= size)
                if file is None:
                    if len(data) >= limits.MAX_HEADER_BYTES:
                        raise InputError("Its header is past the size limit.")
                    extended = _read_range(handle, 0, min(8 * len(data), limits.MAX_HEADER_BYTES))
                    size, data = (size if len(extended) > len(data) else 0), extended
            return (
                file if _has_complete_pixels(file, handle, size) else file._replace(is_damaged=True)
            )
        finally:
            os.close(handle)

    def _match_template(self, path: str, data: bytes, start: int) -> DicomFile | None:
        for template in self._recent:
            try:
                match = template.match_header(data, start)
                if match is None:
                    continue
                tag, offset, length = read_element_header(data, match[1], template.header.encoding)
            except struct.error, ValueError, RecursionError:
                continue
            if tag in _PIXEL_TAGS:
                if template is not self._recent[0]:
                    self._move_to_front(template)
                return DicomFile(path, match[0], tag, offset, length)
        return None

    def _parse_elements(
        self, path: str, data: bytes, cursor: int, is_complete: bool
    ) -> DicomFile | None:
        """Parse every element; return None if ``data`` ends before the header does."""
        header = DicomHeader({}, elements.EXPLICIT)
        encoded: dict[int, bytes] = {}
        deflated = False
        try:
            while data.startswith(b"\x02\0", cursor):
                tag, header.values[tag], end = read_element(data, cursor, elements.EXPLICIT)
                encoded[tag], cursor = data[cursor:end], end
            syntax = header.get_bytes(tags.TRANSFER_SYNTAX_UID).rstrip(b" \0")
            if deflated := syntax == _DEFLATED:
                if not is_complete:
                    return None
                inflater = zlib.decompressobj(-zlib.MAX_WBITS)
                data, cursor = inflater.decompress(data[cursor:], limits.MAX_HEADER_BYTES), 0
            if not elements.has_explicit_vr(data, cursor):  # whatever the transfer syntax claims
                header.encoding = elements.IMPLICIT
            elif syntax == _BIG_ENDIAN:
                header.encoding = elements.BIG_ENDIAN
            while not (is_complete and cursor == len(data)):
                tag, offset, length = read_element_header(data, cursor, header.encoding)
                if tag in _PIXEL_TAGS:
                    break
                tag, value, end = read_element(data, cursor, header.encoding)
                if end > len(data):
                    raise struct.error
                if not tag and not value:
                    raise ValueError("Unexpected zero tag in the header")
                header.values[tag], encoded[tag], cursor = value, data[cursor:end], end
            else:
                return DicomFile(path, header)
        except struct.error:
            return DicomFile(path, header, is_damaged=True) if is_complete else None
        except ValueError, RecursionError, zlib.error:
            return DicomFile(path, header, is_damaged=True)
        if deflated:
            is_truncated = offset + length > len(data) and not inflater.unconsumed_tail
            return DicomFile(path, header, tag, 0, elements.UNDEFINED_LENGTH, is_truncated)
        if tags.PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE not in encoded:
            self._cache_template(header, encoded, syntax)
            self._read_size = max(_FIRST_READ_BYTES, offset + 2048)
        return DicomFile(path, header, tag, offset, length)

    def _cache_template(
        self, header: DicomHeader, encoded: dict[int, bytes], syntax: bytes
    ) -> None:
        key = (
            syntax,
            header.encoding.explicit,
            header.get_bytes(tags.SERIES_INSTANCE_UID),
            *encoded,
        )
        template = self._templates.setdefault(key, _HeaderTemplate(header, encoded))
        template.update_varying_tags(encoded)
        self._move_to_front(template)
        if len(self._templates) > _MAX_CACHED_TEMPLATES:
            del self._templates[next(iter(self._templates))]

    def _move_to_front(self, template: _HeaderTemplate) -> None:
        others = [other for other in self._recent if other is not template]
        self._recent = [template, *others][:_MAX_CACHED_TEMPLATES]


def _find_elements_start(data: bytes) -> int | None:
    if data.startswith(b"DICM", 128):
        return 132
    # Legacy files have no preamble, and start with a low element of group 2 or 8.
    has_no_preamble = (
        data[:2] in (b"\x02\0", b"\x08\0") and len(data) > 132 and data[2] < 0x20 and not data[3]
    )
    return 0 if has_no_preamble else None


def _read_range(handle: int, offset: int, byte_count: int) -> bytes:
    with open(handle, "rb", closefd=False) as stream:
        stream.seek(offset)
        return stream.read(byte_count)


def _has_complete_pixels(file: DicomFile, handle: int, size: int) -> bool:
    if file.pixel_bytes != elements.UNDEFINED_LENGTH:
        return file.pixel_offset + file.pixel_bytes <= size
    if not file.pixel_offset or _read_range(handle, size - 8, 8) == _FRAGMENTS_END:
        return True
    try:  # padding or private elements may follow the pixels
        elements.find_fragments_end(_read_range(handle, file.pixel_offset, size), 0)
    except struct.error, ValueError:
        return False
    return True
