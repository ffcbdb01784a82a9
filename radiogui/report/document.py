"""Document blocks that ``layout.typ`` typesets, never interpreting their text as markup."""

from typing import Literal

from msgspec import Struct

Paper = Literal["a4", "letter"]
TextStyle = Literal["plain", "strong", "muted", "warning", "software", "reader"]
LegendEntry = tuple[str, str]  # colour, label
Tick = tuple[float, str]  # position along the axis from 0 to 1, label


class ChartMarks(Struct):
    """A `Trace` whose x and y run from 0 to 1 across the plot, from its bottom left."""

    kind: str
    colour: str
    x: list[float]
    y: list[float]
    size: float  # a point's radius in pt, or a bar's thickness as a fraction of the plot


class Chart(Struct, tag="chart"):
    title: str
    caption: str
    keys: list[LegendEntry]
    x_label: str
    y_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    zero: float  # where bars start
    marks: list[ChartMarks]


class SliceFigure(Struct, tag="slice"):
    title: str
    caption: str
    svg: str  # square, and holds no text
    edges: tuple[str, ...]  # the letters at the left, top, right and bottom
    scale: Tick | None = None  # the scale bar, as a fraction of the width


class FigureGrid(Struct, tag="figures"):
    figures: list[Chart | SliceFigure]
    columns: int
    keys: list[LegendEntry] = []


class Heading(Struct, tag="heading"):
    text: str
    level: int = 1


class TextBlock(Struct, tag="text"):
    text: str
    look: TextStyle = "plain"


class RowsBlock(Struct, tag="rows"):
    rows: list[tuple[str, str]]  # label, text


class ValuesBlock(Struct, tag="values"):
    """Short measurements, two to a line."""

    rows: list[tuple[str, str]]  # label, value with its unit


class TableBlock(Struct, tag="table"):
    """A table whose first column takes the remaining width."""

    header: list[str]
    rows: list[list[str]]


class EvidenceRow(Struct):
    method: str
    verdict: list[TextBlock]
    basis: TextBlock


class AnswerBlock(Struct, tag="answer"):
    label: str
    headline: str
    details: list[TextBlock]
    evidence: list[EvidenceRow] = []  # a table between the headline and the details


class PanelBlock(Struct, tag="panel"):
    title: str
    look: TextStyle
    blocks: list[Block]


Block = (
    Heading
    | TextBlock
    | RowsBlock
    | ValuesBlock
    | TableBlock
    | AnswerBlock
    | PanelBlock
    | FigureGrid
)


class Document(Struct):
    """A PDF's content. All fields that are printed, except ``blocks``, repeat on every page."""

    title: str  # also the PDF metadata title, so it must not identify the patient
    name: str
    identifiers: list[str]
    origin: str
    stamp: str
    warning: str
    footer: str
    blocks: list[Block]
    paper: Paper = "a4"
    dated: bool = True  # if False, the metadata creation date is 1970
