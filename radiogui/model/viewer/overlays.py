"""Build a pane's overlay: a colour map, or the moving image of a registration."""

from dataclasses import dataclass

import numpy as np

from radiogui.analysis.imaging.slicing import SlicePlane
from radiogui.core.case import Case
from radiogui.core.perfusion import BURDEN_CLASSES, classify_burden
from radiogui.core.records import Role, Visit
from radiogui.model.viewer.images import DisplayImage
from radiogui.model.viewer.sources import (
    DerivedMap,
    ImageSource,
    find_colour_fa_source,
    find_perfusion_source,
    find_role_source,
    find_subtraction_source,
)
from radiogui.model.viewer.state import DisplayedSlice, ViewerState
from radiogui.model.viewer.window_level import DisplayWindow

CHECKER_SIZE_MM = 30.0
_COLOUR_MAPS = {Role.RCBV: "turbo", Role.ADC: "viridis"}
_DIRECTION_LEGEND = (("Left–right", "#ff6b6b"), ("Front–back", "#5fdc7c"), ("Up–down", "#6f9bff"))
_BURDEN_COLOURS = ("#4f8dff", "#ffd84a", "#ff4a3d")  # by `BURDEN_CLASSES`, as in the literature
_DIRECTION_GAIN = 1.4  # few voxels reach an FA of 0.7


@dataclass(frozen=True, eq=False)
class Overlay:
    values: np.ndarray  # on the slice's pixels: scalars (NaN is transparent) or RGBA
    opacity: float
    window: DisplayWindow | None = None
    colour_map: str = ""  # as pyqtgraph names them; grey if empty
    title: str = ""
    ticks: tuple[str, ...] = ()  # of the colour bar, from the bottom
    legend: tuple[tuple[str, str], ...] = ()  # text and hexadecimal colour


def get_overlay_choices(case: Case, visit: Visit) -> dict[str, tuple[ImageSource | None, str]]:
    """Return, by name, each overlay's source and the message to show if that is None."""
    roles = (Role.ADC, Role.FA)
    return {
        **{
            derived_map: (find_perfusion_source(case, visit, derived_map), message)
            for derived_map, message in (
                (DerivedMap.RCBV, "This study has no rCBV map or DSC series."),
                (DerivedMap.TUMOUR_BURDEN, "This study has no rCBV map or DSC series."),
                (DerivedMap.SIGNAL_RECOVERY, "Signal recovery needs a raw DSC series."),
            )
        },
        **{
            r.label: (find_role_source(case, visit, r), f"This study has no {r.label}.")
            for r in roles
        },
        DerivedMap.COLOUR_FA: (
            find_colour_fa_source(case, visit),
            "Colour FA needs a raw DTI series.",
        ),
        DerivedMap.SUBTRACTION: (
            find_subtraction_source(case, visit),
            "This needs both a T1c and a T1 series.",
        ),
    }


def build_overlay(viewer: ViewerState, displayed: DisplayedSlice) -> Overlay | None:
    moving = viewer.get_moving_source(displayed.pane)
    source = moving or displayed.pane.overlay
    image = viewer.images.get(source)
    if not (source and image and image.is_complete):
        return None
    frame_transform = viewer.frames.get_transform(displayed.source.series, source.series)
    if not (moving or frame_transform.usable):
        return None
    section = SlicePlane(displayed.section.grid.apply_transform(frame_transform.matrix))
    window = viewer.get_window(source, image)
    name, opacity = source.get_name(viewer.session.case), viewer.display.overlay_opacity
    if image.is_colour:
        colours = render_colour_fa(section, image)
        alpha = np.minimum(colours.max(axis=2, keepdims=True), 85) * 3
        return Overlay(np.dstack([colours, alpha]), opacity, title=name, legend=_DIRECTION_LEGEND)
    values = section.sample_image(image.volume, fill_value=np.nan).astype(np.float32)
    if moving:
        return _build_registration_overlay(
            viewer, displayed, np.where(np.isnan(values), window.low, values), window
        )
    if source.map is DerivedMap.TUMOUR_BURDEN:
        return _build_burden_overlay(values, section, image, opacity)
    floor = window.low + 0.15 * window.width if source.map is DerivedMap.SUBTRACTION else 0
    values[values <= max(floor, window.low + 0.01 * window.width)] = np.nan
    ticks = tuple(
        image.units.format_value(value, window) for value in (window.low, window.level, window.high)
    )
    colour_map = _COLOUR_MAPS.get(source.get_role(viewer.session.case), "inferno")
    return Overlay(values, opacity, window, colour_map, f"{name} {image.units.symbol}", ticks)


def render_colour_fa(section: SlicePlane, image: DisplayImage) -> np.ndarray:
    """Render a slice of colour FA as 8-bit RGB."""
    colours = np.nan_to_num(section.sample_image(image.volume)) * (255 * _DIRECTION_GAIN)
    return np.clip(colours, 0, 255).astype(np.uint8)


def _build_burden_overlay(
    rcbv: np.ndarray, section: SlicePlane, image: DisplayImage, opacity: float
) -> Overlay:
    """Colour the pixels of ``rcbv`` that lie in a lesion by their class of tumour burden."""
    palette = np.array([list(bytes.fromhex(f"{code[1:]}ff")) for code in _BURDEN_COLOURS], np.uint8)
    inside = np.logical_or.reduce([section.sample_image(lesion) > 0 for lesion in image.lesions])
    colours = palette[classify_burden(rcbv)] * (inside & np.isfinite(rcbv))[..., None]
    legend = tuple(
        zip((f"rCBV {label}" for _, label in BURDEN_CLASSES), _BURDEN_COLOURS, strict=True)
    )
    return Overlay(colours, opacity, title=DerivedMap.TUMOUR_BURDEN, legend=legend[::-1])


def _build_registration_overlay(
    viewer: ViewerState, displayed: DisplayedSlice, values: np.ndarray, window: DisplayWindow
) -> Overlay:
    if not viewer.display.checkerboard:
        return Overlay(values, viewer.display.fade, window)
    columns, rows = (
        (np.arange(n) - n / 2) * mm // CHECKER_SIZE_MM % 2
        for n, mm in zip(values.shape[::-1], displayed.section.spacing_mm, strict=True)
    )
    values[rows[:, None] == columns] = np.nan
    return Overlay(values, 1, window)
