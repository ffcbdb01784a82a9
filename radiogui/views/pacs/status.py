"""Run a PACS dialog's jobs one at a time, and show their progress and result."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from radiogui.core.progress import Progress
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job, JobRunner
from radiogui.views.theme import StyleClass
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.plain_text import create_label, set_message
from radiogui.views.widgets.subscription import subscribe_widget


class PacsStatusWidget(QWidget):
    changed = Signal()  # `busy` may have changed

    def __init__(self, jobs: JobRunner, cancel_message: str = "Cancelled.") -> None:
        super().__init__()
        self._jobs, self._cancel_message = jobs, cancel_message
        self._job: Job | None = None
        self.message = create_label()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.message)
        column.addWidget(JobProgressBar(jobs, lambda job: job.owner is self))
        self.setMinimumHeight(36)
        self.show_message("")
        subscribe_widget(self, jobs.changed, self._on_jobs_changed)

    @property
    def busy(self) -> bool:
        return self._job in self._jobs.running

    def run_job[T](
        self, title: str, work: Callable[[Progress], T], on_success: Callable[[T], object]
    ) -> None:
        self.show_message("")
        self._job = self._jobs.submit(title, work, on_success, self.show_failure, "PACS", self)
        self.changed.emit()

    def cancel_job(self) -> None:
        if self._job and self.busy:
            self._jobs.cancel(self._job)

    def show_message(self, text: str, style_class: StyleClass = "") -> None:
        set_message(self.message, text, style_class)

    def show_failure(self, error: BaseException) -> None:
        self.show_message(describe_error(error), "error")

    def _on_jobs_changed(self) -> None:
        if self._job and not self.busy:
            if self._job.cancelled:
                self.show_message(self._cancel_message, "muted")
            self._job = None
            self.changed.emit()
