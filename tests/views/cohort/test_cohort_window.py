import csv
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QMessageBox

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.model.classification import library
from radiogui.model.cohort.repository import load_stored_cohort
from radiogui.phantom.cohorts import generate_cohort, write_cohort
from radiogui.views.cohort.window import CohortWindow
from tests.views.viewer.viewer_driver import find_button

MASKLESS_PATIENT = "<b>New</b> & co"


@pytest.fixture(scope="module")
def cohort_table(tmp_path_factory):
    """A table of 20 segmented phantoms, one without a mask and one with a missing path."""
    members = generate_cohort("gbm-met", 21, overlap=0, coarse=True)
    members = [replace(m, phantom=replace(m.phantom, roles=(Role.T1C,))) for m in members]
    path = write_cohort(members, tmp_path_factory.mktemp("cohort"))
    lines = path.read_text().splitlines()[:-1]
    path.write_text(
        "\n".join([*lines, f"{MASKLESS_PATIENT},{members[-1].phantom.id},GBM", "Lost,gone,met"])
    )
    return path


class CohortWindowDriver:
    """Drive the cohort window, with a stub viewer that holds one session."""

    def __init__(self, qtbot, jobs, wait_until_idle, open_session):
        self.jobs = jobs
        self.wait_until_idle = wait_until_idle
        self.open_session = open_session
        self.session = None
        self.window = CohortWindow(jobs, lambda: self.session)
        self.window.path_requested.connect(self.open_path)
        self.editor, self.training = self.window.editor, self.window.training
        qtbot.addWidget(self.window)
        self.window.show()
        self.training.method.setCurrentIndex(self.training.method.findData("shape"))
        self.wait_until_idle()

    def open_path(self, path, patient_id):
        self.session = self.open_session(path)
        self.window.on_case_changed()

    def get_column_values(self, column):
        model = self.window.table_model
        return [model.index(row, column).data() for row in range(model.rowCount())]

    def select_row(self, row):
        self.editor.table.setCurrentIndex(self.window.table_model.index(row, 0))

    def trigger_menu_item(self, button, text):
        button.menu().aboutToShow.emit()
        next(action for action in button.menu().actions() if action.text() == text).trigger()
        self.wait_until_idle()


@pytest.fixture
def cohort_driver(qtbot, jobs, wait_until_idle, open_session, cohort_table):
    driver = CohortWindowDriver(qtbot, jobs, wait_until_idle, open_session)
    assert not driver.training.train_button.isEnabled() and not driver.editor.add_button.isEnabled()
    driver.editor.import_table(cohort_table)
    driver.wait_until_idle()
    return driver


def test_training_lists_excluded_patients_and_activates_classifier(cohort_driver, tmp_path):
    assert cohort_driver.get_column_values(0)[20] == MASKLESS_PATIENT and set(
        cohort_driver.get_column_values(3)[:20]
    ) == {"Ready (synthetic)"}
    assert (
        "Core ROI" in cohort_driver.get_column_values(3)[20]
        and "gone" in cohort_driver.get_column_values(3)[21]
    )
    assert (
        "10 with glioblastoma and 10 with metastasis" in cohort_driver.training.counts_label.text()
    )
    cohort_driver.training.name.setText("Ours")
    cohort_driver.training.variants["classifier"].setCurrentText("naive-bayes")
    added = []
    cohort_driver.window.classifier_added.connect(lambda: added.append(True))
    cohort_driver.training.train_button.click()
    assert not cohort_driver.training.train_button.isEnabled()
    cohort_driver.wait_until_idle()
    assert added, cohort_driver.training.summary_label.text()
    card = library.find_classifier("shape", "gbm-met", synthetic_patient=True).card
    assert card.name == "Ours" and card.learner.startswith("Naive Bayes")
    assert "synthetic patients only" in cohort_driver.training.summary_label.text()
    assert all(
        name in cohort_driver.training.warnings.toPlainText() for name in (MASKLESS_PATIENT, "Lost")
    )
    assert cohort_driver.training.sheet_view.isVisible()

    cohort_driver.training.export_features(tmp_path / "features.csv")
    cohort_driver.wait_until_idle()
    rows = list(csv.DictReader((tmp_path / "features.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 20 and "extent.mean" in rows[0]
    assert "20 of 22" in cohort_driver.training.summary_label.text()


def test_training_when_cancelled_leaves_library_unchanged(cohort_driver):
    before = [entry.path for entry in library.list_entries()]
    cohort_driver.training.train_button.click()
    cohort_driver.jobs.cancel(cohort_driver.jobs.running[-1])
    cohort_driver.wait_until_idle()
    assert [entry.path for entry in library.list_entries()] == before
    assert (
        cohort_driver.training.train_button.isEnabled()
        and not cohort_driver.training.summary_label.text()
    )


def test_cohort_editor_opens_row_with_roi_and_replaces_corrected_row(cohort_driver):
    cohort_driver.select_row(0)
    cohort_driver.editor.open_button.click()
    cohort_driver.wait_until_idle()
    first = cohort_driver.session
    core = first.case.find_roi(first.lesion, first.visit, RoiKind.CORE).mask
    cohort_driver.select_row(20)
    cohort_driver.editor.open_button.click()
    cohort_driver.wait_until_idle()
    session = cohort_driver.session
    assert session is not first and not session.case.rois
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, core)
    )
    cohort_driver.trigger_menu_item(cohort_driver.editor.add_button, "Metastasis")
    assert len(cohort_driver.get_column_values(0)) == 22
    last = [cohort_driver.get_column_values(column)[-1] for column in range(4)]
    assert last == [MASKLESS_PATIENT, "Metastasis", "Viewer", "Ready (synthetic)"]


def test_cohort_editor_saves_relabel_and_removal_and_disables_training(cohort_driver):
    cohort_driver.select_row(0)
    cohort_driver.trigger_menu_item(cohort_driver.editor.relabel_button, "Metastasis")
    assert (
        not cohort_driver.training.train_button.isEnabled()
        and "at least 10" in cohort_driver.training.counts_label.text()
    )
    cohort_driver.select_row(21)
    cohort_driver.editor.remove_button.click()
    box = cohort_driver.window.findChild(QMessageBox)
    find_button(box, "Remove").click()
    cohort_driver.wait_until_idle()
    members = load_stored_cohort("gbm-met").members
    assert len(members) == 21 and members[0].label == "met"
    cohort_driver.window.show_question("necrosis")
    cohort_driver.wait_until_idle()
    assert (
        not cohort_driver.get_column_values(0)
        and cohort_driver.training.method.currentData() == "fusion"
    )


def test_import_table_with_invalid_row_reports_it_and_keeps_cohort(cohort_driver, tmp_path):
    (tmp_path / "bad.csv").write_text("patient;path;label\nA;a;abscess\n")
    cohort_driver.editor.import_table(tmp_path / "bad.csv")
    cohort_driver.wait_until_idle()
    assert (
        "Row 2" in cohort_driver.editor.notice.text()
        and len(cohort_driver.get_column_values(0)) == 22
    )
