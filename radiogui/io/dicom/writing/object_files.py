"""Write DICOM objects to a directory."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from pydicom import Dataset

from radiogui.io.atomic_write import write_atomically


def write_objects(datasets: Sequence[Dataset], output_directory: Path) -> list[Path]:
    """Write all ``datasets`` or none, under new names that overwrite no existing file."""
    paths: list[Path] = []
    try:
        for dataset in datasets:
            kind = "PDF" if dataset.Modality == "DOC" else dataset.Modality
            path = output_directory / f"{kind}_{dataset.SOPInstanceUID[-12:]}.dcm"
            with write_atomically(path) as temporary_path, warnings.catch_warnings(action="ignore"):
                dataset.save_as(temporary_path, enforce_file_format=True)
            paths.append(path)
    finally:
        if len(paths) < len(datasets):
            for path in paths:
                path.unlink(missing_ok=True)
    return paths
