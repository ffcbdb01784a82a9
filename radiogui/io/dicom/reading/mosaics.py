"""Locate the slices stored as tiles of one image: Siemens mosaics and UIH grids."""

import math
from typing import NamedTuple

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.grid import Point
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import siemens
from radiogui.io.dicom.reading.header import DicomHeader, PrivateBlock

UIH_IMAGE = PrivateBlock(0x0065, b"IMAGE PRIVATE HEADER")
_UIH_SLICES = 0x51
_SIEMENS_TILE_COUNT = 0x0A
_MAX_TILES = 1024
_UNKNOWN_LAYOUT_MESSAGE = (
    "It is a mosaic whose slice count and order have been removed, probably by an anonymiser, "
    "so its slices cannot be placed."
)


class MosaicLayout(NamedTuple):
    """The shape and LPS positions of a mosaic's tiles, in row-major order."""

    shape: tuple[int, int]  # rows, columns
    positions: list[Point]


def read_uih_layout(header: DicomHeader, shape: tuple[int, int]) -> MosaicLayout:
    slices = header.get_items(header.find_block(UIH_IMAGE) + _UIH_SLICES)
    positions = [item.get_numbers(tags.IMAGE_POSITION_PATIENT) for item in slices]
    if not positions or any(len(position) != 3 for position in positions):
        raise InputError(_UNKNOWN_LAYOUT_MESSAGE)
    column_count = math.ceil(math.sqrt(len(positions)))
    row_count = math.ceil(len(positions) / column_count)
    return MosaicLayout(
        _compute_tile_shape(shape, row_count, column_count), [(x, y, z) for x, y, z in positions]
    )


def read_siemens_layout(
    header: DicomHeader, shape: tuple[int, int], steps_mm: np.ndarray
) -> MosaicLayout | None:
    """Return the tile layout; None for one slice that was extracted but is still typed MOSAIC.

    ``steps_mm`` (2, 3) holds the LPS steps to the next column and the next row.
    """
    matrix = max(header.get_binary(tags.ACQUISITION_MATRIX, "H"), default=0)
    stated_count = int(
        (siemens.read_csa_numbers(header, b"NumberOfImagesInMosaic") or (0,))[0]
        or header.get_unsigned(header.find_block(siemens.MR_HEADER) + _SIEMENS_TILE_COUNT)
    )
    if not stated_count and max(shape) <= matrix:
        return None
    count = stated_count or int(_read_protocol_slice_count(header))
    slice_direction = _read_siemens_slice_direction(header)
    corner = header.get_numbers(tags.IMAGE_POSITION_PATIENT)
    gap_mm = abs(header.get_number(tags.SPACING_BETWEEN_SLICES)) or header.get_number(
        tags.SLICE_THICKNESS
    )
    normal = np.cross(*steps_mm)
    normal *= np.sign(normal @ slice_direction) / np.linalg.norm(normal)
    if not (0 < count <= _MAX_TILES and normal.any() and gap_mm and len(corner) == 3):
        raise InputError(_UNKNOWN_LAYOUT_MESSAGE)
    column_count = math.ceil(math.sqrt(count))
    tile_shape = _compute_tile_shape(shape, column_count, column_count)
    # ImagePositionPatient is that of the whole mosaic, centred on the first slice.
    first = corner + np.subtract(shape, tile_shape)[::-1] / 2 @ steps_mm
    positions = first + np.arange(count)[:, None] * gap_mm * normal
    return MosaicLayout(tile_shape, [(x, y, z) for x, y, z in positions.tolist()])


def _read_protocol_slice_count(header: DicomHeader) -> float:
    slabs = siemens.read_protocol_number(header, b"sSliceArray.lSize") or 0
    partitions = siemens.read_protocol_number(header, b"sKSpace.lImagesPerSlab") or 0
    is_3d = siemens.read_protocol_number(header, b"sKSpace.ucDimension") == 4
    return slabs * partitions if is_3d else slabs


def _read_siemens_slice_direction(header: DicomHeader) -> np.ndarray:
    """Return the LPS direction of tile order, which the console can reverse; zero if unknown."""
    csa_normal = siemens.read_csa_numbers(header, b"SliceNormalVector")
    if len(csa_normal) == 3:
        return np.array(csa_normal)
    axes = (b"Sag", b"Cor", b"Tra")
    prefix = b"sSliceArray.asSlice[0].sNormal.d"
    normal = np.array([siemens.read_protocol_number(header, prefix + axis) or 0 for axis in axes])
    main_axis = axes[int(np.argmax(np.abs(normal)))]
    return (
        -normal
        if siemens.read_protocol_number(header, b"sSliceArray.ucImageNumb" + main_axis)
        else normal
    )


def _compute_tile_shape(
    shape: tuple[int, int], row_count: int, column_count: int
) -> tuple[int, int]:
    if shape[0] % row_count or shape[1] % column_count:
        raise InputError("It is a mosaic whose size does not fit its number of slices.")
    return shape[0] // row_count, shape[1] // column_count
