"""Write volumes, diameters and ADC as a structured report (PS3.16, TID 1500 with TID 1411).

Two readers constrain the layout:

- 3D Slicer names its table's columns after the first group's measurements, fills each row by
  position, and pairs group n with segment n. So there is one group for each segment, and its
  measurements are a prefix of (volume, long axis, short axis, ADC).
- OHIF lists images from the image library, and draws the coordinates that are the only child of
  a measurement.
"""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset
from pydicom.uid import Comprehensive3DSRStorage, ComprehensiveSRStorage

from radiogui.analysis.imaging.slicing import choose_default_plane
from radiogui.analysis.response.diameters import measure_mask_diameters
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import RoiError
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.frames import DicomFrame
from radiogui.io.dicom.writing.content_items import (
    CONTAINS,
    HAS_ACQ_CONTEXT,
    HAS_CONCEPT_MOD,
    HAS_OBS_CONTEXT,
    INFERRED_FROM,
    SELECTED_FROM,
    build_code_item,
    build_container,
    build_content_item,
    build_image_item,
    build_numeric_item,
)
from radiogui.io.dicom.writing.derived_object import (
    SourceImages,
    build_dataset,
    create_derived_object,
)
from radiogui.io.dicom.writing.segmentation import ALTERED_STRUCTURE, FINDINGS, SegmentRecord

_SOFTWARE_UID = "2.25.96128713474839203516420871953302148837"  # the device observer UID
# The most that projection onto a slice may shorten a diameter: half its last reported digit.
_PROJECTION_TOLERANCE_MM = 0.05

_REPORT = ("126000", "DCM", "Imaging Measurement Report")
_LANGUAGE = ("121049", "DCM", "Language of Content Item and Descendants")
_ENGLISH = ("en", "RFC5646", "English")
_OBSERVER_TYPE = ("121005", "DCM", "Observer Type")
_DEVICE = ("121007", "DCM", "Device")
_DEVICE_UID = ("121012", "DCM", "Device Observer UID")
_DEVICE_NAME = ("121013", "DCM", "Device Observer Name")
_PROCEDURE = ("121058", "DCM", "Procedure reported")
_MR_PROCEDURE = ("25056-3", "LN", "MRI unspecified body region")
_IMAGING_PROCEDURE = ("363679005", "SCT", "Imaging procedure")
_IMAGE_LIBRARY = ("111028", "DCM", "Image Library")
_IMAGE_LIBRARY_GROUP = ("126200", "DCM", "Image Library Group")
_SOURCE = ("260753009", "SCT", "Source")
_MODALITY = ("121139", "DCM", "Modality")
_MODALITY_NAMES = {"MR": "Magnetic Resonance", "CT": "Computed Tomography"}
_IMAGING_MEASUREMENTS = ("126010", "DCM", "Imaging Measurements")
_MEASUREMENT_GROUP = ("125007", "DCM", "Measurement Group")
_TRACKING_ID = ("112039", "DCM", "Tracking Identifier")
_TRACKING_UID = ("112040", "DCM", "Tracking Unique Identifier")
_FINDING_CATEGORY = ("276214006", "SCT", "Finding category")
_FINDING = ("121071", "DCM", "Finding")
_REFERENCED_SEGMENT = ("121191", "DCM", "Referenced Segment")
_SOURCE_SERIES = ("121232", "DCM", "Source series for segmentation")
_SOURCE_OF_MEASUREMENT = ("121112", "DCM", "Source of Measurement")
_VOLUME = ("118565006", "SCT", "Volume")
_LONG_AXIS = ("103339001", "SCT", "Long axis")
_SHORT_AXIS = ("103340004", "SCT", "Short axis")
_ADC = ("113041", "DCM", "Apparent Diffusion Coefficient")
_DERIVATION = ("121401", "DCM", "Derivation")
_MEDIAN = ("373099004", "SCT", "Median")
_MM2_PER_S = ("mm2/s", "UCUM", "mm2/s")
_MILLILITRE = ("ml", "UCUM", "milliliter")
_MILLIMETRE = ("mm", "UCUM", "millimeter")


