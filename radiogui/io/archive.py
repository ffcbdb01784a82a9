"""Extract a zip archive within size limits, without trusting its member names or sizes."""

import lzma
import shutil
import zipfile
import zlib
from compression.zstd import ZstdError
from contextlib import suppress
from pathlib import Path

from radiogui.core.errors import InputError, StorageError
from radiogui.core.progress import Progress
from radiogui.core.records import SkippedFile
from radiogui.io import limits

_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    EOFError,
    UnicodeError,
)


def extract_archive(path: Path, directory: Path, progress: Progress) -> list[SkippedFile]:
    """Extract ``path`` into ``directory`` and return the members that failed."""
    try:
        archive = zipfile.ZipFile(path)
    except (*_CORRUPTION_ERRORS, OSError, NotImplementedError) as error:
        raise InputError(f"{path} is truncated or is not a zip.") from error
    skipped = []
    with archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        _validate_archive(path, members, directory)
        used_names: set[str] = set()
        for index, member in enumerate(members):
            progress(index / len(members), "Unpacking")
            # Zips can hold one name twice, or names that differ only in case.
            name = member.filename.casefold()
            target = directory / f"repeated-{index}" if name in used_names else directory
            used_names.add(name)
            try:  # extract() confines names to the directory, and stops at the declared size
                archive.extract(member, target)
            except (*_CORRUPTION_ERRORS, NotImplementedError, OSError) as error:
                if shutil.disk_usage(directory).free < member.file_size:
                    raise StorageError(f"There is no room to unpack {path}.") from error
                _remove_partial_member(target, member)
                reason = "It is damaged, or packed in a way that cannot be read."
                skipped.append(SkippedFile(str(path / member.filename), reason))
    return skipped


def _remove_partial_member(directory: Path, member: zipfile.ZipInfo) -> None:
    """Delete the file of ``member``, which is written even if its checksum fails."""
    parts = [part for part in member.filename.split("/") if part not in ("", ".", "..")]
    output_path = directory.joinpath(*parts)
    with suppress(OSError, ValueError):
        if output_path.resolve().is_relative_to(directory.resolve()):
            output_path.unlink()


def _validate_archive(path: Path, members: list[zipfile.ZipInfo], directory: Path) -> None:
    total_bytes = sum(member.file_size for member in members)
    if len(members) > limits.MAX_FILES:
        raise InputError(f"{path} holds more than the limit of {limits.MAX_FILES:,} files.")
    if total_bytes > limits.MAX_UNPACKED_BYTES:
        limit = limits.MAX_UNPACKED_BYTES // limits.GB
        raise InputError(f"{path} unpacks to more than the limit of {limit} GB.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} needs a password; unpack it first and open the directory.")
    if total_bytes > shutil.disk_usage(directory).free:
        raise StorageError(f"There is no room to unpack {path}.")
