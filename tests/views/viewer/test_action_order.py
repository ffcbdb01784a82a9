import numpy as np
import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from tests.views.viewer.viewer_driver import ALT, CTRL, LEFT, MIDDLE, NONE, RIGHT, SHIFT

KEYS = [*"WXFBBBBEPLIRTK12345680SDM[]", "Up", "Down", "Left", "Right", "Return", "Esc", "Backspace"]


@pytest.mark.parametrize("seed", range(3))
def test_viewer_with_random_input_raises_nothing_and_undoes_all_edits(driver, seed):
    """Send keys during drags, without waiting for jobs."""
    random, session = np.random.default_rng(seed), driver.session

    def choose_item(items):
        return items[random.integers(len(items))]

    def press_random_key():
        driver.area.focus_view()
        QTest.keySequence(driver.window.focusWidget(), QKeySequence(choose_item([*KEYS, "Ctrl+Z"])))

    for _ in range(70):
        press_random_key()
        driver.hover_mouse((0, 0))
        view_index = choose_item(
            [view_index for view_index, view in enumerate(driver.area.views) if view.isVisible()]
        )
        size = driver.area.views[view_index].event_filter.size_px
        start, end = size * random.normal(0.5, 0.2, (2, 2))
        event_args = (
            view_index,
            choose_item([LEFT] * 6 + [MIDDLE, RIGHT]),
            choose_item([NONE] * 4 + [ALT, CTRL, SHIFT]),
        )
        panes = driver.viewer.panes
        driver.press_mouse(start, *event_args)
        driver.move_mouse(choose_item([start, end]), *event_args)
        driver.move_mouse(size * random.normal(0.5, 0.2, 2), *event_args)
        if random.random() < 0.2:
            press_random_key()
        if driver.viewer.panes is panes:
            driver.release_mouse(choose_item([start, end]), *event_args)
        if random.random() < 0.3:
            buttons = driver.area.options_bar.findChildren(QAbstractButton)
            choose_item(
                [b for b in buttons if b.isVisible()] or [driver.find_button("Whole")]
            ).click()
        if random.random() < 0.05:
            session.select(visit=choose_item(session.case.patient.visits))
    driver.wait_until_idle()
    assert session.revision > 0
    while session.undo_label:
        session.undo()
    assert not (session.case.rois or session.case.rulers or session.case.alignments)
