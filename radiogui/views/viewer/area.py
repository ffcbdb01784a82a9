"""Lay out the tool bar, the tool options and the slice views."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from radiogui.core.diameters import Line
from radiogui.core.grid import Point, to_point
from radiogui.model.case.session import Session
from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.layouts import Pane
from radiogui.model.viewer.sources import ImageSource
from radiogui.model.viewer.state import ViewerState
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.viewer import commands
from radiogui.views.viewer.options import OptionsBar
from radiogui.views.viewer.slice_view import SliceView
from radiogui.views.viewer.tool_bar import ViewerToolBar
from radiogui.views.widgets.plain_text import create_label
from radiogui.views.widgets.subscription import DebounceTimer

_MAX_PROBLEM_COUNT = 8


class ViewerArea(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.viewer = ViewerState(session)
        self.toolbox = Toolbox(self.viewer)
        self.views: list[SliceView] = []
        self.options_bar = OptionsBar(self.toolbox, self.focus_view)
        self._tool_bar = ViewerToolBar(self.toolbox, self.focus_view)
        self._layout_state: object = None
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self._empty_label = create_label(style_class="warning")
        self._empty_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty_label.setMargin(40)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self._tool_bar)
        column.addWidget(self.options_bar)
        column.addWidget(self._empty_label, 1)
        column.addLayout(self._grid, 1)
        self._refresh_timer = DebounceTimer(self, self._refresh)
        self.viewer.changed.connect(self._refresh_timer)
        self.viewer.redraw.connect(self._redraw_views)
        session.jobs.changed.connect(self._on_jobs_changed)
        self._refresh()

    def list_actions(self) -> list[ActionSpec]:
        viewer, toolbox = self.viewer, self.toolbox
        groups = [
            commands.GESTURE_ACTIONS,
            *(
                [commands.create_tool_action(toolbox, tool, self.focus_view) for tool in group]
                for group in toolbox.groups
            ),
            commands.list_brush_size_actions(toolbox),
            commands.list_layout_actions(viewer),
            commands.list_preset_actions(viewer),
            commands.list_display_actions(viewer),
        ]
        return [
            replace(spec, starts_group=index == 0)
            for specs in groups
            for index, spec in enumerate(specs)
        ]

    def suggest_strokes(self, strokes: Mapping[str, Line]) -> None:
        """Show example ``strokes``, keyed by visit UID, and activate the Outline tool."""
        self.toolbox.segmentation_tool.suggested_strokes = strokes
        if not self.toolbox.get_disabled_reason(self.toolbox.segmentation_tool):
            self.toolbox.select_tool(self.toolbox.segmentation_tool)

    def show_series(self, uid: str) -> None:
        """Show the series ``uid`` in the active view."""
        if self.viewer.session.case.locate_readable_series(uid):
            self.viewer.show_source(ImageSource(uid))
            self.focus_view()

    def get_position(self) -> Point | None:
        """Return the linked position in the frame of the session's visit, or None."""
        viewer, session = self.viewer, self.viewer.session
        reference = session.case.find_reference_series(session.visit)
        if not (reference and viewer.position):
            return None
        return to_point(viewer.frames.map_point(viewer.position, reference.uid))

    def release_resources(self) -> None:
        """Accept pending edits and free all images. Call before the session closes."""
        self.toolbox.run_action(self.toolbox.active.accept)
        self.viewer.session.jobs.changed.disconnect(self._on_jobs_changed)
        self.viewer.close()
        self._refresh_timer.stop()
        self._arrange_views()

    def focus_view(self) -> None:
        for view in self.views:
            if view.pane is self.viewer.active:
                view.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self.focus_view()

    def _refresh(self) -> None:
        self._arrange_views()
        self._empty_label.setHidden(bool(self.views))
        if not self.views:
            all_series = self.viewer.session.visit.series
            problems = [
                f"{series.label}: {problem}" for series in all_series for problem in series.problems
            ]
            self._empty_label.setText("\n\n".join(problems[:_MAX_PROBLEM_COUNT]))
        self._tool_bar.refresh()
        self.options_bar.refresh()
        tool = self.toolbox.active
        cursor = (
            Qt.CursorShape.ArrowCursor
            if tool is self.toolbox.window_tool
            else Qt.CursorShape.CrossCursor
        )
        for view in self.views:
            view.viewport().setCursor(cursor)
        self._redraw_views(None)

    def _redraw_views(self, pane: Pane | None) -> None:
        for view in self.views:
            if pane in (None, view.pane) and not view.isHidden():
                view.redraw_timer()

    def _on_jobs_changed(self) -> None:
        """Refresh the views when no job runs, since a cancelled job has no callback."""
        if not self.viewer.session.jobs.running:
            self._refresh_timer()

    def _arrange_views(self) -> None:
        viewer = self.viewer
        maximised_pane = viewer.active if viewer.maximised else None
        if self._layout_state == (viewer.panes, maximised_pane):
            return
        self._layout_state = list(viewer.panes), maximised_pane
        had_focus = any(view.hasFocus() for view in self.views)
        views_by_pane = {view.pane: view for view in self.views}
        for view in self.views:
            self._grid.removeWidget(view)
            view.hide()
            view.release_images()
            if view.pane not in viewer.panes:
                view.deleteLater()
        self.views = [
            views_by_pane.get(pane) or SliceView(self.toolbox, pane) for pane in viewer.panes
        ]
        cells = {
            view: (0, 0, 1, 1) if maximised_pane else view.pane.cell
            for view in self.views
            if maximised_pane in (None, view.pane)
        }
        for view, cell in cells.items():
            self._grid.addWidget(view, *cell)
            view.show()
        has_row_span = any(cell[2] > 1 for cell in cells.values())
        for index in range(2):
            self._grid.setRowStretch(index, any(cell[0] == index for cell in cells.values()))
            is_used = any(cell[1] == index for cell in cells.values())
            self._grid.setColumnStretch(index, is_used * (3 if has_row_span and index == 0 else 2))
        if had_focus:
            self.focus_view()
