"""Drive the real main window with user input events."""

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from radiogui.views.main_window import MainWindow
from tests.views.viewer.viewer_driver import LEFT, NONE, ViewerDriver


class WindowDriver:
    def __init__(self, wait_until):
        self.window, self.wait_until = MainWindow(), wait_until
        self.window.show()
        self.activate_window()

    def activate_window(self):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow)

    def wait_until_idle(self):
        def is_idle():
            for _ in range(3):
                QApplication.processEvents()
                QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            return self.window.jobs.idle

        self.wait_until(is_idle, timeout=300_000)

    @property
    def viewer_driver(self):
        workspace = self.window.workspace
        return ViewerDriver(
            self.window, workspace.viewer_area, workspace.lesion_panel, self.wait_until
        )

    def drop_path(self, path):
        data, position = QMimeData(), QPointF(self.window.rect().center())
        data.setUrls([QUrl.fromLocalFile(str(path))])
        event_args = (Qt.DropAction.CopyAction, data, LEFT, NONE)
        QApplication.sendEvent(self.window, QDragEnterEvent(position, *event_args))
        QApplication.sendEvent(self.window, QDropEvent(position, *event_args))
        self.wait_until_idle()

    def get_visible_text(self, widget=None):
        labels = (widget or self.window).findChildren(QLabel)
        return "\n".join(label.text() for label in labels if label.isVisible())

    def dismiss_message(self):
        (box,) = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        text = box.text()
        QTest.keyClick(box, Qt.Key.Key_Escape)
        self.activate_window()
        return text

    def export_pdf(self, path, impression=""):
        """Export the report to ``path``, and return the dialog, which is still open."""
        self.viewer_driver.click_button("Export PDF…")
        dialog = QApplication.activeModalWidget()
        QTest.keyClicks(dialog.impression, impression)
        dialog.path.setText(str(path))
        QTest.mouseClick(dialog.export_button, LEFT)
        self.wait_until_idle()
        return dialog

    def close_window(self):
        self.window.close()
        self.wait_until_idle()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
