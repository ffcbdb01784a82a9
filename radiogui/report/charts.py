"""Convert a ``Plot`` to a report chart, with normalised coordinates and print colours."""

import math

import numpy as np

from radiogui.core.plots import Plot, Tone, Trace
from radiogui.report.document import Chart, ChartMarks, Tick

# Okabe and Ito's colours, which readers with any common colour deficiency can tell apart.
TONE_COLOURS: dict[Tone, str] = {
    "first": "#d55e00",
    "second": "#0072b2",
    "third": "#009e73",
    "patient": "#111111",
    "muted": "#8a94a0",
}
_MAX_MARKERS = 12  # a longer line is a curve, and its points are not marked


class ChartAxis:
    """An axis that spans all ``values`` and ``ticks`` with a margin, normalised from 0 to 1."""

    def __init__(self, values: list[float], ticks: tuple[tuple[float, str], ...]) -> None:
        finite = [v for v in (*values, *(value for value, _ in ticks)) if math.isfinite(v)] or [0]
        low, high = min(finite), max(finite)
        is_constant = math.isclose(low, high)
        margin = (abs(high) / 10 or 1) if is_constant else (high - low) * 0.06
        self._low, self._high = low - margin, high + margin
        self.ticks: list[Tick] = [
            (self.normalise_value(value), label) for value, label in ticks or self._generate_ticks()
        ]

    def normalise_value(self, value: float) -> float:
        return float(value - self._low) / self.span

    @property
    def span(self) -> float:
        return float(self._high - self._low)

    def _generate_ticks(self) -> list[tuple[float, str]]:
        unit = 10 ** math.floor(math.log10(self.span / 6))
        step = next(unit * n for n in (1, 2, 5, 10) if self.span / (unit * n) <= 6)
        steps = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        return [(n * step, f"{n * step:.8g}".replace("-", "−")) for n in steps]


def build_chart(plot: Plot) -> Chart:
    thickness = _compute_bar_thickness(plot)
    extents = [_compute_extent(trace, thickness) for trace in plot.traces]
    x_axis = ChartAxis([x for xs, _ in extents for x in xs], plot.x_ticks)
    y_axis = ChartAxis([y for _, ys in extents for y in ys], plot.y_ticks)
    legend = {trace.label: TONE_COLOURS[trace.tone] for trace in plot.traces if trace.label}
    return Chart(
        plot.title,
        plot.caption,
        [(colour, label) for label, colour in legend.items()],
        plot.x_label,
        plot.y_label,
        x_axis.ticks,
        y_axis.ticks,
        x_axis.normalise_value(0),
        [_build_marks(trace, x_axis, y_axis, thickness) for trace in plot.traces],
    )


def _compute_bar_thickness(plot: Plot) -> float:
    centres = [y for trace in plot.traces if trace.kind == "hbars" for y in trace.y]
    gaps = np.diff(np.unique(centres))
    return 0.8 * float(gaps.min() if gaps.size else 1)


def _compute_extent(trace: Trace, thickness: float) -> tuple[list[float], list[float]]:
    """Return the x and y values that the axes must span."""
    if trace.kind != "hbars":
        return list(trace.x), list(trace.y)
    return [0, *trace.x], [
        y + offset for y in trace.y for offset in (-thickness / 2, thickness / 2)
    ]


def _build_marks(
    trace: Trace, x_axis: ChartAxis, y_axis: ChartAxis, thickness: float
) -> ChartMarks:
    match trace.kind:
        case "hbars":
            size = min(thickness / y_axis.span, 0.18)
        case "line":
            size = 2 if len(trace.x) <= _MAX_MARKERS else 0
        case _:
            size = 4 if trace.tone == "patient" else 1.5 if len(trace.x) > _MAX_MARKERS else 2.5
    pairs = zip(trace.x, trace.y or [0] * len(trace.x), strict=True)
    finite = [(x, y) for x, y in pairs if math.isfinite(x + y)]
    xs = [x_axis.normalise_value(x) for x, _ in finite]
    ys = [y_axis.normalise_value(y) for _, y in finite]
    return ChartMarks(trace.kind, TONE_COLOURS[trace.tone], xs, ys if trace.y else [], size)
