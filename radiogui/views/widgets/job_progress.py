"""Deliver job callbacks to the GUI thread, and show job progress."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QSizePolicy, QWidget

from radiogui.model.jobs import Job, JobRunner
from radiogui.views.widgets.plain_text import create_button, create_label
from radiogui.views.widgets.subscription import subscribe_widget


class _SignalRelay(QObject):
    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)

    def post_callback(self, callback: Callable[[], None]) -> None:
        self.posted.emit(callback)

    def _invoke_callback(self, callback: Callable[[], None]) -> None:
        callback()


def create_gui_jobs() -> JobRunner:
    """Create a job runner whose callbacks run in the calling thread's event loop."""
    return JobRunner(_SignalRelay().post_callback)


class JobProgressBar(QWidget):
    """Show the latest running job that passes ``job_filter``; hidden if there is none."""

    def __init__(
        self, jobs: JobRunner, job_filter: Callable[[Job], bool] = lambda job: True
    ) -> None:
        super().__init__()
        self._jobs, self._job_filter = jobs, job_filter
        self._status_label = create_label(style_class="muted", wrap=False)
        self._status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedSize(90, 8)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._status_label, 1)
        row.addWidget(self._bar)
        row.addWidget(create_button("Cancel", self._cancel_job))
        subscribe_widget(self, jobs.changed, self._refresh)
        self.hide()

    def _find_latest_job(self) -> Job | None:
        return next(filter(self._job_filter, reversed(self._jobs.running)), None)

    def _refresh(self) -> None:
        job = self._find_latest_job()
        self.setVisible(job is not None)
        if job:
            self._status_label.setText(job.message or job.title)
            self._bar.setValue(round(100 * job.fraction))

    def _cancel_job(self) -> None:
        if job := self._find_latest_job():
            self._jobs.cancel(job)
