"""Doubts about series roles, and the reader's answers to them."""

from collections.abc import Sequence

from radiogui.core.case import Case
from radiogui.core.errors import ParameterError
from radiogui.core.records import Role, Series, Visit


def get_open_doubt(case: Case, series: Series) -> str:
    """Return the doubt about the role of ``series``; empty once the reader has chosen a role."""
    is_answered = series.uid in case.roles or series.uid in case.chosen.values()
    return "" if is_answered else series.role_warning


def is_in_use(case: Case, visit: Visit, series: Series) -> bool:
    role = case.get_role(series)
    return role is not Role.OTHER and case.find_series(visit, role) == series


def list_doubtful_series(case: Case, visit: Visit) -> list[Series]:
    """Return the series in use at ``visit`` whose role the reader should confirm."""
    return [s for s in visit.series if get_open_doubt(case, s) and is_in_use(case, visit, s)]


def assign_roles(case: Case, visit: Visit, assignments: Sequence[str]) -> Case:
    """Apply each ``SERIES=ROLE`` in ``assignments`` to ``visit``.

    SERIES is a series number, description or UID. Raises ``InputError`` unless it matches exactly
    one readable series and ROLE is a role.
    """
    for assignment in assignments:
        selector, _, role = (part.strip().casefold() for part in assignment.rpartition("="))
        if not selector or role not in Role:
            raise ParameterError(
                f"`roles` {assignment} must be SERIES=ROLE, with a ROLE of {', '.join(Role)}.",
                roles="--role",
            )
        matches = [
            series
            for series in visit.series
            if series.grid
            and selector in map(str.casefold, (str(series.number), series.description, series.uid))
        ]
        if len(matches) != 1:
            labels = "; ".join(series.label for series in visit.series if series.grid)
            count = "More than one series" if matches else "No series"
            raise ParameterError(
                f"{count} matches `roles` {assignment} ({labels}).", roles="--role"
            )
        case = case.with_role(visit, matches[0], Role(role))
    return case
