"""Evaluate a library classifier on a table of other patients."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QHBoxLayout, QVBoxLayout, QWidget

from radiogui.model.classification import library, training
from radiogui.model.jobs import JobRunner
from radiogui.views.classification.card_sheet import SheetView
from radiogui.views.widgets.file_dialogs import prompt_for_save_path
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.messages import show_error, show_list
from radiogui.views.widgets.plain_text import create_button, create_label, set_disabled_reason


class EvaluationDialog(QDialog):
    """Evaluate an image cohort at once, or a feature table once its label column is set."""

    def __init__(
        self, jobs: JobRunner, entry: library.LibraryEntry, table_path: Path, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Evaluate a classifier")
        self._jobs = jobs
        self._classifier = entry.require_classifier()
        self._table_path = table_path
        self._warnings: tuple[str, ...] = ()
        self.view = SheetView()
        self.label_column, self.id_column = QComboBox(), QComboBox()
        self.start_button = create_button("Evaluate", self._evaluate_features, primary=True)
        self._notes_button = create_button(
            "Notes…", lambda: show_list(self, "Notes on this table", self._warnings)
        )
        self._export_button = create_button("Export as PDF…", self._prompt_for_export_path)
        set_disabled_reason(self._export_button, "There are no figures yet.")

        self._column_selector = QWidget()
        row = QHBoxLayout(self._column_selector)
        for title, box in (
            ("Diagnosis column", self.label_column),
            ("Patient column", self.id_column),
        ):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            row.addWidget(create_label(title, wrap=False))
            row.addWidget(box, 1)
        row.addWidget(self.start_button)
        footer = QHBoxLayout()
        footer.addWidget(JobProgressBar(jobs, lambda job: job.owner is self), 1)
        footer.addStretch()
        for widget in (self._notes_button, self._export_button, create_button("Close", self.close)):
            footer.addWidget(widget)
        column = QVBoxLayout(self)
        column.addWidget(create_label(table_path.name, "muted"))
        column.addWidget(self._column_selector)
        column.addWidget(self.view, 1)
        column.addLayout(footer)
        self._column_selector.hide()
        self._notes_button.hide()
        self.resize(760, 660)
        self.finished.connect(lambda: jobs.cancel_all(self))
        jobs.submit(
            "Reading the table",
            lambda progress: training.list_label_columns(self._classifier, table_path),
            self._on_columns_loaded,
            self._on_failure,
            owner=self,
        )

    def _on_columns_loaded(self, columns: list[str] | None) -> None:
        if columns is None:
            self._jobs.submit(
                "Evaluating",
                lambda progress: training.evaluate_cohort(
                    self._classifier, self._table_path, progress
                ),
                self._show_evaluation,
                self._on_failure,
                owner=self,
            )
            return
        self.label_column.addItems(columns)
        self.id_column.addItems(["(find it by its name)", *columns])
        self._column_selector.show()

    def _evaluate_features(self) -> None:
        label_column = self.label_column.currentText()
        id_column = self.id_column.currentText() if self.id_column.currentIndex() else None
        self._jobs.submit(
            "Evaluating",
            lambda _: training.evaluate_table(
                self._classifier, self._table_path, label_column, id_column
            ),
            self._show_evaluation,
            self._on_failure,
            key="evaluate",
            owner=self,
        )

    def _show_evaluation(self, evaluation: training.EvaluationResult) -> None:
        self.view.show_sheet(evaluation.sheet)
        self._warnings = evaluation.warnings
        self._notes_button.setText(f"Notes ({len(self._warnings)})…")
        self._notes_button.setVisible(bool(self._warnings))
        set_disabled_reason(self._export_button, "")

    def _on_failure(self, error: Exception) -> None:
        if self._column_selector.isHidden() and not self.view.sheet:  # no result and no retry
            self.close()
            show_error(self.parentWidget(), error)
        else:
            show_error(self, error)

    def _prompt_for_export_path(self) -> None:
        prompt_for_save_path(
            self, "Export the evaluation", self._export_pdf, "evaluation.pdf", "PDF (*.pdf)"
        )

    def _export_pdf(self, path: Path) -> None:
        if sheet := self.view.sheet:
            self._jobs.submit("Writing the PDF", lambda _: library.export_sheet(sheet, path))
