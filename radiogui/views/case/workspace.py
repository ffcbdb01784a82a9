"""Lay out one patient's series browser, image viewer and question panels."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QVBoxLayout, QWidget

from radiogui.core.questions import QUESTIONS
from radiogui.model.case.session import Session
from radiogui.views.case.patient_header import PatientHeader
from radiogui.views.case.role_banner import RoleBanner
from radiogui.views.case.save_banner import SaveBanner
from radiogui.views.case.series_browser import SeriesBrowser
from radiogui.views.classification.question_panel import QuestionPanel
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.followup.size_recorder import SizeRecorder
from radiogui.views.viewer.area import ViewerArea
from radiogui.views.viewer.lesions import LesionPanel
from radiogui.views.viewer.proposals import ProposalPanel
from radiogui.views.widgets.file_dialogs import prompt_for_directory
from radiogui.views.widgets.messages import show_list
from radiogui.views.widgets.plain_text import create_button

_BROWSER_WIDTH_PX = 216
_PANEL_WIDTH_PX = 372


class Workspace(QWidget):
    def __init__(self, session: Session, open_training: Callable[[], object]) -> None:
        super().__init__()
        self.session = session
        self.viewer_area = ViewerArea(session)
        self.header = PatientHeader(session)
        self.browser = SeriesBrowser(session)
        self.browser.series_requested.connect(self.viewer_area.show_series)
        self.proposal_panel = ProposalPanel(self.viewer_area)
        self.lesion_panel = LesionPanel(self.viewer_area)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.panels = {
            name: QuestionPanel(
                session, question, self.viewer_area.get_position, self.finish_drawing, open_training
            )
            for name, question in QUESTIONS.items()
        }
        for panel in self.panels.values():
            self.tabs.addTab(panel, panel.question.short_title)
        self.tabs.addTab(_LazyPage(self._create_follow_up_panel), "Follow-up")
        self.export_button = create_button("Export PDF…", self.export_report, primary=True)
        self.export_button.setMinimumHeight(30)
        footer = QWidget()
        QHBoxLayout(footer).addWidget(self.export_button)
        splitter = QSplitter()
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(1)
        splitter.addWidget(_create_column(self.header, self.browser, stretch_index=1))
        self.role_banner = RoleBanner(session, self.browser)
        splitter.addWidget(
            _create_column(SaveBanner(session), self.role_banner, self.viewer_area, stretch_index=2)
        )
        splitter.addWidget(
            _create_column(
                self.proposal_panel, self.lesion_panel, self.tabs, footer, stretch_index=2
            )
        )
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([_BROWSER_WIDTH_PX, 1, _PANEL_WIDTH_PX])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(splitter)
        self._size_recorder = SizeRecorder(self, session)
        session.start_prefetch()

    def show_question(self, name: str) -> None:
        self.tabs.setCurrentWidget(self.panels[name])

    def list_actions(self) -> list[ActionSpec]:
        session = self.session

        def check_redo() -> str:
            return session.read_only_reason or (
                "" if session.redo_label else "There is nothing to redo."
            )

        def check_rois() -> str:
            has_rois = session.case.has_rois(session.visit)
            return "" if has_rois else "Nothing is outlined in this study."

        return [
            ActionSpec(
                "File",
                "Export PDF or send to PACS…",
                self.export_report,
                ("Ctrl+E",),
                starts_group=True,
            ),
            ActionSpec("File", "Export ROIs as NIfTI…", self._export_rois, (), check_rois),
            ActionSpec(
                "Edit",
                "Undo",
                self.viewer_area.toolbox.undo,
                ("Ctrl+Z",),
                lambda: session.read_only_reason,
            ),
            ActionSpec("Edit", "Redo", session.redo, ("Ctrl+Y", "Ctrl+Shift+Z"), check_redo),
            ActionSpec(
                "Edit",
                "History…",
                self.header.edit_history,
                (),
                lambda: session.read_only_reason,
                starts_group=True,
            ),
            *self.viewer_area.list_actions(),
            *self.proposal_panel.list_actions(),
            ActionSpec(
                "Classify", "Classify", self._classify_lesion, ("F5",), self._check_can_classify
            ),
        ]

    @property
    def current_panel(self) -> QuestionPanel | None:
        panel = self.tabs.currentWidget()
        return panel if isinstance(panel, QuestionPanel) else None

    def finish_drawing(self) -> None:
        """Accept the active tool's pending edit, such as a fill or polygon."""
        self.viewer_area.toolbox.run_and_notify(self.viewer_area.toolbox.active.accept)

    def export_report(self) -> None:
        from radiogui.views.report.export_dialog import ExportDialog

        self.finish_drawing()
        ExportDialog(self.session, self).open()

    def release_resources(self) -> None:
        self._size_recorder.stop()
        self.viewer_area.release_resources()
        self.session.close()

    def _check_can_classify(self) -> str:
        return (
            self.current_panel.get_disabled_reason()
            if self.current_panel
            else "Pick a question's tab."
        )

    def _classify_lesion(self) -> None:
        if self.current_panel:
            self.current_panel.classify_lesion()

    def _create_follow_up_panel(self) -> QWidget:
        from radiogui.views.followup.panel import FollowUpPanel

        return FollowUpPanel(self.session)

    def _export_rois(self) -> None:
        from radiogui.model.export.roi_files import export_nifti

        def start_export(directory: Path) -> None:
            visit = self.session.visit
            self.session.submit_job(
                "Exporting the ROIs",
                lambda loader, progress: export_nifti(loader, visit, directory, progress),
                lambda paths: show_list(self, "The ROIs were saved.", map(str, paths)),
            )

        prompt_for_directory(self, "Save the ROIs in a folder", start_export)


class _LazyPage(QWidget):
    """A page that is built when first shown, so that it does not delay the first image."""

    def __init__(self, factory: Callable[[], QWidget]) -> None:
        super().__init__()
        self._factory = factory
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def showEvent(self, event: QShowEvent) -> None:
        if self._column.isEmpty():
            self._column.addWidget(self._factory())


def _create_column(*widgets: QWidget, stretch_index: int) -> QWidget:
    container = QWidget()
    column = QVBoxLayout(container)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for index, widget in enumerate(widgets):
        column.addWidget(widget, index == stretch_index)
    return container
