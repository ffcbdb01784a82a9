"""Export a visit's ROIs, measurements and report as DICOM objects in the patient's study.

pydicom is imported by the job that needs it, never on the GUI thread.
"""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radiogui.analysis.imaging.resample import resample_mask_cropped
from radiogui.core.errors import InputError, RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Visit
from radiogui.io.atomic_write import make_directory
from radiogui.io.dicom.reading.slice_stack import get_slice_stack
from radiogui.model.case.loader import CaseLoader
from radiogui.model.export.pdf_report import render_report_pdf
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.export.roi_files import iter_export_regions

if TYPE_CHECKING:
    from radiogui.io.dicom.writing.segmentation import SegmentRecord

_NOT_DICOM_MESSAGE = "DICOM can only be exported for a study that was opened from DICOM."


def check_dicom_exportable(
    loader: CaseLoader, visit: Visit, options: ReportOptions | None = None
) -> str:
    """Return why ``visit`` cannot be exported as DICOM, or "". Reads no pixels."""
    if options and options.teaching:
        return "A teaching copy cannot be exported as DICOM, whose headers name the patient."
    reference = loader.case.find_reference_series(visit)
    return "" if reference and get_slice_stack(reference) else _NOT_DICOM_MESSAGE


def export_dicom(
    loader: CaseLoader,
    visit: Visit,
    output_directory: Path,
    pdf_path: Path,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write one SEG, one SR and the PDF at ``pdf_path``; only the PDF if there are no ROIs."""
    return _write_dicom_objects(loader, visit, output_directory, pdf_path.read_bytes(), progress)


def export_dicom_report(
    loader: CaseLoader,
    visit: Visit,
    output_directory: Path,
    options: ReportOptions,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Render the PDF report, then write the same objects as ``export_dicom``."""
    if reason := check_dicom_exportable(loader, visit, options):
        raise InputError(reason)
    pdf = render_report_pdf(loader, visit, options, scale_progress(progress, 0, 0.6))
    return _write_dicom_objects(
        loader, visit, output_directory, pdf, scale_progress(progress, 0.6, 1)
    )


def _write_dicom_objects(
    loader: CaseLoader, visit: Visit, output_directory: Path, pdf: bytes, progress: Progress
) -> list[Path]:
    from radiogui.io.dicom.writing import derived_object, encapsulated_pdf, object_files
    from radiogui.io.dicom.writing.segmentation import build_segmentation
    from radiogui.io.dicom.writing.structured_report import build_measurement_report
    from radiogui.model.case.lesion_split import split_lesions

    loader = split_lesions(loader)
    stack = get_slice_stack(loader.require_reference(visit))
    if stack is None:
        raise InputError(_NOT_DICOM_MESSAGE)
    source = derived_object.SourceImages.from_stack(stack)
    objects = [encapsulated_pdf.build_encapsulated_pdf(source, pdf)]
    progress(0, "Measuring")
    if segments := list(_build_segments(loader, visit)):
        progress(0.5, "Writing DICOM")
        seg = build_segmentation(source, segments)
        objects = [seg, build_measurement_report(source, segments, seg), *objects]
    progress(0.9, "Writing DICOM")
    return object_files.write_objects(objects, make_directory(output_directory))


def _build_segments(loader: CaseLoader, visit: Visit) -> Iterator[SegmentRecord]:
    """Yield a segment for each stored ROI, then for each enhancing ROI the report derived."""
    from radiogui.analysis.response.map_values import compute_roi_median
    from radiogui.io.dicom.writing.segmentation import SegmentRecord
    from radiogui.model.followup.map_measurements import ADC_KEY, mask_failed_fits
    from radiogui.model.followup.measurement import measure_lesion

    grid = loader.require_reference(visit).grid
    assert grid
    stored = list(iter_export_regions(loader, visit))
    measures = {lesion: measure_lesion(loader, lesion, visit) for lesion in loader.case.lesion_ids}
    derived = [
        (lesion, RoiKind.ENHANCING, lesion_measures.enhancing)
        for lesion, lesion_measures in measures.items()
        if lesion_measures
        and lesion_measures.enhancing
        and RoiKind.ENHANCING not in loader.load_regions(lesion, visit)
    ]
    for index, (lesion, kind, mask) in enumerate(stored + derived):
        name, resampled = loader.case.lesions[lesion].name, resample_mask_cropped(mask, grid)
        if not resampled.voxel_count and index >= len(stored):
            continue
        if not resampled.voxel_count:
            raise RoiError(
                f"The {kind} ROI of {name} covers no voxel of "
                f"{loader.require_reference(visit).label}, "
                "so it cannot be exported."
            )
        tracking_uuid = uuid.uuid5(uuid.NAMESPACE_OID, f"{loader.case.patient.key} {lesion} {kind}")
        segment = SegmentRecord(name, kind, resampled, f"2.25.{tracking_uuid.int}", mask.volume_ml)
        if roi := loader.case.find_roi(lesion, visit, kind):
            segment = replace(segment, review=roi.review)
        if lesion_measures := measures[lesion]:
            values = {item.key: item.value for item in lesion_measures.measurements}
            segment = replace(
                segment,
                diameters=lesion_measures.diameters if kind is lesion_measures.kind else None,
                adc_mm2_s=values.get(ADC_KEY) if kind is lesion_measures.adc_region else None,
            )
        # 3D Slicer's table has an ADC column only if the first segment has an ADC.
        if index == 0 and any(result and result.adc_region for result in measures.values()):
            adc = mask_failed_fits(loader.load_volume(visit, Role.ADC))
            adc_mm2_s = segment.adc_mm2_s or compute_roi_median(adc, mask)
            segment = replace(segment, adc_mm2_s=adc_mm2_s)
        yield segment
