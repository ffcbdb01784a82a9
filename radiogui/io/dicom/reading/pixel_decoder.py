"""Read the pixels of frames. Uncompressed pixels are read directly at their indexed offset."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from radiogui.core.errors import InputError
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.elements import UNDEFINED_LENGTH
from radiogui.io.dicom.reading.frames import DicomFrame

DECODER_ERRORS = (
    *(ValueError, RuntimeError, AttributeError, KeyError, IndexError, TypeError),
    *(EOFError, MemoryError, StopIteration, struct.error, zlib.error),
)
"""What pydicom and the codecs raise for a damaged file."""


def read_stored_values(frames: Sequence[DicomFrame]) -> Iterator[np.ndarray]:
    """Yield each frame (rows, columns) before rescaling. ``frames`` must share one file."""
    file = frames[0].file
    indices = list(dict.fromkeys(frame.index for frame in frames))
    try:
        read = _read_compressed if file.pixel_bytes == UNDEFINED_LENGTH else _read_uncompressed
        images = dict(zip(indices, read(frames[0], indices), strict=True))
        for frame in frames:
            yield _extract_tile(images[frame.index].reshape(frame.attributes.shape), frame)
    except OSError as error:
        raise InputError(f"Cannot read {file.path}: {error.strerror or error}.") from error
    except DECODER_ERRORS as error:
        raise InputError(f"The pixels of {file.path} are damaged or cannot be decoded.") from error


def _extract_tile(image: np.ndarray, frame: DicomFrame) -> np.ndarray:
    if frame.tile is None:
        return image
    rows, columns = frame.shape
    tile_row, tile_column = divmod(frame.tile, image.shape[1] // columns)
    return image[
        tile_row * rows : (tile_row + 1) * rows, tile_column * columns : (tile_column + 1) * columns
    ]


def _read_uncompressed(frame: DicomFrame, indices: list[int]) -> Iterator[np.ndarray]:
    header, file = frame.attributes.header, frame.file
    dtype = _get_dtype(frame).newbyteorder(header.encoding.byte_order)  # type: ignore[arg-type]
    frame_bytes = frame.attributes.shape[0] * frame.attributes.shape[1] * dtype.itemsize
    with Path(file.path).open("rb") as stream:
        # The offset is valid only if the file still has the indexed UID.
        if file.uid not in stream.read(min(file.pixel_offset, 4096)):
            stream.seek(0)
            if file.uid not in stream.read(file.pixel_offset):
                raise _build_changed_error(frame)
        for index in indices:
            stream.seek(file.pixel_offset + index * frame_bytes)
            yield _clear_unused_bits(np.frombuffer(stream.read(frame_bytes), dtype), frame)


def _read_compressed(frame: DicomFrame, indices: list[int]) -> Iterator[np.ndarray]:
    from radiogui.io.dicom.reading import compression  # slow to import, and most studies need none

    dataset = compression.read_dataset(frame.file.path)
    if compression.get_instance_uid(dataset) != frame.file.uid:
        raise _build_changed_error(frame)
    for image in compression.decode_frames(dataset, indices):
        yield _clear_unused_bits(image.astype(_get_dtype(frame), copy=False), frame)


def _build_changed_error(frame: DicomFrame) -> InputError:
    return InputError(f"{frame.file.path} has changed since the directory was opened.")


def _get_dtype(frame: DicomFrame) -> np.dtype:
    header = frame.attributes.header
    type_code = "i" if header.get_unsigned(tags.PIXEL_REPRESENTATION) else "u"
    type_code = type_code if frame.file.pixel_tag == tags.PIXEL_DATA else "f"
    return np.dtype(f"{type_code}{header.get_unsigned(tags.BITS_ALLOCATED) // 8}")


def _clear_unused_bits(image: np.ndarray, frame: DicomFrame) -> np.ndarray:
    """Discard the bits above BitsStored, which may hold an overlay instead of the sign."""
    bits = 8 * image.itemsize
    unused_bits = bits - frame.attributes.header.get_unsigned(tags.BITS_STORED, bits)
    return (
        image << unused_bits >> unused_bits
        if 0 < unused_bits < bits and image.dtype.kind != "f"
        else image
    )
