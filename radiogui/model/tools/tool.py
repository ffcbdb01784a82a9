"""Define the tool interface: pointer events in patient coordinates, and options as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radiogui.core.errors import RadioguiError
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import ColourRole, ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice, ViewerState

_HIT_RADIUS_PX = 9  # maximum distance from the pointer to a handle


@dataclass(frozen=True, eq=False)
class PointerEvent:
    displayed: DisplayedSlice
    point: np.ndarray  # LPS mm, in the frame of the series shown
    screen: np.ndarray
    px_per_mm: float
    inverted: bool = False  # Alt is held, or the right button was clicked

    @property
    def series_point(self) -> SeriesPoint:
        return SeriesPoint(self.displayed.source.series, self.point)

    @property
    def hit_radius_mm(self) -> float:
        return _HIT_RADIUS_PX / self.px_per_mm

    def hit_test(self, points: np.ndarray) -> int | None:
        """Return the index of the nearest of ``points`` within the hit radius, or None."""
        distances_mm = np.linalg.norm(np.reshape(points, (-1, 3)) - self.point, axis=1)
        is_hit = distances_mm.size and distances_mm.min() <= self.hit_radius_mm
        return int(distances_mm.argmin()) if is_hit else None


@dataclass(frozen=True)
class NumberOption:
    """A numeric option, bound to the attribute ``name`` of ``owner``."""

    text: str
    owner: object
    name: str
    low: float
    high: float
    unit: str = ""
    decimals: int = 0
    scale: float = 1  # from the attribute to the number shown
    slider: bool = True


@dataclass(frozen=True)
class ToggleOption:
    text: str
    owner: object
    name: str


@dataclass(frozen=True)
class ChoiceOption:
    owner: object
    name: str
    values: tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class SwatchOption:
    """Colours numbered from 1. The bound attribute is the set of selected numbers."""

    owner: object
    name: str
    colours: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class CommandOption:
    text: str
    callback: Callable[[], object]
    blocked: str = ""
    primary: bool = False


ToolOption = NumberOption | ToggleOption | ChoiceOption | SwatchOption | CommandOption


class Tool:
    name: ClassVar[str]
    icon: ClassVar[str]
    shortcut: ClassVar[str]

    def __init__(self, viewer: ViewerState) -> None:
        self.viewer = viewer

    @property
    def is_editing(self) -> bool:
        """Whether an ROI edit has begun, and is neither committed nor cancelled."""
        return False

    def get_hint(self) -> str:
        """Return the instruction for the next step."""
        raise NotImplementedError

    def get_disabled_reason(self) -> str:
        """Return why the tool cannot be selected, or ""."""
        return self.viewer.session.read_only_reason

    def get_options(self) -> Sequence[ToolOption]:
        return ()

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        return ToolGraphics()

    def on_activate(self) -> None:
        """Handle the selection of this tool."""

    def on_deactivate(self) -> None:
        """Commit the pending edit when another tool is selected; undo can revert it."""
        self.accept()

    def on_viewer_changed(self) -> None:
        """Handle a change to the case or the viewer's state."""

    def on_option_changed(self) -> None:
        """Handle a change to one of the tool's options."""

    def on_press(self, pointer: PointerEvent) -> None:
        """Handle a press. Any handler may raise ``RadioguiError``, shown as a notice."""

    def on_drag(self, pointer: PointerEvent) -> None: ...

    def on_release(self, pointer: PointerEvent) -> None: ...

    def on_double_click(self, pointer: PointerEvent) -> bool:
        """Handle a double click, after its first press. Return False to maximise the pane."""
        return False

    def finish_gesture(self) -> None:
        """End the current gesture before the slice, series or ROI changes."""

    def accept(self) -> None: ...

    def cancel(self) -> bool:
        """Discard the pending edit. Return False if there was none."""
        return False

    def undo_click(self) -> None:
        """Remove the last click from the pending edit."""

    def get_colour_role(self, adds: bool) -> ColourRole:
        return self.viewer.roi_kind if adds else "plain"

    def on_error(self, error: Exception) -> None:
        report_error(self.viewer, error)


def report_error(viewer: ViewerState, error: Exception) -> None:
    """Show a ``RadioguiError`` as a non-modal notice; emit any other as a job failure."""
    if isinstance(error, RadioguiError):
        viewer.show_notice(str(error))
    else:
        viewer.session.jobs.failed.emit(error)
