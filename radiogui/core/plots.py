"""Describe plots as data, so that the GUI and the report render the same content."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["first", "second", "third", "patient", "muted"]
"""`first` and `second` are a question's two verdicts. Each renderer picks the colours."""


@dataclass(frozen=True)
class Trace:
    """One data series of a plot.

    ``hbars`` extend from zero to x at each y. ``vline`` marks each x and ``vband`` shades from x[0]
    to x[1]; neither uses y.
    """

    kind: Literal["points", "line", "hbars", "vline", "vband"]
    x: tuple[float, ...]
    y: tuple[float, ...] = ()
    label: str = ""  # for the legend
    tone: Tone = "first"


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    traces: tuple[Trace, ...]
    x_ticks: tuple[tuple[float, str], ...] = ()  # automatic if empty
    y_ticks: tuple[tuple[float, str], ...] = ()
    caption: str = ""


@dataclass(frozen=True)
class Patch:
    row: int
    column: int
    size: int
    tone: Tone


@dataclass(frozen=True)
class Picture:
    """A display-ready greyscale image with square pixels and outlined patches."""

    title: str
    width: int
    grey: bytes  # 8 bits, row by row from the top
    patches: tuple[Patch, ...] = ()
    edges: str = "RALP"  # orientation labels: left, top, right, bottom
    caption: str = ""
