"""Render key images and a method's pictures as SVG, with raster pixels and vector outlines."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.diameters import Line
from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Picture
from radiogui.core.volume import Mask, Volume
from radiogui.report.charts import TONE_COLOURS
from radiogui.report.document import SliceFigure

OUTLINE_STYLES = {  # the outermost first, so that the core is drawn on top
    RoiKind.WHOLE: ("#2fc7a5", "Whole lesion"),
    RoiKind.CAVITY: ("#a99bff", "Cavity"),
    RoiKind.CORE: ("#ff6a45", "Core"),
}
DIAMETER_STYLE = ("#35a7ff", "Diameters")
_REFERENCE_COLOUR = "#ffe14d"
_MAX_TILT = 0.1  # of its length, at either end: a line so tilted is foreshortened by 2%
_FIGURE_WIDTH_PX = 400  # across a figure of about 42 mm: 240 to the inch


@dataclass(frozen=True, eq=False)
class KeyImage:
    """A windowed slice with overlays. Coordinates are in mm from the top left of ``grey``."""

    title: str
    grey: np.ndarray  # (rows, columns) of uint8, as displayed
    size_mm: tuple[float, float]  # width, height
    edges: tuple[str, str, str, str]  # the letters at the left, top, right and bottom
    outlines: Mapping[RoiKind, np.ndarray]  # line segments (n, 2 ends, xy)
    diameters: np.ndarray  # line segments (n, 2 ends, xy)
    caption: str = ""
    reference: np.ndarray | None = None  # line segments round the rCBV reference region


def build_key_image(
    title: str,
    volume: Volume,
    section: SlicePlane,
    window: tuple[float, float],
    rois: Mapping[RoiKind, Mask],
    diameters: tuple[Line, ...] = (),
    caption: str = "",
    reference: Mask | None = None,
) -> KeyImage:
    """Render ``section`` of ``volume`` with ROI outlines and the ``diameters`` that lie in it."""
    low, high = window
    values = np.nan_to_num(
        (section.sample_image(volume, fill_value=low) - low) / ((high - low) or 1)
    )
    ends = [(line.start, line.end) for line in diameters if _is_in_slice(section, line)]
    width_mm, height_mm = (section.spacing_mm * section.grid.shape[:2]).tolist()

    def to_mm(pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5) * section.spacing_mm

    return KeyImage(
        title,
        np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8),
        (width_mm, height_mm),
        section.edge_labels,
        {kind: to_mm(section.trace_outline(rois[kind])) for kind in OUTLINE_STYLES if kind in rois},
        to_mm(section.to_pixel(np.reshape(ends, (-1, 2, 3)))),
        caption,
        to_mm(section.trace_outline(reference)) if reference else None,
    )


def _is_in_slice(section: SlicePlane, line: Line) -> bool:
    """Test whether ``line`` is in the slice, allowing for the tilt of another series' plane."""
    slices = np.abs(section.grid.to_index((line.start, line.end))[:, 2]).max()
    return bool((slices - 0.5) * section.grid.spacing_mm[2] <= _MAX_TILT * line.length_mm)


def build_key_figure(image: KeyImage) -> SliceFigure:
    lines = [(OUTLINE_STYLES[kind][0], segments) for kind, segments in image.outlines.items()]
    if image.reference is not None:
        lines.append((_REFERENCE_COLOUR, image.reference))
    svg = _render_svg(image.grey, image.size_mm, [*lines, (DIAMETER_STYLE[0], image.diameters)])
    side_mm = max(image.size_mm)
    bar_mm = next((mm for mm in (50, 20, 10, 5) if mm < side_mm / 3), 1)
    return SliceFigure(
        image.title, image.caption, svg, image.edges, (bar_mm / side_mm, f"{bar_mm} mm")
    )


def build_picture_figure(picture: Picture) -> SliceFigure:
    grey = np.frombuffer(picture.grey, np.uint8).reshape(-1, picture.width)
    square = np.array([[(0, 0), (1, 0)], [(1, 0), (1, 1)], [(1, 1), (0, 1)], [(0, 1), (0, 0)]])
    lines = [(TONE_COLOURS[p.tone], square * p.size + (p.column, p.row)) for p in picture.patches]
    svg = _render_svg(grey, (picture.width, len(grey)), lines)
    return SliceFigure(picture.title, picture.caption, svg, tuple(picture.edges))


def _render_svg(
    grey: np.ndarray, size: tuple[float, float], lines: list[tuple[str, np.ndarray]]
) -> str:
    """Render ``grey`` and ``lines`` at their true aspect ratio, centred in a black square."""
    (width, height), side = size, max(size)
    # Enlarged here because some PDF viewers would show a small image as blocks.
    size_px = [max(round(_FIGURE_WIDTH_PX * extent / side), 1) for extent in size]
    png = io.BytesIO()
    enlarged = Image.fromarray(grey).resize((size_px[0], size_px[1]), Image.Resampling.BICUBIC)
    enlarged.save(png, "PNG", compress_level=0)
    paths = "".join(
        f'<path stroke="{colour}" d="'
        + "".join(f"M{a:.2f} {b:.2f}L{c:.2f} {d:.2f}" for a, b, c, d in segments.reshape(-1, 4))
        + '"/>'
        for colour, segments in lines
    )
    left, top = (width - side) / 2, (height - side) / 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {side} {side}">'
        f'<rect x="{left}" y="{top}" width="{side}" height="{side}"/>'
        f'<image width="{width}" height="{height}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
        f'<g fill="none" stroke-width="{side / 190}" stroke-linecap="round">{paths}</g></svg>'
    )
