"""Define window and level, and the units in which values are displayed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radiogui.core.records import Role

_DOUBLING_DISTANCE_PX = 200


class DisplayWindow(NamedTuple):
    """The values displayed as black and as white, in physical units."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def level(self) -> float:
        return (self.low + self.high) / 2

    def apply_drag(self, right_px: float, down_px: float) -> DisplayWindow:
        """Widen by ``right_px`` and raise the level by ``down_px``, relative to the width."""
        half_width = self.width / 2 * 2 ** float(np.clip(right_px / _DOUBLING_DISTANCE_PX, -6, 6))
        level = self.level + self.width * down_px / (2 * _DOUBLING_DISTANCE_PX)
        half_width = max(half_width, 1e-5 * abs(level), 1e-9)
        return DisplayWindow(level - half_width, level + half_width)


@dataclass(frozen=True)
class DisplayUnits:
    scale: float = 1  # from physical to displayed units
    symbol: str = ""

    @classmethod
    def from_role(cls, role: Role) -> DisplayUnits:
        return cls(1e6, "×10⁻⁶ mm²/s") if role is Role.ADC else cls()

    def format_value(self, value: float, window: DisplayWindow) -> str:
        return f"{value * self.scale:z.{self.count_decimals(window)}f}".replace("-", "−")

    def count_decimals(self, window: DisplayWindow) -> int:
        """Return the decimals needed to resolve about a hundredth of ``window``."""
        return int(np.clip(np.ceil(1.7 - np.log10(window.width * self.scale)), 0, 9))


PRESET_NAMES = ("Default", "Automatic", "High contrast", "Wide")
# Default, high contrast and wide, for maps whose values mean the same on every scanner.
_FIXED_WINDOWS = {
    Role.ADC: (DisplayWindow(0, 3e-3), DisplayWindow(0.4e-3, 1.6e-3), DisplayWindow(0, 4e-3)),
    Role.FA: (DisplayWindow(0, 0.9), DisplayWindow(0, 0.5), DisplayWindow(0, 1)),
}


def compute_presets(
    values: np.ndarray, role: Role, stored: tuple[float, float] | None
) -> dict[str, DisplayWindow]:
    """Return the windows by preset name. A valid ``stored`` window is the default."""
    auto = DisplayWindow(*compute_percentile_window(values))
    default, narrow, wide = _FIXED_WINDOWS.get(role) or (
        auto,
        DisplayWindow(auto.low + 0.2 * auto.width, auto.high - 0.15 * auto.width),
        DisplayWindow(auto.low, auto.high + 0.6 * auto.width),
    )
    if stored and stored[1] > stored[0]:
        default = DisplayWindow(*stored)
    return dict(zip(PRESET_NAMES, (default, auto, narrow, wide), strict=True))


def compute_percentile_window(values: np.ndarray) -> tuple[float, float]:
    """Return (low, high) from percentiles of ``values``, for a series with no stored window."""
    stride = max(round((values.size / 50_000) ** (1 / values.ndim)), 1)
    sample = values[tuple(slice(None, None, stride if n > stride else 1) for n in values.shape)]
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return 0.0, 1.0
    tissue = sample[sample != 0]  # a stripped or padded image is mostly zeros
    low = float(np.percentile(sample, 0.5))
    high = float(np.percentile(tissue, 99.7)) if tissue.size else low
    return (low, high) if high > low else (low - 1, low + 1)
