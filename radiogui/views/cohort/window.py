"""Show each question's cohort editor beside the training panel."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QTabBar, QVBoxLayout, QWidget

from radiogui.core.grid import Point
from radiogui.core.questions import QUESTIONS
from radiogui.model.case.session import Session
from radiogui.model.jobs import JobRunner
from radiogui.views.cohort.editor import CohortEditor
from radiogui.views.cohort.table_model import CohortTableModel
from radiogui.views.cohort.training_panel import TrainingPanel
from radiogui.views.widgets.job_progress import JobProgressBar


class CohortWindow(QDialog):
    """A non-modal window whose jobs continue while it is hidden or the patient changes."""

    path_requested = Signal(Path, str)  # path, patient ID; respond with `on_case_changed`
    row_shown = Signal(str)  # question name; emitted once the row's lesion is shown
    classifier_added = Signal()

    def __init__(
        self,
        jobs: JobRunner,
        get_session: Callable[[], Session | None],
        parent: QWidget | None = None,
        get_point: Callable[[], Point | None] = lambda: None,
    ) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Cohort and training")
        self.resize(1180, 700)
        self.table_model = CohortTableModel(next(iter(QUESTIONS)))
        self.editor = CohortEditor(self.table_model, jobs, get_session, get_point)
        self.editor.path_requested.connect(self.path_requested)
        self.editor.row_shown.connect(self.row_shown)
        self.training = TrainingPanel(self.table_model, jobs)
        self.training.classifier_added.connect(self.classifier_added)
        self.tabs = QTabBar()
        self.tabs.setExpanding(False)
        self.tabs.setDrawBase(False)
        for question in QUESTIONS.values():
            self.tabs.addTab(question.short_title)
        self.tabs.currentChanged.connect(self._on_question_changed)
        self.progress_bar = JobProgressBar(jobs, lambda job: job.owner is self)
        size_policy = self.progress_bar.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self.progress_bar.setSizePolicy(size_policy)
        panes = QHBoxLayout()
        panes.setSpacing(16)
        panes.addWidget(self.editor, 1)
        panes.addWidget(self.training, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.tabs)
        layout.addLayout(panes, 1)
        layout.addWidget(self.progress_bar)
        self._on_question_changed(0)

    def show_question(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(QUESTIONS).index(name))

    def on_case_changed(self) -> None:
        """Update the editor after the viewer opens or closes a case."""
        self.editor.on_case_changed()

    def _on_question_changed(self, index: int) -> None:
        question = list(QUESTIONS)[index]
        self.editor.show_question(question)
        self.training.show_question(question)