def build_measurement_report(
    source: SourceImages, segments: Sequence[SegmentRecord], seg: Dataset
) -> Dataset:
    """Build the SR for `seg`, with one measurement group for each of `segments`.

    The SOP class is Comprehensive SR, or Comprehensive 3D SR if a diameter lies in no slice of
    `source`. The report holds no classification result.
    """
    has_diameters = any(segment.diameters for segment in segments)
    groups = []
    for number, segment in enumerate(segments, 1):
        needs_axes = segment.adc_mm2_s is not None or (number == 1 and has_diameters)
        measurements = _build_measurements(source, segment, seg.FrameOfReferenceUID, needs_axes)
        groups.append(_build_group(source, segment, number, seg, measurements))
    modality = source.header.get_ascii(tags.MODALITY)
    procedure = _MR_PROCEDURE if modality == "MR" else _IMAGING_PROCEDURE
    content = [
        build_code_item(HAS_CONCEPT_MOD, _LANGUAGE, _ENGLISH),
        build_code_item(HAS_OBS_CONTEXT, _OBSERVER_TYPE, _DEVICE),
        build_content_item(HAS_OBS_CONTEXT, "UIDREF", _DEVICE_UID, UID=_SOFTWARE_UID),
        build_content_item(HAS_OBS_CONTEXT, "TEXT", _DEVICE_NAME, TextValue="radiogui"),
        build_code_item(HAS_CONCEPT_MOD, _PROCEDURE, procedure),
        _build_image_library(source, modality),
        build_container(CONTAINS, _IMAGING_MEASUREMENTS, groups),
    ]
    root = build_container("", _REPORT, content, "1500")
    is_3d = any(
        element.keyword == "ValueType" and element.value == "SCOORD3D" for element in root.iterall()
    )
    sop_class = Comprehensive3DSRStorage if is_3d else ComprehensiveSRStorage
    evidence = [
        build_dataset(
            SeriesInstanceUID=source.series_uid, ReferencedSOPSequence=source.build_references()
        ),
        build_dataset(
            SeriesInstanceUID=seg.SeriesInstanceUID,
            ReferencedSOPSequence=[_build_seg_reference(seg)],
        ),
    ]
    dataset = create_derived_object(source, sop_class, "SR", "radiogui measurements (research)")
    dataset.update(root)
    dataset.update(
        build_dataset(
            CompletionFlag="COMPLETE",
            VerificationFlag="UNVERIFIED",
            ReferencedPerformedProcedureStepSequence=[],
            PerformedProcedureCodeSequence=[],
            CurrentRequestedProcedureEvidenceSequence=[
                build_dataset(
                    StudyInstanceUID=seg.StudyInstanceUID, ReferencedSeriesSequence=evidence
                )
            ],
        )
    )
    return dataset


def _build_seg_reference(seg: Dataset, **attributes: object) -> Dataset:
    return build_dataset(
        ReferencedSOPClassUID=seg.SOPClassUID,
        ReferencedSOPInstanceUID=seg.SOPInstanceUID,
        **attributes,
    )


def _build_image_library(source: SourceImages, modality: str) -> Dataset:
    """Build TID 1600, with one entry for each file of `source`."""
    entries = [
        build_image_item(CONTAINS, _SOURCE, reference) for reference in source.build_references()
    ]
    if name := _MODALITY_NAMES.get(modality):
        entries.insert(0, build_code_item(HAS_ACQ_CONTEXT, _MODALITY, (modality, "DCM", name)))
    group = build_container(CONTAINS, _IMAGE_LIBRARY_GROUP, entries)
    return build_container(CONTAINS, _IMAGE_LIBRARY, [group])


