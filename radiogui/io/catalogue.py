"""List the patients, visits and series in a directory, zip or file, from headers alone."""

import os
from pathlib import Path

from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Catalogue, SkippedFile
from radiogui.io import limits
from radiogui.io.dicom.reading.header_parser import HeaderParser
from radiogui.io.dicom.reading.index import DicomIndex
from radiogui.io.nifti.suffixes import NIFTI_SUFFIXES

_SIDECAR_SUFFIXES = (".bval", ".bvec", ".bvals", ".bvecs", ".problems.txt")
_IGNORED_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX")
_PROGRESS_INTERVAL_FILES = 64


def open_path(path: Path, progress: Progress = ignore_progress) -> Catalogue:
    """Index ``path``: a directory, zip, DICOMDIR, NIfTI file, or one file of a DICOM series.

    Raises ``InputError`` if it is unreadable or contains no images.
    """
    try:
        catalogue = _open_by_type(path, progress)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from error
    if catalogue.patients:
        return catalogue
    detail = ""
    if catalogue.skipped:
        first, other_count = catalogue.skipped[0], len(catalogue.skipped) - 1
        reason = first.reason[0].lower() + first.reason[1:].rstrip(".")
        suffix = f"; {other_count} more skipped" if other_count else ""
        detail = f" ({Path(first.path).name}: {reason}{suffix})"
    raise InputError(f"There are no DICOM or NIfTI images in {path}{detail}.")


def _open_by_type(path: Path, progress: Progress) -> Catalogue:
    path.stat()
    if path.is_dir():
        return _index_files(path, *_list_files(path), progress)
    if not path.is_file():
        return Catalogue(())
    if path.name.lower().endswith(NIFTI_SUFFIXES):
        from radiogui.io.nifti.directory import open_nifti_file  # nibabel is slow to import

        return Catalogue((open_nifti_file(path),))
    if path.name.upper().startswith("DICOMDIR"):
        return _index_files(path.parent, *_list_files(path.parent), progress)
    with path.open("rb") as stream:
        if stream.read(2) == b"PK" or path.suffix.lower() == ".zip":
            return _open_zip(path, progress)
    return _open_containing_series(path)


def _open_zip(path: Path, progress: Progress) -> Catalogue:
    from radiogui.io.archive import extract_archive  # only zips need its imports
    from radiogui.io.temporary_directory import (
        PrivateTemporaryDirectory,  # only zips need its imports
    )

    temporary = PrivateTemporaryDirectory()
    catalogue = None
    try:
        directory = temporary.path / (path.stem.strip(". ") or "zip")
        directory.mkdir()
        failed_members = extract_archive(path, directory, scale_progress(progress, 0, 0.7))
        catalogue = _index_files(
            directory, *_list_files(directory), scale_progress(progress, 0.7, 1), temporary
        )
    finally:
        if catalogue is None or not catalogue.patients:
            temporary.remove()
    skipped = [
        SkippedFile(s.path.replace(str(directory), str(path), 1), s.reason)
        for s in catalogue.skipped
    ]
    return Catalogue(catalogue.patients, (*failed_members, *skipped))


def _open_containing_series(path: Path) -> Catalogue:
    """Index the series of the DICOM file ``path``, from the files in its directory."""
    selected = HeaderParser().parse_file(str(path))
    if selected is None:
        return Catalogue(())
    index = DicomIndex()
    for other in sorted(filter(Path.is_file, path.parent.iterdir())):
        try:
            index.add_file(str(other), selected.header)
        except (OSError, InputError) as error:
            index.skipped.append(_build_skipped(str(other), error))
    return Catalogue(tuple(index.build_patients()), tuple(index.skipped))


def _index_files(
    root: Path,
    files: list[str],
    skipped: list[SkippedFile],
    progress: Progress,
    owner: object = None,
) -> Catalogue:
    index = DicomIndex()
    nifti_files = []
    json_sidecars = {
        f"{name[: name.rindex('.nii')]}.json"
        for name in map(str.lower, files)
        if name.endswith(NIFTI_SUFFIXES)
    }
    for file_index, file in enumerate(files):
        if file_index % _PROGRESS_INTERVAL_FILES == 0:
            progress(file_index / len(files), "Reading headers")
        name = file.lower()
        if name.endswith(NIFTI_SUFFIXES):
            nifti_files.append(Path(file))
            continue
        if name in json_sidecars or (json_sidecars and Path(name).name == "dataset.json"):
            continue
        try:
            if not index.add_file(file) and not name.endswith(_SIDECAR_SUFFIXES):
                is_zip = name.endswith(".zip")
                reason = (
                    "It is a zip; open it by itself." if is_zip else "It is not DICOM or NIfTI."
                )
                skipped.append(SkippedFile(file, reason))
        except (OSError, InputError) as error:
            skipped.append(_build_skipped(file, error))
    patients = index.build_patients(owner)
    skipped += index.skipped
    if nifti_files:
        from radiogui.io.nifti.directory import open_nifti_directory  # nibabel is slow to import

        catalogue = open_nifti_directory(root, nifti_files, owner)
        patients += catalogue.patients
        skipped += catalogue.skipped
    return Catalogue(tuple(patients), tuple(sorted(skipped, key=lambda entry: entry.path)))


def _build_skipped(path: str, error: Exception) -> SkippedFile:
    os_reason = isinstance(error, OSError) and f"It cannot be read: {error.strerror}."
    return SkippedFile(path, os_reason or str(error))


def _list_files(root: Path) -> tuple[list[str], list[SkippedFile]]:
    """List regular files recursively, visiting each directory once despite symlink cycles."""
    files: list[str] = []
    skipped: list[SkippedFile] = []
    visited: set[str] = set()
    pending = [str(root)]
    while pending:
        directory = pending.pop()
        if (real_path := os.path.realpath(directory)) in visited:
            continue
        visited.add(real_path)
        try:
            with os.scandir(directory) as entries:
                for entry in entries:
                    if entry.name in _IGNORED_NAMES or entry.name.startswith("._"):
                        continue
                    if entry.is_file():
                        files.append(entry.path)
                    elif entry.is_dir():
                        pending.append(entry.path)
                    else:
                        skipped.append(
                            SkippedFile(entry.path, "It is a broken link or not a file.")
                        )
                    if len(files) + len(visited) > limits.MAX_FILES:
                        raise InputError(
                            f"{root} holds more than the limit of {limits.MAX_FILES:,} files; "
                            "open one patient's directory."
                        )
        except OSError as error:
            if directory == str(root):
                raise
            skipped.append(_build_skipped(directory, error))
    return sorted(files), skipped
