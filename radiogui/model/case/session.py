"""Manage the open case's edits, undo history, autosave and jobs. GUI thread only."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from radiogui.core.case import Case, LesionVisit
from radiogui.core.errors import StorageError
from radiogui.core.progress import Progress
from radiogui.core.records import Catalogue, Patient, RecentCase, Visit
from radiogui.core.response import SavedSize
from radiogui.io.storage.case_codec import CaseEntry, apply_entries, diff_cases
from radiogui.io.storage.case_lookup import find_saved_work, list_index_terms
from radiogui.io.storage.case_store import (
    CaseStore,
    DamagedCaseError,
    StoredEdit,
    delete_case,
    get_case_file,
    list_recent_cases,
    read_case,
)
from radiogui.model.case.headless_input import read_catalogue, select_visit
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.prefetch import prefetch_visit
from radiogui.model.case.proposals import confirm_new_lesions, reconcile_proposals
from radiogui.model.jobs import Job, JobRunner
from radiogui.model.signal import Signal

UNDO_DEPTH = 200


class Session:
    def __init__(self, patient: Patient, source: Path, jobs: JobRunner) -> None:
        self.changed: Signal[[]] = Signal()  # the case, the visit or the lesion
        self.prefetched: Signal[[]] = Signal()  # more pixels or registrations are cached
        self.jobs = jobs
        self.source = source
        self.loader = CaseLoader(Case(patient))
        self.revision = 0
        self.read_only_reason = ""  # "" if edits are accepted
        self.damaged = False
        self.save_error = ""  # "" if the latest edits are on disk
        self.load_errors: dict[str, str] = {}  # by series UID
        self._undo_stack: list[StoredEdit] = []
        self._redo_stack: list[StoredEdit] = []
        self._closed = False
        self._lesion = ""
        self._patient = patient  # as read from the images; the case's has the saved UIDs
        self._store = CaseStore(get_case_file(patient.key))
        self._restore_saved_case()
        self.visit = select_visit(self.case.patient)

    @property
    def case(self) -> Case:
        return self.loader.case

    @property
    def lesion(self) -> str:
        """The ID of the selected lesion. A case always has at least one."""
        return self._lesion if self._lesion in self.case.lesions else self.case.lesion_ids[0]

    @property
    def undo_label(self) -> str:
        return self._undo_stack[-1].label if self._undo_stack else ""

    @property
    def redo_label(self) -> str:
        return self._redo_stack[-1].label if self._redo_stack else ""

    def select(self, visit: Visit | None = None, lesion: str | None = None) -> None:
        visit_changed = visit is not None and visit.uid != self.visit.uid
        self.visit, self._lesion = visit or self.visit, lesion or self._lesion
        self.changed.emit()
        if visit_changed:
            self.start_prefetch()

    def commit_edit(self, label: str, case: Case) -> None:
        """Apply and save ``case``, derived from the current ``self.case``, as one undo step."""
        self._require_writable()
        case = reconcile_proposals(self.loader.with_case(case), self.case)
        case = _ensure_lesion(confirm_new_lesions(case))
        if forward := diff_cases(self.case, case):
            number = self._undo_stack[-1].number + 1 if self._undo_stack else 0
            edit = StoredEdit(number, label, forward, diff_cases(case, self.case))
            self._undo_stack, self._redo_stack = [*self._undo_stack, edit][-UNDO_DEPTH:], []
            self._store.add_edit(edit, self._undo_stack[0].number)
            self._apply_case(case, forward)

    def commit_without_undo(self, case: Case) -> None:
        """Apply and save ``case`` with no undo step: for results, and text with its own undo."""
        self._require_writable()
        if forward := diff_cases(self.case, case):
            self._apply_case(case, forward)

    def store_sizes(self, sizes: Mapping[LesionVisit, SavedSize]) -> None:
        """Merge ``sizes`` into `Case.sizes`. They are derived data, so `revision` is unchanged."""
        case = replace(self.case, sizes={**self.case.sizes, **sizes})
        if not self.read_only_reason and (entries := diff_cases(self.case, case)):
            self.loader = self.loader.with_case(case)
            self._store.put_entries(entries)
            self.save()

    def undo(self) -> None:
        self._replay_edit(self._undo_stack, self._redo_stack, is_undo=True)

    def redo(self) -> None:
        self._replay_edit(self._redo_stack, self._undo_stack, is_undo=False)

    def submit_job[T](
        self,
        title: str,
        task: Callable[[CaseLoader, Progress], T],
        on_success: Callable[[T], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
        key: Hashable | None = None,
    ) -> Job:
        """Run ``task`` on the current loader. No callback is called after ``close``.

        The selection may change meanwhile: ``on_success`` must use the visit and lesion that the
        job was started for, and apply its result to the then current ``self.case``.
        """
        loader = self.loader
        job = self.jobs.submit(
            title,
            lambda progress: task(loader, progress),
            on_success,
            on_error,
            key,
            self,
            self.revision,
        )
        job.cancelled = self._closed
        return job

    def start_prefetch(self) -> None:
        """Load and register the selected visit's series in a background job."""
        visit, notify = self.visit, lambda: self.jobs.post(self.prefetched.emit)

        def on_success(load_errors: dict[str, str]) -> None:
            self.load_errors |= load_errors
            self.prefetched.emit()

        self.submit_job(
            "Loading and registering",
            lambda loader, progress: prefetch_visit(loader, visit, progress, notify),
            on_success,
            key="prepare",
        )

    def save(self) -> None:
        """Flush pending changes to disk, and set ``save_error`` on failure."""
        if self.read_only_reason:
            return
        try:
            self._store.flush()
            self.save_error = ""
        except StorageError as error:
            self.save_error = str(error)

    def reset_damaged_case(self) -> None:
        """Move the damaged case file aside and accept edits again."""
        self._store.quarantine_file()
        self.retry_storage()

    def retry_storage(self) -> None:
        """Retry a failed save, or reacquire a case that another window has released."""
        if self.read_only_reason and not self._closed:
            self._restore_saved_case()
            visits = (visit for visit in self.case.patient.visits if visit.uid == self.visit.uid)
            self.visit = next(visits, select_visit(self.case.patient))
        else:
            self.save()
        self.changed.emit()

    def close(self) -> None:
        self._closed = True
        self.jobs.cancel_all(self)
        self.save()
        self._store.close()
        self.loader.cache.clear()
        self.read_only_reason = "This case is closed."
        self.changed.clear()
        self.prefetched.clear()

    def _restore_saved_case(self) -> None:
        stored = case = self.case
        self.read_only_reason, self.damaged = "", False
        try:
            saved_work = find_saved_work(self._patient)
            self._store.close()
            self._store = CaseStore(saved_work.file)
            if not self._store.acquire_lock():
                self.read_only_reason = (
                    "This patient is open in another window, so this one only shows."
                )
            if saved_work.error:
                raise saved_work.error
            saved = read_case(saved_work.file, self._patient)
            stored, self._undo_stack, self._redo_stack = saved.case, saved.done, saved.undone
            case = saved_work.reconcile_case(stored)
        except StorageError as error:
            self.damaged = isinstance(error, DamagedCaseError) and not self.read_only_reason
            self.read_only_reason = str(error)
        self.loader = self.loader.with_case(_ensure_lesion(case).with_visit_records())
        if not self.read_only_reason:
            self._store.put_upgrade(saved)
            self._store.put_entries(diff_cases(stored, self.case))
            self._store.record_opening(self._patient, self.source, list_index_terms(self.case))
            self.save()

    def _replay_edit(
        self, source: list[StoredEdit], target: list[StoredEdit], is_undo: bool
    ) -> None:
        self._require_writable()
        if source:
            edit = source.pop()
            target.append(edit)
            self._store.set_undone(edit, undone=is_undo)
            entries = edit.back if is_undo else edit.forward
            replayed = apply_entries(self.case, entries)
            case = _ensure_lesion(reconcile_proposals(self.loader.with_case(replayed), self.case))
            self._apply_case(case, [*entries, *diff_cases(replayed, case)])

    def _apply_case(self, case: Case, entries: list[CaseEntry]) -> None:
        previous = self.case
        self.loader = self.loader.with_case(case.with_visit_records())
        self.revision += 1
        self._store.put_entries([*entries, *diff_cases(case, self.case)])
        self.save()
        self.changed.emit()
        before = previous.roles, previous.chosen, previous.alignments
        if (case.roles, case.chosen, case.alignments) != before:
            self.start_prefetch()

    def _require_writable(self) -> None:
        if self.read_only_reason:
            raise StorageError(self.read_only_reason)


def read_catalogue_for_session(path: Path, progress: Progress) -> Catalogue:
    """Read ``path`` in a job, and do there the slow first search that `Session` would make."""
    catalogue = read_catalogue(path, progress)
    with suppress(StorageError):  # the session reports it
        find_saved_work(catalogue.patients[0])
    return catalogue


def _ensure_lesion(case: Case) -> Case:
    return case if case.lesions else case.with_new_lesion()[0]


def list_saved_cases() -> list[RecentCase]:
    """List the cases that sessions have saved, most recently opened first."""
    return list_recent_cases()


def delete_saved_case(case: RecentCase) -> None:
    """Delete the saved work of `case`. Raise `StorageError` if a session has it open."""
    delete_case(case)
