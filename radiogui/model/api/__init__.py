"""The public API, which `radiogui` exports. The main path is `classification.classify_lesions`."""

from radiogui.core.errors import (
    InputError,
    RadioguiError,
    RegistrationError,
    RoiError,
    StorageError,
)
from radiogui.core.grid import Grid
from radiogui.core.results import Result
from radiogui.core.volume import Mask
from radiogui.model.api.classification import Classification, classify_lesions, write_report
from radiogui.model.api.detection import Detections, detect_lesions, write_labels
from radiogui.model.api.features import LesionFeatures, extract_features
from radiogui.model.api.measurement import Measurements, measure_lesions
from radiogui.model.api.segmentation import Segmentation, segment_lesion, write_mask
from radiogui.model.api.study import LoadedStudy, load_study, write_phantom

__all__ = [
    "Classification",
    "Detections",
    "Grid",
    "InputError",
    "LesionFeatures",
    "LoadedStudy",
    "Mask",
    "Measurements",
    "RadioguiError",
    "RegistrationError",
    "Result",
    "RoiError",
    "Segmentation",
    "StorageError",
    "classify_lesions",
    "detect_lesions",
    "extract_features",
    "load_study",
    "measure_lesions",
    "segment_lesion",
    "write_labels",
    "write_mask",
    "write_phantom",
    "write_report",
]
