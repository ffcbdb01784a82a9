"""Store each patient's current case and undo history in one SQLite file.

Each edit is one transaction, so a crash or a full disk leaves the case as it was after some edit.
"""

import datetime as dt
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import msgspec
from filelock import FileLock, Timeout

from radiogui.core.case import Case
from radiogui.core.errors import StorageError
from radiogui.core.records import Patient, RecentCase
from radiogui.io.storage import case_index
from radiogui.io.storage.case_codec import CaseEntry, apply_entries, diff_cases
from radiogui.io.storage.case_upgrade import SeededCoreTracker
from radiogui.io.storage.schema import DECODE_ERRORS

FORMAT_VERSION = 2

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS about (only INTEGER PRIMARY KEY, name, id, source, opened)",
    "CREATE TABLE IF NOT EXISTS entries (field, key, value, checksum, PRIMARY KEY (field, key))",
    "CREATE TABLE IF NOT EXISTS edits (number INTEGER PRIMARY KEY, edit, undone, checksum)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
# SQLITE_ERROR is a missing table or column. Every other code is a fault outside the file.
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BUSY_TIMEOUT_S = 1


class DamagedCaseError(StorageError):
    """The saved case is corrupt. Its file has not been modified."""


class StoredEdit(msgspec.Struct, frozen=True):
    number: int = msgspec.field(name="number")
    label: str = msgspec.field(name="label")
    forward: list[CaseEntry] = msgspec.field(name="forward")
    back: list[CaseEntry] = msgspec.field(name="back")


@dataclass(frozen=True)
class SavedCase:
    case: Case
    done: list[StoredEdit]  # oldest first
    undone: list[StoredEdit]  # the next to redo last
    version: int = 0  # of the format; 0 if nothing is saved
    summary: RecentCase | None = None


