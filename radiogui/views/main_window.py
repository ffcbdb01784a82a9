"""Open patients, and show one patient's workspace at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from radiogui import DISCLAIMER, __version__
from radiogui.core.history import History
from radiogui.core.progress import Progress
from radiogui.core.records import Catalogue, Patient, format_person_name
from radiogui.model.case.session import Session, read_catalogue_for_session
from radiogui.model.classification.plugins import list_plugin_errors
from radiogui.model.notices import read_notices
from radiogui.views.case.workspace import Workspace
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.commands.menus import MenuBarController
from radiogui.views.commands.shortcuts import ShortcutDialog
from radiogui.views.side_windows import SideWindows
from radiogui.views.welcome import PatientChooser, WelcomePage
from radiogui.views.widgets import file_dialogs
from radiogui.views.widgets.job_progress import JobProgressBar, create_gui_jobs
from radiogui.views.widgets.messages import request_confirmation, show_error, show_list
from radiogui.views.widgets.plain_text import create_button, create_label
from radiogui.views.widgets.subscription import DebounceTimer

if TYPE_CHECKING:
    from radiogui.model.demo import DemoCase


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.jobs = create_gui_jobs()
        self.jobs.failed.connect(self.show_failure)
        self.workspace: Workspace | None = None
        self._source, self._catalogue = Path(), Catalogue(())
        self.side_windows = SideWindows(self, self.jobs, lambda: self.workspace, self.open_path)
        self.welcome = WelcomePage(
            self.jobs,
            [
                ("Open a folder…", self._prompt_for_directory),
                ("Open a zip or NIfTI file…", self._prompt_for_file),
                ("Search PACS…", self.side_windows.show_pacs),
                ("Try the demo patient", self.open_demo),
            ],
        )
        self.welcome.path_requested.connect(self.open_path)
        self.chooser = PatientChooser()
        self.chooser.patient_selected.connect(self._open_patient_by_index)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.chooser)
        self.setCentralWidget(self._pages)
        self._skipped_button = create_button("", self._show_skipped_files)
        bar = self.statusBar()
        bar.setFixedHeight(28)
        bar.setContentsMargins(6, 0, 8, 0)
        bar.addWidget(JobProgressBar(self.jobs), 1)
        bar.addPermanentWidget(self._skipped_button)
        if errors := list_plugin_errors():
            show_errors = partial(show_list, self, "These plugins were not loaded.", errors)
            bar.addPermanentWidget(create_button(f"Plugins not loaded: {len(errors)}", show_errors))
        bar.addPermanentWidget(create_label(DISCLAIMER, "muted", wrap=False))
        self._show_workspace_timer = DebounceTimer(self, self._show_workspace)
        self.menus = MenuBarController(self)
        self.setAcceptDrops(True)
        self.resize(1366, 740)
        self._show_page(self.welcome)

    def open_path(self, path: Path, patient_id: str = "") -> None:
        """Open ``path``. The current case stays open until images are found there."""

        def on_success(catalogue: Catalogue) -> None:
            self._source, self._catalogue = path.absolute(), catalogue
            patients = catalogue.patients
            matches = [p for p in patients if len(patients) == 1 or p.id == patient_id != ""]
            self._open_patient(matches[0]) if len(matches) == 1 else self._show_patient_chooser()

        self._submit_open_job(partial(read_catalogue_for_session, path), on_success)

    def open_demo(self, name: str = "brain") -> None:
        def work(progress: Progress) -> DemoCase:
            from radiogui.model.demo import open_demo

            return open_demo(name, progress)

        def on_success(demo: DemoCase) -> None:
            self._source, self._catalogue = demo.directory, Catalogue((demo.patient,))
            session = Session(demo.patient, demo.directory, self.jobs)
            if session.case.history == History() and not session.read_only_reason:
                session.commit_without_undo(replace(session.case, history=demo.history))
            session.visit = demo.visit
            workspace = self._show_session(session)
            workspace.show_question(demo.question)
            workspace.viewer_area.suggest_strokes(demo.strokes)

        self._submit_open_job(work, on_success)

    def show_failure(self, error: BaseException) -> None:
        show_error(self, error)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _get_dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _get_dropped_paths(event.mimeData()):
            share_directory = len(paths) > 1 and len({path.parent for path in paths}) == 1
            self.open_path(paths[0].parent if share_directory else paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._try_save_case(self.close))
        if event.isAccepted():
            self._close_case()
            self.side_windows.close_all()
            self.hide()
            self.jobs.shut_down()

    def _submit_open_job(
        self, work: Callable[[Progress], object], on_success: Callable[..., None]
    ) -> None:
        def on_result(result: object) -> None:
            self._request_close_case(lambda: on_success(result))

        self.jobs.submit("Opening", work, on_result, key="open")

    def _open_patient_by_index(self, index: int) -> None:
        self._request_close_case(lambda: self._open_patient(self._catalogue.patients[index]))

    def _open_patient(self, patient: Patient) -> None:
        self._show_session(Session(patient, self._source, self.jobs))

    def _show_session(self, session: Session) -> Workspace:
        with self.jobs.defer_jobs():
            self.workspace = Workspace(session, self.side_windows.show_cohort)
        self._show_workspace_timer()  # split building and showing, to halve the GUI pause
        return self.workspace

    def _show_workspace(self) -> None:
        if self.workspace:
            self._pages.addWidget(self.workspace)
            self._show_page(self.workspace)

    def _show_patient_chooser(self) -> None:
        self.chooser.set_patients(self._catalogue.patients)
        self._show_page(self.chooser)

    def _try_save_case(self, on_discard: Callable[[], object]) -> bool:
        """Save the case and return whether it can close without losing edits.

        If not, ask the user, and call ``on_discard`` if they agree to lose the edits.
        """
        if self.workspace is None:
            return True
        self.workspace.finish_drawing()
        session = self.workspace.session
        session.save()
        if not session.save_error:
            return True

        def discard_edits() -> None:
            self._close_case()
            on_discard()

        question = f"{session.save_error} Free some space and try again, or lose those edits."
        request_confirmation(self, question, "Lose them", discard_edits)
        return False

    def _request_close_case(self, on_closed: Callable[[], object]) -> None:
        if self._try_save_case(on_closed):
            self._close_case()
            on_closed()

    def _close_case(self) -> None:
        if workspace := self.workspace:
            self.workspace = None
            self._show_page(self.welcome)
            workspace.release_resources()
            self._pages.removeWidget(workspace)
            workspace.deleteLater()

    def _show_page(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        self._skipped_button.setText(f"{len(self._catalogue.skipped)} skipped")
        self._skipped_button.setVisible(bool(self._catalogue.skipped) and page is not self.welcome)
        patient = self.workspace and self.workspace.session.case.patient
        title_prefix = f"{format_person_name(patient.name) or patient.id} – " if patient else ""
        self.setWindowTitle(f"{title_prefix}radiogui".replace("[*]", "[*][*]"))
        self.menus.set_actions(self._list_actions())
        self.side_windows.on_case_changed()
        if page is self.welcome:
            self.welcome.refresh_recent_cases()

    def _list_actions(self) -> list[ActionSpec]:
        def check_other_patients() -> str:
            return "" if len(self._catalogue.patients) > 1 else "The folder has no other patient."

        def check_case_open() -> str:
            return "" if self.workspace else "No patient is open."

        return [
            ActionSpec("File", "Open a folder…", self._prompt_for_directory, ("Ctrl+O",)),
            ActionSpec(
                "File", "Open a zip or NIfTI file…", self._prompt_for_file, ("Ctrl+Shift+O",)
            ),
            ActionSpec("File", "Search PACS…", self.side_windows.show_pacs, ("Ctrl+F",)),
            ActionSpec(
                "File",
                "Another patient in this folder…",
                lambda: self._request_close_case(self._show_patient_chooser),
                get_disabled_reason=check_other_patients,
            ),
            *(self.workspace.list_actions() if self.workspace else ()),
            ActionSpec(
                "File",
                "Close",
                lambda: self._request_close_case(lambda: None),
                ("Ctrl+W",),
                check_case_open,
                starts_group=True,
            ),
            ActionSpec("File", "Quit", self.close, ("Ctrl+Q",)),
            ActionSpec(
                "Classify", "Cohort and training…", self.side_windows.show_cohort, starts_group=True
            ),
            ActionSpec("Classify", "Classifier library…", self.side_windows.show_library),
            ActionSpec("Classify", "Network weights…", self.side_windows.show_weights),
            ActionSpec("Help", "Mouse and keys", self._show_shortcuts, ("F1",)),
            ActionSpec("Help", "Demo patient: brain", self.open_demo),
            ActionSpec("Help", "Demo patient: sarcoma", partial(self.open_demo, "sarcoma")),
            ActionSpec("Help", "About", self._show_about, starts_group=True),
        ]

    def _prompt_for_directory(self) -> None:
        file_dialogs.prompt_for_directory(self, "Open a folder of DICOM or NIfTI", self.open_path)

    def _prompt_for_file(self) -> None:
        file_dialogs.prompt_for_file(self, "Open a zip, DICOMDIR or NIfTI file", self.open_path)

    def _show_skipped_files(self) -> None:
        lines = [f"{skipped.path}: {skipped.reason}" for skipped in self._catalogue.skipped]
        show_list(self, "These files were skipped.", lines)

    def _show_shortcuts(self) -> None:
        ShortcutDialog(self.menus.specs, self).show()

    def _show_about(self) -> None:
        lines = [DISCLAIMER, "BSD-3-Clause licence.", "", *read_notices()]
        show_list(self, f"radiogui {__version__}", lines)


def _get_dropped_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
