"""Look up single entries in Siemens CSA headers and protocol text, without a full parse."""

import math
import re
import struct

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.header import DicomHeader, PrivateBlock

MR_HEADER = PrivateBlock(0x0019, b"SIEMENS MR HEADER")
_CSA = PrivateBlock(0x0029, b"SIEMENS CSA HEADER")
_CSA_IMAGE, _CSA_SERIES = 0x10, 0x20
_XA_SERIES = PrivateBlock(0x0021, b"SIEMENS MR SDS 01")
_XA_SEQUENCE, _XA_PROTOCOL = 0xFE, 0x19
_ENTRY = struct.Struct("<64si4s3i")  # name, VM, VR, type, item count, marker
_ITEM = struct.Struct("<4i")
_MARKERS = (77, 205)


def read_csa_numbers(header: DicomHeader, name: bytes) -> tuple[float, ...]:
    """Return the entry ``name`` of the CSA image header; empty if absent or malformed."""
    csa = header.get_bytes(header.find_block(_CSA) + _CSA_IMAGE)
    offset = -1
    try:
        while (offset := csa.find(name + b"\0", offset + 1)) >= 0:
            *_, count, marker = _ENTRY.unpack_from(csa, offset)
            if marker in _MARKERS:  # else the name was left over in another entry's padding
                return _parse_csa_items(csa, offset + _ENTRY.size, count)
    except struct.error, ValueError:
        return ()
    return ()


def _parse_csa_items(csa: bytes, offset: int, count: int) -> tuple[float, ...]:
    numbers = []
    for _ in range(min(count, 8)):
        lengths = _ITEM.unpack_from(csa, offset)
        # The first version of the format adds the first entry's item count to each length.
        is_csa1 = not csa.startswith(b"SV10")
        length = lengths[0] - _ENTRY.unpack_from(csa, 8)[4] if is_csa1 else lengths[1]
        offset += _ITEM.size
        text = csa[offset : offset + max(length, 0)].partition(b"\0")[0].strip()
        if not text:
            break
        numbers.append(float(text))
        offset += (length + 3) // 4 * 4
    return tuple(numbers) if math.isfinite(sum(numbers)) else ()


def read_protocol_number(header: DicomHeader, name: bytes) -> float | None:
    """Return the protocol setting ``name``; None if absent. The protocol omits zero values."""
    return _parse_setting(header.get_bytes(header.find_block(_CSA) + _CSA_SERIES), name)


def read_xa_slice_count(header: DicomHeader) -> float:
    """Return the slice count in the protocol of an enhanced XA image; 0 if it is not stated."""
    protocol = b"".join(
        item.get_bytes(item.find_block(_XA_SERIES) + _XA_PROTOCOL)
        for shared in header.get_items(tags.SHARED_FUNCTIONAL_GROUPS_SEQUENCE)
        for item in shared.get_items(shared.find_block(_XA_SERIES) + _XA_SEQUENCE)
    )
    is_3d = header.get_ascii(tags.MR_ACQUISITION_TYPE) == "3D"
    name = b"sKSpace.lImagesPerSlab" if is_3d else b"sSliceArray.lSize"
    return _parse_setting(protocol, name) or 0


def _parse_setting(protocol: bytes, name: bytes) -> float | None:
    match = re.search(
        re.escape(name) + rb"\s*=\s*(?:0x([0-9a-f]+)|(-?\d+\.?\d*(?:e-\d+)?))", protocol
    )
    if match is None:
        return None
    return int(match[1], 16) if match[1] else float(match[2])
