"""Tell the user how to supply a method's missing inputs."""

from collections.abc import Sequence

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.model.classification.input_availability import InputStatus


def format_input_advice(inputs: Sequence[InputStatus]) -> str:
    """Return instructions for the missing required ``inputs``, or "" if there are none."""
    missing = [item for item in inputs if not (item.available or item.optional)]
    requirements = [item.requirement for item in missing]
    steps = []
    if series := [role.label for role in requirements if isinstance(role, Role)]:
        steps.append(
            f"No series is marked as {' or '.join(series)}. If the study has one, "
            "click its role in the list on the left."
        )
    if RoiKind.CORE in requirements:
        steps.append("Choose Outline, and drag across the lesion.")
    elif RoiKind.WHOLE in requirements and not series:  # deriving it needs the series
        steps.append("The whole lesion has no ROI: click “Find from the core” above, or draw it.")
    covered = (*Role, RoiKind.CORE, RoiKind.WHOLE)
    steps += [f"{item.detail}." for item in missing if item.requirement not in covered]
    return " ".join(steps)
