"""Drive the viewer with real mouse and key events, at screen or patient coordinates."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QHBoxLayout, QMainWindow, QWidget

from radiogui.core.method_input import RoiKind
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.commands.menus import MenuBarController
from radiogui.views.viewer.area import ViewerArea
from radiogui.views.viewer.lesions import LesionPanel

LEFT, MIDDLE, RIGHT = (
    getattr(Qt.MouseButton, f"{name}Button") for name in ("Left", "Middle", "Right")
)
NONE, SHIFT, CTRL, ALT = (
    getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Shift", "Control", "Alt")
)


def find_button(widget, text):
    buttons = widget.findChildren(QAbstractButton)
    return next(button for button in buttons if button.text() == text and button.isVisible())


class ViewerDriver:
    def __init__(self, window, area, panel, wait_until):
        self.window, self.area, self.panel, self._wait_until = window, area, panel, wait_until
        self.viewer, self.session = area.viewer, area.viewer.session

    def wait_until_idle(self):
        """Wait until no job is running and the views have refreshed."""

        def is_idle():
            idle = []
            for _ in range(4):
                idle.append(self.session.jobs.idle)
                QApplication.processEvents()
            return all(idle) and self.session.jobs.idle

        if not is_idle():
            self._wait_until(is_idle, timeout=120_000)

    def get_displayed_slice(self, view_index=0):
        return self.viewer.get_displayed_slice(self.viewer.panes[view_index])

    def get_series_names(self):
        return [view.captions.series[-1] for view in self.area.views]

    def map_to_screen(self, point, view_index=0):
        """Map ``point`` from the series frame of view ``view_index`` to screen pixels."""
        displayed = self.get_displayed_slice(view_index)
        projection = self.viewer.compute_projection(
            displayed, self.area.views[view_index].event_filter.size_px
        )
        return projection.to_screen(displayed.section.to_pixel(point))

    def send_mouse_event(
        self,
        event_type,
        position,
        view_index=0,
        button=Qt.MouseButton.NoButton,
        buttons=None,
        modifiers=NONE,
    ):
        """Send a mouse event at ``position``: screen (x, y) or patient (x, y, z)."""
        viewport = self.area.views[view_index].viewport()
        for other in self.area.views:
            if other.viewport() is not viewport:
                QApplication.sendEvent(other.viewport(), QEvent(QEvent.Type.Leave))
        local = QPointF(
            *(self.map_to_screen(position, view_index) if len(position) == 3 else position)
        )
        buttons = button if buttons is None else buttons
        event = QMouseEvent(
            event_type, local, viewport.mapToGlobal(local), button, buttons, modifiers
        )
        QApplication.sendEvent(viewport, event)
        QApplication.processEvents()

    def hover_mouse(self, position, view_index=0, modifiers=NONE):
        for _ in range(2):
            self.send_mouse_event(QEvent.Type.MouseMove, position, view_index, modifiers=modifiers)

    def press_mouse(self, position, view_index=0, button=LEFT, modifiers=NONE):
        self.send_mouse_event(
            QEvent.Type.MouseButtonPress, position, view_index, button, modifiers=modifiers
        )

    def move_mouse(self, position, view_index=0, button=LEFT, modifiers=NONE):
        self.send_mouse_event(
            QEvent.Type.MouseMove, position, view_index, buttons=button, modifiers=modifiers
        )

    def release_mouse(self, position, view_index=0, button=LEFT, modifiers=NONE):
        self.send_mouse_event(
            QEvent.Type.MouseButtonRelease,
            position,
            view_index,
            button,
            Qt.MouseButton.NoButton,
            modifiers,
        )

    def drag_mouse(self, *points, view_index=0, button=LEFT, modifiers=NONE):
        points = [
            self.map_to_screen(position, view_index) if len(position) == 3 else position
            for position in points
        ]
        self.press_mouse(points[0], view_index, button, modifiers)
        for position in points[1:]:
            self.move_mouse(position, view_index, button, modifiers)
        self.release_mouse(points[-1], view_index, button, modifiers)
        self.wait_until_idle()

    click_mouse = drag_mouse

    def double_click(self, position, view_index=0):
        position = self.map_to_screen(position, view_index) if len(position) == 3 else position
        self.press_mouse(position, view_index)
        self.release_mouse(position, view_index)
        self.send_mouse_event(QEvent.Type.MouseButtonDblClick, position, view_index, LEFT)
        self.release_mouse(position, view_index)
        self.wait_until_idle()

    def scroll_wheel(self, notches, view_index=0, modifiers=NONE, position=(100, 100)):
        viewport, local = self.area.views[view_index].viewport(), QPointF(*position)
        angle_delta, phase = QPoint(0, round(120 * notches)), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            local, local, QPoint(), angle_delta, Qt.MouseButton.NoButton, modifiers, phase, False
        )
        QApplication.sendEvent(viewport, event)
        QApplication.processEvents()

    def press_keys(self, *names):
        for name in names:
            QTest.keySequence(self.window.focusWidget(), QKeySequence(name))
            self.wait_until_idle()

    def scroll_to(self, point, view_index=0):
        displayed = self.get_displayed_slice(view_index)
        self.scroll_wheel(displayed.stack.find_slice_index(point) - displayed.index, view_index)

    def find_button(self, text):
        return find_button(self.window, text)

    def click_button(self, text):
        QTest.mouseClick(self.find_button(text), LEFT)
        self.wait_until_idle()

    def find_menu_item(self, button, *path):
        menu = self.find_button(button).menu()
        menu.aboutToShow.emit()
        for text in path:
            action = next(action for action in menu.actions() if action.text().startswith(text))
            menu = action.menu()
        return action

    def trigger_menu_item(self, button, *path):
        self.find_menu_item(button, *path).trigger()
        self.wait_until_idle()

    def get_roi(self, kind=RoiKind.CORE, visit=None):
        """Return the selected lesion's ROI of ``kind``, in the frame of ``visit``."""
        return self.session.loader.load_roi(self.session.lesion, visit or self.session.visit, kind)

    def grab_pixels(self, view_index=0):
        """Return view ``view_index`` as an RGB array of shape (rows, columns, 3)."""
        self.wait_until_idle()
        image = (
            self.area.views[view_index]
            .grab()
            .toImage()
            .convertToFormat(QImage.Format.Format_RGBX8888)
        )
        pixels = np.frombuffer(image.constBits(), np.uint8)
        return pixels.reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    @property
    def hint(self):
        return self.area.options_bar.hint.text()


def create_viewer_driver(session, wait_until):
    """Show the viewer and lesion panel, sized for 1366 x 768, with their shortcuts."""
    window, area = QMainWindow(), ViewerArea(session)
    panel, central_widget = LesionPanel(area), QWidget()
    panel.setFixedWidth(372)
    row = QHBoxLayout(central_widget)
    row.setContentsMargins(0, 0, 0, 0)
    row.addWidget(area, 1)
    row.addWidget(panel, 0, Qt.AlignmentFlag.AlignTop)
    window.setCentralWidget(central_widget)
    window.menus = MenuBarController(window)
    undo = ActionSpec("Edit", "Undo", session.undo, ("Ctrl+Z",))
    window.menus.set_actions(
        [*area.list_actions(), undo, ActionSpec("Edit", "Redo", session.redo, ("Ctrl+Y",))]
    )
    window.resize(1150, 700)
    window.show()
    window.activateWindow()
    wait_until(window.isActiveWindow)
    return ViewerDriver(window, area, panel, wait_until)
