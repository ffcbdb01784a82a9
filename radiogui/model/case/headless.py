"""Detect lesions and segment the ROIs that they lack, when there is no reader to draw them."""

from collections.abc import Collection

from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Role, Visit
from radiogui.core.seed import Seed
from radiogui.model.case.headless_input import LesionContext
from radiogui.model.case.loader import CaseLoader


def detect_missing_lesions(
    context: LesionContext, progress: Progress = ignore_progress
) -> LesionContext:
    """Add the visit's lesions as proposals if no core was given, and select the largest core.

    Raise `InputError` if the visit cannot be searched.
    """
    from radiogui.model.case.lesion_split import list_lesions_by_volume, split_lesions

    loader, visit, case = context.loader, context.visit, context.loader.case
    if case.detections or case.absent or any(key.kind is RoiKind.CORE for key in case.rois):
        return context
    from radiogui.model.case.proposal_matching import propose_lesions

    case = propose_lesions(loader, visit, progress)
    if failure := case.detections[visit.uid].failure:
        raise InputError(f"No core mask or seed was given, and detection cannot run. {failure}")
    loader = split_lesions(loader.with_case(case))
    largest = next(iter(list_lesions_by_volume(loader, visit)), loader.case.lesion_ids[0])
    return LesionContext(loader, largest, visit)


def segment_missing_rois(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    seed: Seed | None = None,
    required_kinds: Collection[RoiKind] = (),
    progress: Progress = ignore_progress,
) -> CaseLoader:
    """Segment from ``seed`` or, without one, the whole lesion if in ``required_kinds``.

    Existing ROIs are never replaced.
    """
    case = loader.case
    if seed:
        from radiogui.model.case.segmentation import (
            segment_rois,  # slow to import, and often not needed
        )

        case = case.with_missing_rois(lesion, visit, segment_rois(loader, visit, seed, progress))
    elif RoiKind.WHOLE in required_kinds and not case.find_roi(lesion, visit, RoiKind.WHOLE):
        core = loader.load_roi(lesion, visit, RoiKind.CORE)
        if core and loader.load_registered_volumes(visit, (Role.FLAIR, Role.T2), progress):
            from radiogui.model.case.segmentation import segment_whole_roi

            whole = segment_whole_roi(loader, lesion, visit, core, progress)
            case = case.with_roi(lesion, visit, RoiKind.WHOLE, whole)
    return loader.with_case(case)
