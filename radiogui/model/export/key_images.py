"""Select and render a lesion's key images, paired with the prior if there is one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from radiogui.analysis.imaging.resample import resample_mask_cropped
from radiogui.analysis.imaging.slicing import DisplayStack, SlicePlane
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.perfusion import RCBV_WINDOW
from radiogui.core.records import Role, Series, Visit
from radiogui.core.volume import Mask
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import load_registered_perfusion
from radiogui.model.case.staleness import get_current_findings
from radiogui.model.viewer.window_level import compute_presets
from radiogui.report.images import KeyImage, build_key_image

_SINGLE_VISIT_ROLES = (Role.FLAIR, Role.T2, Role.ADC, Role.T1, Role.DWI, Role.FA)
_COMPARISON_ROLES = (Role.FLAIR, Role.ADC, Role.T2, Role.T1, Role.DWI, Role.FA)
_MAX_DETAILED_LESIONS = 3  # with more, each lesion gets one row of images
_CLOSE_UP_MARGIN_MM = 12
_TEACHING_MARGIN_MM = 15


@dataclass(frozen=True, eq=False)
class _VisitView:
    """One visit's view of the lesion, in the frame of the visit being reported."""

    visit: Visit
    to_current: np.ndarray
    rois: Mapping[RoiKind, Mask]
    diameters: tuple[Line, ...]
    point: np.ndarray
    registered: bool = True


def build_key_images(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    prior: Visit | None,
    diameters: Mapping[str, Diameters],
    cropped: bool = False,
) -> tuple[KeyImage, ...]:
    """Build up to four images or pairs. ``diameters`` is by visit UID, in each visit's frame.

    ``cropped`` shows only the lesion's surroundings, which excludes the face and burnt-in text.
    """
    current_view = _build_visit_view(loader, lesion, visit, visit, diameters.get(visit.uid))
    prior_view = None
    if prior and _find_usable_series(
        loader, prior, loader.case.get_role(loader.require_reference(prior))
    ):
        prior_view = _build_visit_view(
            loader, lesion, prior, visit, diameters.get(prior.uid), current_view
        )
    if current_view is None:
        return ()
    visit_views = [current_view, prior_view] if prior_view else [current_view]
    reference_role = loader.case.get_role(loader.require_reference(visit))
    other_roles = [
        role
        for role in (_COMPARISON_ROLES if prior_view else _SINGLE_VISIT_ROLES)
        if role is not reference_role and _find_usable_series(loader, visit, role)
    ]
    layouts = [
        (reference_role, False),
        (reference_role, True),
        *((role, False) for role in other_roles[:2]),
    ]
    if prior_view and len(loader.case.lesions) > _MAX_DETAILED_LESIONS:
        layouts = layouts[:2]
    rows = [
        [
            image
            for view in visit_views
            if (image := _render_key_image(loader, role, view, visit_views, close_up, cropped))
        ]
        for role, close_up in layouts
    ]
    rows.sort(key=len, reverse=True)  # pairs first, so that no pair is split across two lines
    if not cropped and _has_perfusion_finding(loader, lesion, visit):
        with suppress(InputError):  # the finding states why there is no map
            rows.append(_render_perfusion_images(loader, current_view))
    return tuple(image for row in rows for image in row)


def _has_perfusion_finding(loader: CaseLoader, lesion: str, visit: Visit) -> bool:
    series = loader.case.find_source_series(visit, Role.RCBV)
    if not series or loader.list_series_problems(visit, series):
        return False
    findings = get_current_findings(loader, visit).items()
    return any(key.lesion == lesion and series.uid in finding.series for key, finding in findings)


def _render_perfusion_images(loader: CaseLoader, view: _VisitView) -> list[KeyImage]:
    """Render the rCBV through the lesion, and through its reference region."""
    maps = load_registered_perfusion(loader, view.visit)
    stack = DisplayStack.from_grid(maps.rcbv.grid)
    return [
        build_key_image(
            title, maps.rcbv, stack.get_slice_at(point), RCBV_WINDOW, view.rois, (), caption, region
        )
        for title, point, caption, region in (
            ("rCBV", view.point, f"White is {RCBV_WINDOW[1]} × white matter", None),
            ("rCBV reference", maps.reference.largest_slice_centre, "In yellow", maps.reference),
        )
        if maps.rcbv.grid.contains(point)
    ]


