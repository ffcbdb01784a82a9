"""Show the start page with recent cases, and the patient chooser."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from radiogui.core.records import Patient, RecentCase, format_person_name
from radiogui.model.case.session import delete_saved_case, list_saved_cases
from radiogui.model.jobs import JobRunner
from radiogui.views.widgets.messages import request_confirmation
from radiogui.views.widgets.plain_text import create_button, create_label, set_disabled_reason

_STEPS = (
    "1.  Open a folder of DICOM or NIfTI, or drop it on this window.",
    "2.  Pick Outline, and drag one stroke across the lesion on the T1c.",
    "3.  Click Classify.",
    "4.  Export the PDF.",
)


class WelcomePage(QWidget):
    path_requested = Signal(Path, str)  # path, patient ID

    def __init__(
        self, jobs: JobRunner, open_commands: Sequence[tuple[str, Callable[[], object]]]
    ) -> None:
        super().__init__()
        self._jobs = jobs
        self._cases: list[RecentCase] = []
        self.recent_table = _create_table("Patient", "ID", "Opened", "Folder")
        self.recent_table.itemActivated.connect(self._open_selected_case)
        self.recent_table.itemSelectionChanged.connect(self._update_buttons)
        self._buttons = [
            create_button("Open", self._open_selected_case),
            create_button("Delete saved work…", self._confirm_delete),
        ]
        column = _create_page_layout(self)
        column.addWidget(create_label("radiogui", "title"))
        column.addWidget(
            create_label("From a brain tumour MRI to a report, in one window.", "muted")
        )
        column.addSpacing(10)
        for step in _STEPS:
            column.addWidget(create_label(step))
        column.addSpacing(10)
        column.addLayout(
            _create_button_row(
                [
                    create_button(*command, primary=index == 0)
                    for index, command in enumerate(open_commands)
                ]
            )
        )
        column.addSpacing(24)
        self._recent_box = QWidget()
        recent_layout = QVBoxLayout(self._recent_box)
        recent_layout.setContentsMargins(0, 0, 0, 0)
        recent_layout.addWidget(create_label("Recent cases", "heading"))
        recent_layout.addWidget(self.recent_table)
        recent_layout.addLayout(_create_button_row(self._buttons))
        column.addWidget(self._recent_box)
        self._show_cases([])

    def refresh_recent_cases(self) -> None:
        self._jobs.submit(
            "Listing cases", lambda _: list_saved_cases(), self._show_cases, key="recent"
        )

    def _show_cases(self, cases: list[RecentCase]) -> None:
        self._cases = cases
        rows = [
            (format_person_name(c.name), c.id, f"{c.opened_at:%Y-%m-%d %H:%M}", c.source)
            for c in cases
        ]
        _populate_table(self.recent_table, rows)
        self.recent_table.setCurrentIndex(self.recent_table.model().index(0, 0))
        self._recent_box.setVisible(bool(cases))
        self._update_buttons()

    def _get_selected_case(self) -> RecentCase | None:
        items = self.recent_table.selectedItems()
        return self._cases[self.recent_table.indexOfTopLevelItem(items[0])] if items else None

    def _update_buttons(self) -> None:
        for widget in self._buttons:
            set_disabled_reason(widget, "" if self._get_selected_case() else "Select a case first.")

    def _open_selected_case(self) -> None:
        if (case := self._get_selected_case()) and case.source:
            self.path_requested.emit(Path(case.source), case.id)

    def _confirm_delete(self) -> None:
        if case := self._get_selected_case():

            def delete_case() -> None:
                delete_saved_case(case)
                self.refresh_recent_cases()

            patient_name = format_person_name(case.name) or case.id
            question = (
                f"Delete the ROIs, history and results saved for {patient_name}? "
                "This cannot be undone. The images are not touched."
            )
            request_confirmation(self, question, "Delete", delete_case)


class PatientChooser(QWidget):
    """List the patients of a directory, so that the user selects the one to open."""

    patient_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._title = create_label(style_class="title")
        self.table = _create_table("Patient", "ID", "Born", "Studies", "Latest")
        self.table.itemClicked.connect(self._on_item_activated)
        self.table.itemActivated.connect(self._on_item_activated)
        column = _create_page_layout(self)
        column.addWidget(self._title)
        column.addWidget(create_label("Click the one to open.", "muted"))
        column.addWidget(self.table)

    def set_patients(self, patients: Sequence[Patient]) -> None:
        self._title.setText(f"There are {len(patients)} patients here")
        rows = [
            (
                format_person_name(p.name),
                p.id,
                str(p.birth_date or ""),
                str(len(p.visits)),
                p.visits[-1].label,
            )
            for p in patients
        ]
        _populate_table(self.table, rows)

    def _on_item_activated(self, item: QTreeWidgetItem) -> None:
        self.patient_selected.emit(self.table.indexOfTopLevelItem(item))


def _create_page_layout(parent: QWidget) -> QVBoxLayout:
    page = QWidget()
    page.setFixedWidth(680)
    QVBoxLayout(parent).addWidget(page, alignment=Qt.AlignmentFlag.AlignCenter)
    return QVBoxLayout(page)


def _create_button_row(widgets: Sequence[QWidget]) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        widget.setMinimumHeight(30)
        row.addWidget(widget)
    row.addStretch()
    return row


def _create_table(*headings: str) -> QTreeWidget:
    table = QTreeWidget()
    table.setHeaderLabels(headings)
    table.setRootIsDecorated(False)
    table.setUniformRowHeights(True)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    table.setMinimumHeight(220)
    return table


def _populate_table(table: QTreeWidget, rows: Sequence[Sequence[str]]) -> None:
    table.clear()
    table.addTopLevelItems([QTreeWidgetItem(list(row)) for row in rows])
    for column in range(table.columnCount() - 1):
        table.resizeColumnToContents(column)
        table.setColumnWidth(column, min(table.columnWidth(column) + 16, 200))
