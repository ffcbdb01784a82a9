"""Measure a lesion's volumes, diameters, side, location and map values at one visit.

Blocks on loading and registration and is slow to import, so the GUI calls it from a job.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.atlas.anatomy import Side, describe_location, find_side
from radiogui.analysis.imaging.slicing import choose_default_plane
from radiogui.analysis.response.diameters import find_slice_axis, measure_mask_diameters
from radiogui.analysis.response.lesion_components import require_consecutive_slices
from radiogui.analysis.response.truncation import (
    find_cut_voxels,
    find_scanned_grid,
    reaches_boundary,
)
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.core.case import Case
from radiogui.core.diameters import Diameters
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid, Plane
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Series, Visit
from radiogui.core.response import TRUNCATION_NOTE, LesionSize
from radiogui.core.results import Measurement
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import get_perfusion_key, load_registered_perfusion
from radiogui.model.followup.map_measurements import measure_adc, measure_rcbv
from radiogui.model.followup.response_assessment import (
    get_edited_diameters,
    get_measured_kind,
    is_non_enhancing,
)

_MAP_ROLES = (Role.ADC, Role.RCBV)
_INPUT_ROLES = (Role.T1C, Role.T1, *_MAP_ROLES)  # the first two give the enhancing part


@dataclass(frozen=True)
class LesionMeasures:
    kind: RoiKind  # of the ROI that `diameters` and `size` describe
    volumes_ml: Mapping[RoiKind, float]  # the cavity is subtracted from the other ROIs
    diameters: Diameters  # in the visit's frame
    edited: bool  # the reader placed the diameters
    size: LesionSize  # input to the criteria; diameters rounded to 0.1 mm
    side: Side
    location: str  # "" if the head does not register to the template
    measurements: tuple[Measurement, ...]  # ADC and rCBV
    notes: tuple[str, ...]  # what could not be measured, or is in doubt, and why
    enhancing: Mask | None  # as drawn, or else as found on the T1c
    adc_region: RoiKind | None  # where the ADC was measured


def measure_lesion(
    loader: CaseLoader, lesion: str, visit: Visit, progress: Progress = ignore_progress
) -> LesionMeasures | None:
    """Measure ``lesion`` at ``visit``; None if it lacks the measured ROI. Cached by its inputs."""
    case = loader.case
    kind = get_measured_kind(case, lesion)
    if not case.find_roi(lesion, visit, kind):
        return None
    rois = (case.find_roi(lesion, visit, roi_kind) for roi_kind in RoiKind)
    sources = (case.find_source_series(visit, role) for role in _INPUT_ROLES)
    used_series = (case.find_reference_series(visit), get_defining_series(case, visit), *sources)
    is_limb = case.history.tumour is Tumour.SARCOMA
    key = (
        "measures",
        is_limb,
        kind,
        is_non_enhancing(case),
        *((roi.mask.digest, roi.series) if roi else None for roi in rois),
        *((series.uid, case.get_role(series)) if series else None for series in used_series),
        frozenset(case.alignments.items()),
        get_perfusion_key(loader, visit) if case.find_source_series(visit, Role.RCBV) else None,
        get_edited_diameters(case, lesion, visit),
    )
    return loader.cache.get_or_compute(
        key, lambda: _compute_measures(loader, lesion, visit, is_limb, progress)
    )


def measure_diameters(loader: CaseLoader, lesion: str, visit: Visit) -> Diameters | None:
    """Return the edited or computed diameters in the visit's frame, measuring nothing else."""
    region = loader.load_regions(lesion, visit).get(get_measured_kind(loader.case, lesion))
    return _resolve_diameters(loader, lesion, visit, region) if region else None


def get_defining_series(case: Case, visit: Visit) -> Series | None:
    """Return the series that shows the measured disease: the T1c, or else the FLAIR or T2."""
    roles = (Role.FLAIR, Role.T2) if is_non_enhancing(case) else (Role.T1C,)
    return next(filter(None, (case.find_series(visit, role) for role in roles)), None)


def get_scanned_grid(loader: CaseLoader, visit: Visit, series: Series) -> Grid:
    """Return the volume that ``series`` scanned, in the visit's frame."""
    assert series.grid
    grid = series.grid
    if not loader.check_readable(series):
        key = ("scanned grid", series.uid)
        grid = loader.cache.get_or_compute(
            key, lambda: find_scanned_grid(loader.load_pixels(series))
        )
    return grid.apply_transform(loader.register_to_visit(visit, series).matrix)


def compute_cut_fraction(loader: CaseLoader, visit: Visit, series: Series, region: Mask) -> float:
    """Return the fraction of ``region`` at or beyond a zero-filled cut through ``series``."""
    if loader.check_readable(series):
        return 0
    return float(find_cut_voxels(region, loader.load_registered_series(visit, series)).mean())


def compute_size(region: Mask, diameters: Diameters, image_grid: Grid, plane: Plane) -> LesionSize:
    """Compute the size of ``region``, drawn on a series with ``image_grid``, read in ``plane``."""
    axis = find_slice_axis(region.grid, plane)
    slices = np.count_nonzero(np.moveaxis(region.data, axis, 0).any(axis=(1, 2)))
    # A mask on a finer grid than its series has not made the slices any thinner.
    mask_spacing_mm = region.grid.spacing_mm[axis]
    slice_mm = max(mask_spacing_mm, image_grid.spacing_mm[find_slice_axis(image_grid, plane)])
    lengths = (round(line.length_mm, 1) for line in (diameters.longest, diameters.perpendicular))
    longest, perpendicular = sorted(lengths, reverse=True)
    slice_count = max(1, round(slices * mask_spacing_mm / slice_mm))
    return LesionSize(
        longest, perpendicular, region.volume_ml, slice_count, round(float(slice_mm), 2)
    )


