"""Build the corner text, status and warnings of a pane."""

from dataclasses import dataclass

import numpy as np

from radiogui.core.records import Role, Visit, format_person_name
from radiogui.model.viewer.layouts import Pane
from radiogui.model.viewer.state import DisplayedSlice, ViewerState


@dataclass(frozen=True)
class PaneCaptions:
    patient: tuple[str, ...]  # top left
    study: tuple[str, ...]  # top right
    series: tuple[str, ...]  # bottom right
    readout: tuple[str, ...]  # bottom left: slice, window and value
    is_other_visit: bool  # the date is then highlighted
    status: str  # a transient state, such as loading
    warnings: tuple[str, ...]


def build_captions(
    viewer: ViewerState, pane: Pane, displayed: DisplayedSlice | None, point: np.ndarray | None
) -> PaneCaptions:
    """Build the captions of ``pane``, with the pixel value at ``point`` (the slice's frame)."""
    case = viewer.session.case
    visit, series = pane.source.locate_series(case)
    name, moving = pane.source.get_name(case), viewer.get_moving_source(pane)
    if moving and displayed:
        name = f"{moving.get_name(case)} on {displayed.source.get_name(case)}"
    label_only = pane.source.get_role(case) is Role.OTHER and not (pane.source.map or moving)
    synthetic = "Synthetic" if case.patient.synthetic else ""
    patient_lines = format_person_name(case.patient.name), case.patient.id, synthetic
    status, warnings = _get_status_and_warnings(viewer, pane, displayed)
    return PaneCaptions(
        tuple(dict.fromkeys(filter(None, patient_lines))),
        tuple(
            dict.fromkeys(filter(None, (*_format_visit_lines(viewer, visit), visit.description)))
        ),
        (series.label,) if label_only else (series.label, name),
        _format_readout(viewer, displayed, point) if displayed else (),
        visit.uid != viewer.session.visit.uid,
        status,
        (*warnings, *(series.problems if viewer.display.annotations else ())),
    )


def _format_visit_lines(viewer: ViewerState, visit: Visit) -> tuple[str, ...]:
    current = viewer.session.visit
    if visit.uid == current.uid:
        return (visit.label,)
    earlier = viewer.session.case.patient.list_earlier_visits(current)
    prefix = "PRIOR" if any(prior.uid == visit.uid for prior in earlier) else "LATER"
    days = f"{(visit.date - current.date).days:+} days" if visit.date and current.date else ""
    return f"{prefix} {visit.label}", days.replace("-", "−")


def _format_readout(
    viewer: ViewerState, displayed: DisplayedSlice, point: np.ndarray | None
) -> tuple[str, ...]:
    image, lines = displayed.image, []
    if image.is_complete:
        thickness_mm = displayed.stack.grid.spacing_mm[2]
        lines.append(f"Slice {displayed.index + 1}/{len(displayed.stack)} · {thickness_mm:.2g} mm")
    if not image.is_colour:
        window, units = viewer.get_window(displayed.source, image), image.units
        lines.append(
            f"W {units.format_value(window.width, window)}  L "
            f"{units.format_value(window.level, window)}"
        )
        value = None if point is None else image.sample_value(point)
        number = "–" if value is None else f"{units.format_value(value, window)} {units.symbol}"
        lines.append(f"Value {number}".strip() + _format_overlay_value(viewer, displayed, point))
    return tuple(lines)


def _format_overlay_value(
    viewer: ViewerState, displayed: DisplayedSlice, point: np.ndarray | None
) -> str:
    source = displayed.pane.overlay
    image = viewer.images.get(source)
    if not (source and image and image.is_complete) or point is None:
        return ""
    frame_transform = viewer.frames.get_transform(displayed.source.series, source.series)
    value = (
        image.sample_value(frame_transform.map_points(point)) if frame_transform.usable else None
    )
    if value is None:
        return ""
    number = image.units.format_value(value, viewer.get_window(source, image))
    return f" · {source.get_name(viewer.session.case)} {number}"


def _get_status_and_warnings(
    viewer: ViewerState, pane: Pane, displayed: DisplayedSlice | None
) -> tuple[str, list[str]]:
    case, warnings = viewer.session.case, list[str]()
    if status := viewer.images.get_status(pane.source):
        return status, warnings
    reference = case.find_reference_series(viewer.session.visit)
    assert reference and viewer.position
    links = {"Not registered": viewer.frames.get_transform(pane.source.series, reference.uid)}
    if pane.overlay and not viewer.display.compare_registration:
        name = pane.overlay.get_name(case)
        links[f"{name} is not registered"] = viewer.frames.get_transform(
            pane.overlay.series, pane.source.series
        )
        if overlay_status := viewer.images.get_status(pane.overlay):
            status = f"{name}: {overlay_status}"
    for prefix, frame_transform in links.items():
        if frame_transform.failure:
            warnings.append(f"{prefix}. {frame_transform.failure}")
        elif frame_transform.pending and viewer.frames.cancelled:
            warnings.append(f"{prefix}: it was cancelled. Click here to register.")
        elif frame_transform.pending:
            status = status or f"{prefix} yet…"
    if displayed and not status:
        position = viewer.frames.map_point(viewer.position, displayed.source.series)
        if not displayed.section.contains_points(position):
            status = "The linked position is beyond this series"
        elif (pair := viewer.get_compared_pair(pane)) and pair in case.alignments:
            status = "Adjusted by the reader"
    return status, warnings