def _build_visit_view(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    current: Visit,
    diameters: Diameters | None,
    fallback: _VisitView | None = None,
) -> _VisitView | None:
    """Build the view of ``lesion`` at ``visit``, on the slice where it was measured."""
    alignment = loader.register_pair(loader.get_visit_pair(visit, current))
    matrix, registered = alignment.matrix, not alignment.failure
    rois = {
        kind: mask.apply_transform(matrix)
        for kind, mask in loader.load_regions(lesion, visit).items()
    }
    transformed = diameters and diameters.apply_transform(matrix)
    lines = (transformed.longest, transformed.perpendicular) if transformed else ()
    if lines:
        point = lines[0].midpoint
    elif rois:
        grid = loader.require_reference(visit).grid
        assert grid
        point = _find_largest_slice_centre(next(iter(rois.values())), grid.apply_transform(matrix))
    elif fallback and registered:
        point = fallback.point
    else:
        return None
    return _VisitView(visit, matrix, rois, lines, point, registered)


def _find_largest_slice_centre(mask: Mask, grid: Grid) -> np.ndarray:
    resampled = resample_mask_cropped(mask, DisplayStack.from_grid(grid).grid)
    return resampled.largest_slice_centre if resampled.voxel_count else mask.centroid


def _find_usable_series(loader: CaseLoader, visit: Visit, role: Role) -> Series | None:
    """Return the series for ``role`` if it loads and registers, so that ROIs align with it."""
    series = loader.case.find_series(visit, role)
    try:
        if (
            series is None
            or loader.check_readable(series)
            or loader.register_to_visit(visit, series).failure
        ):
            return None
    except InputError:  # a damaged series must not fail the whole report
        return None
    return series


def _render_key_image(
    loader: CaseLoader,
    role: Role,
    view: _VisitView,
    visit_views: list[_VisitView],
    close_up: bool,
    cropped: bool,
) -> KeyImage | None:
    if not (series := _find_usable_series(loader, view.visit, role)):
        return None
    volume = loader.load_registered_series(view.visit, series).apply_transform(view.to_current)
    if not volume.grid.contains(view.point):
        return None
    section = DisplayStack.from_grid(volume.grid).get_slice_at(view.point)
    if close_up or cropped:
        aligned_views = visit_views if all(other.registered for other in visit_views) else [view]
        section = _crop_to_lesion(section, aligned_views, close_up)
    title = f"{role.label} close-up" if close_up else role.label
    caption = f"Series {series.number}" if series.number is not None else ""
    if len(visit_views) > 1:
        title += ", now" if view is visit_views[0] else ", prior"
        caption = ", ".join(filter(None, (view.visit.label, caption.lower())))
    if not view.registered:
        caption += "\nNot registered to this study"
    window = compute_presets(volume.data, role, series.window)["Default"]
    lines = view.diameters if close_up else ()
    return build_key_image(title, volume, section, window, view.rois, lines, caption)


def _crop_to_lesion(
    section: SlicePlane, visit_views: list[_VisitView], close_up: bool
) -> SlicePlane:
    """Crop ``section`` to a square that contains the lesion in all ``visit_views``."""
    corners = np.vstack(
        [
            mask.grid.corners
            for view in visit_views
            for kind, mask in view.rois.items()
            if not (close_up and kind is RoiKind.WHOLE and len(view.rois) > 1)
        ]
    )
    in_plane_mm = section.to_pixel(corners) * section.spacing_mm
    centre_mm = (in_plane_mm.min(axis=0) + in_plane_mm.max(axis=0)) / 2
    half_mm = np.ptp(in_plane_mm, 0) / 2
    half_mm = half_mm.max() + (_CLOSE_UP_MARGIN_MM if close_up else _TEACHING_MARGIN_MM)
    square = np.array([centre_mm - half_mm, centre_mm + half_mm]) / section.spacing_mm
    return section.crop_around(section.to_world(square))
