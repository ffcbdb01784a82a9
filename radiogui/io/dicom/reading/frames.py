"""Build one record per slice, from a classic file, an enhanced frame or a mosaic tile."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radiogui.core.errors import InputError
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import gradients, mosaics
from radiogui.io.dicom.reading.contrast import read_acquisition_time
from radiogui.io.dicom.reading.gradients import DiffusionGradient
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.dicom.reading.header_parser import DicomFile
from radiogui.io.dicom.reading.value_mapping import ValueMapping, read_value_mapping

_VENDORS = {
    "siemens": r"siemens",
    "ge": r"^ge\b|^gems|^gehc|general electric",
    "philips": r"philips",
    "canon": r"canon|toshiba",
    "uih": r"uih|united imaging",
}
# Only these are read: Philips stores a second position, half a voxel off, in a private group.
_FUNCTIONAL_GROUPS = (
    tags.UNASSIGNED_SHARED_CONVERTED_ATTRIBUTES_SEQUENCE,
    tags.UNASSIGNED_PER_FRAME_CONVERTED_ATTRIBUTES_SEQUENCE,
    tags.MR_TIMING_AND_RELATED_PARAMETERS_SEQUENCE,
    tags.MR_ECHO_SEQUENCE,
    tags.MR_MODIFIER_SEQUENCE,
    tags.MR_DIFFUSION_SEQUENCE,
    tags.MRFOV_GEOMETRY_SEQUENCE,
    tags.MR_IMAGE_FRAME_TYPE_SEQUENCE,
    tags.CONTRAST_BOLUS_USAGE_SEQUENCE,
    tags.FRAME_CONTENT_SEQUENCE,
    tags.PLANE_POSITION_SEQUENCE,
    tags.PLANE_ORIENTATION_SEQUENCE,
    tags.PIXEL_MEASURES_SEQUENCE,
    tags.FRAME_VOILUT_SEQUENCE,
    tags.PIXEL_VALUE_TRANSFORMATION_SEQUENCE,
)
_NESTED_DIFFUSION_SEQUENCES = (
    tags.DIFFUSION_GRADIENT_DIRECTION_SEQUENCE,
    tags.DIFFUSION_B_MATRIX_SEQUENCE,
)
_SHARED_ATTRIBUTE_TAGS = (
    *(tags.PATIENT_ID, tags.PATIENT_NAME, tags.PATIENT_BIRTH_DATE, tags.PATIENT_SEX),
    *(tags.ISSUER_OF_PATIENT_ID, tags.PATIENT_AGE),
    *(tags.STUDY_INSTANCE_UID, tags.STUDY_DATE, tags.SERIES_INSTANCE_UID, tags.SERIES_NUMBER),
    *(tags.SERIES_DESCRIPTION, tags.SOP_CLASS_UID, tags.TRANSFER_SYNTAX_UID),
    *(tags.IMAGE_TYPE, tags.FRAME_TYPE, tags.COMPLEX_IMAGE_COMPONENT),
    *(tags.ECHO_TIME, tags.EFFECTIVE_ECHO_TIME, tags.ECHO_NUMBERS),
    *(tags.INVERSION_TIME, tags.INVERSION_TIMES),
    *(tags.IMAGE_ORIENTATION_PATIENT, tags.PIXEL_SPACING, tags.ROWS, tags.COLUMNS),
    *(tags.SAMPLES_PER_PIXEL, tags.PHOTOMETRIC_INTERPRETATION),
    *(tags.BITS_ALLOCATED, tags.BITS_STORED, tags.PIXEL_REPRESENTATION),
)
_COMPONENTS = {
    "phase": {"P", "PHASE"},
    "real": {"R", "REAL"},
    "imaginary": {"I", "IMAGINARY"},
    "ADC": {"ADC", "ADC_UNSPECIFIED"},
    "FA": {"FA"},
    "exponential ADC": {"EADC", "EXP"},
    "water": {"W", "WATER"},
    "fat": {"F", "FAT"},
    "in phase": {"IP", "IN_PHASE"},
    "opposed phase": {"OP", "OUT_OF_PHASE", "OPP_PHASE"},
}
_GE_COMPONENTS = {1: "phase", 2: "real", 3: "imaginary"}
_NO_POSITION_MESSAGE = "It does not say where in the patient it lies."


@dataclass(frozen=True, eq=False)
class SharedAttributes:
    """Attributes that many frames share, parsed once. ``header`` is the first frame's."""

    header: DicomHeader
    vendor: str
    image_type: frozenset[str]
    shape: tuple[int, int]  # rows and columns of the stored image
    steps_mm: np.ndarray | None  # (2, 3): to the next column, and to the next row
    component: str  # such as "phase" or "ADC"; empty for magnitude
    echo_ms: float
    inversion_ms: float


