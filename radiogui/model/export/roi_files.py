"""List a visit's ROIs for export, and write them as NIfTI masks."""

from collections.abc import Iterator
from pathlib import Path

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.case import RoiKey
from radiogui.core.errors import RegistrationError, RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Visit
from radiogui.core.text import slugify
from radiogui.core.volume import Mask
from radiogui.io.atomic_write import make_directory
from radiogui.model.case.loader import CaseLoader

_MAX_NAME_LENGTH = 40


def export_nifti(
    loader: CaseLoader, visit: Visit, output_directory: Path, progress: Progress = ignore_progress
) -> list[Path]:
    """Write each ROI on the grid of the visit's reference series, overwriting no file."""
    from radiogui.io.nifti.image_file import write_volume
    from radiogui.model.case.lesion_split import split_lesions

    loader = split_lesions(loader)
    grid = loader.require_reference(visit).grid
    regions = list(iter_export_regions(loader, visit))
    if not (grid and regions):
        raise RoiError(f"The study of {visit.label} has no ROIs to export.")
    paths = []
    for index, (lesion, kind, mask) in enumerate(regions):
        progress(index / len(regions), "Writing the ROIs")
        name = slugify(loader.case.lesions[lesion].name, _MAX_NAME_LENGTH) or "lesion"
        name += "_unreviewed" * loader.case.rois[RoiKey(lesion, visit.uid, kind)].is_pending
        path, copy_number = make_directory(output_directory) / f"{name}_{kind}.nii.gz", 1
        while path.exists():
            path = output_directory / f"{name}_{kind}_{(copy_number := copy_number + 1)}.nii.gz"
        write_volume(resample_mask(mask, grid), path, loader.case.patient.synthetic)
        paths.append(path)
    return paths


def iter_export_regions(loader: CaseLoader, visit: Visit) -> Iterator[tuple[str, RoiKind, Mask]]:
    """Yield (lesion, kind, mask) for each ROI as measured, in the frame of ``visit``."""
    for lesion in loader.case.lesion_ids:
        for kind, mask in loader.load_regions(lesion, visit).items():
            roi_series = loader.case.find_roi_series(lesion, visit, kind)
            if roi_series and loader.register_to_visit(visit, roi_series).failure:
                raise RegistrationError(
                    f"The {kind} ROI was drawn on {roi_series.label}, which does not register to "
                    f"{loader.require_reference(visit).label}; align the two before exporting it."
                )
            yield lesion, kind, mask
