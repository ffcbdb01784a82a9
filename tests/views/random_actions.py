"""Apply seeded random actions to the main window, without waiting for jobs in between."""

import random
from collections import Counter

from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from radiogui.core.errors import RadioguiError
from radiogui.model.case.staleness import get_current_findings
from tests.views.viewer.viewer_driver import ALT, CTRL, LEFT, MIDDLE, NONE, RIGHT, SHIFT

# These actions use external resources, are slow, or are covered by `quit_and_restart`.
_EXCLUDED_ACTIONS = ("Quit", "Demo patient", "Search PACS", "Network weights", "Open a")
_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Escape, Qt.Key.Key_Up, Qt.Key.Key_Right, Qt.Key.Key_Space)


class RandomActionRunner:
    def __init__(self, make_driver, patients, seed):
        """Create the runner. ``patients`` maps each directory to one stroke per visit."""
        self._make_driver, self._patients, self.random = make_driver, patients, random.Random(seed)
        self.action_counts, self.errors, self.findings = Counter(), [], set()
        self._start_window()

    def run_steps(self, step_count):
        weights = {
            self.drag_mouse: 20,
            self.trigger_menu_action: 20,
            self.press_key: 8,
            self.scroll_wheel: 6,
            self.click_button: 8,
            self.segment_lesion: 5,
            self.classify_lesion: 6,
            self.select_visit: 3,
            self.select_tab: 3,
            self.wait_until_idle: 3,
            self.switch_patient: 2,
            self.quit_and_restart: 0.3,
        }
        for action in self.random.choices(list(weights), list(weights.values()), k=step_count):
            # A new workspace gets its menus and becomes visible one event-loop iteration later.
            self.driver.wait_until(self._is_workspace_shown, timeout=60_000)
            workspace = self.driver.window.workspace
            if not (workspace and workspace.viewer_area.views):
                self.switch_patient()
                self.wait_until_idle()
            try:
                action()
            except RadioguiError as error:  # same handling as the application's excepthook
                self.driver.window.show_failure(error)
            self.action_counts[action.__name__] += 1
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self._close_dialogs()
            self._check_ownership()
        self.wait_until_idle()
        self.driver.close_window()

    def drag_mouse(self):
        viewer_driver, choose = self.driver.viewer_driver, self.random.choice
        view_index = self.random.randrange(len(viewer_driver.area.views))
        size = viewer_driver.area.views[view_index].size()
        points = [
            (
                self.random.gauss(0.5, 0.2) * size.width(),
                self.random.gauss(0.5, 0.2) * size.height(),
            )
            for _ in range(choose((1, 2, 5)))
        ]
        event_args = (
            view_index,
            choose((LEFT,) * 6 + (RIGHT, MIDDLE)),
            choose((NONE,) * 6 + (SHIFT, CTRL, ALT)),
        )
        self._send_drag(points, *event_args)

    def segment_lesion(self):
        viewer_driver = self.driver.viewer_driver
        visits = viewer_driver.session.case.patient.visits
        stroke = self._patients[viewer_driver.session.source][
            visits.index(viewer_driver.session.visit)
        ]
        self._trigger_action(lambda spec: "O" in spec.keys)
        if viewer_driver.area.views and viewer_driver.get_displayed_slice():
            viewer_driver.scroll_to(stroke.start)
        if (
            viewer_driver.area.views and viewer_driver.get_displayed_slice()
        ):  # the patient may have changed meanwhile
            self._send_drag(
                [
                    viewer_driver.map_to_screen(stroke.start),
                    viewer_driver.map_to_screen(stroke.end),
                ],
                0,
                LEFT,
                NONE,
            )

    def trigger_menu_action(self):
        self._trigger_action(lambda spec: not spec.text.startswith(_EXCLUDED_ACTIONS))

    def classify_lesion(self):
        self._trigger_action(lambda spec: spec.text == "Classify")

    def press_key(self):
        QTest.keyClick(
            self.random.choice(self.driver.viewer_driver.area.views), self.random.choice(_KEYS)
        )

    def scroll_wheel(self):
        self.driver.viewer_driver.scroll_wheel(
            self.random.randint(-9, 9), modifiers=self.random.choice((NONE, CTRL))
        )

    def click_button(self):
        buttons = self.driver.window.workspace.findChildren(QAbstractButton)
        button = self.random.choice([b for b in buttons if b.isVisible() and b.isEnabled()])
        if menu := getattr(button, "menu", lambda: None)():
            menu.aboutToShow.emit()
            self.random.choice(menu.actions()).trigger()
        else:
            QTest.mouseClick(button, LEFT)

    def select_visit(self):
        session = self.driver.viewer_driver.session
        session.select(self.random.choice(session.case.patient.visits))

    def select_tab(self):
        tabs = self.driver.window.workspace.tabs
        tabs.setCurrentIndex(self.random.randrange(tabs.count()))

    def wait_until_idle(self):
        self.driver.wait_until_idle()

    def switch_patient(self):
        self.driver.window.open_path(self.random.choice(list(self._patients)))

    def quit_and_restart(self):
        self.driver.close_window()
        self._start_window()

    def _start_window(self):
        self.driver = self._make_driver()
        self.driver.window.jobs.failed.connect(self.record_failure)

    def _is_workspace_shown(self):
        workspace = self.driver.window.workspace
        return workspace is None or workspace.isVisible()

    def record_failure(self, error):
        if not isinstance(error, RadioguiError):
            self.errors.append(error)

    def _send_drag(self, points, view_index, button, modifiers):
        viewer_driver = self.driver.viewer_driver
        steps = [
            (viewer_driver.press_mouse, points[0]),
            *((viewer_driver.move_mouse, point) for point in points[1:]),
        ]
        for step, point in [*steps, (viewer_driver.release_mouse, points[-1])]:
            workspace = self.driver.window.workspace
            if (
                workspace
                and workspace.viewer_area is viewer_driver.area
                and view_index < len(viewer_driver.area.views)
            ):
                step(point, view_index, button, modifiers)

    def _trigger_action(self, predicate):
        specs = [
            spec for spec in self.driver.window.menus.specs if spec.handler and predicate(spec)
        ]
        if not (spec := self.random.choice(specs)).get_disabled_reason():
            spec.handler()

    def _close_dialogs(self):
        for dialog in self.driver.window.findChildren(QDialog):
            if dialog.isVisible():
                dialog.reject()

    def _check_ownership(self):
        """Assert that the case's ROIs and findings refer only to its own visits and series."""
        if not (workspace := self.driver.window.workspace):
            return
        session, case = workspace.session, workspace.session.case
        series_by_visit = {v.uid: {series.uid for series in v.series} for v in case.patient.visits}
        for key, roi in case.rois.items():
            assert roi.series in series_by_visit[key.visit]
        for key, finding in case.findings.items():
            assert key.visit in series_by_visit
            assert set(finding.series) <= set().union(*series_by_visit.values())
        self.findings |= {
            f.input_digest for f in get_current_findings(session.loader, session.visit).values()
        }
