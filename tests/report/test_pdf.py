import datetime as dt
import re
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.case import Opinion
from radiogui.core.errors import StorageError
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Patch, Picture, Plot, Trace
from radiogui.core.results import Evidence, Measurement, Probability, Provenance, Result
from radiogui.report.data import (
    LesionReading,
    Reading,
    ReportedFinding,
    ReportedIdentity,
    ReportedSize,
)
from radiogui.report.pdf import build_report_document, write_report
from radiogui.report.typst_compiler import compile_pdf
from tests.pdf_text import extract_pdf_pages, extract_pdf_text, strip_spacing

DAY = dt.date(2026, 3, 1)
KINDS = ("points", "line", "hbars")
PLOT = Plot(
    "Where it lies",
    "Score",
    "Count",
    (
        *(Trace(kind, (1, 2, 3), (3, 1, 2), kind) for kind in KINDS),
        Trace("vline", (2,)),
        Trace("vband", (1, 2)),
    ),
)
RESULT = Result(
    "gbm-met",
    "core-oedema",
    Evidence.TRAINED,
    "gbm",
    "It was right before.",
    Probability("gbm", 0.9, (0.8, 0.95)),
    Provenance("Ours", "v7-abc", "167 patients", "AUC 0.88"),
    caveats=("Assumes one mass.",),
    plots=(PLOT,),
    pictures=(Picture("Patches", 4, bytes(range(12)), (Patch(0, 1, 2, "first"),)),),
)
LESION = LesionReading(
    "Lesion 1",
    "left",
    "frontal lobe",
    ReportedSize("2026-03-01", {RoiKind.CORE: 12.34}, (31.2, 9.6), False),
    findings=(ReportedFinding(RESULT, "Core and oedema", "An 2021"),),
)
READING = Reading(
    ReportedIdentity("Test^Synthetic", "T-42", facility="Nowhere"), DAY, lesions=(LESION,)
)
NAMES = [
    "山田 太郎 やまだ 𠮷 王小东",
    "홍길동",
    "محمد عبد الرحمن",
    "שרה כהן",
    "श्रीकृष्ण द्विवेदी",
    "முருகன்",
    "সুব্রত",
    "สมชาย น้ำใจ",
    "Дмитрий Ψαρράς",
    "Nguyễn Thị Łukasz O'Neill-Müller",
]
MARKUP = [
    "<b>bold</b> &amp; <img src='x'/>",
    '#text(red)[x] *a* _b_ $x^2$ `c` @d <e> \\ // f /* g */ -- ... "h"',
    "= Heading ] } ) %s {0}",
    "≥ 25% → ±3 µm 10⁻³",
]


def render_pdf(reading, paper="a4"):
    return compile_pdf(build_report_document(reading, paper))


def make_reading(impression, **changes):
    return replace(READING, opinion=Opinion(impression), **changes)


def test_report_has_verdict_and_impression_on_first_half_page():
    page = pypdfium2.PdfDocument(render_pdf(make_reading("Probably a glioma.")))[0]
    top = " ".join(page.get_textpage().get_text_bounded(bottom=page.get_height() / 2).split())
    for expected in (
        "Left frontal lobe",
        "31.2 × 9.6 mm",
        "12.3 mL",
        "Favours glioblastoma",
        "Probably a glioma.",
    ):
        assert expected in top
    assert "Likelihood ratio 9.0. Trained on real patients. 167 patients" in top


def test_report_result_lists_cohort_performance_version_and_limits():
    text = extract_pdf_text(render_pdf(READING))
    for expected in ("167 patients", "AUC 0.88", "v7-abc", "Assumes one mass.", "Where it lies"):
        assert expected in text


@pytest.mark.parametrize(
    ("paper", "size_pt", "final", "synthetic"),
    [("a4", (595.3, 841.9), True, True), ("letter", (612, 792), False, False)],
)
def test_report_repeats_identity_and_status_on_every_page(paper, size_pt, final, synthetic):
    pdf = render_pdf(make_reading("word " * 3000, final=final, synthetic=synthetic), paper)
    pages = extract_pdf_pages(pdf)
    assert pypdfium2.PdfDocument(pdf)[0].get_size() == pytest.approx(size_pt, abs=0.1)
    assert len(pages) > 3
    assert " ".join(pages).count("word") == 3000
    for number, page in enumerate(pages, 1):
        for expected in ("Test Synthetic", "T-42", "Nowhere", "Not a medical device"):
            assert expected in page
        assert f"Page {number} of {len(pages)}" in page
        assert ("FINAL" in page, "DRAFT" in page) == (final, not final)
        assert ("SYNTHETIC PATIENT" in page) == synthetic


