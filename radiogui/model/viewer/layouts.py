"""Assign images to panes for each layout."""

from dataclasses import dataclass
from enum import Enum

from radiogui.core.case import Case
from radiogui.core.grid import Plane
from radiogui.core.records import Role, Visit
from radiogui.model.viewer.sources import (
    ImageSource,
    find_matching_source,
    find_role_source,
    list_sources,
)

_FOUR_SEQUENCES = (Role.T1C, Role.FLAIR, Role.T2, Role.ADC)


class PaneLayout(Enum):
    ONE = "One series"
    SEQUENCES = "Four sequences"
    PLANES = "Three planes"
    PRIOR = "Current over prior"


@dataclass(eq=False)
class Pane:
    source: ImageSource
    cell: tuple[int, int, int, int] = (0, 0, 1, 1)  # row, column, rows and columns spanned
    plane: Plane | None = None  # None is the series' reading plane
    overlay: ImageSource | None = None


def create_panes(
    layout: PaneLayout, case: Case, visit: Visit, prior: Visit | None, primary: ImageSource
) -> list[Pane]:
    """Create the panes of ``layout``. The single-series layouts show ``primary``."""
    if layout is PaneLayout.ONE:
        return [Pane(primary)]
    if layout is PaneLayout.PLANES:
        return [
            Pane(primary, (0, 0, 2, 1), Plane.AXIAL),
            Pane(primary, (0, 1, 1, 1), Plane.CORONAL),
            Pane(primary, (1, 1, 1, 1), Plane.SAGITTAL),
        ]
    current = _select_sequences(case, visit)
    if layout is PaneLayout.PRIOR and prior:
        pairs = [
            (source, prior_source)
            for source in current
            if (prior_source := find_matching_source(source, case, prior))
        ]
        return [
            Pane(source, (row, column, 1, 1))
            for column, pair in enumerate(
                pairs[:2] or [(current[0], _select_sequences(case, prior)[0])]
            )
            for row, source in enumerate(pair)
        ]
    if len(current) == 3:
        cells = [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)]
        return [Pane(source, cell) for source, cell in zip(current, cells, strict=True)]
    return [Pane(source, (index // 2, index % 2, 1, 1)) for index, source in enumerate(current)]


def list_comparison_visits(case: Case, visit: Visit) -> list[Visit]:
    """List the other viewable visits: the earlier ones, latest first, then the later."""
    return list(filter(case.find_reference_series, case.patient.list_other_visits(visit)))


def _select_sequences(case: Case, visit: Visit) -> list[ImageSource]:
    """Select T1c, FLAIR, T2 and ADC, substituting other series for any that are missing."""
    preferred = [
        source for role in _FOUR_SEQUENCES if (source := find_role_source(case, visit, role))
    ]
    fallbacks = [source for source in list_sources(case, visit) if source.map is None]
    if len(preferred) > 1:  # omit series without a role, such as localizers
        fallbacks = [source for source in fallbacks if source.get_role(case) is not Role.OTHER]
    return list(dict.fromkeys(preferred + fallbacks))[:4]
