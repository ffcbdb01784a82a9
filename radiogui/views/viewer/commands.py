"""Define the viewer's action specs: tools, layouts, display and gestures."""

from collections.abc import Callable
from functools import partial

from radiogui.core.grid import Plane
from radiogui.model.tools.tool import Tool
from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.layouts import PaneLayout, list_comparison_visits
from radiogui.model.viewer.overlays import get_overlay_choices
from radiogui.model.viewer.sources import list_sources
from radiogui.model.viewer.state import ViewerState
from radiogui.model.viewer.window_level import PRESET_NAMES
from radiogui.views.commands.actions import ActionSpec

_FILL_STEP = 0.1
_LAYOUT_ICONS = {
    PaneLayout.ONE: "layout-one",
    PaneLayout.SEQUENCES: "layout-sequences",
    PaneLayout.PLANES: "layout-planes",
    PaneLayout.PRIOR: "layout-prior",
}

GESTURE_ACTIONS = [
    ActionSpec("", text, None, tuple(keys))
    for text, *keys in (
        ("Slice (Shift: 10)", "Wheel", "Up", "Down"),
        ("First and last slice", "Home", "End"),
        ("Series", "Left", "Right"),
        ("The active tool", "Left drag"),
        ("Window and level", "Ctrl+left drag"),
        ("Take away, not add", "Alt+left", "Right click"),
        ("Pan", "Middle drag"),
        ("Zoom", "Right drag", "Ctrl+wheel"),
        ("Maximise a view", "Double click"),
        ("Crosshair", "Shift+move"),
        ("Hide annotations", "Space"),
        ("Accept, cancel", "Enter", "Esc"),
        ("Take back a point", "Backspace"),
        ("Nudge (Shift: turn)", "Ctrl+arrows"),
    )
]


def create_tool_action(
    toolbox: Toolbox, tool: Tool, on_selected: Callable[[], object]
) -> ActionSpec:
    def select_tool() -> None:
        toolbox.select_tool(tool)
        on_selected()

    get_disabled_reason = partial(toolbox.get_disabled_reason, tool)
    return ActionSpec(
        "Tools",
        tool.name,
        select_tool,
        (tool.shortcut,),
        get_disabled_reason,
        lambda: toolbox.active is tool,
        tool.icon,
    )


def list_brush_size_actions(toolbox: Toolbox) -> list[ActionSpec]:
    return [
        ActionSpec("Tools", "Smaller brush", partial(toolbox.resize_tip, -1), ("[",)),
        ActionSpec("Tools", "Larger brush", partial(toolbox.resize_tip, 1), ("]",)),
    ]


def list_layout_actions(viewer: ViewerState) -> list[ActionSpec]:
    def create_action(number: int, layout: PaneLayout) -> ActionSpec:
        def get_disabled_reason() -> str:
            lacks_prior = layout is PaneLayout.PRIOR and viewer.prior is None
            return viewer.empty_reason or (
                "This patient has only one study." if lacks_prior else ""
            )

        apply_layout, icon = partial(viewer.set_layout, layout), _LAYOUT_ICONS[layout]
        return ActionSpec(
            "View",
            layout.value,
            apply_layout,
            (str(number),),
            get_disabled_reason,
            lambda: viewer.layout is layout,
            icon,
        )

    return [create_action(number, layout) for number, layout in enumerate(PaneLayout, 1)]


def list_preset_actions(viewer: ViewerState) -> list[ActionSpec]:
    def apply_preset(name: str) -> None:
        if displayed := viewer.get_displayed_slice():
            viewer.set_window(displayed.source, displayed.image, displayed.image.presets[name])

    def get_disabled_reason() -> str:
        displayed = viewer.get_displayed_slice()
        return "" if displayed and not displayed.image.is_colour else "This view has no grey image."

    return [
        ActionSpec(
            "View",
            f"{name} window",
            partial(apply_preset, name),
            (str(number),),
            get_disabled_reason,
        )
        for number, name in enumerate(PRESET_NAMES, 5)
    ]


def list_display_actions(viewer: ViewerState) -> list[ActionSpec]:
    display = viewer.display

    def toggle_rois() -> None:
        display.rois = not display.rois
        viewer.changed.emit()

    def toggle_annotations() -> None:
        display.annotations = not display.annotations
        viewer.changed.emit()

    def adjust_fill(delta: float) -> None:
        display.rois, display.roi_fill = True, round(min(max(display.roi_fill + delta, 0), 1), 2)
        viewer.changed.emit()

    def check_multiple_views() -> str:
        return "" if len(viewer.panes) > 1 else "There is only one view."

    return [
        ActionSpec("View", "Show ROIs", toggle_rois, ("S",), is_checked=lambda: display.rois),
        ActionSpec("View", "Less ROI fill", partial(adjust_fill, -_FILL_STEP), ("A",)),
        ActionSpec("View", "More ROI fill", partial(adjust_fill, _FILL_STEP), ("D",)),
        ActionSpec(
            "View", "Show annotations", toggle_annotations, is_checked=lambda: display.annotations
        ),
        ActionSpec(
            "View",
            "Maximise the view",
            viewer.toggle_maximised,
            ("M",),
            check_multiple_views,
            lambda: viewer.maximised,
        ),
        ActionSpec("View", "Zoom to fit", viewer.reset_cameras, ("0",)),
    ]


def list_plane_actions(viewer: ViewerState) -> list[ActionSpec]:
    def create_action(plane: Plane | None) -> ActionSpec:
        def get_disabled_reason() -> str:
            return "All three planes are shown." if viewer.layout is PaneLayout.PLANES else ""

        text = plane.capitalize() if plane else "Each in its own plane"
        return ActionSpec(
            "",
            text,
            partial(viewer.set_plane, plane),
            (),
            get_disabled_reason,
            lambda: viewer.plane is plane,
        )

    return [create_action(plane) for plane in (None, *reversed(Plane))]


def list_series_actions(viewer: ViewerState) -> list[ActionSpec]:
    """Return an action for each image source that the active view can show."""
    case, current_source = viewer.session.case, viewer.active and viewer.active.source
    return [
        ActionSpec(
            "",
            source.get_name(case)
            if source.map
            else f"{case.get_role(series).label}   {series.label}",
            partial(viewer.show_source, source),
            is_checked=partial(source.__eq__, current_source) if current_source else None,
        )
        for source in list_sources(case, viewer.visit)
        for series in [case.get_series(source.series)]
    ]


def list_prior_actions(viewer: ViewerState) -> list[ActionSpec]:
    prior_uid = viewer.prior.uid if viewer.prior and viewer.layout is PaneLayout.PRIOR else ""
    return [
        ActionSpec(
            "",
            f"Compare with {visit.label}",
            partial(viewer.set_layout, PaneLayout.PRIOR, visit),
            is_checked=partial(visit.uid.__eq__, prior_uid),
        )
        for visit in list_comparison_visits(viewer.session.case, viewer.session.visit)
    ]


def list_overlay_actions(viewer: ViewerState) -> list[ActionSpec]:
    current_overlay = viewer.active and viewer.active.overlay
    choices = {"No overlay": (None, ""), **get_overlay_choices(viewer.session.case, viewer.visit)}

    def create_action(name: str) -> ActionSpec:
        source, missing_reason = choices[name]
        reason = "" if source else missing_reason
        checked = not reason and source == current_overlay
        return ActionSpec(
            "", name, partial(viewer.set_overlay, source), (), lambda: reason, lambda: checked
        )

    return [create_action(name) for name in choices]
