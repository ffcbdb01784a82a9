"""Cache retrieved studies, so that a recent case reopens without the PACS."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from radiogui.core.errors import StorageError
from radiogui.core.pacs import PacsServer, PacsStudy
from radiogui.core.progress import Progress
from radiogui.io.atomic_write import make_directory
from radiogui.io.directories import get_user_directory
from radiogui.io.pacs.retrieve import RetrieveResult, retrieve_study
from radiogui.io.temporary_directory import PrivateTemporaryDirectory

RETENTION_DAYS = 14


def prepare_study_directory(study: PacsStudy) -> Path:
    """Return the cache directory for ``study`` and its priors, and delete expired ones."""
    root = get_user_directory("retrieved")
    directory = root / _compute_directory_name(study)
    for other in root.iterdir():
        with suppress(OSError):
            if other != directory and time.time() - other.stat().st_mtime > RETENTION_DAYS * 86400:
                shutil.rmtree(other)
    return directory


def retrieve_to_cache(
    directory: Path,
    server: PacsServer,
    study: PacsStudy,
    progress: Progress,
    patient_name: str = "",
) -> RetrieveResult:
    """Retrieve ``study`` into a subdirectory of ``directory``; see ``retrieve_study``.

    The study is moved in only after the transfer, so a crash leaves no part of it. An incomplete
    retrieve is added to an earlier copy, and a complete one replaces it.
    """
    temporary = PrivateTemporaryDirectory()
    try:
        result = retrieve_study(server, study, temporary.path / "new", progress, patient_name)
        target = make_directory(directory) / _compute_directory_name(study)
        if target.exists() and result.warning:
            for file in (temporary.path / "new").iterdir():
                file.replace(target / file.name)
        else:
            if target.exists():
                target.rename(temporary.path / "old")
            (temporary.path / "new").rename(target)
        os.utime(directory)
        return result
    except OSError as error:
        raise StorageError(f"Cannot keep the {study.label}: {error.strerror}.") from error
    finally:
        temporary.remove()


def remove_study(directory: Path, study: PacsStudy) -> None:
    """Remove the copy of ``study`` from ``directory``, if there is one."""
    shutil.rmtree(directory / _compute_directory_name(study), ignore_errors=True)


def _compute_directory_name(study: PacsStudy) -> str:
    return hashlib.sha256(f"{study.patient_id} {study.uid}".encode()).hexdigest()[:16]
