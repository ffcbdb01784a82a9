"""Define the graphics drawn over a slice. Coordinates are slice pixels, (x, y)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from radiogui.analysis.imaging.contours import trace_contour
from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.case import RoiKey
from radiogui.core.method_input import RoiKind

ColourRole = RoiKind | Literal["measure", "plain"]
"""The theme maps each role to a colour."""


@dataclass(frozen=True, eq=False)
class ImagePatch:
    """An image that covers part of a slice, not always at the slice's own resolution."""

    values: np.ndarray  # (rows, columns), or with red, green, blue and alpha
    corners: np.ndarray  # the outer top left and bottom right

    @classmethod
    def from_section(cls, section: SlicePlane, crop: SlicePlane, values: np.ndarray) -> ImagePatch:
        outer = np.array([(0, 0), crop.grid.shape[:2]]) - 0.5
        return cls(values, section.to_pixel(crop.to_world(outer)))


@dataclass(frozen=True, eq=False)
class RegionMark:
    inside: ImagePatch
    edge: np.ndarray  # line segments (n, 2 ends, xy)
    colour_role: ColourRole
    style: Literal["edited", "other", "preview"] = "edited"
    label: str = ""
    dashed: bool = False  # an unreviewed proposal

    @classmethod
    def from_section(
        cls,
        section: SlicePlane,
        crop: SlicePlane,
        inside: np.ndarray,
        colour_role: ColourRole,
        style: Literal["edited", "other", "preview"],
    ) -> RegionMark:
        patch = ImagePatch.from_section(section, crop, inside)
        step = crop.spacing_mm / section.spacing_mm
        return cls(
            patch, (trace_contour(inside) + 0.5) * step + patch.corners[0], colour_role, style
        )


@dataclass(frozen=True, eq=False)
class PathMark:
    points: np.ndarray
    colour_role: ColourRole
    closed: bool = False
    handles: bool = False  # its points can be dragged
    label: str = ""


@dataclass(frozen=True, eq=False)
class ClickMark:
    point: np.ndarray
    colour_role: ColourRole
    adds: bool = True


@dataclass(frozen=True, eq=False)
class CircleMark:
    centre: np.ndarray
    radius_mm: float
    colour_role: ColourRole


Mark = RegionMark | PathMark | ClickMark | CircleMark


@dataclass(frozen=True, eq=False)
class ToolGraphics:
    """The graphics of a tool's uncommitted edit on one slice."""

    marks: tuple[Mark, ...] = ()
    replaces: RoiKey | str | None = None  # the ROI or ruler that ``marks`` are drawn instead of
    colours: np.ndarray | None = None  # an RGBA overlay on the slice's pixels
