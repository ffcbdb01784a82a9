"""Run background jobs with progress reporting and cancellation."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from radiogui.core.errors import Cancelled
from radiogui.core.progress import Progress
from radiogui.model.signal import Signal

PostCallback = Callable[[Callable[[], None]], None]
"""Schedules a callable on the GUI thread. Safe to call from any thread."""

_PROGRESS_INTERVAL_S = 0.05


@dataclass(eq=False)
class Job:
    title: str
    owner: object = None  # the session it belongs to, if any
    revision: int = 0  # of its owner's case when it started
    key: Hashable | None = None
    fraction: float = 0
    message: str = ""
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)


class JobRunner:
    """Run each job on a thread. Methods, callbacks and signals use the GUI thread."""

    def __init__(self, post: PostCallback) -> None:
        self.changed: Signal[[]] = Signal()  # a job started, advanced, ended or was cancelled
        self.failed: Signal[[Exception]] = Signal()  # for jobs without ``on_error``
        self.post = post
        self._threads: dict[Job, threading.Thread] = {}
        self._may_start = threading.Event()
        self._may_start.set()

    @property
    def running(self) -> list[Job]:
        return [job for job in self._threads if not job.cancelled]

    @property
    def idle(self) -> bool:
        """Whether all jobs, including cancelled ones, have finished."""
        return not self._threads

    def submit[T](
        self,
        title: str,
        task: Callable[[Progress], T],
        on_success: Callable[[T], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
        key: Hashable | None = None,
        owner: object = None,
        revision: int = 0,
    ) -> Job:
        """Start ``task``, cancelling any job with the same ``key`` and ``owner``.

        A cancelled job calls neither ``on_success`` nor ``on_error``.
        """
        job = Job(title, owner, revision, key)
        replaced = [j for j in self._threads if key and (j.key, j.owner) == (key, owner)]
        for replaced_job in replaced:
            replaced_job.cancelled = True

        def run() -> None:
            callback: Callable[[], object] | None = None
            try:
                self._may_start.wait()
                for replaced_job in replaced:
                    replaced_job.finished.wait()
                progress = self._create_progress_callback(job)
                progress(0, "")
                result = task(progress)
                callback = (lambda: on_success(result)) if on_success else None
            except Cancelled:
                pass
            except Exception as error:  # noqa: BLE001 - passed to the GUI thread
                failure = error
                callback = lambda: (on_error or self.failed.emit)(failure)  # noqa: E731
            job.finished.set()
            self.post(lambda: self._finish_job(job, callback))

        self._threads[job] = threading.Thread(target=run, name="radiogui job", daemon=True)
        self._threads[job].start()
        self.changed.emit()
        return job

    @contextmanager
    def defer_jobs(self) -> Iterator[None]:
        """Delay new jobs, so that they do not compete for the GIL while the GUI is built."""
        self._may_start.clear()
        try:
            yield
        finally:
            self._may_start.set()

    def cancel(self, job: Job) -> None:
        job.cancelled = True
        self.changed.emit()

    def cancel_all(self, owner: object) -> None:
        for job in self.running:
            if job.owner is owner:
                self.cancel(job)

    def shut_down(self, timeout_s: float = 10) -> None:
        """Cancel all jobs, and wait up to ``timeout_s`` in total for their threads to exit."""
        deadline = time.monotonic() + timeout_s
        for job in self._threads:
            job.cancelled = True
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _create_progress_callback(self, job: Job) -> Progress:
        last_report_time = time.monotonic()

        def report_progress(fraction: float, message: str) -> None:
            nonlocal last_report_time
            if job.cancelled:
                raise Cancelled
            message_changed, job.fraction, job.message = message != job.message, fraction, message
            if message_changed or time.monotonic() - last_report_time > _PROGRESS_INTERVAL_S:
                last_report_time = time.monotonic()
                self.post(self.changed.emit)

        return report_progress

    def _finish_job(self, job: Job, callback: Callable[[], object] | None) -> None:
        self._threads.pop(job).join()
        try:
            if callback and not job.cancelled:
                callback()
        finally:
            self.changed.emit()
