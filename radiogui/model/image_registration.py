"""Register one series to another, without a saved case."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from radiogui.analysis.registration.rigid import register_rigid
from radiogui.core.case import Case
from radiogui.core.errors import InputError
from radiogui.core.grid import transform_points
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Patient, Series, Visit
from radiogui.io.transform_file import check_transform_name, write_transform


@dataclass(frozen=True)
class RegistrationSummary:
    fixed_to_moving: np.ndarray
    translation_mm: float  # of the centre of the moving image
    rotation_degrees: float


def select_series(patient: Patient, visit: Visit, selector: str | None) -> Series:
    """Select a series by number or role; by default the reference series of ``visit``."""
    case, text = Case(patient), (selector or "").strip().casefold()
    usable = [series for series in visit.series if series.grid]
    matches = [series for series in usable if str(series.number) == text] or [
        case.find_series(visit, series.role) or series for series in usable if series.role == text
    ]
    if series := next(iter(matches), None) if text else case.find_reference_series(visit):
        return series
    if not usable:
        raise InputError(f"The study of {visit.label} has no series that can be read.")
    choices = "; ".join(f"{series.label}, {series.role}" for series in usable)
    raise InputError(f"No series has the number or role {selector} ({choices}).")


def register_series(
    fixed: Series, moving: Series, output_path: Path, progress: Progress = ignore_progress
) -> RegistrationSummary:
    """Register ``moving`` to ``fixed``; write the transform to ``output_path`` on success."""
    check_transform_name(output_path)
    fixed_volume, moving_volume = (
        series.pixels.read_volume(series.role) for series in (fixed, moving)
    )
    matrix = register_rigid(fixed_volume, moving_volume, progress).require_matrix()
    centre = moving_volume.grid.centre
    write_transform(matrix, output_path)
    return RegistrationSummary(
        np.linalg.inv(matrix),
        float(np.linalg.norm(transform_points(matrix, centre) - centre)),
        float(np.degrees(Rotation.from_matrix(matrix[:3, :3]).magnitude())),
    )
