"""Resolve the paths in a table's cells, whichever operating system they were written on."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PureWindowsPath

from radiogui.core.text import fold_case
from radiogui.io.masks.spec import list_spec_splits


class CellPathResolver:
    """Resolve paths relative to the table's directory.

    An absolute path that does not exist is assumed to come from another machine. The prefix that
    all absolute paths share may then be replaced by the table's directory; the rest is always kept.
    """

    def __init__(self, directory: Path, cells: Iterable[str]) -> None:
        self._directory = directory
        absolute = [path for path in map(_parse_path, cells) if path.root]
        parents = [[part.casefold() for part in path.parts[:-1]] for path in absolute]
        self._common_depth = len(os.path.commonprefix(parents))  # noqa: RUF071 - these are lists of parts
        self._list_directory = cache(_index_directory)

    def resolve_directory(self, text: str) -> str:
        """Return the existing path for ``text``, or else the path where it was expected."""
        return (
            str(self._find_path(text, self._directory) or self._get_expected_path(text))
            if text
            else ""
        )

    def resolve_mask(self, text: str, scan_directory: str) -> str:
        """Resolve ``FILE`` or ``FILE:LABELS``, which may also be relative to ``scan_directory``."""
        for start in (self._directory, *([Path(scan_directory)] if scan_directory else [])):
            for file, _ in list_spec_splits(text):
                path = self._find_path(file, start)
                if path and os.path.isfile(path):  # noqa: PTH113 - never raises
                    return f"{path}{text.removeprefix(file)}"
        return text and str(self._get_expected_path(text))

    def _get_expected_path(self, text: str) -> Path:
        return Path(text) if _parse_path(text).root else self._directory / text

    def _find_path(self, text: str, start: Path) -> Path | None:
        path = _parse_path(text)
        for spelling in (text, path.as_posix()):
            if os.path.exists(candidate := start / os.path.expanduser(spelling)):  # noqa: PTH110, PTH111
                return candidate
        prefix_lengths = range(1, self._common_depth + 1) if path.root else [0]
        return next(
            filter(
                None,
                (self._find_ignoring_case(start, path.parts[length:]) for length in prefix_lengths),
            ),
            None,
        )

    def _find_ignoring_case(self, path: Path, parts: tuple[str, ...]) -> Path | None:
        """Follow ``parts`` from ``path`` case-insensitively, as Windows does."""
        for part in parts:
            names = [part] if part == ".." else self._list_directory(path).get(fold_case(part), [])
            if part not in names and len(names) != 1:
                return None
            path /= part if part in names else names[0]
        return path if parts else None


def _parse_path(text: str) -> PureWindowsPath:
    return PureWindowsPath(text.strip("\"'"))  # which takes either slash; Explorer adds quotes


def _index_directory(directory: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    try:
        for entry in directory.iterdir():
            names.setdefault(fold_case(entry.name), []).append(entry.name)
    except OSError, ValueError:
        return {}
    return names
