"""Create temporary directories for patient files, with cleanup after a crash."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from radiogui.io.directories import get_user_directory


class PrivateTemporaryDirectory:
    """A private directory, deleted with this object or, after a crash, by the next instance."""

    def __init__(self) -> None:
        parent = get_user_directory("unpacked")
        with FileLock(parent / "sweep.guard"):
            for lock_file in parent.glob("*.lock"):
                with suppress(Timeout):
                    lock = FileLock(lock_file, timeout=0)
                    lock.acquire()
                    _remove_directory(lock_file.with_suffix(""), lock)
            self.path = Path(tempfile.mkdtemp(dir=parent))
            lock = FileLock(f"{self.path}.lock", thread_local=False)
            lock.acquire()
        self.remove = weakref.finalize(self, _remove_directory, self.path, lock)


def _remove_directory(directory: Path, lock: FileLock) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
