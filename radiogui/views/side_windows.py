"""Open the patient-independent windows, importing each on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from radiogui.core.grid import Point
from radiogui.model.case.session import Session
from radiogui.model.jobs import JobRunner
from radiogui.views.case.workspace import Workspace

if TYPE_CHECKING:
    from radiogui.views.cohort.window import CohortWindow


class SideWindows:
    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        get_workspace: Callable[[], Workspace | None],
        open_path: Callable[..., object],
    ) -> None:
        self._parent, self._jobs = parent, jobs
        self._get_workspace, self._open_path = get_workspace, open_path
        self._cohort_window: CohortWindow | None = None

    def show_pacs(self) -> None:
        from radiogui.views.pacs.search import PacsSearchDialog

        dialog = PacsSearchDialog(self._jobs, self._parent)
        dialog.retrieved.connect(self._open_path)
        dialog.open()

    def show_library(self) -> None:
        from radiogui.views.classification.library_dialog import LibraryDialog

        dialog = LibraryDialog(self._jobs, self._parent)
        dialog.changed.connect(self._on_classifiers_changed)
        dialog.open()

    def show_weights(self) -> None:
        from radiogui.views.classification.weights_dialog import WeightsDialog

        dialog = WeightsDialog(self._jobs, self._parent)
        dialog.installed.connect(self._on_classifiers_changed)
        dialog.open()

    def show_cohort(self, method: str = "") -> None:
        from radiogui.views.cohort.window import CohortWindow

        if self._cohort_window is None:
            self._cohort_window = CohortWindow(
                self._jobs, self._get_session, self._parent, self._get_position
            )
            self._cohort_window.path_requested.connect(self._open_path)
            self._cohort_window.row_shown.connect(self._show_question)
            self._cohort_window.classifier_added.connect(self._on_classifiers_changed)
        if (workspace := self._get_workspace()) and (panel := workspace.current_panel):
            self._cohort_window.show_question(panel.question.name)
        self._cohort_window.training.show_method(method)
        self._cohort_window.show()
        self._cohort_window.raise_()

    def on_case_changed(self) -> None:
        if self._cohort_window:
            self._cohort_window.on_case_changed()

    def close_all(self) -> None:
        if self._cohort_window:
            self._cohort_window.close()

    def _on_classifiers_changed(self) -> None:
        if workspace := self._get_workspace():
            for panel in workspace.panels.values():
                panel.on_classifiers_changed()

    def _show_question(self, name: str) -> None:
        if workspace := self._get_workspace():
            workspace.show_question(name)
            workspace.viewer_area.viewer.go_to_lesion(workspace.session.lesion)

    def _get_session(self) -> Session | None:
        return workspace.session if (workspace := self._get_workspace()) else None

    def _get_position(self) -> Point | None:
        return (
            workspace.viewer_area.get_position() if (workspace := self._get_workspace()) else None
        )
