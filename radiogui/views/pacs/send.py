"""Send a visit's ROIs, measurements and report to a PACS, or save them as DICOM files."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from radiogui.core.records import format_person_name
from radiogui.model import pacs
from radiogui.model.case.session import Session
from radiogui.model.export.dicom_objects import check_dicom_exportable, export_dicom_report
from radiogui.model.export.report_options import ReportOptions
from radiogui.views.pacs.servers import ServerChooser
from radiogui.views.pacs.status import PacsStatusWidget
from radiogui.views.widgets import file_dialogs
from radiogui.views.widgets.plain_text import create_button, create_label, set_disabled_reason


class PacsSendDialog(QDialog):
    def __init__(
        self, session: Session, options: ReportOptions, parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Send to PACS")
        self.setMinimumWidth(540)
        self._session, self._visit, self._options = session, session.visit, options
        self._export_error = check_dicom_exportable(session.loader, self._visit, options)
        self._sent_server_names: set[str] = set()
        self.status = PacsStatusWidget(
            session.jobs, "Cancelled; what had been sent by then stays on the server."
        )
        self.chooser = ServerChooser(session.jobs, self.status)
        self.directory_button = create_button("Save to a folder…", self._prompt_for_directory)
        self.send_button = create_button("Send", self._send_to_server, primary=True)

        patient = session.case.patient
        has_rois = session.case.has_rois(self._visit)
        parts = "the ROIs, their measurements and " if has_rois else ""
        report = "the final report" if options.final else "the report, marked as a draft"
        patient_text = ", ".join(filter(None, (format_person_name(patient.name), patient.id)))
        buttons = QHBoxLayout()
        buttons.addWidget(self.directory_button)
        buttons.addStretch()
        buttons.addWidget(create_button("Close", self.reject))
        buttons.addWidget(self.send_button)
        column = QVBoxLayout(self)
        column.addWidget(create_label(patient_text, "heading"))
        column.addWidget(
            create_label(f"To be added to the study of {self._visit.label}: {parts}{report}.")
        )
        column.addWidget(self.chooser)
        column.addWidget(self.status, 1)
        column.addLayout(buttons)
        self.chooser.changed.connect(self._refresh)
        self.status.changed.connect(self._refresh)
        if self._export_error:
            self.status.show_message(self._export_error, "warning")
        self._refresh()

    def done(self, result: int) -> None:
        if not self.status.busy:  # stay open, so that the user sees the job's result
            super().done(result)

    def save_to_directory(self, directory: Path) -> None:
        loader, visit, options = self._session.loader, self._visit, self._options
        self.status.run_job(
            "Writing DICOM",
            lambda progress: export_dicom_report(loader, visit, directory, options, progress),
            lambda files: self.status.show_message(f"Saved in {directory}", "good"),
        )

    def _refresh(self) -> None:
        server = self.chooser.server
        reason = self._export_error or (
            "Wait for this to end, or cancel it." if self.status.busy else ""
        )
        set_disabled_reason(self.directory_button, reason)
        sent_reason = (
            "It has been sent there." if server and server.name in self._sent_server_names else ""
        )
        set_disabled_reason(
            self.send_button, reason or sent_reason or ("" if server else "Add a server first.")
        )

    def _prompt_for_directory(self) -> None:
        file_dialogs.prompt_for_directory(self, "Save the DICOM files in", self.save_to_directory)

    def _send_to_server(self) -> None:
        server, loader = self.chooser.server, self._session.loader
        visit, options = self._visit, self._options
        if server is None:
            return

        def on_stored(warnings: list[str]) -> None:
            self._sent_server_names.add(server.name)
            message = " ".join([f"Stored on {server.name}.", *warnings])
            self.status.show_message(message, "warning" if warnings else "good")

        self.status.run_job(
            "Sending",
            lambda progress: pacs.send_report(server, loader, visit, options, progress),
            on_stored,
        )
