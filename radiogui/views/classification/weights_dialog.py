"""Download network weights with the user's consent, or install them from a directory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from radiogui.core.progress import Progress
from radiogui.model.classification.networks import fetch_weights, install_weights, list_weights
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job, JobRunner
from radiogui.views.widgets.file_dialogs import prompt_for_directory
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    set_disabled_reason,
    set_message,
)


class WeightsDialog(QDialog):
    installed = Signal()

    def __init__(self, jobs: JobRunner, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Deep networks")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        self._jobs = jobs
        self._job: Job | None = None
        self.status_label = create_label()
        self.download_label = create_label(style_class="muted")
        self.error_label = create_label(style_class="warning")
        self.download_button = create_button(
            "Download", lambda: self._start_install(fetch_weights), primary=True
        )
        buttons = QHBoxLayout()
        buttons.addWidget(create_button("Choose a folder…", self._prompt_for_directory))
        buttons.addStretch()
        buttons.addWidget(create_button("Close", self.accept))
        buttons.addWidget(self.download_button)
        purpose = create_label(
            "Pretrained networks add deep features to the necrosis classifiers that you train. "
            "The handcrafted features work without them."
        )
        column = QVBoxLayout(self)
        column.setSpacing(12)
        bar = JobProgressBar(jobs, lambda job: job.key == "weights")
        for widget in (purpose, self.status_label, self.download_label, self.error_label, bar):
            column.addWidget(widget)
        column.addLayout(buttons)
        self.finished.connect(lambda: self._job and jobs.cancel(self._job))
        self._refresh()

    def install_from_directory(self, directory: Path) -> None:
        self._start_install(partial(install_weights, directory))

    def _prompt_for_directory(self) -> None:
        prompt_for_directory(self, "A folder with .safetensors files", self.install_from_directory)

    def _start_install(self, work: Callable[[Progress], None]) -> None:
        self._refresh()
        self._job = self._jobs.submit(
            "Installing weights",
            work,
            self._on_installed,
            lambda e: self._refresh(describe_error(e)),
            "weights",
        )

    def _on_installed(self, _: None) -> None:
        self._refresh()
        self.installed.emit()

    def _refresh(self, error_message: str = "") -> None:
        networks = list_weights()
        states = (f"{w.title}: {'installed' if w.installed else 'not installed'}" for w in networks)
        missing_sources = " and ".join(w.source for w in networks if w.source and not w.installed)
        download_text = (
            f"Download fetches {missing_sources}, once. Nothing about any patient is sent. "
        )
        self.status_label.setText("\n".join(states))
        self.download_label.setText(
            f"{download_text if missing_sources else ''}AlexNet is read from a folder only."
        )
        set_message(self.error_label, error_message)
        set_disabled_reason(
            self.download_button, "" if missing_sources else "The published weights are installed."
        )
        self.adjustSize()
