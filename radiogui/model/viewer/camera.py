"""Model zoom and pan. Panes of one plane share a camera, and therefore a scale."""

from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.imaging.slicing import DisplayStack, SlicePlane
from radiogui.model.viewer.frames import FrameGraph, SeriesPoint

_ZOOM_RANGE = (0.25, 32.0)


@dataclass(frozen=True, eq=False)
class Projection:
    """The map from section pixels to screen pixels: screen = pixel * scale + offset."""

    scale: np.ndarray
    offset: np.ndarray
    px_per_mm: float

    def to_screen(self, pixels: np.ndarray) -> np.ndarray:
        return pixels * self.scale + self.offset

    def to_pixel(self, screen: np.ndarray) -> np.ndarray:
        return (screen - self.offset) / self.scale


@dataclass(frozen=True, eq=False)
class Camera:
    centre: SeriesPoint
    field_mm: np.ndarray  # the width and height that just fit a pane at a zoom of one
    zoom: float = 1

    @classmethod
    def from_stack(cls, series: str, stack: DisplayStack) -> Camera:
        return cls(
            SeriesPoint(series, stack.grid.centre), (stack.grid.spacing_mm * stack.grid.shape)[:2]
        )

    def zoom_by(self, factor: float) -> Camera:
        return replace(self, zoom=float(np.clip(self.zoom * factor, *_ZOOM_RANGE)))

    def compute_projection(
        self, frames: FrameGraph, series: str, section: SlicePlane, size_px: np.ndarray
    ) -> Projection:
        px_per_mm = self.zoom * float(np.min(np.maximum(size_px, 1) / self.field_mm))
        scale = section.spacing_mm * px_per_mm
        centre = section.to_pixel(frames.map_point(self.centre, series))
        return Projection(scale, size_px / 2 - centre * scale, px_per_mm)
