from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from radiogui.core.records import Role
from tests.io.dicom.samples import make_slices, save_datasets


def test_role_banner_with_doubtful_role_is_visible_until_answered(window_driver, tmp_path):
    datasets = make_slices(SeriesDescription="<b>T1", ContrastBolusAgent="ANONYMIZED")
    window_driver.drop_path(save_datasets(datasets, tmp_path))
    workspace = window_driver.window.workspace
    banner, session = workspace.role_banner, workspace.session
    assert "Is “Series 3: <b>T1” the T1? Its contrast field" in window_driver.get_visible_text()
    QTest.mouseClick(banner.confirm_button, Qt.MouseButton.LeftButton)
    assert banner.isHidden() and session.case.find_series(session.visit, Role.T1)
    session.undo()
    assert banner.isVisible()
    QTest.mouseClick(banner.change_button, Qt.MouseButton.LeftButton)
    menu = workspace.browser.findChild(QMenu)
    next(action for action in menu.actions() if action.text() == "Use as T1c").trigger()
    menu.close()
    assert banner.isHidden() and session.case.find_series(session.visit, Role.T1C)
