"""Edit the impression, preview the report and export it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QLocale, QSignalBlocker, QStandardPaths, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.case import Opinion
from radiogui.model.case.session import Session
from radiogui.model.export import final_reports, pdf_report
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job
from radiogui.views.report.page_preview import PagesView
from radiogui.views.theme import StyleClass
from radiogui.views.widgets.file_dialogs import prompt_for_save_path
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.messages import request_confirmation
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
    set_message,
)
from radiogui.views.widgets.subscription import DebounceTimer, subscribe_widget

_PREVIEW_DEBOUNCE_MS = 400
_TEACHING_COPY_MESSAGE = "A teaching copy does not belong in the patient’s record."
_LETTER_LOCALE_SUFFIXES = ("_US", "_CA", "_MX", "_PH")


class ExportDialog(QDialog):
    """Export the report. Typed text is saved with the case even if the export fails."""

    exported = Signal(Path)

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._session, self._visit = session, session.visit
        self._preview_job: Job | None = None
        self._export_job: Job | None = None
        self._previewed_detections = session.case.detections
        self._close_when_saved = False
        self._saved_path = Path()
        self._preview_timer = DebounceTimer(self, self._show_preview, _PREVIEW_DEBOUNCE_MS)

        self.impression = QPlainTextEdit(tabChangesFocus=True)
        self.impression.setPlainText(self._opinion.impression)
        self.reader = QLineEdit(self._opinion.reader, placeholderText="Your name")
        self.paper = QComboBox()
        self.paper.addItem("A4", "a4")
        self.paper.addItem("Letter", "letter")
        self.paper.setCurrentIndex(QLocale.system().name().endswith(_LETTER_LOCALE_SUFFIXES))
        self.final = QCheckBox("Final, not a draft")
        self.unproven = QCheckBox("Add methods that have no evidence")
        self.teaching = QCheckBox("De-identified copy for teaching")
        self.teaching.setToolTip(
            format_tooltip("No names, numbers, dates or free text; images are cropped.")
        )
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        directory = Path(QStandardPaths.writableLocation(documents))
        self.path = QLineEdit(
            str((directory if directory.is_dir() else Path.home()) / self._suggest_file_name())
        )
        self.status = create_label()
        self.pages = PagesView()
        self.export_button = create_button("Export PDF", self.export_report, primary=True)
        self.export_button.setToolTip(format_tooltip("Ctrl+Enter"))
        self.send_button = create_button("Send to PACS…", self._open_send_dialog)
        self._open_button = create_button("Open it", self._open_saved_file)
        self._open_button.hide()
        self._build_layout()
        self.unproven.setChecked(final_reports.is_final(session.loader, self._visit, True))
        self._update_final_checkbox()

        for field in (self.impression, self.reader):
            field.setReadOnly(bool(session.read_only_reason))
            field.textChanged.connect(self._on_options_changed)
        self.final.toggled.connect(self._set_final)
        for box in (self.unproven, self.teaching):
            box.toggled.connect(self._on_options_changed)
        self.paper.currentIndexChanged.connect(self._on_options_changed)
        self.teaching.toggled.connect(self._reset_file_name)
        subscribe_widget(self, session.changed, self._on_case_changed)
        self.path.returnPressed.connect(self.export_report)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.export_report)
        self._show_preview()
        self._show_message(session.read_only_reason, "warning")

    @property
    def options(self) -> ReportOptions:
        return ReportOptions(
            self.paper.currentData(),
            self.final.isChecked(),
            self.teaching.isChecked(),
            self.unproven.isChecked(),
        )

    def export_report(self) -> None:
        path_text = self.path.text().strip()
        if not path_text:
            self._show_message("Say where to save the PDF.", "error")
            return
        path = pdf_report.resolve_pdf_path(path_text)
        if pdf_report.report_exists(path):
            request_confirmation(
                self, f"{path} exists already.", "Replace it", lambda: self._write_pdf(path)
            )
        else:
            self._write_pdf(path)

    def done(self, result: int) -> None:
        self._save_opinion()
        if self._export_job in self._session.jobs.running:
            self._close_when_saved = True
            return
        self._preview_timer.stop()
        if self._preview_job:
            self._session.jobs.cancel(self._preview_job)
        super().done(result)
        self.deleteLater()

    def _build_layout(self) -> None:
        self.setWindowTitle("Export the report")
        self.resize(1120, 700)
        path_row = QHBoxLayout()
        path_row.addWidget(self.path)
        path_row.addWidget(create_button("Browse…", self._prompt_for_path))
        form = QFormLayout()
        form.addRow("Reader", self.reader)
        form.addRow("Paper", self.paper)
        for box in (self.final, self.unproven, self.teaching):
            form.addRow("", box)
        form.addRow("Save as", path_row)
        buttons = QHBoxLayout()
        buttons.addWidget(self.send_button)
        buttons.addWidget(self._open_button)
        buttons.addStretch()
        buttons.addWidget(create_button("Close", self.reject))
        buttons.addWidget(self.export_button)
        side_panel = QWidget()
        side_panel.setFixedWidth(400)
        column = QVBoxLayout(side_panel)
        column.setContentsMargins(0, 0, 6, 0)
        column.addWidget(create_label("Your impression", "heading"))
        column.addWidget(self.impression, 1)
        column.addLayout(form)
        column.addWidget(self.status)
        column.addWidget(JobProgressBar(self._session.jobs, lambda job: job is self._export_job))
        column.addLayout(buttons)
        row = QHBoxLayout(self)
        row.addWidget(side_panel)
        row.addWidget(self.pages, 1)
        self.impression.setFocus()

    @property
    def _opinion(self) -> Opinion:
        return self._session.case.get_opinion(self._visit)

    def _get_typed_opinion(self) -> Opinion:
        impression, reader = self.impression.toPlainText(), self.reader.text()
        return replace(self._opinion, impression=impression, reader=reader)

    def _save_opinion(self) -> None:
        session, opinion = self._session, self._get_typed_opinion()
        if opinion != self._opinion and not session.read_only_reason:
            session.commit_without_undo(
                session.case.with_entry("opinions", self._visit.uid, opinion)
            )

    def _set_final(self, final: bool) -> None:
        self._save_opinion()
        loader, unproven = self._session.loader, self.unproven.isChecked()
        self._session.commit_without_undo(
            final_reports.set_final(loader, self._visit, final, unproven)
        )
        self._on_options_changed()

    def _on_case_changed(self) -> None:
        self._update_final_checkbox()
        if self._session.case.detections != self._previewed_detections:
            self._preview_timer()

    def _update_final_checkbox(self) -> None:
        """Check Final only while the report is unchanged since it was finalised."""
        session, opinion = self._session, self._get_typed_opinion()
        loader = session.loader.with_case(
            session.case.with_entry("opinions", self._visit.uid, opinion)
        )
        with QSignalBlocker(self.final):
            self.final.setChecked(
                final_reports.is_final(loader, self._visit, self.unproven.isChecked())
            )
        name_error = (
            "" if final_reports.has_reader_name(opinion) else "Enter the reader’s name first."
        )
        set_disabled_reason(
            self.final,
            session.read_only_reason or name_error,
            "A later change returns it to a draft.",
        )

    def _on_options_changed(self) -> None:
        self._show_message("")
        self._update_final_checkbox()
        set_disabled_reason(
            self.send_button, _TEACHING_COPY_MESSAGE if self.teaching.isChecked() else ""
        )
        self._preview_timer()

    def _suggest_file_name(self) -> str:
        return pdf_report.suggest_report_filename(self._session.case, self._visit, self.options)

    def _reset_file_name(self) -> None:
        """Reset the file name, even a typed one, because it may identify the patient."""
        self.path.setText(str(Path(self.path.text()).parent / self._suggest_file_name()))

    def _prompt_for_path(self) -> None:
        def on_selected(path: Path) -> None:
            self.path.setText(str(path))
            self._write_pdf(path)

        prompt_for_save_path(
            self, "Export the report", on_selected, self.path.text(), "PDF (*.pdf)"
        )

    def _show_preview(self) -> None:
        self._save_opinion()
        self._previewed_detections = self._session.case.detections
        visit, options, width_px = self._visit, self.options, self.pages.width_px
        self._preview_job = self._session.submit_job(
            "Laying out the report",
            lambda loader, progress: pdf_report.render_preview(
                loader, visit, options, width_px, progress
            ),
            self.pages.show_preview,
            lambda error: self.pages.show_message(describe_error(error)),
            key="report preview",
        )

    def _write_pdf(self, path: Path) -> None:
        self._save_opinion()
        visit, options = self._visit, self.options

        def on_saved(_: None) -> None:
            self._saved_path = path
            self._show_message(f"Saved as {path}", "good")
            self.exported.emit(path)
            if self._close_when_saved:
                self.accept()

        self._show_message("")
        self._close_when_saved = False
        self._export_job = self._session.submit_job(
            "Exporting the report",
            lambda loader, progress: pdf_report.export_pdf(loader, visit, path, options, progress),
            on_saved,
            lambda error: self._show_message(describe_error(error), "error"),
            key="report export",
        )

    def _open_send_dialog(self) -> None:
        from radiogui.views.pacs.send import PacsSendDialog

        self._save_opinion()
        PacsSendDialog(self._session, self.options, self).open()

    def _open_saved_file(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._saved_path))

    def _show_message(self, text: str, style_class: StyleClass = "") -> None:
        set_message(self.status, text, style_class)
        self._open_button.setVisible(style_class == "good")