def compute_diameters(loader: CaseLoader, region: Mask, plane: Plane) -> Diameters:
    """Compute the diameters of ``region`` in ``plane``, through the loader's cache."""
    return loader.cache.get_or_compute(
        ("diameters", region.digest, plane), lambda: measure_mask_diameters(region, plane)
    )


def _resolve_diameters(loader: CaseLoader, lesion: str, visit: Visit, region: Mask) -> Diameters:
    edited = get_edited_diameters(loader.case, lesion, visit)
    if edited and (location := loader.case.locate_series(edited.series)):
        return edited.diameters.apply_transform(loader.register_to_visit(*location).matrix)
    return compute_diameters(loader, region, get_reading_plane(loader.require_reference(visit)))


def get_reading_plane(reference: Series) -> Plane:
    assert reference.grid
    return choose_default_plane(reference.grid)


def _compute_measures(
    loader: CaseLoader, lesion: str, visit: Visit, is_limb: bool, progress: Progress
) -> LesionMeasures | None:
    progress(0, "Measuring")
    case, rois = loader.case, loader.load_regions(lesion, visit)
    kind = get_measured_kind(case, lesion)
    roi_series = case.find_roi_series(lesion, visit, kind)
    if kind not in rois or not (roi_series and roi_series.grid):
        return None
    require_consecutive_slices(rois[kind], f"{case.lesions[lesion].name} on {visit.label}")
    region, notes = rois[kind], _list_labelled_problems(loader, visit, roi_series)
    truncated = _is_truncated(loader, visit, region, roi_series)
    notes += [TRUNCATION_NOTE] * truncated
    to_template = (
        None if is_limb else loader.compute_template_affine(visit, scale_progress(progress, 0, 0.4))
    )
    if to_template is None:
        notes.append("The side is from the scanner's coordinates, not from a brain's midline.")

    has_enhancing_roi = bool(case.find_roi(lesion, visit, RoiKind.ENHANCING))
    roles = _MAP_ROLES if has_enhancing_roi else _INPUT_ROLES
    images = _load_valid_images(loader, visit, roles, notes, scale_progress(progress, 0.4, 0.9))
    if Role.T1C in images:
        rois[RoiKind.ENHANCING] = segment_enhancing_region(region, images)
    enhancing = rois.get(RoiKind.ENHANCING)
    enhancing_ml = enhancing.volume_ml if enhancing else 0 if has_enhancing_roi else None
    map_rois = {kind: region} if is_non_enhancing(case) else rois
    perfusion = None
    try:
        perfusion = load_registered_perfusion(loader, visit) if Role.RCBV in images else None
    except InputError as error:
        notes.append(f"The rCBV was not measured. {error}")
    timepoint = Timepoint(images, map_rois, to_template=to_template, perfusion=perfusion)
    adc, adc_region = measure_adc(timepoint, notes)
    measurements = (*adc, *measure_rcbv(timepoint, notes))

    diameters = _resolve_diameters(loader, lesion, visit, region)
    size = compute_size(
        region, diameters, roi_series.grid, get_reading_plane(loader.require_reference(visit))
    )
    return LesionMeasures(
        kind,
        {roi_kind: rois[roi_kind].volume_ml for roi_kind in RoiKind if roi_kind in rois},
        diameters,
        get_edited_diameters(case, lesion, visit) is not None,
        replace(size, enhancing_ml=enhancing_ml, truncated=truncated),
        find_side(region, to_template),
        describe_location(region, to_template),
        measurements,
        tuple(dict.fromkeys(notes)),
        enhancing,
        adc_region,
    )


def _is_truncated(loader: CaseLoader, visit: Visit, region: Mask, roi_series: Series) -> bool:
    """Test ``region`` against the extent of ``roi_series`` and of the defining series."""
    checked = [roi_series]
    defining = get_defining_series(loader.case, visit)
    if defining and defining is not roi_series and not loader.check_readable(defining):
        checked.append(defining)
    return any(
        reaches_boundary(region, get_scanned_grid(loader, visit, series))
        or compute_cut_fraction(loader, visit, series, region) > 0
        for series in checked
    )


def _list_labelled_problems(
    loader: CaseLoader, visit: Visit, series: Series, progress: Progress = ignore_progress
) -> list[str]:
    return [
        f"{series.label}: {problem}"
        for problem in loader.list_series_problems(visit, series, progress)
    ]


def _load_valid_images(
    loader: CaseLoader, visit: Visit, roles: tuple[Role, ...], notes: list[str], progress: Progress
) -> dict[Role, Volume]:
    """Load the ``roles`` that have no problem and register; add a note for each other one."""
    images = {}
    for role in roles:
        if not (series := loader.case.find_source_series(visit, role)):
            continue
        try:
            if not (problems := _list_labelled_problems(loader, visit, series, progress)):
                images[role] = loader.load_volume(visit, role, progress)
        except InputError as error:
            problems = [str(error)]
        notes += [f"The {role.label} was not measured. {problem}" for problem in problems[:1]]
    return images
