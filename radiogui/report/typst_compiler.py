"""Compile a document to PDF with Typst, which shapes every script and embeds its fonts."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import typst

from radiogui.core.errors import StorageError
from radiogui.io.atomic_write import write_atomically
from radiogui.io.directories import get_resource_path
from radiogui.report.document import Document

_LAYOUT_PATH = Path(__file__).with_name("layout.typ")


def compile_pdf(document: Document) -> bytes:
    """Compile ``document`` to archival PDF/A-2u with the bundled fonts.

    That standard forbids missing glyphs. Only on failure are system fonts used for a plain PDF,
    because searching them holds the GIL and blocks the GUI thread.
    """
    # A name from a file name in another encoding contains surrogates, which UTF-8 cannot encode.
    blocks = json.dumps(msgspec.to_builtins(document), ensure_ascii=False).encode(errors="replace")
    run_typst: Callable[..., Any] = partial(
        typst.compile,
        _LAYOUT_PATH.read_bytes(),
        root=get_resource_path("fonts"),
        sys_inputs={"document": blocks.decode()},
        timestamp=None if document.dated else 0,
    )
    try:
        return run_typst(font_paths=_load_fonts(with_system=False), pdf_standards="a-2u")
    except typst.TypstError:
        return run_typst(font_paths=_load_fonts(with_system=True))


def save_pdf(pdf: bytes, path: Path) -> None:
    """Write ``pdf`` atomically. Raises ``StorageError`` if ``path`` is another kind of file."""
    with write_atomically(path) as temp_path:
        if path.suffix.lower() != ".pdf" and path.is_file() and path.stat().st_size:
            with path.open("rb") as existing:
                if existing.read(4) != pdf[:4]:
                    raise StorageError(f"{path} exists and is not a PDF, so it was left alone.")
        temp_path.write_bytes(pdf)


@cache
def _load_fonts(with_system: bool) -> typst.Fonts:
    return typst.Fonts(with_system, False, [get_resource_path("fonts")])
