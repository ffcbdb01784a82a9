"""Search a PACS, and retrieve a study with its priors."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QDate, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDateEdit,
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.pacs import PacsServer, PacsStudy, QueryResult, StudyQuery
from radiogui.core.progress import Progress
from radiogui.core.records import format_person_name
from radiogui.model import pacs
from radiogui.model.jobs import JobRunner
from radiogui.views.pacs.review import RetrieveReviewDialog
from radiogui.views.pacs.servers import ServerChooser
from radiogui.views.pacs.status import PacsStatusWidget
from radiogui.views.widgets.plain_text import create_button, create_label, set_disabled_reason

_CUSTOM_PERIOD = "Between…"
_PERIOD_DAYS = {
    "Any date": None,
    "Today": 0,
    "Last 7 days": 6,
    "Last 30 days": 29,
    _CUSTOM_PERIOD: None,
}
_PRIOR_LIMITS = {
    "With all earlier MR studies": None,
    "With the latest earlier one": 1,
    "Without priors": 0,
}
_COLUMNS = ("Patient", "ID", "Born", "Date", "Study", "Modality", "Accession", "Images")


class PacsSearchDialog(QDialog):
    retrieved = Signal(Path)  # the directory of the chosen study and its priors

    def __init__(self, jobs: JobRunner, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Search PACS")
        self._studies: tuple[PacsStudy, ...] = ()
        self.status = PacsStatusWidget(jobs)
        self.chooser = ServerChooser(jobs, self.status)
        self.name = QLineEdit(placeholderText="Family name, given name")
        self.patient_id, self.accession = QLineEdit(), QLineEdit()
        self.period, self.priors = QComboBox(), QComboBox()
        self.period.addItems(list(_PERIOD_DAYS))
        self.priors.addItems(list(_PRIOR_LIMITS))
        self.since, self.until = _create_date_field(-365), _create_date_field(0)
        self.search_button = create_button("Search", self._start_search)
        self.search_button.setDefault(True)
        self.retrieve_button = create_button(
            "Retrieve and open", self._retrieve_selected, primary=True
        )
        self.results = QTreeWidget()
        self.results.setRootIsDecorated(False)
        self.results.setHeaderLabels(_COLUMNS)
        self._build_layout()

        self.chooser.changed.connect(self._clear_results)
        self.period.currentIndexChanged.connect(self._refresh)
        self.status.changed.connect(self._refresh)
        self.results.itemSelectionChanged.connect(self._refresh)
        self.results.itemActivated.connect(self._retrieve_selected)
        self._refresh()
        self.name.setFocus()

    @property
    def query(self) -> StudyQuery:
        since = until = None
        if self.period.currentText() == _CUSTOM_PERIOD:
            days = (field.date() for field in (self.since, self.until))
            since, until = (dt.date(day.year(), day.month(), day.day()) for day in days)
        elif (days_back := _PERIOD_DAYS[self.period.currentText()]) is not None:
            since, until = dt.date.today() - dt.timedelta(days_back), dt.date.today()
        return StudyQuery(
            self.name.text(), self.patient_id.text(), self.accession.text(), since, until
        )

    def done(self, result: int) -> None:
        self.status.cancel_job()
        super().done(result)

    def _build_layout(self) -> None:
        self.resize(1040, 560)
        header = self.results.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(_COLUMNS.index("Study"), QHeaderView.ResizeMode.Stretch)
        top = QHBoxLayout()
        top.addWidget(create_label("Server", wrap=False))
        top.addWidget(self.chooser, 1)
        top.addStretch(1)
        fields = QGridLayout()
        text_fields = {
            "Name": self.name,
            "Patient ID": self.patient_id,
            "Accession": self.accession,
        }
        for column, (name, field) in enumerate({**text_fields, "Study date": self.period}.items()):
            fields.addWidget(create_label(name, "muted", wrap=False), 0, column)
            fields.addWidget(field, 1, column)
        for column, widget in enumerate((self.since, self.until, self.search_button), 4):
            fields.addWidget(widget, 1, column)
        for column, stretch in enumerate((2, 1, 1)):
            fields.setColumnStretch(column, stretch)
        buttons = QHBoxLayout()
        buttons.addWidget(self.priors)
        buttons.addStretch()
        buttons.addWidget(create_button("Close", self.reject))
        buttons.addWidget(self.retrieve_button)
        page = QVBoxLayout(self)
        page.addLayout(top)
        page.addLayout(fields)
        page.addWidget(self.results, 1)
        page.addWidget(self.status)
        page.addLayout(buttons)

    def _refresh(self) -> None:
        busy = "Wait for the server, or cancel." if self.status.busy else ""
        for field in (self.since, self.until):
            field.setVisible(self.period.currentText() == _CUSTOM_PERIOD)
        set_disabled_reason(self.chooser, busy)
        set_disabled_reason(
            self.search_button, busy or ("" if self.chooser.server else "Add a server first.")
        )
        set_disabled_reason(
            self.retrieve_button, busy or ("" if self.results.selectedItems() else "Pick a study.")
        )
        if not self.chooser.server and not self.status.message.text():
            self.status.show_message(
                "Add your PACS; its administrator has the host, port and AE title.", "muted"
            )

    def _clear_results(self) -> None:
        """Clear the results, which are valid only for the server that returned them."""
        self.results.clear()
        self.status.show_message("")
        self._refresh()

    def _start_search(self) -> None:
        server, query = self.chooser.server, self.query
        if server is None:
            return

        def work(progress: Progress) -> QueryResult:
            pacs.mark_server_used(server)
            return pacs.search_studies(server, query, progress)

        self.results.clear()
        self.status.run_job("Searching", work, self._show_matches)

    def _show_matches(self, matches: QueryResult) -> None:
        self._studies = matches.studies
        self.results.addTopLevelItems([_create_study_item(study) for study in matches.studies])
        for column, name in enumerate(_COLUMNS):
            if name != "Study":
                self.results.resizeColumnToContents(column)
                self.results.setColumnWidth(column, min(self.results.columnWidth(column) + 14, 260))
        count = len(matches.studies)
        if matches.truncated:
            self.status.show_message(
                f"The search was capped, so more may match than the {count} shown; narrow it.",
                "warning",
            )
        else:
            message = {0: "No study matches.", 1: "1 study."}.get(count, f"{count} studies.")
            self.status.show_message(message, "muted")
        if first := self.results.topLevelItem(0):
            self.results.setCurrentItem(first)

    def _retrieve_selected(self) -> None:
        server, selected = self.chooser.server, self.results.selectedItems()
        if server and selected and not self.status.busy:
            self._retrieve_study(
                server, self._studies[self.results.indexOfTopLevelItem(selected[0])]
            )

    def _retrieve_study(self, server: PacsServer, study: PacsStudy) -> None:
        max_priors = _PRIOR_LIMITS[self.priors.currentText()]
        self.status.run_job(
            "Retrieving",
            lambda progress: pacs.retrieve_study(server, study, max_priors, progress),
            lambda retrieved: self._review_retrieved(server, study, retrieved),
        )

    def _review_retrieved(
        self, server: PacsServer, study: PacsStudy, retrieved: pacs.RetrievalSummary
    ) -> None:
        """Open `retrieved`, after a review if anything is missing or needs confirmation."""
        if not retrieved.missing and not retrieved.unconfirmed_priors:
            self.accept()
            self.retrieved.emit(retrieved.directory)
            return
        dialog = RetrieveReviewDialog(study, retrieved, self)
        reviewed = replace(retrieved, missing=(), unconfirmed_priors=())

        def retrieve_confirmed_priors() -> None:
            priors = dialog.get_confirmed_priors()
            self.status.run_job(
                "Retrieving",
                lambda progress: pacs.retrieve_priors(server, reviewed, priors, progress),
                lambda extended: self._review_retrieved(server, study, extended),
            )

        dialog.accepted.connect(retrieve_confirmed_priors)
        dialog.open()


def _create_study_item(study: PacsStudy) -> QTreeWidgetItem:
    family_name, _, given_name = study.patient_name.partition("^")
    name = ", ".join(filter(None, (family_name, format_person_name(given_name))))
    birth_date, date = (day.isoformat() if day else "" for day in (study.birth_date, study.date))
    count = "" if study.instance_count is None else str(study.instance_count)
    modalities = " ".join(study.modalities)
    return QTreeWidgetItem(
        [
            name,
            study.patient_id,
            birth_date,
            date,
            study.description,
            modalities,
            study.accession,
            count,
        ]
    )


def _create_date_field(offset_days: int) -> QDateEdit:
    field = QDateEdit(QDate.currentDate().addDays(offset_days))
    field.setCalendarPopup(True)
    field.setDisplayFormat("yyyy-MM-dd")
    return field