class DicomFrame(NamedTuple):
    """The location, geometry and value mapping of one slice."""

    attributes: SharedAttributes
    file: DicomInstance
    index: int  # type: ignore[assignment]  # of the frame in its file
    tile: int | None
    shape: tuple[int, int]
    position: tuple[float, ...]
    component: str
    gradient: DiffusionGradient | None
    sort_key: tuple[float | bytes, ...]  # sorts the images of one position into volumes
    mapping: ValueMapping
    window: tuple[bytes, bytes]
    time_s: float  # since midnight; 0 if unknown


class DicomInstance(NamedTuple):
    """A file's identity and pixel location, without its header, to limit memory use."""

    path: str
    uid: bytes
    number: int
    pixel_tag: int
    pixel_offset: int
    pixel_bytes: int


def detect_vendor(header: DicomHeader) -> str:
    manufacturer = header.get_ascii(tags.MANUFACTURER).lower()
    return next(
        (name for name, pattern in _VENDORS.items() if re.search(pattern, manufacturer)), ""
    )


def build_frame_headers(header: DicomHeader) -> list[DicomHeader]:
    """Return one flat header per frame, with its functional groups merged over ``header``."""
    if tags.PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE not in header.values:
        return (
            [_merge_groups(header, header)]
            if tags.MR_DIFFUSION_SEQUENCE in header.values
            else [header]
        )
    common = DicomHeader(dict(header.values), header.encoding)
    del common.values[tags.PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE]
    for shared in header.get_items(tags.SHARED_FUNCTIONAL_GROUPS_SEQUENCE)[:1]:
        common = _merge_groups(common, shared)
    frames = header.get_items(tags.PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE)
    return [_merge_groups(common, groups) for groups in frames]


def _merge_groups(header: DicomHeader, groups: DicomHeader) -> DicomHeader:
    merged = DicomHeader(dict(header.values), header.encoding)
    for tag in _FUNCTIONAL_GROUPS:
        if tag in groups.values:
            for item in groups.get_items(tag)[:1]:
                merged.values.update(item.values)
    for tag in _NESTED_DIFFUSION_SEQUENCES:
        for item in merged.get_items(tag)[:1]:
            merged.values.update(item.values)
    if groups is not header and 0x2005 in (tag >> 16 for tag in groups.values):
        _merge_philips_private(merged, groups)
    if mapping := groups.values.get(tags.REAL_WORLD_VALUE_MAPPING_SEQUENCE):
        merged.values[tags.REAL_WORLD_VALUE_MAPPING_SEQUENCE] = mapping
    return merged


def _merge_philips_private(merged: DicomHeader, groups: DicomHeader) -> None:
    """Merge the weighting and position that some Philips files store only privately."""
    for private in groups.get_items(groups.find_block(gradients.PHILIPS_MR_5) + 0x0F)[:1]:
        merged.values.update({tag: value for tag, value in private.values.items() if tag >> 16 & 1})
        if tags.IMAGE_POSITION_PATIENT in merged.values or (steps := read_steps_mm(merged)) is None:
            continue
        if len(corner := private.get_numbers(tags.IMAGE_POSITION_PATIENT)) == 3:
            centre = (corner + steps.sum(axis=0) / 2).tolist()
            merged.values[tags.IMAGE_POSITION_PATIENT] = "\\".join(map(str, centre)).encode()


class FrameReader:
    """Build the frames of DICOM files, caching the attributes that they share."""

    def __init__(self) -> None:
        self._attributes_cache: dict[tuple[bytes, ...], SharedAttributes] = {}

    def get_attributes(self, header: DicomHeader) -> SharedAttributes:
        values = tuple(map(header.values.get, _SHARED_ATTRIBUTE_TAGS))
        try:
            return self._attributes_cache[values]  # type: ignore[index]
        except KeyError, TypeError:  # a garbled file may hold a sequence under any tag
            key = tuple(value if not isinstance(value, list) else b"" for value in values)
            return self._attributes_cache.setdefault(key, _read_attributes(header))  # type: ignore[arg-type]

    def read_frames(self, file: DicomFile) -> list[DicomFrame]:
        """Return the frames of ``file``. Raises ``InputError`` if their geometry is missing."""
        file_header = file.header
        headers = build_frame_headers(file_header)
        if len(headers) != (file_header.get_number(tags.NUMBER_OF_FRAMES) or 1):
            raise InputError(_NO_POSITION_MESSAGE)
        instance = DicomInstance(
            file.path,
            file_header.get_bytes(tags.SOP_INSTANCE_UID).rstrip(b" \0"),
            int(file_header.get_number(tags.INSTANCE_NUMBER)),
            *file[2:5],
        )
        frames = []
        for index, header in enumerate(headers):
            attributes = self.get_attributes(header)
            if attributes.steps_mm is None:
                raise InputError(_NO_POSITION_MESSAGE)
            frame = DicomFrame(
                attributes,
                instance,
                index,
                None,
                attributes.shape,
                header.get_numbers(tags.IMAGE_POSITION_PATIENT),
                _read_ge_component(header) or attributes.component
                if attributes.vendor == "ge"
                else attributes.component,
                gradients.read_gradient(header, attributes.vendor),
                _build_sort_key(header, attributes.vendor, instance.number, index),
                read_value_mapping(
                    header,
                    "DERIVED" in attributes.image_type or attributes.component in ("ADC", "FA"),
                ),
                (header.get_bytes(tags.WINDOW_CENTER), header.get_bytes(tags.WINDOW_WIDTH)),
                read_acquisition_time(header),
            )
            if (
                tiles := _read_mosaic_layout(header, attributes, attributes.steps_mm)
                if len(headers) == 1
                else None
            ):
                frames += [
                    frame._replace(tile=n, shape=tiles.shape, position=position)
                    for n, position in enumerate(tiles.positions)
                ]
            elif len(frame.position) == 3:
                frames.append(frame)
            else:
                raise InputError(_NO_POSITION_MESSAGE)
        return frames


