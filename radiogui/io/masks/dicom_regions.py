"""Read DICOM SEG and RTSTRUCT masks by their geometry, ignoring their image references."""

import warnings
from pathlib import Path

import numpy as np
import pydicom
from pydicom.errors import BytesLengthException

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from radiogui.io import limits
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import compression
from radiogui.io.dicom.reading.frames import build_frame_headers, read_steps_mm
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.dicom.reading.header_parser import HeaderParser
from radiogui.io.dicom.reading.pixel_decoder import DECODER_ERRORS
from radiogui.io.masks.contours import fill_contours
from radiogui.io.masks.labels import resolve_labels

_GRID_TOLERANCE = 0.1  # of a step
_BACKGROUND_CODE = ("125040", "DCM")


def read_dicom_mask(path: Path, selection: str, reference_grid: Grid, patient_id: str) -> Mask:
    damaged_error = InputError(f"{path} is truncated or damaged.")
    try:
        file = HeaderParser().parse_file(str(path))
        if file is None:
            raise InputError(f"{path} is not a NIfTI, NRRD, DICOM SEG or RTSTRUCT mask.")
        if file.is_damaged:
            raise damaged_error
        file_patient_id = file.header.get_text(tags.PATIENT_ID)
        if patient_id and file_patient_id and file_patient_id != patient_id:
            raise InputError(f"{path} is of another patient, whose ID is {file_patient_id}.")
        with warnings.catch_warnings(action="ignore"):
            dataset = compression.read_dataset(path)
            if "SegmentSequence" in dataset:
                return _read_segmentation(
                    path, dataset, build_frame_headers(file.header), selection, reference_grid
                )
            if "StructureSetROISequence" in dataset:
                return _read_structure_set(path, dataset, selection, reference_grid)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (*DECODER_ERRORS, BytesLengthException) as error:
        raise damaged_error from error
    raise InputError(f"{path} is DICOM, but neither a segmentation nor a structure set.")


def _read_segmentation(
    path: Path,
    dataset: pydicom.Dataset,
    frames: list[DicomHeader],
    selection: str,
    reference_grid: Grid,
) -> Mask:
    background = _find_background_segments(dataset)
    names = {
        int(segment.SegmentNumber): str(segment.get("SegmentLabel", ""))
        for segment in dataset.SegmentSequence
        if segment.SegmentNumber not in background
    }
    labels = resolve_labels(path, selection, names)
    steps = read_steps_mm(frames[0])
    if steps is None or not all(frame.get_numbers(tags.IMAGE_POSITION_PATIENT) for frame in frames):
        raise InputError(f"{path} does not say where in the patient it lies.")
    positions = np.array([frame.get_numbers(tags.IMAGE_POSITION_PATIENT) for frame in frames])
    grid = _build_segmentation_grid(frames[0], steps, positions, reference_grid)
    indices = grid.to_index(positions)
    others = (read_steps_mm(frame) for frame in frames)
    is_parallel = all(
        other is not None and np.allclose(other, steps, atol=1e-3) for other in others
    )
    if not is_parallel or np.abs(indices - np.rint(indices) * [0, 0, 1]).max() > 0.25:
        raise InputError(f"The slices of {path} are not parallel and evenly spaced.")
    limits.check_size(grid.shape)
    limits.check_size((*grid.shape[:2], 1, len(frames)))
    images = compression.decode_frames(dataset, range(len(frames)))
    data = np.zeros(grid.shape[::-1], bool)
    shared = (dataset.get("SharedFunctionalGroupsSequence") or [pydicom.Dataset()])[0]
    max_value = (
        dataset.get("MaximumFractionalValue") if dataset.SegmentationType == "FRACTIONAL" else 1
    )
    slices = np.rint(indices[:, 2]).astype(int)
    for image, k, frame_groups in zip(
        images, slices, dataset.PerFrameFunctionalGroupsSequence, strict=True
    ):
        if dataset.SegmentationType == "LABELMAP":
            data[k] |= np.isin(image, labels)
            continue
        segment = (
            frame_groups.get("SegmentIdentificationSequence")
            or shared.SegmentIdentificationSequence
        )
        if segment[0].ReferencedSegmentNumber in labels:
            data[k] |= image >= (max_value or 255) / 2
    return Mask(data.T, grid)


