"""Check which of a method's inputs a case has. Reads headers only: safe on the GUI thread."""

from dataclasses import dataclass

from radiogui.core.case import Case
from radiogui.core.grid import Point
from radiogui.core.method_input import InputRequirements, RoiKind
from radiogui.core.records import Role, Series, Visit
from radiogui.core.text import format_volume_ml


@dataclass(frozen=True)
class InputStatus:
    label: str
    available: bool
    detail: str  # the matching series or ROI, or how to supply it
    optional: bool = False
    requirement: Role | RoiKind | None = None  # None for the slice and the visit count


def list_input_statuses(
    case: Case,
    lesion: str,
    visit: Visit,
    requirements: InputRequirements,
    point: Point | None = None,
) -> list[InputStatus]:
    inputs = _list_visit_inputs(case, lesion, visit, requirements)
    if requirements.location:
        has_position = bool(case.find_roi(lesion, visit, RoiKind.CORE) or point)
        detail = "The core's largest slice, or else the crosshair"
        inputs.append(
            InputStatus(
                "Slice", has_position, detail if has_position else "Outline or point at the lesion"
            )
        )
    min_visits, max_visits = requirements.visit_range
    if max_visits > 1:
        used_visits = select_input_visits(case, lesion, visit, requirements)
        ready = [
            v
            for v in used_visits
            if not describe_missing_inputs(_list_visit_inputs(case, lesion, v, requirements))
        ]
        detail = ", ".join(v.label for v in ready)
        if len(ready) < min_visits:
            scope = f"{min_visits} visits up to this one" if min_visits > 1 else "this visit"
            detail = f"Needs the inputs above at {scope}; {len(ready)} ready"
        inputs.append(InputStatus("Visits", len(ready) >= min_visits, detail))
    return inputs


def describe_missing_inputs(inputs: list[InputStatus]) -> str:
    """Return one sentence that lists the missing required ``inputs``, or ""."""
    descriptions = [f"{i.label} ({i.detail})" for i in inputs if not (i.available or i.optional)]
    return f"Missing: {'; '.join(descriptions)}." if descriptions else ""


def merge_input_statuses(by_method: list[list[InputStatus]]) -> list[InputStatus]:
    """Deduplicate the inputs of several methods. One is optional only if it is so for all."""
    inputs: dict[str, InputStatus] = {}
    for status in (status for statuses in by_method for status in statuses):
        if status.label not in inputs or inputs[status.label].optional:
            inputs[status.label] = status
    order: dict[object, int] = {role: index for index, role in enumerate(Role)}
    return sorted(inputs.values(), key=lambda status: order.get(status.requirement, len(order)))


def select_input_visits(
    case: Case, lesion: str, visit: Visit, requirements: InputRequirements
) -> list[Visit]:
    """Return the latest earlier visits that have the method's inputs, then ``visit``."""
    earlier = case.patient.list_earlier_visits(visit)
    ready = [
        v
        for v in earlier
        if not describe_missing_inputs(_list_visit_inputs(case, lesion, v, requirements))
    ]
    return [*ready, visit][-requirements.visit_range[1] :]


def get_source_series(
    case: Case, visit: Visit, requirements: InputRequirements
) -> dict[Role, Series]:
    """Return the source series of each image that the method uses at ``visit``."""
    series_by_role = {
        role: case.find_source_series(visit, role)
        for role in requirements.roles + requirements.optional_roles
    }
    return {role: series for role, series in series_by_role.items() if series}


def _list_visit_inputs(
    case: Case, lesion: str, visit: Visit, requirements: InputRequirements
) -> list[InputStatus]:
    series_by_role = get_source_series(case, visit, requirements)
    inputs = []
    for role in requirements.roles + requirements.optional_roles:
        series = series_by_role.get(role)
        optional = role not in requirements.roles
        if series is None:
            detail = "not in this study" if optional else "no series has this role"
        else:
            detail = ("" if case.get_role(series) is role else "Computed from ") + series.label
        inputs.append(InputStatus(role.label, series is not None, detail, optional, role))
    for kind in requirements.rois:
        roi = case.find_roi(lesion, visit, kind)
        detail = (
            f"{format_volume_ml(roi.mask.volume_ml)} mL" if roi else "empty: outline the lesion"
        )
        inputs.append(InputStatus(f"{kind.capitalize()} ROI", roi is not None, detail, False, kind))
    return inputs


def has_other_cavity(case: Case, lesion: str, visit: Visit) -> bool:
    """Test whether a lesion other than ``lesion`` has a resection cavity at ``visit``."""
    return any(case.find_roi(k, visit, RoiKind.CAVITY) for k in case.lesions if k != lesion)
