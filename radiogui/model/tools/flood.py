"""Flood-fill by intensity from a seed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.imaging.slicing import find_normal_axis
from radiogui.core.errors import RoiError
from radiogui.core.grid import to_point
from radiogui.model.tools.region_fill import RegionFillTool
from radiogui.model.tools.target import EditTarget
from radiogui.model.tools.tool import NumberOption, PointerEvent, ToolOption
from radiogui.model.viewer.frames import SeriesPoint
from radiogui.model.viewer.marks import ToolGraphics
from radiogui.model.viewer.state import DisplayedSlice

if TYPE_CHECKING:
    from radiogui.analysis.segmentation.flood_fill import FloodFillResult

_DOUBLING_DISTANCE_PX = 80


class FloodTool(RegionFillTool):
    name, icon, shortcut = "Flood fill", "fill", "F"
    tolerance = 0.0  # in physical units, either side of the seed's value
    _seed: PointerEvent | None = None
    _initial_tolerance: float | None = None

    def get_hint(self) -> str:
        return self.describe_preview() or "Click in the region; drag for more or less."

    def get_seeds(self) -> Sequence[SeriesPoint]:
        return [self._seed.series_point] if self._seed else []

    def clear_seeds(self) -> None:
        self._seed, self.tolerance = None, 0

    def get_options(self) -> Sequence[ToolOption]:
        if not self._seed:
            return self.get_common_options()
        units = self._seed.displayed.image.units
        auto_window = self._seed.displayed.image.presets["Automatic"]
        maximum, decimals = auto_window.width * units.scale * 0.6, units.count_decimals(auto_window)
        tolerance = NumberOption(
            "Tolerance", self, "tolerance", 0, maximum, "", decimals, units.scale
        )
        return [tolerance, *self.get_common_options()]

    def build_graphics(self, displayed: DisplayedSlice, hover: PointerEvent | None) -> ToolGraphics:
        return ToolGraphics(self.build_marks(displayed))

    def on_press(self, pointer: PointerEvent) -> None:
        EditTarget.from_slice(self.viewer, pointer.displayed)
        if pointer.displayed.image.is_colour:
            raise RoiError("A flood fill needs a grey image.")
        self.cancel()
        self._seed, self.adds, self._initial_tolerance = pointer, not pointer.inverted, None
        volume = pointer.displayed.image.volume
        point = to_point(pointer.point)
        axis = self._get_slice_axis(pointer)
        tolerances: list[float] = []

        def fill_without_leak() -> FloodFillResult:
            from radiogui.analysis.segmentation.flood_fill import estimate_tolerance, flood_fill

            tolerances.append(estimate_tolerance(volume, point))
            while (fill := flood_fill(volume, point, tolerances[-1], axis)).leaked and len(
                tolerances
            ) < 12:
                tolerances.append(0.75 * tolerances[-1])
            return fill

        def store_tolerance() -> None:
            self.tolerance = self._initial_tolerance = tolerances[-1]

        self.start_fill(pointer.displayed.source.series, fill_without_leak, store_tolerance)

    def on_drag(self, pointer: PointerEvent) -> None:
        if self._seed and self._initial_tolerance is not None:
            right, down = pointer.screen - self._seed.screen
            min_tolerance = self._seed.displayed.image.presets["Automatic"].width / 1000
            factor = 2 ** float(np.clip((right - down) / _DOUBLING_DISTANCE_PX, -8, 8))
            self.tolerance = max(self._initial_tolerance, min_tolerance) * factor
            self.on_option_changed()

    def on_option_changed(self) -> None:
        if not (seed := self._seed):
            return
        tolerance, axis = self.tolerance, self._get_slice_axis(seed)

        def compute_fill() -> FloodFillResult:
            from radiogui.analysis.segmentation.flood_fill import flood_fill

            return flood_fill(seed.displayed.image.volume, to_point(seed.point), tolerance, axis)

        self.start_fill(seed.displayed.source.series, compute_fill)

    def on_double_click(self, pointer: PointerEvent) -> bool:
        self.cancel()
        return False

    def _get_slice_axis(self, seed: PointerEvent) -> int | None:
        return (
            None
            if self.in_3d
            else find_normal_axis(seed.displayed.image.volume.grid, seed.displayed.section.grid)
        )
