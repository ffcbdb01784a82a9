"""Split ROIs into separate lesions. The commands, the window and the report all use this."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np

from radiogui.analysis.imaging.resample import intersect_masks, subtract_masks, unite_masks
from radiogui.analysis.response.lesion_components import (
    contains_any,
    is_stray,
    match_lesion,
    partition_roi,
    separate_lesions,
)
from radiogui.core.case import Case, LesionVisit, Roi, RoiKey
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Visit
from radiogui.core.volume import Mask
from radiogui.model.case.lesion_matching import get_registered_rois
from radiogui.model.case.lesion_pairing import pair_lesions
from radiogui.model.case.loader import CaseLoader
from radiogui.model.followup.response_assessment import get_measured_kind

_DEPENDENT_KINDS = {
    RoiKind.WHOLE: (RoiKind.CORE, RoiKind.ENHANCING),
    RoiKind.CORE: (RoiKind.WHOLE, RoiKind.ENHANCING),
}


def split_lesions(
    loader: CaseLoader, progress: Progress = ignore_progress, imported: Collection[LesionVisit] = ()
) -> CaseLoader:
    """Return ``loader`` with one lesion for each separate component of a measured ROI.

    The measured ROI is the core, or the whole ROI of a non-enhancing glioma. A component joins the
    lesion at its registered position, or else starts a new lesion; stray voxels that match no
    lesion are removed. The other ROIs go to the lesions that they adjoin. With nothing to change,
    ``loader`` itself is returned.

    A connected ROI keeps the lesion that the reader gave it, unless it is listed in ``imported``
    or `pair_lesions` finds that its position contradicts that.
    """
    for kind, dependent_kinds in _DEPENDENT_KINDS.items():
        known_lesions = loader.case.lesions
        pending = {
            key
            for visit in loader.case.patient.visits
            for key in (LesionVisit(k, visit.uid) for k in _list_lesions(loader.case, visit, kind))
            if key in imported or len(_get_components(loader, RoiKey(*key, kind))) > 1
        }
        splits = []
        for visit in loader.case.patient.visits:
            for lesion in _list_lesions(loader.case, visit, kind):
                recipients = [lesion]
                if (key := LesionVisit(lesion, visit.uid)) in pending:
                    loader, recipients = _split_roi(loader, lesion, visit, kind, pending, progress)
                    pending.remove(key)
                splits.append((lesion, visit, recipients))
        # A mask that holds nothing else is meant as a lesion, however small.
        retained = {*known_lesions, *(owners[0] for *_, owners in splits if len(owners) == 1)}
        loader = _remove_stray_lesions(loader, retained)
        for lesion, visit, recipients in splits:
            owners = [owner for owner in recipients if owner in loader.case.lesions]
            for dependent in dependent_kinds:
                loader = _partition_dependent_roi(
                    loader, RoiKey(lesion, visit.uid, dependent), kind, owners
                )
            if recipients != [lesion]:
                loader = _assign_cavity(loader, lesion, visit, kind, owners, progress)
    return pair_lesions(loader, progress)


def list_lesions_by_volume(loader: CaseLoader, visit: Visit) -> list[str]:
    """Return the lesions that have a core at `visit`, by descending volume outside the cavity."""

    def get_volume_ml(lesion: str) -> float:
        core = loader.load_regions(lesion, visit).get(RoiKind.CORE)
        return core.volume_ml if core else 0

    lesions = loader.case.list_lesions(visit)
    return sorted(lesions, key=get_volume_ml, reverse=True) if len(lesions) > 1 else lesions


def _list_lesions(case: Case, visit: Visit, kind: RoiKind) -> list[str]:
    """Return the lesions that are measured on an ROI of `kind`, and have one at `visit`."""
    lesions = (lesion for lesion in case.lesion_ids if case.find_roi(lesion, visit, kind))
    return [lesion for lesion in lesions if get_measured_kind(case, lesion) is kind]


def _get_components(loader: CaseLoader, key: RoiKey) -> tuple[Mask, ...]:
    mask = loader.case.rois[key].mask
    return loader.cache.get_or_compute(
        ("components", mask.digest), lambda: tuple(separate_lesions(mask))
    )


def _split_roi(
    loader: CaseLoader,
    source: str,
    visit: Visit,
    kind: RoiKind,
    pending: set[LesionVisit],
    progress: Progress,
) -> tuple[CaseLoader, list[str]]:
    """Assign each component of the `kind` ROI of `source`. Return the lesions that got one."""
    case, key = loader.case, RoiKey(source, visit.uid, kind)
    roi = case.rois[key]
    references = get_registered_rois(loader, visit, (kind,), progress, pending)
    positions = {lesion: masks[0] for lesion, masks in references.items()}
    to_visit = (
        loader.register_to_visit(visit, case.get_series(roi.series)).matrix
        if positions
        else np.eye(4)
    )
    masks: dict[str, Mask] = {}
    for component in _get_components(loader, key):
        lesion = match_lesion(component.apply_transform(to_visit), positions)
        if lesion is None and source not in positions and source not in masks:
            lesion = source
        elif lesion is None:
            case, lesion = case.with_new_lesion()
        masks[lesion] = unite_masks(masks[lesion], component) if lesion in masks else component
    if list(masks) == [source]:
        return loader, [source]

    case = case.with_entry("rois", key, None)
    for lesion, mask in masks.items():
        merged_roi = _merge_rois(
            loader, visit, case.find_roi(lesion, visit, kind), replace(roi, mask=mask)
        )
        case = case.with_entry("rois", key._replace(lesion=lesion), merged_roi)
        for mapping in ("absent", "diameters"):
            case = case.with_entry(mapping, LesionVisit(lesion, visit.uid), None)
    return loader.with_case(case), list(masks)


def _remove_stray_lesions(loader: CaseLoader, retained: Collection[str]) -> CaseLoader:
    """Remove each lesion outside `retained` that is only stray voxels at every visit."""
    case = loader.case
    for lesion in case.lesions.keys() - retained:
        if all(is_stray(roi.mask) for key, roi in case.rois.items() if key.lesion == lesion):
            case = case.without_lesion(lesion)
    return loader if case is loader.case else loader.with_case(case)


def _assign_cavity(
    loader: CaseLoader,
    source: str,
    visit: Visit,
    measured: RoiKind,
    owners: list[str],
    progress: Progress,
) -> CaseLoader:
    """Give each cavity of `source` to the lesion that it adjoins, or else to a new lesion.

    Voxels inside an ROI of another of `owners` go to that one, and so stay subtracted from it.
    """
    key = RoiKey(source, visit.uid, RoiKind.CAVITY)
    roi, case = loader.case.find_roi(source, visit, key.kind), loader.case
    if roi is None:
        return loader
    to_visit = loader.register_to_visit(visit, case.get_series(roi.series)).matrix
    positions = {
        lesion: masks[0].apply_transform(np.linalg.inv(to_visit))
        for lesion, masks in get_registered_rois(loader, visit, (measured,), progress).items()
    }
    case = case.with_entry("rois", key, None)
    for cavity in _get_components(loader, key):
        host = match_lesion(cavity, positions)
        if host is None:
            case, host = case.with_new_lesion()
        parts = []
        for lesion, kind in product(owners, (RoiKind.CORE, RoiKind.WHOLE)):
            if lesion != host and (other := case.find_roi(lesion, visit, kind)):
                region = _move_to_series(loader, visit, other, roi.series)
                parts.append((lesion, intersect_masks(cavity, region)))
                cavity = subtract_masks(cavity, region)
        for lesion, part in (*parts, (host, cavity)):
            if part.voxel_count:
                existing = case.find_roi(lesion, visit, key.kind)
                merged_roi = _merge_rois(loader, visit, existing, replace(roi, mask=part))
                case = case.with_entry("rois", key._replace(lesion=lesion), merged_roi)
    return loader.with_case(case)


def _partition_dependent_roi(
    loader: CaseLoader, key: RoiKey, measured: RoiKind, owners: list[str]
) -> CaseLoader:
    """Divide the ROI `key` among `owners` and the other lesions whose `measured` ROI it meets."""
    case, roi = loader.case, loader.case.rois.get(key)
    if not (roi and case.locate_series(roi.series)):
        return loader
    visit, anchors = case.get_visit(roi.series), {}
    lesions = _list_lesions(case, visit, measured)
    for lesion in lesions if lesions != [key.lesion] else ():
        anchor = case.rois[RoiKey(lesion, visit.uid, measured)]
        mask = _move_to_series(loader, visit, anchor, roi.series)
        # A proposal neither takes from the reader's ROIs nor adds to them.
        if lesion in owners or (
            anchor.is_pending == roi.is_pending and contains_any(roi.mask, mask)
        ):
            anchors[lesion] = mask
    if anchors.keys() <= {key.lesion}:
        return loader
    parts = dict(zip(anchors, partition_roi(roi.mask, list(anchors.values())), strict=True))
    if key.lesion in parts and parts[key.lesion].voxel_count == roi.mask.voxel_count:
        return loader
    case = case.with_entry("rois", key, None)
    for lesion, part in parts.items():
        if part.voxel_count:
            existing = case.find_roi(lesion, visit, key.kind)
            merged_roi = _merge_rois(loader, visit, existing, replace(roi, mask=part))
            case = case.with_entry("rois", key._replace(lesion=lesion), merged_roi)
    return loader.with_case(case)


def _merge_rois(loader: CaseLoader, visit: Visit, existing: Roi | None, added: Roi) -> Roi:
    if existing is None:
        return added
    mask = unite_masks(existing.mask, _move_to_series(loader, visit, added, existing.series))
    return replace(existing, mask=mask)


def _move_to_series(loader: CaseLoader, visit: Visit, roi: Roi, series_uid: str) -> Mask:
    """Return the mask of `roi` in the frame of the series `series_uid`."""
    if roi.series == series_uid:
        return roi.mask
    source, target = (
        loader.register_to_visit(visit, loader.case.get_series(uid)).matrix
        for uid in (roi.series, series_uid)
    )
    return roi.mask.apply_transform(np.linalg.inv(target) @ source)
