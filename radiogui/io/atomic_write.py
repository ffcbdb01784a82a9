"""Write files atomically, and create directories."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from radiogui.core.errors import StorageError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffixes, which replaces ``path`` on success."""
    temporary_path = path.parent / f".{secrets.token_hex(6)}{''.join(path.suffixes[-2:])}"
    try:
        temporary_path.touch()
        yield temporary_path
        with temporary_path.open("r+b") as stream:
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def make_directory(path: Path, mode: int = 0o777) -> Path:
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot make the directory {path}: {error.strerror}.") from error
    return path