@pytest.mark.parametrize("name", NAMES)
def test_report_name_in_any_script_uses_bundled_fonts(name, poppler):
    pdf = render_pdf(replace(READING, identity=ReportedIdentity(name, "1")))
    assert b"pdfaid:part" in pdf  # only with shipped fonts, and no glyph missing
    assert strip_spacing(name) in strip_spacing(poppler("pdftotext", pdf, "-"))
    fonts = poppler("pdffonts", pdf).splitlines()[2:]
    assert fonts
    assert all(re.search("yes +yes +yes", font) for font in fonts)  # embedded, subset, Unicode


@pytest.mark.parametrize("markup", MARKUP)
def test_report_prints_markup_literally(markup):
    plot = replace(PLOT, title=markup)
    finding = ReportedFinding(replace(RESULT, plots=(plot,)), "", "")
    reading = make_reading(
        markup,
        identity=ReportedIdentity("x", "1", facility=markup),
        history=History(histology=markup),
        lesions=(replace(LESION, name=markup, findings=(finding,)),),
    )
    pages = extract_pdf_pages(render_pdf(reading))
    assert strip_spacing(" ".join(pages)).count(strip_spacing(markup)) == 5 + len(pages)


def test_report_long_text_is_complete_and_within_margins():
    long_text = "Q" * 700
    reading = make_reading(
        f"{long_text}\n\n\t{'Q ' * 700}",
        identity=ReportedIdentity("W" * 5000, "W" * 64, facility="W" * 64, accession="W" * 16),
        history=History(histology=long_text),
        lesions=(replace(LESION, name=long_text, findings=()),),
    )
    pdf = render_pdf(reading)
    assert extract_pdf_text(pdf).count("Q") == 5 * 700
    for page in pypdfium2.PdfDocument(pdf):
        text = page.get_textpage()
        left, bottom, right, top = np.array([text.get_rect(n) for n in range(text.count_rects())]).T
        assert min(left.min(), bottom.min()) > 20
        assert right.max() < page.get_width() - 40
        assert top.max() < page.get_height() - 20


@given(st.text(st.characters(codec=None), max_size=40))
def test_report_compiles_with_arbitrary_text(text):
    reading = make_reading(
        text, identity=ReportedIdentity(text, text), lesions=(LesionReading(text),)
    )
    assert "Not a medical device" in extract_pdf_pages(render_pdf(reading))[0]


def test_write_report_failure_keeps_old_file_and_removes_temp_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.pdf").write_bytes(b"%PDF old")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(StorageError, match="No space left"):
        write_report(READING, tmp_path / "r.pdf")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"%PDF old"]


def test_write_report_refuses_to_overwrite_non_pdf(tmp_path):
    (tmp_path / "core.nii.gz").write_bytes(b"a mask")
    with pytest.raises(StorageError, match="not a PDF"):
        write_report(READING, tmp_path / "core.nii.gz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"a mask"]


def test_report_glyph_missing_from_bundled_fonts_uses_system_font(poppler):
    inuktitut = "ᐃᓄᒃᑎᑐᑦ"  # in DejaVu Sans, which .ci/run installs
    pdf = render_pdf(make_reading(inuktitut))
    assert b"pdfaid:part" not in pdf
    assert inuktitut in strip_spacing(poppler("pdftotext", pdf, "-"))


def test_report_compiles_with_glyph_missing_from_all_fonts():
    # Unassigned in Unicode.
    text = extract_pdf_text(render_pdf(make_reading("before \u0378 after")))
    assert "before" in text
    assert "after" in text


def test_report_prints_result_shared_by_two_questions_once():
    rule = Result("psp-ttp", "rule", Evidence.PUBLISHED_RULE, "tumour", "Below both groups.")
    own = Result("necrosis", "own", Evidence.PUBLISHED_RULE, "necrosis", "It is hollow.")
    results = rule, own, replace(rule, question="necrosis")
    findings = tuple(ReportedFinding(result, result.method, "") for result in results)
    reading = replace(READING, lesions=(replace(LESION, findings=findings),))
    _, answer = build_report_document(reading).blocks[0].blocks
    assert answer.label.count("?") == 2
    assert (answer.headline, len(answer.evidence)) == ("The evidence conflicts", 2)
    # Once in the summary's table, and once in the method's section.
    assert extract_pdf_text(render_pdf(reading)).count("Below both groups.") == 2


def test_report_prints_technical_measurements_after_their_heading():
    measurements = (
        Measurement("core_t2_contrast_iqr", "T2 contrast", 0.5, "IQRs"),
        Measurement("oedema_volume_ml", "Oedema volume", 20, "mL"),
    )
    finding = ReportedFinding(replace(RESULT, measurements=measurements), "Core and oedema", "")
    text = extract_pdf_text(
        render_pdf(replace(READING, lesions=(replace(LESION, findings=(finding,)),)))
    )
    assert text.index("Oedema volume") < text.index("Technical details") < text.index("T2 contrast")
