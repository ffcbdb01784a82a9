"""Add, relabel, remove and open the members of a question's cohort."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QTreeView, QVBoxLayout, QWidget

from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.grid import Point
from radiogui.core.progress import Progress
from radiogui.core.questions import QUESTIONS, VERDICT_LABELS
from radiogui.core.records import Patient
from radiogui.model.case.headless_input import LesionContext, read_catalogue
from radiogui.model.case.session import Session
from radiogui.model.cohort import repository
from radiogui.model.cohort.members import find_member_patient, merge_member_lesion
from radiogui.model.failures import describe_error
from radiogui.model.jobs import JobRunner
from radiogui.views.cohort.table_model import CohortTableModel
from radiogui.views.widgets.file_dialogs import prompt_for_table
from radiogui.views.widgets.messages import request_confirmation
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    set_disabled_reason,
    set_message,
)

_EMPTY_COHORT_HINT = (
    "No patients yet. Outline a case whose diagnosis is confirmed and add it, or import a CSV or "
    "Excel table with the columns patient, path, label and core."
)


class CohortEditor(QWidget):
    path_requested = Signal(Path, str)  # path, patient ID
    row_shown = Signal(str)  # question name; emitted once the row's lesion is shown

    def __init__(
        self,
        model: CohortTableModel,
        jobs: JobRunner,
        get_session: Callable[[], Session | None],
        get_point: Callable[[], Point | None],
    ) -> None:
        super().__init__()
        self._model = model
        self._jobs = jobs
        self._get_session = get_session
        self._get_point = get_point
        self._question = model.cohort.question
        self._pending_member: tuple[CohortMember, Patient] | None = None  # set while its case opens
        # By question, lesion, visit.
        self._opened_members: dict[tuple[str, str, str], CohortMember] = {}
        self.table = QTreeView()
        self.table.setModel(model)
        self.table.setRootIsDecorated(False)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # IDs differ at their ends
        self.table.setUniformRowHeights(True)
        self.table.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        for column, width in enumerate((170, 135, 65)):
            self.table.setColumnWidth(column, width)
        self.table.activated.connect(
            lambda index: self._open_member(model.cohort.members[index.row()])
        )
        self.table.selectionModel().selectionChanged.connect(self._refresh)
        model.modelReset.connect(self._refresh)
        model.dataChanged.connect(self._refresh)
        self.add_button = self._create_diagnosis_button("Add the open case as", self._add_case)
        self.relabel_button = self._create_diagnosis_button("Diagnosis", self._relabel_selected)
        self.open_button = create_button(
            "Open in the viewer", lambda: self._open_member(self._get_selected_members()[0])
        )
        self.remove_button = create_button("Remove…", self._confirm_remove)
        self.recheck_button = create_button("Check again", self._recheck_members)
        self.detail = create_label(style_class="muted")
        self.notice = create_label(style_class="banner")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(
            _create_button_row(
                [self.add_button, create_button("Import a table…", self._prompt_for_table)], []
            )
        )
        layout.addWidget(self.notice)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.detail)
        layout.addLayout(
            _create_button_row(
                [self.open_button, self.relabel_button, self.remove_button], [self.recheck_button]
            )
        )

    def show_question(self, question: str) -> None:
        self._question = question
        self._model.set_cohort(Cohort(question))
        set_message(self.notice, "")
        self._load_cohort()

    def import_table(self, path: Path) -> None:
        self._model.clear_readiness()  # the table's files may have been repaired
        self._submit_change(partial(repository.add_table, self._question, path))

    def on_case_changed(self) -> None:
        session = self._get_session()
        if session and self._pending_member:
            (member, patient), self._pending_member = self._pending_member, None
            if _is_patient_open(session, patient):
                self._show_member(session, member)
        self._refresh()

    def _create_diagnosis_button(
        self, text: str, on_selected: Callable[[str], None]
    ) -> QPushButton:
        """Create a button with a menu of diagnoses, and no default to accept by mistake."""
        widget = create_button(text, lambda: None)
        menu = QMenu(widget)

        def populate_menu() -> None:
            menu.clear()
            for verdict in QUESTIONS[self._question].verdicts:
                menu.addAction(VERDICT_LABELS[verdict].capitalize(), partial(on_selected, verdict))

        menu.aboutToShow.connect(populate_menu)
        widget.setMenu(menu)
        return widget

    def _get_selected_members(self) -> list[CohortMember]:
        rows = self.table.selectionModel().selectedRows()
        return [self._model.cohort.members[index.row()] for index in rows]

    def _refresh(self) -> None:
        selected, is_empty = self._get_selected_members(), not self._model.cohort.members
        set_disabled_reason(self.add_button, "" if self._get_session() else "Open a patient first.")
        set_disabled_reason(self.open_button, "" if len(selected) == 1 else "Select one patient.")
        for widget in (self.relabel_button, self.remove_button):
            set_disabled_reason(widget, "" if selected else "Select patients first.")
        set_disabled_reason(self.recheck_button, "There are no patients." if is_empty else "")
        current = self.table.currentIndex()
        status = current.siblingAtColumn(3).data() if len(selected) == 1 else ""
        self.detail.setText(_EMPTY_COHORT_HINT if is_empty else status)

    def _submit_job(
        self,
        title: str,
        work: Callable[[Progress], object],
        on_success: Callable[..., None],
        key: str,
    ) -> None:
        self._jobs.submit(title, work, on_success, self._on_failure, key or None, self.window())

    def _on_failure(self, error: Exception) -> None:
        set_message(self.notice, describe_error(error))

    def _load_cohort(self) -> None:
        def on_loaded(cohort: Cohort) -> None:
            self._model.set_cohort(cohort)
            self._check_members()

        question = self._question
        self._submit_job(
            "Reading", lambda _: repository.load_stored_cohort(question), on_loaded, "cohort"
        )

    def _check_members(self) -> None:
        if (unchecked := self._model.unchecked_cohort).members:
            work = partial(repository.check_members, unchecked)
            self._submit_job(
                "Checking patients", work, partial(self._model.store_readiness, unchecked), "check"
            )

    def _recheck_members(self) -> None:
        self._model.clear_readiness()
        self._check_members()

    def _submit_change(self, change: Callable[[], Cohort]) -> None:
        def on_changed(cohort: Cohort) -> None:
            set_message(self.notice, " ".join(cohort.notes))
            self._load_cohort()

        self._submit_job("Updating the cohort", lambda _: change(), on_changed, "")

    def _prompt_for_table(self) -> None:
        prompt_for_table(self, "A table of patients", self.import_table)

    def _add_case(self, diagnosis: str) -> None:
        if session := self._get_session():
            case_args = session.case, session.lesion, session.visit, session.source
            member = self._opened_members.get((self._question, session.lesion, session.visit.uid))
            self._submit_change(
                partial(
                    repository.add_case,
                    self._question,
                    *case_args,
                    diagnosis,
                    self._get_point(),
                    member,
                )
            )

    def _relabel_selected(self, diagnosis: str) -> None:
        question, members = self._question, self._get_selected_members()
        self._submit_change(
            lambda: [repository.relabel_member(question, m, diagnosis) for m in members][-1]
        )

    def _confirm_remove(self) -> None:
        members = self._get_selected_members()
        description = members[0].title if len(members) == 1 else f"these {len(members)} rows"
        removal = partial(repository.remove_members, self._question, members)
        text = f"Remove {description} from the cohort? Scans and saved cases stay as they are."
        request_confirmation(self, text, "Remove", lambda: self._submit_change(removal))

    def _open_member(self, member: CohortMember) -> None:
        def find_patient(progress: Progress) -> Patient:
            return find_member_patient(member, read_catalogue(Path(member.path), progress))

        def on_success(patient: Patient) -> None:
            session = self._get_session()
            if session and _is_patient_open(session, patient):
                self._show_member(session, member)
            else:
                self._pending_member = member, patient
                self.path_requested.emit(Path(member.path), patient.id)

        set_message(self.notice, "" if member.path else f"{member.title} has no path.")
        if member.path:
            self._submit_job("Finding the patient", find_patient, on_success, "open")

    def _show_member(self, session: Session, member: CohortMember) -> None:
        """Show the lesion of ``member``, first importing any ROIs that the case lacks."""
        question, original_case = self._question, session.case

        def on_success(opened: LesionContext) -> None:
            if session.case is not original_case:  # an edit made meanwhile must not be overwritten
                self._show_member(session, member)
                return
            if opened.loader.case is not original_case:
                session.commit_edit("Import outlines from the cohort", opened.loader.case)
            session.select(opened.visit, opened.lesion)
            self._opened_members[question, opened.lesion, opened.visit.uid] = member
            self.row_shown.emit(question)

        session.submit_job(
            "Reading outlines",
            lambda loader, _: merge_member_lesion(member, loader),
            on_success,
            self._on_failure,
        )


def _create_button_row(left: list[QPushButton], right: list[QPushButton]) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in (*left, *right):
        row.addWidget(widget)
    row.insertStretch(len(left))
    return row


def _is_patient_open(session: Session, patient: Patient) -> bool:
    """Compare key and identity: patients in different directories can share a key."""
    open_patient = session.case.patient
    return (open_patient.key, open_patient.identity) == (patient.key, patient.identity)
