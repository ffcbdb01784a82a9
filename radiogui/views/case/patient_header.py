"""Show the open patient's name and demographics."""

from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from radiogui.core.records import format_person_name
from radiogui.model.case.session import Session
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
)


class PatientHeader(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        patient = session.case.patient
        birth_text = f"born {patient.birth_date}" if patient.birth_date else ""
        details = "\n".join(
            filter(None, (patient.id, " · ".join(filter(None, (birth_text, patient.sex)))))
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 8, 8)
        column.setSpacing(3)
        name = format_person_name(patient.name) or "No name"
        for line in (create_label(name[:200], "heading"), create_label(details[:200], "muted")):
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            line.setToolTip(format_tooltip(line.text()))
            column.addWidget(line)
        if patient.synthetic:
            column.addWidget(create_label("Synthetic patient", "banner"))
        self.history_button = create_button("History…", self.edit_history)
        column.addWidget(self.history_button)
        session.changed.connect(self._refresh)
        self._refresh()

    def edit_history(self) -> None:
        from radiogui.views.followup.history import HistoryDialog

        HistoryDialog(self._session, self).open()

    def _refresh(self) -> None:
        set_disabled_reason(
            self.history_button, self._session.read_only_reason, "Histology, surgery and treatment."
        )
