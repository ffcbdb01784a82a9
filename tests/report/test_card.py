from radiogui.core.card import SheetSection, SummarySheet
from radiogui.core.plots import Plot, Trace
from radiogui.report.card import write_card
from tests.pdf_text import extract_pdf_text, strip_spacing

PLOT = Plot("Where it lies", "Score", "Count", (Trace("line", (1, 2), (3, 1)),))


def test_write_card_prints_all_sheet_content(tmp_path):
    feature = "flair.R0.67.scale2.lloyd.64.glszm.large_zone_high_grey_level_emphasis"
    sheet = SummarySheet(
        "Ours", "For a site", ("Beware.",), (SheetSection("Used", ((feature, "80%"),)),), (PLOT,)
    )
    write_card(sheet, tmp_path / "card.pdf")
    text = strip_spacing(extract_pdf_text(tmp_path / "card.pdf"))
    for expected in ("Ours", "For a site", "Beware.", feature, "80%", PLOT.title, "medical device"):
        assert strip_spacing(expected) in text
