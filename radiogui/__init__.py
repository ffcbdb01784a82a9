"""A desktop workstation for neuro-oncology MRI, and its Python API (see docs/python-api.md)."""

import importlib

__version__ = "0.2.0"

DISCLAIMER = "Research software. Not a medical device."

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


def __getattr__(name: str) -> object:
    """Import the API on first use, so that start-up stays fast. `__init__.pyi` has its types."""
    if name not in __all__:
        raise AttributeError(f"module 'radiogui' has no attribute {name!r}")
    return getattr(importlib.import_module("radiogui.model.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "DISCLAIMER", "__version__"]
