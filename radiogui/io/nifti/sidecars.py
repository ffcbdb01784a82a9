"""Read and write NIfTI sidecars: FSL's b-values and directions, and a list of problems."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import DiffusionImage
from radiogui.io.atomic_write import write_atomically
from radiogui.io.series.b_values import MAX_UNWEIGHTED_B

_PROBLEMS_SUFFIX = ".problems.txt"


def get_nifti_stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex(".nii")]


def get_sidecar_path(path: Path, suffix: str) -> Path:
    return path.with_name(get_nifti_stem(path) + suffix)


def write_problems(problems: Sequence[str], path: Path) -> None:
    """Write ``problems`` to a sidecar of ``path``, to be shown when the image is opened."""
    if problems:
        with write_atomically(get_sidecar_path(path, _PROBLEMS_SUFFIX)) as temporary_path:
            temporary_path.write_text("".join(f"{problem}\n" for problem in problems), "utf-8")


def read_problems(path: Path) -> list[str]:
    sidecar = get_sidecar_path(path, _PROBLEMS_SUFFIX)
    try:
        return sidecar.read_text("utf-8", "replace").splitlines() if sidecar.is_file() else []
    except OSError as error:
        raise InputError(f"Cannot read {sidecar}: {error.strerror}.") from error


def write_gradients(diffusion: DiffusionImage, image_path: Path) -> None:
    tables = {".bval": diffusion.b_values[None]}
    if diffusion.directions.any():
        tables[".bvec"] = np.linalg.solve(_compute_fsl_axes(diffusion.grid), diffusion.directions.T)
    for suffix, table in tables.items():
        with write_atomically(get_sidecar_path(image_path, suffix)) as temporary_path:
            np.savetxt(temporary_path, table.round(8) + 0.0, "%.8g")


def read_gradients(
    image_path: Path, grid: Grid, volume_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each volume's b-value and LPS direction; zeros where a sidecar is absent."""
    b_values = _read_table(image_path, volume_count, ".bval", 1)[0]
    directions = (_compute_fsl_axes(grid) @ _read_table(image_path, volume_count, ".bvec", 3)).T
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    directed = (lengths > 0.01) & (b_values[:, None] > MAX_UNWEIGHTED_B)
    return b_values, np.divide(directions, lengths, np.zeros_like(directions), where=directed)


def _compute_fsl_axes(grid: Grid) -> np.ndarray:
    """Return FSL's gradient axes: the array's, with the first flipped if right-handed."""
    return grid.direction * [-np.sign(np.linalg.det(grid.direction)), 1, 1]


def _read_table(image_path: Path, volume_count: int, suffix: str, row_count: int) -> np.ndarray:
    candidates = (get_sidecar_path(image_path, suffix), get_sidecar_path(image_path, suffix + "s"))
    path = next(filter(Path.is_file, candidates), None)
    if path is None:
        return np.zeros((row_count, volume_count))
    try:
        lines = path.read_text("utf-8-sig").replace(",", " ").replace(";", " ").splitlines()
        table = np.array([line.split() for line in lines if line.strip()], float, ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(f"{path.name} is not a table of numbers.") from error
    for candidate in (table, table.T):
        if candidate.shape == (row_count, volume_count):
            return np.nan_to_num(candidate, posinf=0, neginf=0)
    raise InputError(f"{path.name} does not have an entry for each of the {volume_count} volumes.")
