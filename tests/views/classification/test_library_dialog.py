from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLabel, QMessageBox

from radiogui.io.storage.classifier_file import write_classifier
from radiogui.io.tables.feature_table import write_features
from radiogui.model.classification import library, training
from radiogui.views.classification.evaluation_dialog import EvaluationDialog
from radiogui.views.classification.library_dialog import LibraryDialog
from tests.analysis.learning.synthetic_dataset import make_dataset
from tests.views.viewer.viewer_driver import find_button

MARKUP_NAME = "<b>Ours</b> & yours"


@pytest.fixture
def dialog(qtbot, jobs, wait_until_idle):
    dialog = LibraryDialog(jobs)
    qtbot.addWidget(dialog)
    dialog.show()
    wait_until_idle()
    return dialog


@pytest.fixture
def click_button(qtbot, wait_until_idle, dialog):
    def click(button, path=None):
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        if path:
            file_dialog = next(d for d in dialog.findChildren(QFileDialog) if d.isVisible())
            file_dialog.fileSelected.emit(str(path))
            file_dialog.hide()
        wait_until_idle()

    return click


def get_active_classifier():
    return library.find_classifier("core-oedema", "gbm-met", False)


def test_library_dialog_imports_selects_exports_and_removes_classifier(
    dialog, click_button, tmp_path
):
    shipped, changes = get_active_classifier(), []
    dialog.changed.connect(lambda: changes.append(get_active_classifier().card.name))
    assert dialog.view.sheet.title == shipped.card.name
    assert not dialog.remove_button.isEnabled()
    imported = replace(shipped, card=replace(shipped.card, name=MARKUP_NAME))
    write_classifier(imported, tmp_path / "in")
    click_button(dialog.import_button, tmp_path / "in")
    title = next(label for label in dialog.view.findChildren(QLabel) if label.text() == MARKUP_NAME)
    assert title.textFormat() == Qt.TextFormat.PlainText
    click_button(dialog.export_button, tmp_path / "out")
    click_button(dialog.card_button, tmp_path / "card.pdf")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
    assert (tmp_path / "card.pdf").read_bytes().startswith(b"%PDF")
    dialog.entry_list.setCurrentRow(0)
    click_button(dialog.use_button)
    assert changes == [MARKUP_NAME, shipped.card.name]
    dialog.entry_list.setCurrentRow(dialog.entry_list.count() - 1)
    click_button(dialog.remove_button)
    click_button(find_button(dialog.findChild(QMessageBox), "Remove"))
    assert all(entry.shipped for entry in dialog.entries)


def test_library_dialog_import_of_corrupt_file_shows_error(dialog, click_button, tmp_path):
    (tmp_path / "bad").write_text("junk")
    click_button(dialog.import_button, tmp_path / "bad")
    assert "bad is damaged" in dialog.findChild(QMessageBox).text()


def test_evaluation_dialog_with_feature_table_reports_patient_count(dialog, click_button, tmp_path):
    trained = training.train_dataset(
        make_dataset(20), None, training.TrainingOptions(permutations=0)
    )
    write_classifier(trained.classifier, tmp_path / "c")
    write_features(make_dataset(30, seed=1), tmp_path / "t.csv")
    click_button(dialog.import_button, tmp_path / "c")
    assert not dialog.use_button.isEnabled()
    click_button(dialog.evaluate_button, tmp_path / "t.csv")
    evaluation = dialog.findChild(EvaluationDialog)
    assert evaluation.label_column.currentText() == "label"
    click_button(evaluation.start_button)
    assert evaluation.view.sheet.sections[0].rows[0][1].startswith("30 patients")