def _read_attributes(header: DicomHeader) -> SharedAttributes:
    image_type = header.get_ascii(tags.FRAME_TYPE) or header.get_ascii(tags.IMAGE_TYPE)
    words = {word.strip().upper() for word in image_type.split("\\")}
    words.add(header.get_ascii(tags.COMPLEX_IMAGE_COMPONENT))
    vendor = detect_vendor(header)
    # UIH keeps the echo spacing in this attribute.
    effective_echo = () if vendor == "uih" else header.get_binary(tags.EFFECTIVE_ECHO_TIME, "d")
    return SharedAttributes(
        header,
        vendor,
        frozenset(words),
        (header.get_unsigned(tags.ROWS), header.get_unsigned(tags.COLUMNS)),
        read_steps_mm(header),
        next((component for component, names in _COMPONENTS.items() if names & words), ""),
        (effective_echo or (header.get_number(tags.ECHO_TIME),))[0],
        (header.get_binary(tags.INVERSION_TIMES, "d") or (header.get_number(tags.INVERSION_TIME),))[
            0
        ],
    )


def read_steps_mm(header: DicomHeader) -> np.ndarray | None:
    """Return the LPS steps (2, 3) to the next column and row; None if absent or invalid."""
    cosines = header.get_numbers(tags.IMAGE_ORIENTATION_PATIENT)
    spacing = header.get_numbers(tags.PIXEL_SPACING)  # between rows, then between columns
    if len(cosines) != 6 or len(spacing) != 2 or not 1e-4 < min(spacing) <= max(spacing) < 1e4:
        return None
    row_direction, column_direction = cosines[:3], cosines[3:]
    lengths = math.hypot(*row_direction), math.hypot(*column_direction)
    skew = sum(a * b for a, b in zip(row_direction, column_direction, strict=True))
    if max(abs(lengths[0] - 1), abs(lengths[1] - 1), abs(skew)) > 0.05:
        return None
    return np.array([row_direction, column_direction]) * [
        [spacing[1] / lengths[0]],
        [spacing[0] / lengths[1]],
    ]


def _read_ge_component(header: DicomHeader) -> str:
    code = header.get_unsigned(header.find_block(gradients.GE_PARAMETERS) + 0x2F)
    return _GE_COMPONENTS.get(code, "")


def _read_mosaic_layout(
    header: DicomHeader, attributes: SharedAttributes, steps: np.ndarray
) -> mosaics.MosaicLayout | None:
    if "MOSAIC" in attributes.image_type:
        return mosaics.read_siemens_layout(header, attributes.shape, steps)
    if not attributes.image_type.isdisjoint(("VFRAME", "GRID")):
        return mosaics.read_uih_layout(header, attributes.shape)
    return None


def _build_sort_key(
    header: DicomHeader, vendor: str, instance_number: int, index: int
) -> tuple[float | bytes, ...]:
    """Build a sort key. InstanceNumber ranks low: Philips shuffles it, Siemens repeats it."""
    if tags.TEMPORAL_POSITION_INDEX in header.values:
        time_point = (header.get_binary(tags.TEMPORAL_POSITION_INDEX, "I") or (0,))[0]
    else:
        time_point = header.get_number(tags.TEMPORAL_POSITION_IDENTIFIER)
    return (
        time_point,
        header.get_number(tags.ACQUISITION_NUMBER),
        header.get_number(tags.TRIGGER_TIME),
        *(_build_philips_sort_key(header) if vendor == "philips" else (0, b"", 0)),
        instance_number,
        header.get_bytes(tags.ACQUISITION_TIME),
        index,
    )


def _build_philips_sort_key(header: DicomHeader) -> tuple[float, bytes, float]:
    """Return the b-value number, the ASL label or control type, and the direction number."""
    block = header.find_block(gradients.PHILIPS_MR_5)
    return (
        header.get_number(block + 0x12),
        header.get_bytes(block + 0x29),
        header.get_number(block + 0x13),
    )
