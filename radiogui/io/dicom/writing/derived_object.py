"""Build DICOM objects that inherit the patient and study of their source images."""

import datetime as dt
import warnings
from dataclasses import dataclass

import pydicom
from pydicom import Dataset, FileMetaDataset
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.uid import ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import validate_value

from radiogui import DISCLAIMER, __version__
from radiogui.core.grid import Grid
from radiogui.core.text import replace_unprintable
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.frames import DicomFrame
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.dicom.reading.identity import get_study_uid
from radiogui.io.dicom.reading.slice_stack import SliceStack

CodedConcept = tuple[str, str, str]  # value, scheme, meaning

# An archive indexes objects by these, so they are copied even if they violate the standard.
_IDENTIFYING_KEYWORDS = ("PatientName", "PatientID", "AccessionNumber")
_REQUIRED_KEYWORDS = (
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "ReferringPhysicianName",
)
_OPTIONAL_KEYWORDS = (
    "IssuerOfPatientID",
    "StudyDescription",
    "PatientAge",
    "QualityControlSubject",
)
_SERIES_NUMBERS = {"SEG": 9001, "SR": 9002, "DOC": 9003}  # after the scanner's in a PACS' list
_MAX_LO_BYTES = 64


@dataclass(frozen=True)
class SourceImages:
    """The series on which ROIs are drawn and measured."""

    header: DicomHeader
    grid: Grid
    slices: dict[float, DicomFrame]  # by index on the grid

    @classmethod
    def from_stack(cls, stack: SliceStack) -> SourceImages:
        return cls(stack.frames[0].attributes.header, stack.grid, stack.volumes[0])

    @property
    def series_uid(self) -> str:
        return self.header.get_ascii(tags.SERIES_INSTANCE_UID)

    def build_reference(self, frame: DicomFrame) -> Dataset:
        return build_dataset(
            ReferencedSOPClassUID=frame.attributes.header.get_ascii(tags.SOP_CLASS_UID),
            ReferencedSOPInstanceUID=frame.file.uid.decode("ascii", "replace"),
        )

    def build_frame_reference(self, frame: DicomFrame) -> Dataset:
        """Reference the file of `frame`, with the frame number if the file has several."""
        reference = self.build_reference(frame)
        if frame.attributes.header.get_number(tags.NUMBER_OF_FRAMES) > 1:
            reference.ReferencedFrameNumber = frame.index + 1
        return reference

    def build_references(self) -> list[Dataset]:
        """Build one SOP instance reference per file, in slice order."""
        files = {frame.file.uid: frame for _, frame in sorted(self.slices.items())}
        return [self.build_reference(frame) for frame in files.values()]


def build_dataset(**attributes: object) -> Dataset:
    dataset = Dataset()
    with warnings.catch_warnings(action="ignore"):  # a source's UIDs are quoted as they are
        dataset.update(attributes)  # type: ignore[arg-type]
    return dataset


def build_code_sequence(code: CodedConcept) -> list[Dataset]:
    return [build_dataset(CodeValue=code[0], CodingSchemeDesignator=code[1], CodeMeaning=code[2])]


def format_long_string(text: str, suffix: str = "") -> str:
    """Sanitise and truncate ``text`` so that, with ``suffix`` appended, it fits VR LO."""
    sanitised = replace_unprintable(text.replace("\\", "/"))
    max_bytes = _MAX_LO_BYTES - len(suffix.encode())
    return sanitised.strip().encode()[:max_bytes].decode(errors="ignore") + suffix


def create_derived_object(
    source: SourceImages, sop_class: str, modality: str, description: str
) -> Dataset:
    """Create the first instance of a new series in the study of ``source``."""
    now = dt.datetime.now()
    date, time = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    copied = {keyword: _get_text(source.header, keyword) for keyword in _IDENTIFYING_KEYWORDS}
    copied |= {keyword: _get_valid_text(source.header, keyword) for keyword in _REQUIRED_KEYWORDS}
    copied |= {
        keyword: value
        for keyword in _OPTIONAL_KEYWORDS
        if (value := _get_valid_text(source.header, keyword))
    }
    dataset = build_dataset(
        **copied,
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        SOPInstanceUID=generate_uid(None),
        StudyInstanceUID=get_study_uid(source.header),
        SeriesInstanceUID=generate_uid(None),
        Modality=modality,
        SeriesNumber=_SERIES_NUMBERS[modality],
        SeriesDescription=description,
        InstanceNumber=1,
        SeriesDate=date,
        SeriesTime=time,
        ContentDate=date,
        ContentTime=time,
        Manufacturer="radiogui",
        ManufacturerModelName="radiogui",
        DeviceSerialNumber="0",
        SoftwareVersions=[__version__, DISCLAIMER],
    )
    dataset.file_meta = FileMetaDataset(build_dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    return dataset


def _get_text(header: DicomHeader, keyword: str) -> str:
    return header.get_text(tag_for_keyword(keyword) or 0)


def _get_valid_text(header: DicomHeader, keyword: str) -> str:
    """Return the value of ``keyword``; empty if invalid, such as the anonymised date ``***``."""
    value = _get_text(header, keyword)
    if keyword == "PatientSex":
        return value if value in ("M", "F", "O") else ""
    try:
        validate_value(dictionary_VR(keyword), value, pydicom.config.RAISE)
    except ValueError:
        return ""
    return value
