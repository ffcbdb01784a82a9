"""Read a real study with the shipped detector."""

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from radiogui.io.masks.reader import read_mask
from tests.pdf_text import extract_pdf_text
from tests.views.viewer.viewer_driver import LEFT
from training.segmenter.validation import compute_dice


class InputCounter(QObject):
    """Count the mouse clicks and key presses that reach any widget."""

    count = 0

    def eventFilter(self, target, event):
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.KeyPress):
            self.count += target.isWidgetType()
        return False


@pytest.mark.usefixtures("shipped_detector")
def test_open_to_pdf_takes_three_clicks(
    window_driver, unpack_dataset, gbm_directory, qapp, tmp_path
):
    counter = InputCounter()
    window_driver.drop_path(unpack_dataset("gbm-study") / "dicom")
    qapp.installEventFilter(counter)
    driver = window_driver.viewer_driver
    driver.click_button("Classify")
    driver.click_button("Export PDF…")
    dialog = QApplication.activeModalWidget()
    dialog.path.setText(str(tmp_path / "report.pdf"))  # instead of the user's Documents
    QTest.mouseClick(dialog.export_button, LEFT)
    qapp.removeEventFilter(counter)
    window_driver.wait_until_idle()
    dialog.reject()

    assert counter.count == 3
    assert compute_dice(driver.get_roi(), read_mask(f"{gbm_directory}/seg.nii.gz:1,4", None)) > 0.8
    report = extract_pdf_text(tmp_path / "report.pdf")
    for expected in ("Left parietal", "Favours glioblastoma", "Not reviewed: Lesion 1"):
        assert expected in report
