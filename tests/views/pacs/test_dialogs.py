"""Test the PACS dialogs with mouse and key events, against loopback servers."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from radiogui.io.catalogue import open_path
from radiogui.model import pacs
from radiogui.model.export.report_options import ReportOptions
from radiogui.views.pacs.review import RetrieveReviewDialog
from radiogui.views.pacs.search import PacsSearchDialog
from radiogui.views.pacs.send import PacsSendDialog
from radiogui.views.pacs.servers import ServerDialog
from tests.io.dicom.samples import save_datasets
from tests.io.pacs.servers import LOOPBACK, make_study
from tests.model.segmented_case import load_segmented_case
from tests.views.viewer.viewer_driver import find_button


@pytest.fixture
def click_widget(qtbot, wait_until_idle):
    def click(widget, wait=True):
        qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)
        if wait:
            wait_until_idle()

    return click


def open_and_search(qtbot, jobs, accession):
    dialog = PacsSearchDialog(jobs)
    dialog.open()
    qtbot.keyClicks(dialog.accession, accession)
    qtbot.keyClick(dialog.accession, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: dialog.results.topLevelItemCount() == 1, timeout=60_000)
    return dialog


def test_server_dialog_validates_echoes_and_saves_new_server(qtbot, jobs, click_widget, mock_pacs):
    search = PacsSearchDialog(jobs)
    search.open()
    assert not search.search_button.isEnabled()
    click_widget(search.chooser.add_button)
    form = search.findChild(ServerDialog)
    qtbot.keyClicks(form.name, "<b>Mock</b>")
    qtbot.keyClicks(form.host, LOOPBACK)
    form.port.setValue(mock_pacs.server.port)
    click_widget(form.save_button)
    assert "AE title" in form.status.message.text() and not pacs.list_saved_servers()
    qtbot.keyClicks(form.ae_title, "MOCK")
    click_widget(form.test_button)
    assert form.status.message.text() == "<b>Mock</b> answered, without encryption."
    click_widget(form.save_button)
    assert pacs.list_saved_servers() == [search.chooser.server] and search.search_button.isEnabled()
    search.reject()


def test_search_dialog_retrieves_study_with_priors(qtbot, jobs, click_widget, mock_pacs):
    pacs.save_servers([mock_pacs.server])
    dialog, directories = open_and_search(qtbot, jobs, "A2"), []
    dialog.retrieved.connect(directories.append)
    click_widget(dialog.retrieve_button)
    assert [visit.uid for visit in open_path(directories[0]).patients[0].visits] == [
        "1.2.1",
        "1.2.2",
    ]


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_review_names_missing_objects_and_retrieves_only_ticked_priors(
    qtbot, jobs, click_widget, mock_pacs, is_confirmed
):
    pacs.save_servers([mock_pacs.server])
    del mock_pacs.images["1.2.2"][5]
    for image in mock_pacs.images["1.2.1"]:
        image.PatientName = "DEMO^SYNTHETIK"
    dialog, directories = open_and_search(qtbot, jobs, "A2"), []
    dialog.retrieved.connect(directories.append)
    click_widget(dialog.retrieve_button)
    review = dialog.findChild(RetrieveReviewDialog)
    assert "5 of 6 objects arrived" in review.warning_label.text() and not directories
    assert "SYNTHETIK" in review.prior_list.item(0).text().upper()
    if is_confirmed:
        review.prior_list.setCurrentRow(0)
        qtbot.keyClick(review.prior_list, Qt.Key.Key_Space)
    click_widget(review.open_button)
    (patient,) = open_path(directories[0]).patients
    assert len(patient.visits) == 1 + is_confirmed


def test_retrieve_when_cancelled_or_disconnected_opens_nothing(
    qtbot, jobs, click_widget, mock_pacs, home
):
    pacs.save_servers([mock_pacs.server])
    dialog, directories = open_and_search(qtbot, jobs, "A1"), []
    dialog.retrieved.connect(directories.append)
    mock_pacs.on_third_image = mock_pacs.hang
    click_widget(dialog.retrieve_button, wait=False)
    qtbot.waitUntil(lambda: "2 of 6" in jobs.running[0].message, timeout=60_000)
    click_widget(find_button(dialog.status, "Cancel"))
    assert dialog.status.message.text() == "Cancelled."
    assert not list(home.rglob("*.dcm"))
    mock_pacs.on_third_image = mock_pacs.drop
    click_widget(dialog.retrieve_button)
    review = dialog.findChild(RetrieveReviewDialog)
    assert "of 6 objects arrived" in review.warning_label.text()
    assert not directories and list(home.rglob("*.dcm"))
    review.reject()
    dialog.reject()


def test_send_dialog_stores_objects_once_and_rejects_teaching_copy(
    click_widget, mock_pacs, open_session, tmp_path, home
):
    pacs.save_servers([mock_pacs.server])
    session = open_session(save_datasets(make_study("1.2.2"), tmp_path))
    session.commit_without_undo(
        replace(load_segmented_case(tmp_path)[0].case, patient=session.case.patient)
    )
    teaching = PacsSendDialog(session, ReportOptions(teaching=True))
    assert not teaching.send_button.isEnabled() and not teaching.directory_button.isEnabled()
    teaching.reject()
    dialog = PacsSendDialog(session, ReportOptions())
    dialog.open()
    mock_pacs.store_status = {"SR": 0x0107}
    click_widget(dialog.send_button)
    assert dialog.status.message.text().startswith("Stored on Mock. Warning 0107")
    assert not dialog.send_button.isEnabled()
    assert [dataset.Modality for dataset in mock_pacs.stored] == ["SEG", "SR", "DOC"]
    assert mock_pacs.stored[2].EncapsulatedDocument.startswith(b"%PDF") and not list(
        home.rglob("*.dcm")
    )
    dialog.reject()
