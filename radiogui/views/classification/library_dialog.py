"""List the installed classifiers, show their cards and select one for each panel."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from radiogui.core.card import CLASSIFIER_SUFFIX, SummarySheet
from radiogui.core.questions import QUESTIONS
from radiogui.model.classification import library
from radiogui.model.classification.library import LibraryEntry
from radiogui.model.jobs import JobRunner
from radiogui.views.classification.card_sheet import SheetView
from radiogui.views.classification.evaluation_dialog import EvaluationDialog
from radiogui.views.theme import MUTED
from radiogui.views.widgets.file_dialogs import (
    prompt_for_file,
    prompt_for_save_path,
    prompt_for_table,
)
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.messages import request_confirmation, show_error
from radiogui.views.widgets.plain_text import create_button, set_disabled_reason

_CLASSIFIER_FILTER = f"Classifiers (*{CLASSIFIER_SUFFIX});;All files (*)"
_LIST_WIDTH_PX = 330


class LibraryDialog(QDialog):
    changed = Signal()  # a panel may now use another classifier

    def __init__(self, jobs: JobRunner, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Classifier library")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._jobs = jobs
        self.entries: list[LibraryEntry] = []
        self.entry_list = QListWidget()
        self.entry_list.setFixedWidth(_LIST_WIDTH_PX)
        self.entry_list.setSpacing(3)
        self.entry_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.entry_list.currentRowChanged.connect(self._show_current_entry)
        self.view = SheetView()
        self.use_button = create_button("Use in its panel", self._activate_classifier, primary=True)
        self.evaluate_button = create_button("Evaluate…", self._prompt_for_table)
        self.import_button = create_button("Import…", self._prompt_for_import)
        self.export_button = create_button("Export…", self._prompt_export_classifier)
        self.card_button = create_button("Card as PDF…", self._prompt_export_card)
        self.remove_button = create_button("Remove", self._confirm_remove)

        buttons = QGridLayout()
        first_buttons = (
            self.use_button,
            self.evaluate_button,
            self.import_button,
            self.export_button,
        )
        for index, widget in enumerate((*first_buttons, self.card_button, self.remove_button)):
            buttons.addWidget(widget, *divmod(index, 2))
        left = QVBoxLayout()
        left.addWidget(self.entry_list, 1)
        left.addLayout(buttons)
        footer = QHBoxLayout()
        footer.addWidget(JobProgressBar(jobs, lambda job: job.owner is self), 1)
        footer.addStretch()
        footer.addWidget(create_button("Close", self.close))
        right = QVBoxLayout()
        right.addWidget(self.view, 1)
        right.addLayout(footer)
        row = QHBoxLayout(self)
        row.addLayout(left)
        row.addLayout(right, 1)
        self.resize(1080, 660)
        self._show_current_entry()
        self.refresh()

    @property
    def current_entry(self) -> LibraryEntry | None:
        row = self.entry_list.currentRow()
        return self.entries[row] if 0 <= row < len(self.entries) else None

    def refresh(self) -> None:
        selected = self.current_entry
        self._submit_edit("Reading the library", lambda: selected, emit_changed=False)

    def import_file(self, path: Path) -> None:
        self._submit_edit("Importing", lambda: library.import_classifier(path))

    def evaluate_table(self, table_path: Path) -> None:
        if self.current_entry and self.current_entry.classifier:
            EvaluationDialog(self._jobs, self.current_entry, table_path, self).open()

    def _submit_edit(
        self, title: str, edit: Callable[[], LibraryEntry | None], emit_changed: bool = True
    ) -> None:
        """Run ``edit`` as a job, reload the list and select the entry that it returns."""

        def on_success(result: tuple[LibraryEntry | None, list[LibraryEntry]]) -> None:
            if isValid(self):
                self._populate_list(*result)
                if emit_changed:
                    self.changed.emit()

        self._jobs.submit(
            title,
            lambda _: (edit(), library.list_entries()),
            on_success,
            self._on_failure,
            owner=self,
        )

    def _on_failure(self, error: Exception) -> None:
        show_error(self if isValid(self) else None, error)

    def _populate_list(self, selected: LibraryEntry | None, entries: list[LibraryEntry]) -> None:
        self.entry_list.clear()
        self.entries = entries
        for entry in entries:
            item = QListWidgetItem(_format_summary(entry), self.entry_list)
            if not entry.in_use:
                item.setForeground(QColor(MUTED))
        paths = [entry.path for entry in entries]
        self.entry_list.setCurrentRow(
            paths.index(selected.path) if selected and selected.path in paths else 0
        )

    def _show_current_entry(self) -> None:
        entry = self.current_entry
        disabled_reason = (
            "Choose a classifier." if entry is None else "" if entry.classifier else entry.problem
        )
        for widget in (self.evaluate_button, self.export_button, self.card_button):
            set_disabled_reason(widget, disabled_reason)
        if entry is None:
            set_disabled_reason(self.use_button, disabled_reason)
            set_disabled_reason(self.remove_button, disabled_reason)
            return
        fallback_reason = (
            "It stands in by itself when an input is missing." if entry.is_fallback else ""
        )
        set_disabled_reason(
            self.use_button,
            entry.problem or fallback_reason or ("It is in use." if entry.in_use else ""),
        )
        set_disabled_reason(self.remove_button, "It came with radiogui." if entry.shipped else "")
        if entry.classifier:
            self.view.show_sheet(library.describe_classifier(entry.classifier))
        else:
            self.view.show_sheet(SummarySheet(entry.path.name, "", (entry.problem,), (), ()))

    def _activate_classifier(self) -> None:
        if entry := self.current_entry:
            self._submit_edit("Choosing", lambda: library.select_entry(entry))

    def _confirm_remove(self) -> None:
        if entry := self.current_entry:
            name = entry.classifier.card.name if entry.classifier else entry.path.name
            question = f"Remove “{name}” from this computer? Export it first to keep a copy."
            request_confirmation(
                self,
                question,
                "Remove",
                lambda: self._submit_edit("Removing", lambda: library.remove_entry(entry)),
            )

    def _prompt_for_import(self) -> None:
        prompt_for_file(self, "Import a classifier", self.import_file, _CLASSIFIER_FILTER)

    def _prompt_for_table(self) -> None:
        prompt_for_table(self, "A table of other patients", self.evaluate_table)

    def _prompt_export_classifier(self) -> None:
        self._prompt_for_export_path(
            "Export the classifier",
            CLASSIFIER_SUFFIX,
            _CLASSIFIER_FILTER,
            library.export_classifier,
        )

    def _prompt_export_card(self) -> None:
        self._prompt_for_export_path("Export the card", ".pdf", "PDF (*.pdf)", library.export_card)

    def _prompt_for_export_path(
        self, title: str, suffix: str, name_filter: str, write: Callable[[LibraryEntry, Path], None]
    ) -> None:
        if (entry := self.current_entry) and entry.classifier:

            def start_export(path: Path) -> None:
                self._jobs.submit(
                    title, lambda _: write(entry, path), None, self._on_failure, owner=self
                )

            prompt_for_save_path(
                self,
                title,
                start_export,
                f"classifier-{entry.classifier.digest[:8]}{suffix}",
                name_filter,
            )


def _format_summary(entry: LibraryEntry) -> str:
    if entry.classifier is None:
        return f"{entry.path.name}\nCannot be read"
    card = entry.classifier.card
    question = QUESTIONS[card.question].short_title if card.question and card.method else "No panel"
    sample_noun = "phantoms" if card.synthetic else "patients"
    metrics = (
        f"AUC {card.performance.auc.value:.2f} in {card.performance.patient_count} {sample_noun}"
    )
    state = ("In reserve" if entry.is_fallback else "In use") if entry.in_use else ""
    origin = "Built in" if entry.shipped else f"Trained {card.created.isoformat()}"
    details = (state, "Demonstration only" if card.synthetic else "", origin)
    return f"{card.name}\n{question} · {metrics}\n{' · '.join(filter(None, details))}"
