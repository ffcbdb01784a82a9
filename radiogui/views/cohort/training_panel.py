"""Train a method on the cohort and show the validation results."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.card import SummarySheet
from radiogui.core.progress import Progress
from radiogui.core.questions import VERDICT_LABELS
from radiogui.model.cohort import training
from radiogui.model.cohort.training import CohortJobResult, TrainingChoices, TrainingRequest
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job, JobRunner
from radiogui.views.classification.card_sheet import SheetView
from radiogui.views.cohort.table_model import CohortTableModel
from radiogui.views.theme import StyleClass, set_style_class
from radiogui.views.widgets.file_dialogs import prompt_for_save_path
from radiogui.views.widgets.plain_text import (
    clear_layout,
    create_button,
    create_label,
    set_disabled_reason,
)
from radiogui.views.widgets.subscription import subscribe_widget

_MAX_NAME_LENGTH = 80


class TrainingPanel(QWidget):
    classifier_added = Signal()

    def __init__(self, model: CohortTableModel, jobs: JobRunner) -> None:
        super().__init__()
        self._model, self._jobs = model, jobs
        self._job: Job | None = None
        self._min_class_size, self._class_size_error = 0, ""
        self.variants: dict[str, QComboBox] = {}
        self.method = QComboBox()
        self.method.currentIndexChanged.connect(self._on_method_changed)
        self.name = QLineEdit()
        self.name.setMaxLength(_MAX_NAME_LENGTH)
        self.name.setPlaceholderText("Shown on every result; name no patient")
        self.permutation_checkbox = QCheckBox("Permutation test (several times slower)")
        self.permutation_checkbox.setChecked(True)
        self.compare_checkbox = QCheckBox(
            "Also run the paper's own validation, to show its optimism"
        )
        self._variant_row = QHBoxLayout()
        self._form = QFormLayout()
        self._form.addRow("Method", self.method)
        self._form.addRow("Variant", self._variant_row)
        self._form.addRow("Name", self.name)
        self._form.addRow("", self.permutation_checkbox)
        self._form.addRow("", self.compare_checkbox)
        self.train_button = create_button("Train and validate", self._start_training, primary=True)
        self.export_button = create_button("Export features…", self._prompt_for_export_path)
        buttons = QHBoxLayout()
        buttons.addWidget(self.train_button)
        buttons.addWidget(self.export_button)
        buttons.addStretch()
        self.counts_label, self.summary_label = create_label(style_class="muted"), create_label()
        self.warnings = QPlainTextEdit()
        self.warnings.setReadOnly(True)
        self.warnings.setFixedHeight(72)
        self.sheet_view = SheetView()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._form)
        layout.addWidget(self.counts_label)
        layout.addLayout(buttons)
        layout.addWidget(self.summary_label)
        layout.addWidget(self.warnings)
        layout.addWidget(self.sheet_view, 1000)
        layout.addStretch(1)
        self._show_result("")
        model.modelReset.connect(self._refresh)
        model.dataChanged.connect(self._refresh)
        subscribe_widget(self, jobs.changed, self._refresh_buttons)

    def show_question(self, question: str) -> None:
        self._show_result("")
        self.method.clear()
        for name, title in training.get_trainable_methods(question).items():
            self.method.addItem(title, name)

    def show_method(self, name: str) -> None:
        if (index := self.method.findData(name)) >= 0:
            self.method.setCurrentIndex(index)

    def export_features(self, path: Path) -> None:
        cohort, method = self._model.cohort, self.method.currentData()
        self._start_job(
            "Exporting features",
            lambda progress: training.export_features(cohort, method, path, progress),
        )

    def _on_method_changed(self) -> None:
        self._show_method_options(TrainingChoices({}, self._min_class_size))
        if method := self.method.currentData():
            self._model.set_method(method)
            self._jobs.submit(
                "Loading the method",
                lambda _: training.get_training_choices(method),
                self._show_method_options,
                key="variants",
                owner=self.window(),
            )

    def _show_method_options(self, options: TrainingChoices) -> None:
        clear_layout(self._variant_row)
        self.variants, self._min_class_size = {}, options.min_class_size
        for parameter, names in options.variants.items():
            self.variants[parameter] = box = QComboBox()
            box.addItem(f"Default {parameter}", "")
            for name in names:
                box.addItem(name, name)
            self._variant_row.addWidget(box)
        # Only the published learners have variants and their own validation scheme.
        self._form.setRowVisible(self._variant_row, bool(options.variants))
        self._form.setRowVisible(self.compare_checkbox, bool(options.variants))
        self._refresh()

    def _refresh(self) -> None:
        counts, min_class_size = self._model.count_ready_patients(), self._min_class_size
        counts_text = " and ".join(
            f"{n} with {VERDICT_LABELS[verdict]}" for verdict, n in counts.items()
        )
        self._class_size_error = f"Training needs at least {min_class_size} of each." * (
            min(counts.values()) < min_class_size
        )
        self.counts_label.setText(
            f"Patients for this method: {counts_text}. {self._class_size_error}".strip()
        )
        self._refresh_buttons()

    def _refresh_buttons(self) -> None:
        busy = "Wait for the running job, or cancel it." * (self._job in self._jobs.running)
        set_disabled_reason(self.train_button, busy or self._class_size_error)
        set_disabled_reason(
            self.export_button,
            busy or ("" if self._model.cohort.members else "Add patients first."),
        )

    def _prompt_for_export_path(self) -> None:
        name = f"{self.method.currentData()}-features.csv"
        prompt_for_save_path(self, "Export features", self.export_features, name, "Tables (*.csv)")

    def _start_training(self) -> None:
        request = TrainingRequest(
            self._model.cohort,
            self.method.currentData(),
            self.name.text().strip(),
            ",".join(filter(None, (box.currentData() for box in self.variants.values()))),
            self.permutation_checkbox.isChecked(),
            self.compare_checkbox.isChecked(),
        )
        self._start_job(
            "Training", lambda progress: training.train_and_add_classifier(request, progress)
        )

    def _start_job(self, title: str, work: Callable[[Progress], CohortJobResult]) -> None:
        def on_failure(error: Exception) -> None:
            self._show_result(describe_error(error), "error")

        self._show_result("")
        self._job = self._jobs.submit(
            title, work, self._on_success, on_failure, owner=self.window()
        )
        self._refresh_buttons()

    def _on_success(self, result: CohortJobResult) -> None:
        style_class: StyleClass = "good" if result.usable else "warning"
        self._show_result(result.summary, style_class, result.warnings, result.sheet)
        if result.sheet:
            self.classifier_added.emit()

    def _show_result(
        self,
        text: str,
        style_class: StyleClass = "",
        warnings: tuple[str, ...] = (),
        sheet: SummarySheet | None = None,
    ) -> None:
        self.summary_label.setText(text)
        set_style_class(self.summary_label, style_class)
        self.warnings.setPlainText("\n".join(warnings))
        self.warnings.setVisible(bool(warnings))
        self.sheet_view.setVisible(sheet is not None)
        if sheet:
            self.sheet_view.show_sheet(sheet)
