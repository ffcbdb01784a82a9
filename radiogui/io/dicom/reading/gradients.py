"""Read each vendor's diffusion gradients and convert them to LPS."""

import math
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import siemens
from radiogui.io.dicom.reading.header import DicomHeader, PrivateBlock
from radiogui.io.dicom.reading.mosaics import UIH_IMAGE
from radiogui.io.series.b_values import MAX_UNWEIGHTED_B

GE_ACQUISITION = PrivateBlock(0x0019, b"GEMS_ACQU_01")
GE_PARAMETERS = PrivateBlock(0x0043, b"GEMS_PARM_01")
PHILIPS_IMAGING = PrivateBlock(0x2001, b"PHILIPS IMAGING DD 001")
PHILIPS_MR = PrivateBlock(0x2005, b"PHILIPS MR IMAGING DD 001")
PHILIPS_MR_5 = PrivateBlock(0x2005, b"PHILIPS MR IMAGING DD 005")

_GE_B_OFFSET = 10**9  # added for multi-b and synthetic DWI
_GE_B_STEP = 5  # the console's resolution
_CANON_COMMENT = re.compile(r"b=([\d.]+)\((-?\d*\.?\d+), *(-?\d*\.?\d+), *(-?\d*\.?\d+)\)")
_SIEMENS_SEQUENCE = re.compile(r"(?:ep|re)_b(?:\d+_)*(\d+)(t?)")  # an ADC map lists its b-values
NO_DIRECTION = (0.0, 0.0, 0.0)


class GradientAxes(Enum):
    """The coordinate frame of a gradient direction."""

    PATIENT = auto()
    IMAGE = auto()  # along a row, down a column, and their cross product
    CANON = auto()  # phase, frequency, slice
    GE = auto()  # frequency, phase, slice


class DiffusionGradient(NamedTuple):
    b: float  # s/mm²
    direction: tuple[float, ...] = NO_DIRECTION  # of unit length, or zero
    axes: GradientAxes = GradientAxes.PATIENT
    is_trace: bool = False  # stated to be the mean over directions


def read_gradient(header: DicomHeader, vendor: str) -> DiffusionGradient | None:
    """Return the diffusion gradient in ``header``; None if it has no b-value."""
    public = _read_public_gradient(header)
    if public and (public.is_trace or any(public.direction)) and vendor not in ("ge", "philips"):
        return public
    reader = _VENDOR_READERS.get(vendor)
    return (reader(header, public) if reader else None) or public


@lru_cache(4096)
def _build_gradient(
    b: float, vector: Sequence[float], axes: GradientAxes, is_trace: bool = False
) -> DiffusionGradient:
    length = math.hypot(*vector)
    # Siemens marks a trace image with a vector of (-1, -1, -1).
    if is_trace or b <= MAX_UNWEIGHTED_B or len(vector) != 3 or not 0.01 < length < 1.5:
        return DiffusionGradient(max(b, 0), is_trace=is_trace and b > MAX_UNWEIGHTED_B)
    return DiffusionGradient(b, tuple(component / length for component in vector), axes)


def _compute_principal_direction(b_matrix: Sequence[float]) -> tuple[float, ...]:
    if len(b_matrix) != 6 or not any(b_matrix):
        return NO_DIRECTION
    xx, xy, xz, yy, yz, zz = b_matrix
    eigenvalues, eigenvectors = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    return (
        tuple(eigenvectors[:, 2].tolist())
        if eigenvalues[2] > 0.8 * eigenvalues.sum()
        else NO_DIRECTION
    )


def _read_public_gradient(header: DicomHeader) -> DiffusionGradient | None:
    b = header.get_binary(tags.DIFFUSION_B_VALUE, "d")
    if not b:
        return None
    vector = header.get_binary(tags.DIFFUSION_GRADIENT_ORIENTATION, "d")
    if not vector and tags.DIFFUSION_B_VALUE_XX in header.values:
        matrix = [
            x for n in range(6) for x in header.get_binary(tags.DIFFUSION_B_VALUE_XX + n, "d")
        ]
        vector = _compute_principal_direction(matrix)
    is_trace = header.get_bytes(tags.DIFFUSION_DIRECTIONALITY).startswith(b"ISOTROPIC")
    return _build_gradient(b[0], vector, GradientAxes.PATIENT, is_trace)


