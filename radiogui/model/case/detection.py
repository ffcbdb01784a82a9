"""Detect the lesions of a visit. Slow to import and to run, so the GUI uses it from a job."""

from dataclasses import replace

from radiogui.analysis.detection.lesions import Detection, detect_lesions
from radiogui.analysis.detection.probabilities import INPUT_ROLES
from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Visit
from radiogui.io.networks.detector import load_detection_networks
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.segmentation import load_network_inputs


def detect_visit_lesions(
    loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress
) -> Detection:
    """Return the lesions and brain mask of ``visit``, on the lattice of its reference series.

    A T1 or an unrecognised series substitutes for a missing T1c; no enhancing mask is then given.
    Raise ``InputError`` if there is no such series, or it shows no brain.
    """
    # The networks have seen only heads, and would take the muscle of a limb for brain.
    if loader.compute_template_affine(visit, scale_progress(progress, 0, 0.1)) is None:
        raise InputError("No brain was recognised in this study, so lesions cannot be detected.")
    volumes, contrast_known = load_network_inputs(
        loader, visit, INPUT_ROLES, scale_progress(progress, 0.1, 0.4)
    )
    detection = detect_lesions(volumes, load_detection_networks(), scale_progress(progress, 0.4, 1))
    if contrast_known:
        return detection
    lesions = [
        replace(lesion, masks={k: m for k, m in lesion.masks.items() if k != RoiKind.ENHANCING})
        for lesion in detection.lesions
    ]
    return replace(detection, lesions=lesions)
