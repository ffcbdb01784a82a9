"""Read a NIfTI, NRRD, DICOM SEG or RTSTRUCT mask with its own geometry."""

from pathlib import Path

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from radiogui.io.masks.labels import select_voxels
from radiogui.io.masks.spec import list_spec_splits
from radiogui.io.nifti import image_file
from radiogui.io.nifti.suffixes import NIFTI_SUFFIXES


def read_mask(spec: str, reference_grid: Grid, patient_id: str = "") -> Mask:
    """Read the foreground of ``FILE``, or the labels that ``FILE:1,4`` or ``FILE:GTV`` select.

    The mask is on the file's own grid. Contours have none, and are filled on ``reference_grid``. A
    DICOM mask whose PatientID differs from ``patient_id`` raises ``InputError``.
    """
    path, selection = split_mask_spec(spec)
    name = path.name.lower()
    if name.endswith(NIFTI_SUFFIXES):
        file = image_file.open_unambiguous_nifti(path, reference_grid)
        if reference_grid and file.image.shape[1:] == reference_grid.shape != file.grid.shape:
            raise InputError(f"{path} has its channels on the first axis; NIfTI needs the fourth.")
        data = file.read_volumes(list(range(file.volume_count)), range(file.grid.shape[2]))
        return Mask(select_voxels(path, data, selection), file.grid)
    if name.endswith((".nrrd", ".nhdr")):
        from radiogui.io.masks.nrrd import read_nrrd_mask  # SimpleITK is slow to import

        return read_nrrd_mask(path, selection)
    from radiogui.io.masks.dicom_regions import read_dicom_mask  # as is pydicom

    return read_dicom_mask(path, selection, reference_grid, patient_id)


def split_mask_spec(spec: str) -> tuple[Path, str]:
    """Split ``FILE[:LABELS]`` at the longest existing path, or raise ``InputError``."""
    for file, labels in list_spec_splits(spec):
        if Path(file).is_file():
            return Path(file), labels
    raise InputError(f"There is no mask file at {spec}.")
