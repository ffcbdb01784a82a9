"""Apply a split that a job computed to the open case. Safe to import on the GUI thread."""

from dataclasses import replace
from typing import TYPE_CHECKING

from radiogui.core.case import Case
from radiogui.core.records import Visit

if TYPE_CHECKING:
    from radiogui.model.case.session import Session


def commit_split(
    session: Session, before: Case, after: Case, label: str = "Split into lesions"
) -> bool:
    """Apply the change of lesions from `before` to `after` as one undo step named `label`.

    Return False, and change nothing, if the session's lesions were edited since `before`.
    """
    case = session.case
    if _get_lesion_state(case) != _get_lesion_state(before):
        return False
    lesion = select_lesion_after_split(before, after, session.lesion, session.visit)
    case = replace(
        case, lesions=after.lesions, rois=after.rois, diameters=after.diameters, absent=after.absent
    )
    for name in ("findings", "sizes"):  # jobs may have added others since `before`
        old, new = getattr(before, name), getattr(after, name)
        for key in {**old, **new}:
            if old.get(key) is not new.get(key):
                case = case.with_entry(name, key, new.get(key))
    session.commit_edit(label, case)
    session.select(lesion=lesion)
    return True


def _get_lesion_state(case: Case) -> tuple[object, ...]:
    return case.lesions, case.rois, case.diameters, case.absent


def select_lesion_after_split(before: Case, after: Case, selected: str, visit: Visit) -> str:
    """Return `selected`, or a lesion that received its core at `visit` if it kept none."""
    if selected in after.list_lesions(visit):
        return selected
    previous = before.list_lesions(visit)
    return next((k for k in after.list_lesions(visit) if k not in previous), selected)