def _read_siemens_gradient(
    header: DicomHeader, public: DiffusionGradient | None
) -> DiffusionGradient | None:
    block = header.find_block(siemens.MR_HEADER)
    name_match = _SIEMENS_SEQUENCE.search(header.get_ascii(tags.SEQUENCE_NAME))
    if not (
        name_match or block + 0x0C in header.values or b"DIFF" in header.get_bytes(tags.IMAGE_TYPE)
    ):
        return None  # the usual case, settled without searching the CSA header
    b = siemens.read_csa_numbers(header, b"B_value") or header.get_numbers(block + 0x0C)
    if not b and not name_match:
        return None
    vector = (
        siemens.read_csa_numbers(header, b"DiffusionGradientDirection")
        or header.get_binary(block + 0x0E, "d")
        or _compute_principal_direction(
            siemens.read_csa_numbers(header, b"B_matrix") or header.get_binary(block + 0x27, "d")
        )
    )
    is_trace = header.get_ascii(block + 0x0D) == "ISOTROPIC" or bool(name_match and name_match[2])
    return _build_gradient(
        b[0] if b else float(name_match[1] if name_match else 0),
        vector,
        GradientAxes.PATIENT,
        is_trace,
    )


def _read_ge_gradient(
    header: DicomHeader, public: DiffusionGradient | None
) -> DiffusionGradient | None:
    if public and any(public.direction) and tags.FRAME_TYPE in header.values:
        return public  # enhanced
    if not public and b"EP" not in header.get_bytes(tags.SCANNING_SEQUENCE):
        return None  # other sequences use these attributes for other data
    slop = header.get_numbers(header.find_block(GE_PARAMETERS) + 0x39)
    b = (slop[0] if slop else 0) or (public.b if public else 0)
    if not slop and not public:
        return None
    b %= _GE_B_OFFSET
    block = header.find_block(GE_ACQUISITION)
    vector = tuple(header.get_number(block + element) for element in (0xBB, 0xBC, 0xBD))
    if not any(vector) and public and any(public.direction):
        return public
    # In a multi-shell series the tag holds the largest b, and shorter vectors scale it down.
    if 0.03 < (length := math.hypot(*vector)) < 0.97:
        b = max(round(b * length**2 / _GE_B_STEP), 1) * _GE_B_STEP
    return _build_gradient(b, vector, GradientAxes.GE)


def _read_philips_gradient(
    header: DicomHeader, public: DiffusionGradient | None
) -> DiffusionGradient | None:
    block = header.find_block(PHILIPS_IMAGING)
    b = (public.b,) if public else header.get_binary(block + 0x03, "f")
    if not b:
        return None
    is_trace = header.get_bytes(block + 0x04).startswith(b"I") or bool(public and public.is_trace)
    if public and (any(public.direction) or b[0] <= MAX_UNWEIGHTED_B):
        return _build_gradient(b[0], public.direction, GradientAxes.PATIENT, is_trace)
    block = header.find_block(PHILIPS_MR)
    vector = tuple(x for n in (0xB0, 0xB1, 0xB2) for x in header.get_binary(block + n, "f"))
    return _build_gradient(b[0], vector, GradientAxes.PATIENT, is_trace)


def _read_canon_gradient(
    header: DicomHeader, public: DiffusionGradient | None
) -> DiffusionGradient | None:
    match = _CANON_COMMENT.search(header.get_ascii(tags.IMAGE_COMMENTS))
    if match is None:
        return None
    b, *vector = map(float, match.groups())
    return _build_gradient(b, tuple(vector), GradientAxes.CANON)


def _read_uih_gradient(
    header: DicomHeader, public: DiffusionGradient | None
) -> DiffusionGradient | None:
    block = header.find_block(UIH_IMAGE)
    b = header.get_binary(block + 0x09, "d")
    return (
        _build_gradient(b[0], header.get_binary(block + 0x37, "d"), GradientAxes.IMAGE)
        if b
        else None
    )


_VENDOR_READERS = {
    "siemens": _read_siemens_gradient,
    "ge": _read_ge_gradient,
    "philips": _read_philips_gradient,
    "canon": _read_canon_gradient,
    "uih": _read_uih_gradient,
}


def compute_lps_rotation(
    axes: GradientAxes, header: DicomHeader, image_axes: np.ndarray
) -> np.ndarray:
    """Return the matrix that maps row vectors in ``axes`` to LPS. ``image_axes`` has LPS rows."""
    if axes is GradientAxes.PATIENT:
        return np.eye(3)
    if axes is GradientAxes.IMAGE:
        return image_axes
    # These signs were validated by GE for dcm2niix, whose results the tests compare with. They hold
    # for either slice order, and head first or feet first.
    row_direction, column_direction, normal = image_axes
    sign = -1 if np.argmax(np.abs(normal)) == 1 else 1  # coronal
    if header.get_ascii(tags.IN_PLANE_PHASE_ENCODING_DIRECTION) == "ROW":
        frequency, phase = column_direction, -sign * row_direction
    else:
        frequency, phase = -row_direction, -sign * column_direction
    return np.array(
        [frequency, phase, normal] if axes is GradientAxes.GE else [phase, frequency, normal]
    )