class CaseStore:
    """Write one case file. Statements stay queued until a ``flush`` succeeds."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = _create_lock(file)
        self._connection: sqlite3.Connection | None = None
        self._pending_statements: list[tuple[str, Sequence[object]]] = [
            (sql, ()) for sql in _SCHEMA
        ]
        self._pending_terms: set[str] = set()

    def acquire_lock(self) -> bool:
        """Acquire the write lock; return False if another window holds it."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        except OSError as error:
            raise StorageError(f"The case cannot be saved: {error.strerror}.") from error
        return True

    def quarantine_file(self) -> None:
        """Rename a damaged case file, so that a new case can be saved at its path."""
        timestamp = dt.datetime.now().strftime("%Y%m%d-%H%M%S")
        try:
            for path in _list_database_files(self.file):
                path.rename(path.with_name(f"{path.name}.damaged-{timestamp}"))
            case_index.remove_terms(self.file)
        except OSError as error:
            raise StorageError(f"Cannot rename {self.file}: {error.strerror}.") from error

    def record_opening(self, patient: Patient, source: Path, index_terms: Iterable[str]) -> None:
        self._pending_terms.update(index_terms)
        summary = (patient.name, patient.id, bytes(source), dt.datetime.now().isoformat())
        self._pending_statements.append(("REPLACE INTO about VALUES (1, ?, ?, ?, ?)", summary))

    def put_entries(self, entries: Sequence[CaseEntry]) -> None:
        for field, key, value in entries:
            self._pending_statements.append(
                ("DELETE FROM entries WHERE field = ? AND key = ?", (field, key))
                if value is None
                else (
                    "REPLACE INTO entries VALUES (?,?,?,?)",
                    (field, key, value, zlib.crc32(value)),
                )
            )

    def add_edit(self, edit: StoredEdit, min_edit_number: int) -> None:
        raw = msgspec.msgpack.encode(edit)
        self._pending_statements += [
            ("DELETE FROM edits WHERE undone OR number < ?", (min_edit_number,)),
            ("INSERT INTO edits VALUES (?, ?, 0, ?)", (edit.number, raw, zlib.crc32(raw))),
        ]

    def put_upgrade(self, saved: SavedCase) -> None:
        """Rewrite the ROIs and undo steps of ``saved`` if `read_case` upgraded them."""
        if saved.version != 1:
            return
        self.put_entries(diff_cases(replace(saved.case, rois={}), saved.case))
        for edit in (*saved.done, *saved.undone):
            raw = msgspec.msgpack.encode(edit)
            sql = "UPDATE edits SET edit = ?, checksum = ? WHERE number = ?"
            self._pending_statements.append((sql, (raw, zlib.crc32(raw), edit.number)))

    def set_undone(self, edit: StoredEdit, undone: bool) -> None:
        sql = "UPDATE edits SET undone = ? WHERE number = ?"
        self._pending_statements.append((sql, (undone, edit.number)))

    def flush(self) -> None:
        if not self._pending_statements:
            return
        try:
            case_index.add_terms(self.file, self._pending_terms)
            with self._get_connection() as db:
                db.execute("BEGIN IMMEDIATE")
                for sql, values in self._pending_statements:
                    db.execute(sql, values)
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"Your latest work is not saved yet: {error}.") from error
        self._pending_statements, self._pending_terms = [], set()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._lock.release()

    def _get_connection(self) -> sqlite3.Connection:
        if self._connection is None:
            self.file.touch(0o600)
            # WAL makes a commit crash-safe without an fsync.
            db = sqlite3.connect(
                self.file, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            self._connection = db
        return self._connection


def get_case_file(patient_key: str) -> Path:
    """Return the file in which a new case with ``patient_key`` is saved, unless it is taken."""
    name = hashlib.sha256(patient_key.encode()).hexdigest()[:32]
    return case_index.get_cases_directory() / f"{name}.case"


def read_case(file: Path, patient: Patient) -> SavedCase:
    """Read ``file`` as a case of ``patient``; an absent file gives an empty case.

    Format 1 is upgraded in memory; `CaseStore.put_upgrade` saves that. Raises `DamagedCaseError` if
    the file is corrupt, and `StorageError` if it is newer or cannot be read at present.
    """
    empty = SavedCase(Case(patient), [], [])
    with _translate_read_errors(file):
        try:
            file.stat()
        except FileNotFoundError:
            return empty
        with closing(_open_read_only(file)) as db:
            db.execute("BEGIN")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise StorageError("This patient's saved work needs a newer radiogui.")
            if not db.execute("SELECT * FROM sqlite_master").fetchall():
                return empty  # the very first save was cut short
            summary = _read_summary(db, file)
            rows = db.execute("SELECT * FROM entries").fetchall()
            edits = db.execute("SELECT * FROM edits ORDER BY number").fetchall()
        done, undone = list[StoredEdit](), list[StoredEdit]()
        for _, raw, is_undone, checksum in edits:
            edit = msgspec.msgpack.decode(_verify_checksum(raw, checksum), type=StoredEdit)
            (undone if is_undone else done).append(edit)
        entries = [
            CaseEntry(field, key, _verify_checksum(raw, crc)) for field, key, raw, crc in rows
        ]
        saved = SavedCase(apply_entries(empty.case, entries), done, undone[::-1], version, summary)
        return _upgrade_format_1(saved) if version == 1 else saved


def _upgrade_format_1(saved: SavedCase) -> SavedCase:
    tracker = SeededCoreTracker(saved.case)

    def upgrade_edit(edit: StoredEdit) -> StoredEdit:
        entries = tracker.upgrade_edit(edit.label, edit.forward, edit.back)
        return StoredEdit(edit.number, edit.label, *entries)

    done = [upgrade_edit(edit) for edit in saved.done]
    case = tracker.upgrade_case(saved.case)
    undone = [upgrade_edit(edit) for edit in reversed(saved.undone)]
    return replace(saved, case=case, done=done, undone=undone[::-1])


def list_recent_cases() -> list[RecentCase]:
    """List the saved cases, latest first, including those that cannot be read."""
    cases = []
    for file in case_index.get_cases_directory().glob("*.case"):
        try:
            with _translate_read_errors(file), closing(_open_read_only(file)) as db:
                cases.append(_read_summary(db, file))
        except StorageError as error:
            name = (
                "Damaged case" if isinstance(error, DamagedCaseError) else "Temporarily unavailable"
            )
            with suppress(OSError):  # the file has gone since it was listed
                modified = dt.datetime.fromtimestamp(file.stat().st_mtime)
                cases.append(RecentCase(file, name, "", "", modified))
    return sorted(cases, key=lambda case: case.opened_at, reverse=True)


def delete_case(case: RecentCase) -> None:
    """Delete the saved work. The images are never touched."""
    try:
        with _create_lock(case.file).acquire(timeout=0):
            for path in _list_database_files(case.file):
                path.unlink()
            case_index.remove_terms(case.file)
    except Timeout as error:
        raise StorageError("This case is open. Close it before deleting it.") from error
    except OSError as error:
        raise StorageError(f"Cannot delete {case.file}: {error.strerror}.") from error


def _read_summary(db: sqlite3.Connection, file: Path) -> RecentCase:
    _, name, patient_id, source, opened = db.execute("SELECT * FROM about").fetchone()
    return RecentCase(
        file, name, patient_id, os.fsdecode(source), dt.datetime.fromisoformat(opened)
    )


def _open_read_only(file: Path) -> sqlite3.Connection:
    # Separators are escaped too: SQLite rejects the host in the URI of a UNC path.
    uri = f"file:{quote(bytes(file), safe='')}?mode=ro"
    return sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_S, uri=True, isolation_level=None)


@contextmanager
def _translate_read_errors(file: Path) -> Iterator[None]:
    """Raise `DamagedCaseError` for corruption, and `StorageError` for any other fault."""
    damage = DamagedCaseError(f"This patient's saved work is damaged: {file}")
    try:
        yield
    except sqlite3.Error as error:
        # The sqlite3 module gives no code for text that is not UTF-8.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _CORRUPTION_CODES:
            raise damage from error
        raise StorageError(f"Cannot read {file} at present: {error}.") from error
    except OSError as error:
        raise StorageError(f"Cannot read {file} at present: {error.strerror}.") from error
    except DECODE_ERRORS as error:
        raise damage from error


def _create_lock(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"), mode=0o600, thread_local=False)


def _list_database_files(file: Path) -> list[Path]:
    candidates = (file.with_name(file.name + suffix) for suffix in ("", "-wal", "-shm"))
    return [path for path in candidates if path.exists()]


def _verify_checksum(raw: bytes, checksum: int) -> bytes:
    """Return ``raw`` if its CRC-32 is ``checksum``. SQLite verifies structure, not content."""
    if zlib.crc32(raw) != checksum:
        raise ValueError("CRC-32 does not match the stored checksum")
    return raw
