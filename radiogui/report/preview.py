"""Render the pages of a PDF as images."""

import threading
from contextlib import closing

import numpy as np
import pypdfium2

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe


def render_pages(pdf: bytes, width_px: int, max_pages: int) -> tuple[list[np.ndarray], int]:
    """Return up to ``max_pages`` pages as RGB (rows, columns, 3), and the total page count."""
    with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(pdf)) as document:
        images = []
        for index in range(min(max_pages, len(document))):
            page = document[index]
            with closing(page.render(width_px / page.get_width(), rev_byteorder=True)) as bitmap:
                images.append(bitmap.to_numpy().copy())
        return images, len(document)
