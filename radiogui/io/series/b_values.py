"""Interpret b-values and gradient directions, independently of the file format."""

import numpy as np

from radiogui.analysis.diffusion.shells import group_shells
from radiogui.core.records import Role

MAX_UNWEIGHTED_B = 10  # s/mm²; scanners report b = 0 as anything up to about 5
TENSOR_UNKNOWNS = 6


def compute_nominal_b(b_values: np.ndarray) -> np.ndarray:
    """Return each volume's nominal b: the median of its shell, or 0 if unweighted."""
    nominal = np.zeros(len(b_values))
    for members in group_shells(b_values):
        if b_values[members].min() > MAX_UNWEIGHTED_B:
            nominal[members] = round(float(np.median(b_values[members])))
    return nominal


def can_fit_tensor(directions: np.ndarray) -> bool:
    """Return whether ``directions`` (n, 3) determine all six elements of a tensor."""
    if len(directions) < TENSOR_UNKNOWNS:
        return False
    x, y, z = directions.T
    design = np.stack([x * x, y * y, z * z, x * y, x * z, y * z])
    return bool(np.linalg.matrix_rank(design, tol=0.02) == TENSOR_UNKNOWNS)


def select_display_volumes(role: Role, b_values: np.ndarray) -> list[int]:
    """Return the volume indices to average for display: highest b for DWI, else lowest."""
    nominal = compute_nominal_b(b_values)
    if not nominal.any():
        return [0]
    target_b = nominal.max() if role is Role.DWI else nominal.min()
    return np.flatnonzero(nominal == target_b).tolist()


def average_volumes(volumes: np.ndarray, role: Role) -> np.ndarray:
    """Average over axis 3; for DWI geometrically, which gives a trace-weighted image."""
    if volumes.shape[3] == 1:
        return volumes[..., 0]
    if role is not Role.DWI:
        return volumes.mean(axis=3)
    with np.errstate(divide="ignore"):
        return np.exp(np.log(np.maximum(volumes, 0)).mean(axis=3))
