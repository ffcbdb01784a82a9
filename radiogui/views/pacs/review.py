"""Review missing objects and unconfirmed priors before opening a retrieved study."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.pacs import PacsStudy
from radiogui.core.records import format_person_name
from radiogui.model.pacs import RetrievalSummary
from radiogui.views.widgets.plain_text import create_button, create_label


class RetrieveReviewDialog(QDialog):
    """Show the warnings of `retrieved`, and its unconfirmed priors, unticked."""

    def __init__(self, study: PacsStudy, retrieved: RetrievalSummary, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Before opening")
        self.setMinimumWidth(620)
        self._priors = retrieved.unconfirmed_priors
        self.warning_label = create_label("\n\n".join(retrieved.missing), "warning")
        self.prior_list = QListWidget()
        self.open_button = create_button("Open", self.accept, primary=True)
        for prior in self._priors:
            date = prior.date.isoformat() if prior.date else ""
            parts = (_format_patient(prior), date, prior.description)
            row = QListWidgetItem("  ·  ".join(filter(None, parts)), self.prior_list)
            row.setCheckState(Qt.CheckState.Unchecked)
        question = create_label(
            f"These earlier MR studies have the ID {study.patient_id}, but the name is spelt "
            "differently. Tick those of this patient to retrieve them as priors."
        )
        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(create_button("Cancel", self.reject))
        buttons.addWidget(self.open_button)
        column = QVBoxLayout(self)
        column.addWidget(create_label(_format_patient(study), "heading"))
        for widget, content in (
            (self.warning_label, retrieved.missing),
            (question, self._priors),
            (self.prior_list, self._priors),
        ):
            column.addWidget(widget)
            widget.setVisible(bool(content))
        column.addLayout(buttons)

    def get_confirmed_priors(self) -> list[PacsStudy]:
        """Return the priors that are ticked."""
        return [
            prior
            for index, prior in enumerate(self._priors)
            if self.prior_list.item(index).checkState() == Qt.CheckState.Checked
        ]


def _format_patient(study: PacsStudy) -> str:
    birth_date = f", born {study.birth_date.isoformat()}" if study.birth_date else ""
    return f"{format_person_name(study.patient_name) or 'No name'}{birth_date}"
