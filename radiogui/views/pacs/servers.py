"""Select, add and edit saved PACS servers."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.errors import RadioguiError
from radiogui.core.pacs import PacsServer, RetrievalMethod
from radiogui.model import pacs
from radiogui.model.jobs import JobRunner
from radiogui.views.pacs.status import PacsStatusWidget
from radiogui.views.widgets import file_dialogs
from radiogui.views.widgets.messages import request_confirmation
from radiogui.views.widgets.plain_text import create_button

_DEFAULT_SERVER = PacsServer("", "", 104, "")


class ServerChooser(QWidget):
    changed = Signal()

    def __init__(self, jobs: JobRunner, status: PacsStatusWidget) -> None:
        super().__init__()
        self._jobs, self._status = jobs, status
        self._servers: list[PacsServer] = []
        self.combo_box = QComboBox(placeholderText="No server is saved")
        self.combo_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.combo_box.setMinimumContentsLength(18)
        self.add_button = create_button("Add…", lambda: self._edit_server(None))
        self.edit_button = create_button("Edit…", lambda: self._edit_server(self.server))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.combo_box, 1)
        row.addWidget(self.edit_button)
        row.addWidget(self.add_button)
        self._load_servers()
        self.combo_box.currentIndexChanged.connect(self.changed)

    @property
    def server(self) -> PacsServer | None:
        return (
            self._servers[self.combo_box.currentIndex()]
            if self.combo_box.currentIndex() >= 0
            else None
        )

    def _load_servers(self) -> None:
        self.combo_box.clear()
        try:
            self._servers = pacs.list_saved_servers()
        except RadioguiError as error:
            self._servers = []
            self._status.show_failure(error)
        self.combo_box.addItems([server.name for server in self._servers])
        self.combo_box.setCurrentIndex(0 if self._servers else -1)
        self.edit_button.setEnabled(bool(self._servers))

    def _edit_server(self, server: PacsServer | None) -> None:
        dialog = ServerDialog(self._jobs, server, self)
        dialog.accepted.connect(self._load_servers)
        dialog.open()


class ServerDialog(QDialog):
    def __init__(
        self, jobs: JobRunner, server: PacsServer | None, parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Edit a PACS server" if server else "Add a PACS server")
        self._saved_server = server
        initial = server or _DEFAULT_SERVER
        self.name = QLineEdit(initial.name, placeholderText="As you want to see it listed")
        self.host = QLineEdit(initial.host, placeholderText="Host name or IP address")
        self.port = _create_spin_box(initial.port, 65535)
        self.our_port = _create_spin_box(initial.local_port, 65535)
        self.ae_title = QLineEdit(initial.ae_title)
        self.our_ae_title = QLineEdit(initial.local_ae_title)
        self.retrieval = QComboBox()
        self.retrieval.addItems(list(RetrievalMethod))
        self.retrieval.setCurrentText(initial.retrieval)
        self.other_senders = QLineEdit(", ".join(initial.extra_sender_hosts))
        self.other_senders.setPlaceholderText("Other hosts that deliver its images, if any")
        self.timeout = _create_spin_box(round(initial.timeout_s), 3600)
        self.timeout.setSuffix(" s")
        self.tls = QCheckBox("Encrypt with TLS")
        self.tls.setChecked(initial.tls)
        self.ca_file = QLineEdit(initial.ca_file, placeholderText="The system's authorities")
        self.certificate_file = QLineEdit(
            initial.certificate_file, placeholderText="If the server asks"
        )
        self.key_file = QLineEdit(
            initial.key_file, placeholderText="If not in the certificate's file"
        )
        self.status = PacsStatusWidget(jobs)
        self.test_button = create_button("Test", self._test_connection)
        self.save_button = create_button("Save", self._save_server, primary=True)
        self.save_button.setDefault(True)
        self._form = QFormLayout()
        self._build_layout()
        self.retrieval.currentIndexChanged.connect(self._update_move_fields)
        self._update_move_fields()

    @property
    def server(self) -> PacsServer:
        return PacsServer(
            self.name.text().strip(),
            self.host.text().strip(),
            self.port.value(),
            self.ae_title.text().strip(),
            self.our_ae_title.text().strip(),
            RetrievalMethod(self.retrieval.currentText()),
            self.our_port.value(),
            tuple(self.other_senders.text().replace(",", " ").replace(";", " ").split()),
            self.tls.isChecked(),
            self.ca_file.text().strip(),
            self.certificate_file.text().strip(),
            self.key_file.text().strip(),
            self.timeout.value(),
        )

    def done(self, result: int) -> None:
        self.status.cancel_job()
        super().done(result)

    def _build_layout(self) -> None:
        fields = {
            "Name": self.name,
            "Host": self.host,
            "Port": self.port,
            "Its AE title": self.ae_title,
            "Our AE title": self.our_ae_title,
            "Retrieve by": self.retrieval,
            "Our port": self.our_port,
            "Also accept from": self.other_senders,
            "Give up after": self.timeout,
            "": self.tls,
        }
        for name, field in fields.items():
            self._form.addRow(name, field)
        files = {
            "CA certificate": self.ca_file,
            "Our certificate": self.certificate_file,
            "Our key": self.key_file,
        }
        for name, line_edit in files.items():
            self._form.addRow(name, self._create_file_row(name, line_edit))
        buttons = QHBoxLayout()
        buttons.addWidget(self.test_button)
        if self._saved_server:
            question = f"Remove {self._saved_server.name} from the list?"
            buttons.addWidget(
                create_button(
                    "Remove",
                    lambda: request_confirmation(
                        self, question, "Remove", self._replace_saved_server
                    ),
                )
            )
        buttons.addStretch()
        buttons.addWidget(create_button("Cancel", self.reject))
        buttons.addWidget(self.save_button)
        column = QVBoxLayout(self)
        column.addLayout(self._form)
        column.addWidget(self.status, 1)
        column.addLayout(buttons)
        self.setMinimumWidth(520)

    def _create_file_row(self, name: str, line_edit: QLineEdit) -> QHBoxLayout:
        def on_selected(path: Path) -> None:
            line_edit.setText(str(path))

        row = QHBoxLayout()
        row.addWidget(line_edit)
        row.addWidget(
            create_button("Browse…", lambda: file_dialogs.prompt_for_file(self, name, on_selected))
        )
        return row

    def _update_move_fields(self) -> None:
        for field in (self.our_port, self.other_senders):
            self._form.setRowVisible(field, self.retrieval.currentText() == RetrievalMethod.MOVE)

    def _test_connection(self) -> None:
        server = self.server
        server = replace(server, name=server.name or server.host or "The server")

        def on_success(verified: PacsServer) -> None:
            self.tls.setChecked(self.tls.isChecked() or verified.tls)
            how = "over TLS" if verified.tls else "without encryption"
            self.status.show_message(f"{verified.name} answered, {how}.", "good")

        self.status.run_job(
            "Testing", lambda progress: pacs.verify_server(server, progress), on_success
        )

    def _save_server(self) -> None:
        self._replace_saved_server(self.server)

    def _replace_saved_server(self, *replacements: PacsServer) -> None:
        try:
            pacs.save_servers(
                [*replacements, *(s for s in pacs.list_saved_servers() if s != self._saved_server)]
            )
        except RadioguiError as error:
            self.status.show_failure(error)
        else:
            self.accept()


def _create_spin_box(value: int, maximum: int) -> QSpinBox:
    box = QSpinBox(minimum=1, maximum=maximum)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setValue(value)
    return box