def _build_group(
    source: SourceImages,
    segment: SegmentRecord,
    number: int,
    seg: Dataset,
    measurements: list[Dataset],
) -> Dataset:
    """Build TID 1411 for segment `number` of `seg`."""
    reference = _build_seg_reference(seg, ReferencedSegmentNumber=number)
    content = [
        build_content_item(HAS_OBS_CONTEXT, "TEXT", _TRACKING_ID, TextValue=segment.label),
        build_content_item(HAS_OBS_CONTEXT, "UIDREF", _TRACKING_UID, UID=segment.tracking_uid),
        build_code_item(CONTAINS, _FINDING_CATEGORY, ALTERED_STRUCTURE),
        build_code_item(CONTAINS, _FINDING, FINDINGS[segment.kind]),
        build_image_item(CONTAINS, _REFERENCED_SEGMENT, reference),
        build_content_item(CONTAINS, "UIDREF", _SOURCE_SERIES, UID=source.series_uid),
        *measurements,
    ]
    return build_container(CONTAINS, _MEASUREMENT_GROUP, content, "1411")


def _build_measurements(
    source: SourceImages, segment: SegmentRecord, frame_of_reference_uid: str, needs_axes: bool
) -> list[Dataset]:
    """Build the NUM items of `segment` in column order.

    With `needs_axes`, a segment without reported diameters is measured here, so that no column
    is skipped. Only reported diameters get coordinates.
    """
    measurements = [build_numeric_item(_VOLUME, round(segment.volume_ml, 4), _MILLILITRE)]
    diameters = segment.diameters
    if not diameters and needs_axes:
        try:
            diameters = measure_mask_diameters(segment.mask, choose_default_plane(source.grid))
        except RoiError:  # the outline has too many edges
            return measurements
    if not diameters:
        return measurements
    frame = _find_frame(source, diameters)
    for concept, line in ((_LONG_AXIS, diameters.longest), (_SHORT_AXIS, diameters.perpendicular)):
        coordinates = (
            [_build_coordinates(source, line, frame, frame_of_reference_uid)]
            if segment.diameters
            else []
        )
        length_mm = round(line.length_mm, 1)
        measurements.append(build_numeric_item(concept, length_mm, _MILLIMETRE, coordinates))
    if segment.adc_mm2_s is not None:
        median = build_code_item(HAS_CONCEPT_MOD, _DERIVATION, _MEDIAN)
        adc_mm2_s = round(segment.adc_mm2_s, 7)
        measurements.append(build_numeric_item(_ADC, adc_mm2_s, _MM2_PER_S, [median]))
    return measurements


def _find_frame(source: SourceImages, diameters: Diameters) -> DicomFrame | None:
    """Return the acquired frame that contains both `diameters`; None if there is none."""
    lines = (diameters.longest, diameters.perpendicular)
    indices = source.grid.to_index([end for line in lines for end in (line.start, line.end)])
    slice_index = min(source.slices, key=lambda index: abs(index - indices[:, 2].mean()))
    frame = source.slices[slice_index]
    if frame.tile is not None or np.abs(indices[:, 2] - slice_index).max() > 0.5:
        return None
    projected = (indices[1::2, :2] - indices[::2, :2]) @ source.grid.affine[:3, :2].T
    errors_mm = np.linalg.norm(projected, axis=1) - [line.length_mm for line in lines]
    return frame if np.abs(errors_mm).max() <= _PROJECTION_TOLERANCE_MM else None


def _build_coordinates(
    source: SourceImages, line: Line, frame: DicomFrame | None, frame_of_reference_uid: str
) -> Dataset:
    """Build `line` as a SCOORD in pixels of `frame`, or without one as a SCOORD3D in LPS mm."""
    if frame is None:
        return build_content_item(
            INFERRED_FROM,
            "SCOORD3D",
            _SOURCE_OF_MEASUREMENT,
            GraphicType="POLYLINE",
            GraphicData=[*line.start, *line.end],
            ReferencedFrameOfReferenceUID=frame_of_reference_uid,
        )
    # In a SCOORD the centre of the first pixel is (0.5, 0.5); PS3.3, C.18.6.
    pixels = source.grid.to_index([line.start, line.end])[:, :2] + 0.5
    return build_content_item(
        INFERRED_FROM,
        "SCOORD",
        _SOURCE_OF_MEASUREMENT,
        [build_image_item(SELECTED_FROM, _SOURCE, source.build_frame_reference(frame))],
        GraphicType="POLYLINE",
        GraphicData=np.clip(pixels, 0, source.grid.shape[:2]).ravel().tolist(),
    )
