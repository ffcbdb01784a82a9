"""Edit a patient's history. Blank fields are stored as unknown."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.errors import RadioguiError
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.model.case.session import Session
from radiogui.model.followup.treatment_input import parse_treatments
from radiogui.views.theme import load_icon
from radiogui.views.widgets.plain_text import create_button, create_label

_TUMOURS = (None, *Tumour)
_PRIMARY_VALUES = (None, True, False)
_DATE_WIDTH_PX = 112
_DOSE_WIDTH_PX = 64


class TreatmentRow(QWidget):
    def __init__(self, treatment: Treatment) -> None:
        super().__init__()
        self.treatment, self.therapy = treatment, treatment.therapy
        is_single_day = treatment.therapy.is_single_day
        has_single_date = is_single_day and treatment.start in (None, treatment.end)
        self.start = QLineEdit(
            str(treatment.start or (treatment.end if is_single_day else "") or "")
        )
        self.end = QLineEdit("" if has_single_date else str(treatment.end or ""))
        self.detail = QLineEdit(treatment.detail)
        self.dose = QLineEdit("" if treatment.dose_mg is None else f"{treatment.dose_mg:g}")
        self.dose.setPlaceholderText("mg/day")
        self.dose.setToolTip("Daily dose as dexamethasone. Add a row for each change of dose.")
        self.dose.setFixedWidth(_DOSE_WIDTH_PX)
        self.remove_button = QToolButton()
        self.remove_button.setIcon(load_icon("delete"))
        self.remove_button.setToolTip("Remove this treatment")
        for date in (self.start, self.end):
            date.setPlaceholderText("YYYY-MM-DD")
        is_steroids = treatment.therapy is Therapy.STEROIDS
        self.detail.setPlaceholderText("Drug" if is_steroids else "Dose, drug or extent")
        name = create_label(treatment.therapy.capitalize(), wrap=False)
        for cell in (name, self.start, self.end):
            cell.setFixedWidth(_DATE_WIDTH_PX)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        hide_end = treatment.therapy is Therapy.SURGERY and not self.end.text()
        end_widgets = () if hide_end else (create_label("to", "muted"), self.end)
        dose_widgets = (self.dose, create_label("mg", "muted", wrap=False)) if is_steroids else ()
        for widget in (
            name,
            self.start,
            *end_widgets,
            *dose_widgets,
            self.detail,
            self.remove_button,
        ):
            row.addWidget(widget, widget is self.detail)
        self.initial_values = self.get_field_values()

    def get_field_values(self) -> tuple[Therapy, str, str, str, str]:
        return (
            self.therapy,
            self.start.text(),
            self.end.text(),
            self.detail.text(),
            self.dose.text(),
        )


class HistoryDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("History")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session = session
        history = session.case.history
        self.rows: list[TreatmentRow] = []
        self.tumour, self.primary = QComboBox(), QComboBox()
        self.tumour.addItems([(tumour or "unknown").capitalize() for tumour in _TUMOURS])
        self.tumour.setCurrentIndex(_TUMOURS.index(history.tumour))
        self.non_enhancing = QCheckBox("Non-enhancing: assess on T2/FLAIR")
        self.non_enhancing.setChecked(history.non_enhancing)
        self.tumour.currentIndexChanged.connect(self._update_controls)
        self.histology, self.site = QLineEdit(history.histology), QLineEdit(history.primary_site)
        self.site.setPlaceholderText("Site")
        self.primary.addItems(["Unknown", "Yes", "No"])
        self.primary.currentIndexChanged.connect(self._update_controls)
        self.never_checkboxes = {therapy: QCheckBox("never given") for therapy in Therapy}
        self.add_buttons = {
            t: create_button(f"Add {t}", partial(self.add_treatment, Treatment(t))) for t in Therapy
        }
        self.message = create_label(style_class="error")
        self.message.hide()
        self._empty_label = create_label("No treatment is entered.", "muted")
        self._treatment_layout = QVBoxLayout()
        self._build_layout()
        self.primary.setCurrentIndex(_PRIMARY_VALUES.index(history.known_primary))
        for therapy in history.never_given:
            self.never_checkboxes[therapy].setChecked(True)
        for treatment in history.treatments:
            self.add_treatment(treatment)
        self._update_controls()
        self.tumour.setFocus()

    def add_treatment(self, treatment: Treatment) -> TreatmentRow:
        row = TreatmentRow(treatment)
        row.remove_button.clicked.connect(lambda: self._remove_row(row))
        self.rows.append(row)
        self._treatment_layout.addWidget(row)
        row.show()
        row.start.setFocus()
        self._update_controls()
        return row

    def accept(self) -> None:
        """Save the history. If a field is invalid, show the error and stay open."""
        try:
            self._session.commit_edit(
                "Edit history", replace(self._session.case, history=self._parse_history())
            )
        except RadioguiError as error:
            self.message.setText(str(error))
            self.message.show()
        else:
            super().accept()

    def _parse_history(self) -> History:
        parsed = zip(
            self.rows, parse_treatments([row.get_field_values() for row in self.rows]), strict=True
        )
        known_primary = _PRIMARY_VALUES[self.primary.currentIndex()]
        return History(
            _TUMOURS[self.tumour.currentIndex()],
            self.histology.text().strip(),
            known_primary,
            self.site.text().strip() if known_primary else "",
            tuple(
                row.treatment if row.get_field_values() == row.initial_values else treatment
                for row, treatment in parsed
            ),
            tuple(therapy for therapy, box in self.never_checkboxes.items() if box.isChecked()),
            self.non_enhancing.isEnabled() and self.non_enhancing.isChecked(),
        )

    def _remove_row(self, row: TreatmentRow) -> None:
        self.rows.remove(row)
        row.hide()
        row.deleteLater()
        self._update_controls()

    def _update_controls(self) -> None:
        self.site.setEnabled(_PRIMARY_VALUES[self.primary.currentIndex()] is True)
        self.non_enhancing.setEnabled(_TUMOURS[self.tumour.currentIndex()] is Tumour.GLIOMA)
        self._empty_label.setVisible(not self.rows)
        for therapy, box in self.never_checkboxes.items():
            has_treatment = any(row.therapy is therapy for row in self.rows)
            box.setEnabled(not has_treatment)
            box.setChecked(box.isChecked() and not has_treatment)

    def _build_layout(self) -> None:
        primary = QHBoxLayout()
        primary.addWidget(self.primary)
        primary.addWidget(self.site, 1)
        tumour = QHBoxLayout()
        tumour.addWidget(self.tumour, 1)
        tumour.addWidget(self.non_enhancing)
        form = QFormLayout()
        form.addRow("Tumour", tumour)
        form.addRow("Histology", self.histology)
        form.addRow("Cancer outside the brain", primary)
        therapies = QGridLayout()
        for index, therapy in enumerate(Therapy):
            therapies.addWidget(self.add_buttons[therapy], index % 3, index // 3 * 2)
            therapies.addWidget(self.never_checkboxes[therapy], index % 3, index // 3 * 2 + 1)
        list_widget, scroll_area = QWidget(), QScrollArea()
        list_layout = QVBoxLayout(list_widget)
        list_layout.setContentsMargins(0, 4, 0, 0)
        list_layout.addWidget(self._empty_label)
        list_layout.addLayout(self._treatment_layout)
        list_layout.addStretch()
        scroll_area.setWidget(list_widget)
        scroll_area.setWidgetResizable(True)
        scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        save_button, buttons = create_button("Save", self.accept, primary=True), QHBoxLayout()
        save_button.setDefault(True)
        buttons.addStretch()
        buttons.addWidget(create_button("Cancel", self.reject))
        buttons.addWidget(save_button)
        column = QVBoxLayout(self)
        column.addLayout(form)
        column.addWidget(create_label("Treatment", "heading"))
        column.addLayout(therapies)
        column.addWidget(scroll_area, 1)
        hint = (
            "Leave the end blank while a treatment goes on. Give steroids as mg of dexamethasone "
            "a day, one row per dose. What is not entered reads “unknown”."
        )
        column.addWidget(create_label(hint, "muted"))
        column.addWidget(self.message)
        column.addLayout(buttons)
        self.resize(680, 540)
