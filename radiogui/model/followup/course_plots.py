"""Plot measurements against time, marking the weeks after radiotherapy."""

from collections.abc import Sequence
from dataclasses import dataclass

from radiogui.analysis.response.criteria import PSEUDOPROGRESSION_DAYS
from radiogui.core.history import History, Therapy, Tumour
from radiogui.core.plots import Plot, Tone, Trace
from radiogui.core.records import Visit

_TONES: tuple[Tone, ...] = ("first", "second", "third")


@dataclass(frozen=True)
class MeasurementCurve:
    label: str
    values: Sequence[float | None]  # one per visit


def build_course_plot(
    title: str,
    unit: str,
    curves: Sequence[MeasurementCurve],
    visits: Sequence[Visit],
    history: History,
    baseline: int,
) -> Plot | None:
    """Plot the three highest ``curves``. Return None unless one has at least two values."""
    x_label, xs, irradiated = _compute_time_axis(visits, history)
    series = [
        (curve.label, [(x, y) for x, y in zip(xs, curve.values, strict=True) if y is not None])
        for curve in curves
    ]
    series = [(label, points) for label, points in series if points]
    if not any(len(points) > 1 for _, points in series):
        return None
    caption = ""
    if len(series) > len(_TONES):
        caption = f"The {len(_TONES)} highest of {len(series)} lesions."
        series.sort(key=lambda curve: -max(y for _, y in curve[1]))
    traces = []
    if irradiated and history.tumour is Tumour.GLIOMA and xs[0] <= PSEUDOPROGRESSION_DAYS:
        traces.append(Trace("vband", (0, PSEUDOPROGRESSION_DAYS), (), "First 12 weeks", "muted"))
    baseline_points = []
    for (label, points), tone in zip(series, _TONES, strict=False):
        x, y = zip(*points, strict=True)
        traces.append(Trace("line", x, y, label, tone))
        baseline_points += [point for point in points if point[0] == xs[baseline]]
    if baseline_points:
        x, y = zip(*baseline_points, strict=True)
        traces.append(Trace("points", x, y, "Baseline", "patient"))
    ticks = tuple((x, f"{x:g}") for x in xs) if x_label == "Study" else ()
    return Plot(title, x_label, unit, tuple(traces), ticks, caption=caption)


def _compute_time_axis(visits: Sequence[Visit], history: History) -> tuple[str, list[float], bool]:
    """Return the axis label, each visit's x, and whether x counts days since irradiation."""
    dates = [visit.date for visit in visits if visit.date]
    if len(dates) < len(visits):
        return "Study", [*range(1, len(visits) + 1)], False
    days_since_radiotherapy = history.count_days_since_radiotherapy(dates[-1])
    if days_since_radiotherapy is None:
        return "Days since the first study", [(date - dates[0]).days for date in dates], False
    kind = (
        "radiotherapy" if history.list_courses(Therapy.RADIOTHERAPY, dates[-1]) else "radiosurgery"
    )
    return (
        f"Days since {kind}",
        [days_since_radiotherapy - (dates[-1] - date).days for date in dates],
        True,
    )
