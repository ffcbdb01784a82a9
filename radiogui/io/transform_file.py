"""Write rigid transforms in ITK's text format, which 3D Slicer, ITK-SNAP and ANTs read."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from radiogui.core.errors import InputError
from radiogui.io.atomic_write import write_atomically

_SUFFIXES = (".tfm", ".txt")  # ITK picks its reader by the suffix


def check_transform_name(path: Path) -> None:
    if path.suffix not in _SUFFIXES:
        raise InputError(f"The transform's file name must end in .tfm, which {path.name} does not.")


def write_transform(moving_to_fixed: np.ndarray, path: Path) -> None:
    """Write the inverse of `moving_to_fixed` (LPS mm), since ITK maps fixed points to moving."""
    check_transform_name(path)
    matrix = np.linalg.inv(moving_to_fixed)
    transform = sitk.VersorRigid3DTransform()
    transform.SetMatrix(matrix[:3, :3].ravel().tolist(), 1e-6)
    transform.SetTranslation(matrix[:3, 3].tolist())
    with write_atomically(path) as temporary_path:
        try:
            sitk.WriteTransform(transform, temporary_path)
            sitk.ReadTransform(temporary_path)  # ITK's writer ignores a full disk
        except RuntimeError as error:
            raise OSError("the transform was not stored completely") from error
