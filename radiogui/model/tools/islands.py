"""Keep or remove the clicked connected component of an ROI."""

from radiogui.model.tools.operations import RoiOperations
from radiogui.model.tools.target import ROI_NAMES
from radiogui.model.tools.tool import ChoiceOption, PointerEvent, Tool, ToolOption


class IslandTool(Tool):
    name, icon, shortcut = "Islands", "island", "I"
    keeps = False

    def get_hint(self) -> str:
        prefix = f"Click the part of the {ROI_NAMES[self.viewer.roi_kind]}"
        return f"{prefix} to keep." if self.keeps else f"{prefix} to remove."

    def get_options(self) -> tuple[ToolOption]:
        return (ChoiceOption(self, "keeps", (("Remove", False), ("Keep only", True))),)

    def on_press(self, pointer: PointerEvent) -> None:
        RoiOperations(self.viewer).edit_island(pointer, self.keeps != pointer.inverted)

    def on_double_click(self, pointer: PointerEvent) -> bool:
        return True
