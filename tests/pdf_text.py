"""Extract text from a PDF path or bytes with PDFium, collapsing white space."""

import unicodedata

import pypdfium2


def extract_pdf_pages(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def extract_pdf_text(pdf):
    return " ".join(extract_pdf_pages(pdf))


def strip_spacing(text):
    """Remove the spaces and invisible breaks that typesetting may add to a long word."""
    return "".join(c for c in text if not c.isspace() and unicodedata.category(c) != "Cf")
