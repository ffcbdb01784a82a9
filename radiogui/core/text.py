"""Normalise user-entered text for comparison, printing and file names."""

import re
from unicodedata import normalize

_MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "?", "–", "—")


def fold_case(text: str) -> str:
    """Return `text` in one letter case and one Unicode form, for comparison."""
    return normalize("NFKC", text).casefold()


def normalise_text(text: str) -> str:
    """Return ``text`` case-folded, without whitespace, underscores, dots or hyphens."""
    return re.sub(r"[\s_.\-\u200b\ufeff]+", "", normalize("NFKC", text)).casefold()


def is_blank(cell: str, *extra_markers: str) -> bool:
    """Return whether ``cell`` is a usual missing-value marker or one of ``extra_markers``."""
    return normalise_text(cell) in (*_MISSING_VALUES, *extra_markers)


def replace_unprintable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def slugify(text: str, max_length: int) -> str:
    """Join the alphanumeric runs of ``text`` with underscores, truncated to ``max_length``."""
    return "_".join(re.findall(r"[^\W_]+", text))[:max_length].rstrip("_")


def format_volume_ml(volume_ml: float) -> str:
    """Format ``volume_ml`` without its unit: two decimals under 1 mL, otherwise one."""
    return f"{volume_ml:.{2 if volume_ml < 1 else 1}f}"
