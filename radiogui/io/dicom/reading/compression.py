"""Decode compressed pixel data.

The JPEG family uses imagecodecs rather than pydicom's usual plug-in, GDCM, which aborts the process
on some corrupt files, holds the GIL, and does not support 12-bit JPEG.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames

_JPEG2000_START = b"\xff\x4f\xff\x51"  # the SOC and SIZ markers
_CODECS = {
    "jpeg_decode": uid.JPEGTransferSyntaxes,
    "jpegls_decode": uid.JPEGLSTransferSyntaxes,
    "jpeg2k_decode": uid.JPEG2000TransferSyntaxes,
}


def read_dataset(path: str | Path) -> pydicom.Dataset:
    dataset = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return dataset


def get_instance_uid(dataset: pydicom.Dataset) -> bytes:
    element = dataset.get_item("SOPInstanceUID")
    value = element.value if element else None
    return (value if isinstance(value, bytes) else str(value or "").encode()).rstrip(b" \0")


def decode_frames(dataset: pydicom.Dataset, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield the frames (rows, columns) at ``indices``. The caller applies JPEG's missing sign."""
    syntax = dataset.file_meta.TransferSyntaxUID
    codec = next((name for name, syntaxes in _CODECS.items() if syntax in syntaxes), None)
    shape = (dataset.Rows, dataset.Columns)
    if syntax == uid.RLELossless:
        yield from pydicom.pixels.iter_pixels(dataset, indices=indices, decoding_plugin="pydicom")
        return
    if codec is None:  # all at once, since frames of single bits need not start on a byte
        frames = dataset.pixel_array.reshape(-1, *shape)
        yield from (frames[index] for index in indices)
        return
    frame_count = int(dataset.get("NumberOfFrames") or 1)
    encoded = list(generate_frames(dataset.PixelData, number_of_frames=frame_count))
    for index in indices:
        if syntax in uid.JPEG2000TransferSyntaxes and _read_jpeg2000_shape(encoded[index]) != shape:
            raise ValueError("The JPEG 2000 size differs from Rows and Columns")
        yield getattr(imagecodecs, codec)(encoded[index]).reshape(shape)


def _read_jpeg2000_shape(stream: bytes) -> tuple[int, int]:
    """Read (rows, columns) before decoding, since a corrupt size could exhaust memory."""
    right, bottom, left, top = struct.unpack_from(">4I", stream, stream.index(_JPEG2000_START) + 8)
    return bottom - top, right - left