def _find_background_segments(dataset: pydicom.Dataset) -> set[int]:
    """Return the segment numbers that a SEG declares as background, or else {0}."""
    numbers = {
        int(segment.SegmentNumber)
        for segment in dataset.SegmentSequence
        for code in segment.get("SegmentedPropertyTypeCodeSequence", ())
        if (code.get("CodeValue"), code.get("CodingSchemeDesignator")) == _BACKGROUND_CODE
    }
    if (padding := dataset.get("PixelPaddingValue")) is not None:
        numbers.add(padding)
    return numbers or {0}


def _build_segmentation_grid(
    frame: DicomHeader, steps: np.ndarray, positions: np.ndarray, reference_grid: Grid
) -> Grid:
    """Infer a SEG's grid. Empty slices are omitted, so ``positions`` may not give the step."""
    normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
    offsets_mm = positions @ normal
    first, last = positions[np.argmin(offsets_mm)], positions[np.argmax(offsets_mm)]
    offsets_mm -= offsets_mm.min()
    gaps = np.diff(np.unique(offsets_mm))
    gaps = gaps[gaps > 0.02]
    candidates = [abs(frame.get_number(tags.SPACING_BETWEEN_SLICES)), *np.sort(gaps)[:1]]
    reference_indices = reference_grid.to_index(positions)
    if np.abs(
        reference_indices - np.rint(reference_indices)
    ).max() < _GRID_TOLERANCE and np.allclose(
        np.abs(reference_grid.affine[:3, :2].T), np.abs(steps), atol=1e-3
    ):  # aligned with the reference grid, whose step is more reliable than the header's
        candidates.insert(0, abs(reference_grid.affine[:3, 2] @ normal))
    candidates.append(abs(frame.get_number(tags.SLICE_THICKNESS)))
    valid_gaps = (
        gap
        for gap in candidates
        if gap and np.abs(offsets_mm / gap - np.rint(offsets_mm / gap)).max() < 2 * _GRID_TOLERANCE
    )
    gap = next(valid_gaps, gaps.min() if gaps.size else 1)
    count = round(offsets_mm.max() / gap)
    affine = np.eye(4)
    affine[:3] = np.transpose([*steps, (last - first) / count if count else normal * gap, first])
    return Grid(
        (frame.get_unsigned(tags.COLUMNS), frame.get_unsigned(tags.ROWS), count + 1), affine
    )


def _read_structure_set(
    path: Path, dataset: pydicom.Dataset, selection: str, reference_grid: Grid
) -> Mask:
    names = {
        int(roi.ROINumber): str(roi.get("ROIName", "")) for roi in dataset.StructureSetROISequence
    }
    contours_by_roi = {
        int(roi.ReferencedROINumber): [
            np.array(contour.ContourData, float).reshape(-1, 3)
            for contour in roi.get("ContourSequence", ())
            if contour.ContourGeometricType.startswith("CLOSED") and len(contour.ContourData) >= 9
        ]
        for roi in dataset.ROIContourSequence
    }
    xor_numbers = {
        int(roi.ReferencedROINumber)
        for roi in dataset.ROIContourSequence
        for contour in roi.get("ContourSequence", ())
        if contour.ContourGeometricType == "CLOSEDPLANAR_XOR"
    }
    numbers = resolve_labels(path, selection, names)
    selected = [contours_by_roi.get(number, []) for number in numbers]
    if not any(selected):
        raise InputError(
            f"{path} has no closed contours{f' for {selection}' if selection else ''}."
        )
    all_contours = [contour for contours in contours_by_roi.values() for contour in contours]
    xor_indices = [index for index, number in enumerate(numbers) if number in xor_numbers]
    return fill_contours(selected, all_contours, reference_grid, xor_indices)
