"""Write a classifier's model card, or its external evaluation, as a PDF."""

from pathlib import Path

from radiogui import DISCLAIMER, __version__
from radiogui.core.card import SummarySheet
from radiogui.report.charts import build_chart
from radiogui.report.document import (
    Block,
    Document,
    FigureGrid,
    Heading,
    PanelBlock,
    Paper,
    RowsBlock,
    TextBlock,
)
from radiogui.report.typst_compiler import compile_pdf, save_pdf


def write_card(sheet: SummarySheet, path: Path, paper: Paper = "a4") -> None:
    blocks: list[Block] = []
    if sheet.warnings:
        blocks.append(
            PanelBlock("Read this first", "warning", [TextBlock(t) for t in sheet.warnings])
        )
    for section in sheet.sections:
        blocks += [Heading(section.heading), RowsBlock(list(section.rows))]
    if sheet.plots:
        blocks += [Heading("Plots"), FigureGrid([build_chart(plot) for plot in sheet.plots], 2)]
    document = Document(
        title="Classifier card",
        name=sheet.title,
        identifiers=[sheet.subtitle],
        origin="",
        stamp="CLASSIFIER CARD",
        warning="",
        footer=f"{DISCLAIMER} radiogui {__version__}",
        blocks=blocks,
        paper=paper,
    )
    save_pdf(compile_pdf(document), path)
