"""Detect every lesion without a seed, and write the label map."""

from dataclasses import dataclass, field
from pathlib import Path

from radiogui.core.grid import Point, to_point
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.volume import Mask, Volume
from radiogui.model.api.study import LoadedStudy, StrPath


@dataclass(frozen=True)
class LesionDetection:
    """One lesion. Its size and centre (LPS mm) are those of the mask named by `region`."""

    region: str  # core; without one, cavity; without either, whole
    volume_ml: float
    longest_mm: float  # in the axial plane
    centre: Point
    confidence: float  # from 0.5 to 1; not a calibrated probability
    masks: dict[str, Mask] = field(repr=False)  # by ROI kind


@dataclass(frozen=True)
class Detections:
    lesions: tuple[LesionDetection, ...]  # largest first
    labels: Volume = field(repr=False)  # on the full grid of the study's reference series
    brain: Mask = field(repr=False)
    synthetic: bool


def detect_lesions(study: LoadedStudy, *, progress: Progress = ignore_progress) -> Detections:
    """Find and segment every lesion of a head. A head without one gives no `lesions`.

    `labels` are 1 for non-enhancing core, 2 for oedema, 4 for enhancing core and 5 for cavity.

    Raises:
        InputError: the study has no T1c or T1, or it shows no brain.
    """
    from radiogui.analysis.detection.lesions import build_label_map
    from radiogui.analysis.response.diameters import measure_mask_diameters
    from radiogui.model.case.detection import detect_visit_lesions

    loader, visit = study._context.loader, study._context.visit
    detection = detect_visit_lesions(loader, visit, progress)
    lesions = tuple(
        LesionDetection(
            lesion.primary_kind.value,
            lesion.primary_mask.volume_ml,
            measure_mask_diameters(lesion.primary_mask).longest.length_mm,
            to_point(lesion.primary_mask.centroid),
            lesion.confidence,
            {kind.value: mask for kind, mask in lesion.masks.items()},
        )
        for lesion in detection.lesions
    )
    grid = loader.load_registered_series(visit, loader.require_reference(visit)).grid
    labels = build_label_map(detection.lesions, grid)
    return Detections(lesions, labels, detection.brain, study.synthetic)


def write_labels(detections: Detections, path: StrPath) -> None:
    """Write the label map to `path`, which must end in `.nii` or `.nii.gz`."""
    from radiogui.io.nifti.image_file import write_volume

    write_volume(detections.labels, Path(path), detections.synthetic)
