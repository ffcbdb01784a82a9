"""Write a phantom's images as classic MR DICOM, one file per slice."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.dataelem import DataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.uid import PYDICOM_IMPLEMENTATION_UID, ExplicitVRLittleEndian, MRImageStorage

from radiogui.core.errors import StorageError
from radiogui.core.records import PHANTOM_MANUFACTURER, Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.io.atomic_write import make_directory
from radiogui.phantom.uids import generate_uid


class SeriesProtocol(NamedTuple):
    number: int
    description: str
    image_type: str
    sequence: str
    repetition_ms: float
    echo_ms: float
    window: tuple[float, float]  # minimum and maximum, in stored values
    stored_per_unit: float = 1


_ACQUIRED, _DERIVED = "ORIGINAL\\PRIMARY\\M\\ND", "DERIVED\\PRIMARY\\"
PROTOCOLS = {
    Role.T1: SeriesProtocol(2, "AX T1 SE", _ACQUIRED, "SE", 550, 10, (0, 1100)),
    Role.T2: SeriesProtocol(3, "AX T2 TSE", _ACQUIRED, "SE", 4500, 100, (0, 1350)),
    Role.FLAIR: SeriesProtocol(4, "AX FLAIR", _ACQUIRED, "SE\\IR", 9000, 110, (0, 950)),
    Role.DWI: SeriesProtocol(
        5, "AX DWI TRACE", _DERIVED + "DIFFUSION\\TRACEW", "EP", 5000, 80, (0, 480)
    ),
    Role.ADC: SeriesProtocol(
        6, "AX ADC", _DERIVED + "DIFFUSION\\ADC", "EP", 5000, 80, (0, 3000), 1e6
    ),
    Role.DTI: SeriesProtocol(
        7, "AX DTI", "ORIGINAL\\PRIMARY\\DIFFUSION", "EP", 6000, 85, (0, 1400)
    ),
    Role.FA: SeriesProtocol(8, "AX FA", _DERIVED + "DIFFUSION\\FA", "EP", 6000, 85, (0, 900), 1000),
    Role.RCBV: SeriesProtocol(
        9, "DSC rCBV", _DERIVED + "PERFUSION\\RCBV", "EP", 1500, 30, (0, 600), 100
    ),
    Role.DSC: SeriesProtocol(
        11, "AX DSC", "ORIGINAL\\PRIMARY\\PERFUSION", "EP", 1500, 30, (0, 1400)
    ),
    Role.T1C: SeriesProtocol(10, "AX T1 3D POST GD", _ACQUIRED, "GR", 8, 3, (0, 1300)),
}


@dataclass(frozen=True)
class SyntheticStudy:
    """Study-level attributes. ``key`` determines the UIDs, so it must change with the pixels."""

    key: str
    patient_name: str
    patient_id: str
    date: dt.date
    description: str
    is_head: bool
    b_value: float


def write_series(
    directory: Path, exam: SyntheticStudy, role: Role, image: Volume | DiffusionImage
) -> None:
    """Write ``image``, encoding shared elements once: ten times faster than ``dcmwrite``."""
    protocol, grid = PROTOCOLS[role], image.grid
    shared = _encode_elements(
        **_build_study_header(exam), **_build_series_header(exam, role, image)
    )
    positions = [
        _encode_elements(ImagePositionPatient=_format_decimals(grid.to_world((0, 0, k))))
        for k in range(grid.shape[2])
    ]
    stored = (image.data * np.float32(protocol.stored_per_unit) + 0.5).astype("<u2")
    volumes = np.ascontiguousarray(stored.reshape(*grid.shape, -1).T)
    make_directory(directory)
    for n, volume in enumerate(volumes):
        weighting = _encode_elements(**_build_volume_header(exam, role, image, n))
        for k, pixels in enumerate(volume):
            number = n * len(volume) + k + 1
            uid = generate_uid(exam.key, role, number)
            instance = _encode_elements(
                MediaStorageSOPInstanceUID=uid,
                SOPInstanceUID=uid,
                InstanceNumber=number,
                PixelData=pixels.tobytes(),
            )
            _write_file(
                directory / f"{number:04}.dcm", shared | weighting | positions[k] | instance
            )


def _build_study_header(exam: SyntheticStudy) -> dict[str, Any]:
    day = f"{exam.date:%Y%m%d}"
    return {
        "FileMetaInformationVersion": b"\0\1",
        "MediaStorageSOPClassUID": MRImageStorage,
        "TransferSyntaxUID": ExplicitVRLittleEndian,
        "ImplementationClassUID": PYDICOM_IMPLEMENTATION_UID,
        "SOPClassUID": MRImageStorage,
        "PatientName": exam.patient_name,
        "PatientID": exam.patient_id,
        "PatientBirthDate": "19650101",
        "PatientSex": "O",
        "QualityControlSubject": "YES",
        "StudyInstanceUID": generate_uid(exam.key),
        "StudyID": day,
        "StudyDate": day,
        "SeriesDate": day,
        "StudyTime": "090000",
        "StudyDescription": exam.description,
        "AccessionNumber": f"SYN{day}",
        "ReferringPhysicianName": "",
        "InstitutionName": "Synthetic imaging centre",
        "Manufacturer": PHANTOM_MANUFACTURER,
        "ManufacturerModelName": "Simulator",
        "MagneticFieldStrength": 3,
        "ImageComments": "Synthetic image. Not a real patient.",
        "FrameOfReferenceUID": generate_uid(exam.key, "frame"),
        "PositionReferenceIndicator": "",
        "Modality": "MR",
        "PatientPosition": "HFS",
        "BodyPartExamined": "BRAIN" if exam.is_head else "THIGH",
    } | ({} if exam.is_head else {"Laterality": "L"})


def _build_series_header(
    exam: SyntheticStudy, role: Role, image: Volume | DiffusionImage
) -> dict[str, Any]:
    protocol, grid = PROTOCOLS[role], image.grid
    slope = 1 / protocol.stored_per_unit if role is Role.RCBV else 1
    low, high = (slope * value for value in protocol.window)
    header = {
        "SeriesInstanceUID": generate_uid(exam.key, role),
        "SeriesNumber": protocol.number,
        "SeriesTime": f"09{4 * protocol.number:02}00",
        "SeriesDescription": protocol.description,
        "ProtocolName": protocol.description,
        "ImageType": protocol.image_type,
        "ScanningSequence": protocol.sequence,
        "SequenceVariant": "SP" if role is Role.T1C else "NONE",
        "ScanOptions": "",
        "MRAcquisitionType": "3D" if role is Role.T1C else "2D",
        "RepetitionTime": protocol.repetition_ms,
        "EchoTime": protocol.echo_ms,
        "EchoTrainLength": "",
        "FlipAngle": 12 if role is Role.T1C else 90,
        "ImageOrientationPatient": _format_decimals(grid.direction.T[:2].ravel()),
        "PixelSpacing": _format_decimals(grid.spacing_mm[1::-1]),
        "SliceThickness": f"{grid.spacing_mm[2]:.4g}",
        "SpacingBetweenSlices": f"{grid.spacing_mm[2]:.4g}",
        "Columns": grid.shape[0],
        "Rows": grid.shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 0,
        "WindowCenter": (low + high) / 2,
        "WindowWidth": high - low,
    }
    role_elements: dict[Role, dict[str, Any]] = {
        Role.FLAIR: {"InversionTime": 2500},
        Role.T1C: {"ContrastBolusAgent": "Gadolinium"},
        Role.RCBV: {"RescaleSlope": slope, "RescaleIntercept": 0, "RescaleType": "US"},
    }
    return header | role_elements.get(role, {})


def _build_volume_header(
    exam: SyntheticStudy, role: Role, image: Volume | DiffusionImage, n: int
) -> dict[str, Any]:
    if role is Role.DSC:
        return {"AcquisitionNumber": n + 1}
    if not isinstance(image, DiffusionImage):
        return {"DiffusionBValue": exam.b_value} if role in (Role.DWI, Role.ADC) else {}
    b_value = float(image.b_values[n])
    return {
        "AcquisitionNumber": n + 1,
        "DiffusionBValue": b_value,
        "DiffusionDirectionality": "DIRECTIONAL" if b_value else "NONE",
    } | ({"DiffusionGradientOrientation": image.directions[n].tolist()} if b_value else {})


def _format_decimals(values: np.ndarray) -> list[str]:
    return [f"{value:.7f}" for value in values]


def _encode_elements(**values: Any) -> dict[int, bytes]:
    elements = {}
    for keyword, value in values.items():
        tag = tag_for_keyword(keyword) or 0
        stream = DicomBytesIO()
        stream.is_little_endian, stream.is_implicit_VR = True, False
        representation = "OW" if keyword == "PixelData" else dictionary_VR(tag)
        write_data_element(stream, DataElement(tag, representation, value))
        elements[tag] = stream.getvalue()
    return elements


def _write_file(path: Path, elements: dict[int, bytes]) -> None:
    """Write non-atomically: a sync per slice would dominate, and the file can be regenerated."""
    meta_bytes = sum(len(element) for tag, element in elements.items() if tag >> 16 == 2)
    elements = elements | _encode_elements(FileMetaInformationGroupLength=meta_bytes)
    try:
        path.write_bytes(b"".join([bytes(128), b"DICM", *(elements[t] for t in sorted(elements))]))
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
