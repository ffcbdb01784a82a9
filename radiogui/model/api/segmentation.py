"""Segment one ROI from a seed, and write it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from numpy.typing import ArrayLike

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.errors import InputError, RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.volume import Mask
from radiogui.model.api.study import (
    LesionSummary,
    LoadedStudy,
    StrPath,
    parse_points,
    parse_seed,
    require_choice,
    summarise_lesion,
)
from radiogui.model.case.headless_input import LesionContext, split_masks

TARGETS = (*(kind.value for kind in RoiKind), "dseg")
_MISSING_INPUT = {
    "whole": "The whole lesion needs a FLAIR or T2 that covers it and aligns with the T1c.",
    "enhancing": "The enhancing part needs a T1c series, and this study has none.",
}


@dataclass(frozen=True)
class Segmentation:
    target: str
    mask: Mask  # on the full grid of the study's reference series
    lesions: tuple[LesionSummary, ...]  # in a core or dseg mask, largest first
    synthetic: bool
    notes: tuple[str, ...] = ()
    spectrum: list[float] | None = field(default=None, repr=False)  # for dseg


def segment_lesion(
    study: LoadedStudy,
    *,
    point: ArrayLike | None = None,
    line: ArrayLike | None = None,
    target: str = "core",
    include: ArrayLike = (),
    exclude: ArrayLike = (),
    progress: Progress = ignore_progress,
) -> Segmentation:
    """Segment `target` from a `point` in the lesion or a `line` across its core, in LPS mm.

    Args:
        target: `core`, `whole`, `enhancing`, `cavity`, or `dseg` for the D-SEG flood fill.
        include, exclude: points that must lie inside and outside the target.

    Raises:
        InputError: an argument is invalid, or a series that `target` requires is missing.
        RoiError: the seed gives no usable mask.
    """
    from radiogui.model.case.lesion_split import list_lesions_by_volume
    from radiogui.model.case.segmentation import segment_rois, segment_with_dseg

    require_choice("target", target, TARGETS)
    if not (seed := parse_seed(point, line)):
        raise InputError("Give the seed as point or line.")
    seed = replace(
        seed, include=parse_points("include", include), exclude=parse_points("exclude", exclude)
    )
    loader, visit = study._context.loader, study._context.visit
    notes, fractions = [], None
    if target == "dseg":
        fill, fractions = segment_with_dseg(loader, visit, seed, progress)
        if fill.trimmed:
            notes.append("The fill was cut where it leaked into normal brain: check its edge.")
        mask = fill.mask
    else:
        masks = segment_rois(loader, visit, replace(seed, target=RoiKind(target)), progress)
        if target not in masks:
            raise InputError(_MISSING_INPUT[target])
        mask = masks[RoiKind(target)]
    if not mask.voxel_count:
        raise RoiError(f"The {target} ROI from that seed is empty, so no mask was written.")
    mask = resample_mask(mask, loader.load_pixels(loader.require_reference(visit)).grid)
    lesions: tuple[LesionSummary, ...] = ()
    if target in ("core", "dseg"):
        lesion = study._context.lesion
        case = replace(loader.case, rois={}).with_roi(lesion, visit, RoiKind.CORE, mask)
        loader = split_masks(LesionContext(loader.with_case(case), lesion, visit)).loader
        keys = list_lesions_by_volume(loader, visit)
        lesions = tuple(summarise_lesion(loader, key, visit) for key in keys)
    return Segmentation(target, mask, lesions, study.synthetic, tuple(notes), fractions)


def write_mask(segmentation: Segmentation, path: StrPath) -> None:
    """Write the mask to `path`, which must end in `.nii` or `.nii.gz`."""
    from radiogui.io.nifti.image_file import write_volume

    write_volume(segmentation.mask, Path(path), segmentation.synthetic)
