"""Define the user input to lesion segmentation. Points are in LPS millimetres."""

from dataclasses import dataclass

from radiogui.core.diameters import Line
from radiogui.core.grid import Point, to_point
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask


@dataclass(frozen=True)
class Seed:
    """A segmentation seed: one of ``line``, ``point`` and ``prior``, plus corrective clicks."""

    point: Point | None = None  # anywhere in the core: its rim or its necrosis
    line: Line | None = None  # across the core from edge to edge, in any plane
    include: tuple[Point, ...] = ()
    exclude: tuple[Point, ...] = ()
    prior: Mask | None = None  # the core at another visit, transformed to this visit's frame
    target: RoiKind = RoiKind.CORE  # the ROI that the clicks correct; CAVITY segments only that

    @property
    def location(self) -> Point | None:
        """The midpoint of ``line`` if there is one, else ``point``."""
        if self.line is None:
            return self.point
        return to_point(self.line.midpoint)
