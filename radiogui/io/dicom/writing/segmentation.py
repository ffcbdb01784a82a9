"""Encode ROIs as one binary DICOM SEG on the grid of their source images (PS3.3, A.51).

The SEG is built from the index, so mosaics and anonymised headers are valid sources.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset
from pydicom.uid import SegmentationStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from radiogui import DISCLAIMER
from radiogui.core.diameters import Diameters
from radiogui.core.method_input import RoiKind
from radiogui.core.proposal import Review
from radiogui.core.volume import Mask
from radiogui.io.dicom import tags
from radiogui.io.dicom.writing.derived_object import (
    CodedConcept,
    SourceImages,
    build_code_sequence,
    build_dataset,
    create_derived_object,
    format_long_string,
)

ALTERED_STRUCTURE = ("49755003", "SCT", "Morphologically Abnormal Structure")
# None of these codes implies a diagnosis.
FINDINGS: dict[RoiKind, CodedConcept] = {
    RoiKind.CORE: ("4147007", "SCT", "Mass"),
    RoiKind.ENHANCING: ("C113842", "NCIt", "Enhancing Lesion"),
    RoiKind.WHOLE: ("52988006", "SCT", "Lesion"),
    RoiKind.CAVITY: ("2483006", "SCT", "Cavity"),
}
_CIELAB = {  # orange, yellow, green and violet, as on screen
    RoiKind.CORE: (66, 49, 41),
    RoiKind.ENHANCING: (87, 0, 71),
    RoiKind.WHOLE: (77, -42, 3),
    RoiKind.CAVITY: (69, 27, -48),
}
_SEGMENT_NUMBER, _SEGMENT_IDENTIFICATION = 0x0062000B, 0x0062000A
_LOSSY_COMPRESSION = 0x00282110


@dataclass(frozen=True)
class SegmentRecord:
    lesion: str  # its name
    kind: RoiKind
    mask: Mask  # not empty, and aligned with the grid of the source images
    tracking_uid: str  # the same for this lesion and kind at every visit
    volume_ml: float  # as in the report
    diameters: Diameters | None = None
    adc_mm2_s: float | None = None  # the median
    review: Review | None = None  # None unless it was detected automatically

    @property
    def label(self) -> str:
        status = " (unreviewed)" * (self.review is Review.PENDING)
        return format_long_string(self.lesion, f" {self.kind}{status}")


def build_segmentation(source: SourceImages, segments: Sequence[SegmentRecord]) -> Dataset:
    """Build a SEG of ``segments``, which are numbered from 1 in order and may overlap."""
    grid = source.grid
    columns, rows, _ = grid.shape
    frames = [
        (n, k, image)
        for n, s in enumerate(segments, 1)
        for k, image in _list_nonempty_slices(source, s)
    ]
    slice_indices = sorted({k for _, k, _ in frames})
    normal = np.cross(*grid.direction.T[:2])
    step_mm = abs(grid.affine[:3, 2] @ normal)
    # Frames are bit-packed contiguously; only the end of PixelData is padded.
    bits = np.packbits(np.stack([image for _, _, image in frames]), bitorder="little").tobytes()
    organisation = build_dataset(DimensionOrganizationUID=generate_uid(None))
    dimensions = (
        (_SEGMENT_NUMBER, _SEGMENT_IDENTIFICATION),
        (tags.IMAGE_POSITION_PATIENT, tags.PLANE_POSITION_SEQUENCE),
    )
    shared = build_dataset(
        PlaneOrientationSequence=[
            build_dataset(ImageOrientationPatient=_format_decimals(grid.direction.T[:2]))
        ],
        PixelMeasuresSequence=[
            build_dataset(
                PixelSpacing=_format_decimals(grid.spacing_mm[1::-1]),
                SliceThickness=_format_decimals(step_mm),
                SpacingBetweenSlices=_format_decimals(step_mm),
            )
        ],
    )
    dataset = create_derived_object(source, SegmentationStorage, "SEG", "radiogui ROIs (research)")
    dataset.update(
        build_dataset(
            ImageType=["DERIVED", "PRIMARY"],
            FrameOfReferenceUID=source.header.get_ascii(tags.FRAME_OF_REFERENCE_UID)
            or generate_uid(None),
            PositionReferenceIndicator="",
            ContentLabel="ROIS",
            ContentDescription=DISCLAIMER,
            ContentCreatorName="",
            SegmentationType="BINARY",
            SegmentsOverlap="UNDEFINED" if len(segments) > 1 else "NO",
            SegmentSequence=[
                _build_segment_item(n, segment) for n, segment in enumerate(segments, 1)
            ],
            ReferencedSeriesSequence=[
                build_dataset(
                    SeriesInstanceUID=source.series_uid,
                    ReferencedInstanceSequence=source.build_references(),
                )
            ],
            DimensionOrganizationSequence=[organisation],
            DimensionIndexSequence=[
                build_dataset(
                    DimensionOrganizationUID=organisation.DimensionOrganizationUID,
                    DimensionIndexPointer=attribute,
                    FunctionalGroupPointer=group,
                )
                for attribute, group in dimensions
            ],
            SharedFunctionalGroupsSequence=[shared],
            PerFrameFunctionalGroupsSequence=[
                _build_frame_item(source, n, k, slice_indices.index(k) + 1) for n, k, _ in frames
            ],
            NumberOfFrames=len(frames),
            Rows=rows,
            Columns=columns,
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            PixelRepresentation=0,
            BitsAllocated=1,
            BitsStored=1,
            HighBit=0,
            LossyImageCompression="01"
            if source.header.get_ascii(_LOSSY_COMPRESSION) == "01"
            else "00",
            PixelData=bits + b"\0" * (len(bits) % 2),
        )
    )
    dataset["PixelData"].VR = "OB"
    return dataset


def _list_nonempty_slices(
    source: SourceImages, segment: SegmentRecord
) -> list[tuple[int, np.ndarray]]:
    """Return the index and image (rows, columns) of each non-empty slice of ``segment``."""
    mask = segment.mask
    offset = mask.grid.find_offset(source.grid)
    assert offset is not None
    (i, j, first), (width, height, count) = offset, mask.grid.shape
    images = np.zeros((count, *source.grid.shape[1::-1]), bool)
    images[:, j : j + height, i : i + width] = mask.data.T
    return [(int(first) + k, image) for k, image in enumerate(images) if image.any()]


def _build_segment_item(number: int, segment: SegmentRecord) -> Dataset:
    lightness, a, b = _CIELAB[segment.kind]
    is_automatic = segment.review in (Review.PENDING, Review.ACCEPTED)
    return build_dataset(
        SegmentNumber=number,
        SegmentLabel=segment.label,
        SegmentAlgorithmType="AUTOMATIC" if is_automatic else "SEMIAUTOMATIC",
        SegmentAlgorithmName="radiogui",
        SegmentedPropertyCategoryCodeSequence=build_code_sequence(ALTERED_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=build_code_sequence(FINDINGS[segment.kind]),
        RecommendedDisplayCIELabValue=[round(lightness * 655.35), (a + 128) * 257, (b + 128) * 257],
        TrackingID=segment.label,
        TrackingUID=segment.tracking_uid,
    )


def _build_frame_item(source: SourceImages, segment_number: int, k: int, rank: int) -> Dataset:
    nearest = source.slices[min(source.slices, key=lambda index: abs(index - k))]
    image = source.build_frame_reference(nearest)
    image.SpatialLocationsPreserved = "YES" if k in source.slices and nearest.tile is None else "NO"
    image.PurposeOfReferenceCodeSequence = build_code_sequence(
        ("121322", "DCM", "Source image for image processing operation")
    )
    derivation = build_dataset(
        SourceImageSequence=[image],
        DerivationCodeSequence=build_code_sequence(("113076", "DCM", "Segmentation")),
    )
    return build_dataset(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[build_dataset(DimensionIndexValues=[segment_number, rank])],
        PlanePositionSequence=[
            build_dataset(ImagePositionPatient=_format_decimals(source.grid.to_world((0, 0, k))))
        ],
        SegmentIdentificationSequence=[build_dataset(ReferencedSegmentNumber=segment_number)],
    )


def _format_decimals(values: np.ndarray | float) -> list[str]:
    return [format_number_as_ds(round(float(value), 9) + 0.0) for value in np.ravel(values)]
