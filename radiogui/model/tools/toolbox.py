"""Hold one viewer's tools and track the active one."""

from collections.abc import Callable

from radiogui.core.errors import RadioguiError
from radiogui.core.method_input import RoiKind
from radiogui.model.tools.alignment import AlignTool
from radiogui.model.tools.brush import BrushTip, BrushTool, EraserTool
from radiogui.model.tools.diameters import DiametersTool
from radiogui.model.tools.dseg import DsegTool
from radiogui.model.tools.flood import FloodTool
from radiogui.model.tools.islands import IslandTool
from radiogui.model.tools.navigation import CrosshairTool, WindowLevelTool
from radiogui.model.tools.operations import RoiOperations
from radiogui.model.tools.perfusion_reference import PerfusionReferenceTool
from radiogui.model.tools.polygon import FreehandTool, PolygonTool
from radiogui.model.tools.ruler import RulerTool
from radiogui.model.tools.stroke import SegmentationTool
from radiogui.model.tools.tool import Tool
from radiogui.model.viewer.state import ViewerState

_UNDO_NOTICE_PREFIX = "Undone: "


class Toolbox:
    def __init__(self, viewer: ViewerState) -> None:
        self.viewer = viewer
        self.tip = BrushTip()
        self.operations = RoiOperations(viewer)
        self.window_tool, self.segmentation_tool = WindowLevelTool(viewer), SegmentationTool(viewer)
        self.groups: tuple[tuple[Tool, ...], ...] = (
            (self.window_tool, CrosshairTool(viewer)),
            (self.segmentation_tool, FloodTool(viewer), DsegTool(viewer)),
            (
                *(BrushTool(viewer, self.tip), EraserTool(viewer, self.tip)),
                *(PolygonTool(viewer), FreehandTool(viewer), IslandTool(viewer)),
            ),
            (
                RulerTool(viewer),
                DiametersTool(viewer),
                AlignTool(viewer),
                PerfusionReferenceTool(viewer),
            ),
        )
        self.active: Tool = self.window_tool
        viewer.changed.connect(lambda: self.active.on_viewer_changed())
        viewer.session.changed.connect(self._clear_undo_notice)
        viewer.about_to_change.connect(lambda: self.run_action(self.active.finish_gesture))

    @property
    def tools(self) -> list[Tool]:
        return [tool for group in self.groups for tool in group]

    def get_disabled_reason(self, tool: Tool) -> str:
        return self.viewer.empty_reason or tool.get_disabled_reason()

    def select_tool(self, tool: Tool) -> None:
        if tool is not self.active:
            self.viewer.notice = ""
            self.run_action(self.active.on_deactivate)
            self.active = tool
            tool.on_activate()
        self.viewer.refresh()

    def select_roi_kind(self, kind: RoiKind) -> None:
        """Select ``kind`` for editing.

        A missing enhancing ROI is derived first; otherwise one brush stroke would replace the
        automatic region.
        """
        self.viewer.set_kind(kind)
        operations = self.operations
        if (
            kind is RoiKind.ENHANCING
            and operations.get_disabled_reason()
            and not operations.check_derivable(kind)
        ):
            operations.derive_roi(kind)

    def undo(self) -> None:
        """Cancel the active tool's pending edit or, if there is none, undo the last edit."""
        if not self.run_and_notify(self.active.cancel):
            label = self.viewer.session.undo_label
            self.viewer.session.undo()
            self.viewer.show_notice(
                f"{_UNDO_NOTICE_PREFIX}{label}." if label else "There is nothing to undo."
            )

    def run_action[T](self, action: Callable[[], T]) -> T | None:
        """Call ``action``. Show a ``RadioguiError`` as a notice and return None."""
        try:
            return action()
        except RadioguiError as error:
            self.viewer.show_notice(str(error))
            return None

    def run_and_notify[T](self, action: Callable[[], T]) -> T | None:
        """Call ``run_action``, then emit ``viewer.changed``."""
        result = self.run_action(action)
        self.viewer.changed.emit()
        return result

    def cancel_or_deselect(self) -> None:
        """Cancel the pending edit or, if there is none, select the window tool."""
        self.viewer.notice = ""
        if not self.run_and_notify(self.active.cancel):
            self.select_tool(self.window_tool)

    def _clear_undo_notice(self) -> None:
        """Clear the undo notice, which any later change makes obsolete."""
        if self.viewer.notice.startswith(_UNDO_NOTICE_PREFIX):
            self.viewer.show_notice("")

    def resize_tip(self, direction: int) -> None:
        self.run_and_notify(lambda: self.tip.step_size(direction))
