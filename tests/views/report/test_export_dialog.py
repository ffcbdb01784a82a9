import pypdfium2
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.io.nifti.image_file import write_volume
from radiogui.phantom.patients import build_demo_patient
from radiogui.views.pacs.send import PacsSendDialog
from radiogui.views.report.export_dialog import ExportDialog
from tests.pdf_text import extract_pdf_pages
from tests.views.viewer.viewer_driver import find_button

TIMEOUT_MS = 120_000


@pytest.fixture
def session(open_session, tmp_path):
    visit = build_demo_patient(coarse=True).build_timepoint(0, [Role.T1C])
    (tmp_path / "Synthetic-7").mkdir()
    write_volume(visit.volumes[Role.T1C], tmp_path / "Synthetic-7" / "t1c.nii")
    session = open_session(tmp_path / "Synthetic-7")
    core = visit.rois[RoiKind.CORE]
    session.commit_edit(
        "ROI", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, core)
    )
    return session


@pytest.fixture
def dialog(session, qtbot, tmp_path):
    dialog = ExportDialog(session)
    dialog.path.setText(str(tmp_path / "out.pdf"))
    dialog.open()
    results = []
    dialog.finished.connect(results.append)
    yield dialog
    if not results:
        dialog.reject()


def click_export(dialog, qtbot):
    qtbot.mouseClick(dialog.export_button, Qt.MouseButton.LeftButton)


def test_export_dialog_previews_and_exports_typed_impression(dialog, qtbot, tmp_path):
    qtbot.waitUntil(lambda: bool(dialog.pages.page_labels), timeout=TIMEOUT_MS)
    before = dialog.pages.page_labels[0].pixmap().toImage()
    qtbot.keyClicks(dialog.impression, "<b>Likely</b> glioma")
    qtbot.waitUntil(
        lambda: dialog.pages.page_labels[0].pixmap().toImage() != before, timeout=TIMEOUT_MS
    )
    dialog.paper.setCurrentText("Letter")
    qtbot.keyClicks(dialog.reader, "A. Reader")
    dialog.final.click()
    with qtbot.waitSignal(dialog.exported, timeout=TIMEOUT_MS):
        click_export(dialog, qtbot)
    assert pypdfium2.PdfDocument((tmp_path / "out.pdf").read_bytes())[0].get_size() == (612, 792)
    for expected in ("<b>Likely</b> glioma", "FINAL", "Left frontal"):
        assert expected in extract_pdf_pages(tmp_path / "out.pdf")[0]


def test_final_checkbox_requires_reader_persists_and_clears_on_edit(dialog, session, qtbot):
    assert not dialog.final.isEnabled()
    qtbot.keyClicks(dialog.reader, "A. Reader")
    dialog.unproven.click()
    dialog.final.click()
    dialog.reject()
    reopened = ExportDialog(session)
    assert (reopened.options.final, reopened.options.include_unproven) == (True, True)
    qtbot.keyClicks(reopened.impression, "Addendum")
    assert not reopened.options.final
    reopened.reject()


@pytest.mark.parametrize("name", ["no such folder/out.pdf", "x" * 300])
def test_export_to_unwritable_path_shows_error_and_keeps_impression(
    dialog, session, qtbot, tmp_path, name
):
    qtbot.keyClicks(dialog.impression, "Worth keeping")
    dialog.path.setText(str(tmp_path / name))
    click_export(dialog, qtbot)
    qtbot.waitUntil(lambda: dialog.status.text().startswith("Cannot write"), timeout=TIMEOUT_MS)
    assert dialog.isVisible()
    assert session.case.opinions[session.visit.uid].impression == "Worth keeping"
    dialog.path.setText(str(tmp_path / "second try"))
    with qtbot.waitSignal(dialog.exported, timeout=TIMEOUT_MS):
        click_export(dialog, qtbot)
    assert "Worth keeping" in extract_pdf_pages(tmp_path / "second try.pdf")[0]


def test_export_to_existing_file_overwrites_only_after_confirmation(
    dialog, wait_until_idle, qtbot, tmp_path
):
    (tmp_path / "out.pdf").write_bytes(b"%PDF signed last week")
    click_export(dialog, qtbot)
    wait_until_idle()
    assert (tmp_path / "out.pdf").read_bytes() == b"%PDF signed last week"
    with qtbot.waitSignal(dialog.exported, timeout=TIMEOUT_MS):
        find_button(dialog.findChild(QMessageBox), "Replace it").click()
    assert "Synthetic-7" in extract_pdf_pages(tmp_path / "out.pdf")[0]


def test_export_dialog_closed_during_export_keeps_text_and_finishes(
    dialog, session, qtbot, tmp_path
):
    qtbot.keyClicks(dialog.impression, "In a hurry")
    with qtbot.waitSignal(dialog.finished, timeout=TIMEOUT_MS):
        click_export(dialog, qtbot)
        qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert session.case.opinions[session.visit.uid].impression == "In a hurry"
    assert "In a hurry" in extract_pdf_pages(tmp_path / "out.pdf")[0]


def test_teaching_option_removes_patient_name_from_path(dialog, tmp_path):
    dialog.path.setText(str(tmp_path / "Synthetic-7.pdf"))
    dialog.teaching.click()
    assert dialog.path.text() == str(tmp_path / "teaching-report.pdf")
    assert not dialog.send_button.isEnabled()


def test_send_button_saves_impression_before_opening_send_dialog(dialog, session, qtbot):
    qtbot.keyClicks(dialog.impression, "For the record")
    qtbot.mouseClick(dialog.send_button, Qt.MouseButton.LeftButton)
    assert dialog.findChild(PacsSendDialog).isVisible()
    assert session.case.opinions[session.visit.uid].impression == "For the record"
