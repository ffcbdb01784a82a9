"""Display one pane. Events schedule a single scene rebuild before the next paint."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QResizeEvent, QTransform

from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.camera import Projection
from radiogui.model.viewer.captions import PaneCaptions, build_captions
from radiogui.model.viewer.layouts import Pane
from radiogui.model.viewer.scene import PaneScene, SceneBuilder
from radiogui.model.viewer.state import DisplayedSlice
from radiogui.model.viewer.window_level import DisplayWindow
from radiogui.views import theme
from radiogui.views.viewer import annotations, overlay_item
from radiogui.views.viewer.gestures import ViewEventFilter
from radiogui.views.widgets.subscription import DebounceTimer


class _ImageLayer(pg.ImageItem):
    qimage: QImage | None

    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self._current_inputs: tuple[np.ndarray, DisplayWindow | None, str] | None = None

    def show_values(
        self, values: np.ndarray, window: DisplayWindow | None, colour_map: str = ""
    ) -> None:
        """Show ``values``, which are 8-bit colours if ``window`` is None."""
        if not (
            self._current_inputs
            and self._current_inputs[0] is values
            and self._current_inputs[1:] == (window, colour_map)
        ):
            self._current_inputs = values, window, colour_map
            lookup_table = (
                annotations.get_colour_map(colour_map).getLookupTable(nPts=255)
                if colour_map
                else None
            )
            self.setImage(values, autoLevels=False, levels=window, lut=lookup_table)
        self.show()

    def release_image(self) -> None:
        self._current_inputs = self.image = self.qimage = None
        self.hide()

    def render(self) -> None:
        super().render()
        if self.qimage is not None:  # Qt interpolates 32-bit images several times faster
            has_alpha = self.qimage.hasAlphaChannel()
            formats = QImage.Format
            self.qimage = self.qimage.convertToFormat(
                formats.Format_ARGB32_Premultiplied if has_alpha else formats.Format_RGB32
            )


class SliceView(pg.GraphicsView):
    """Show a pane. Scene coordinates are widget pixels; the projection maps the layers."""

    def __init__(self, toolbox: Toolbox, pane: Pane) -> None:
        self.pane, self._toolbox, self._viewer = pane, toolbox, toolbox.viewer
        self._scene_builder = SceneBuilder(self._viewer)
        self._render_state: tuple[DisplayedSlice, PaneScene, Projection] | None = None
        self.captions: PaneCaptions | None = None
        super().__init__(useOpenGL=False, background=theme.IMAGE_BACKGROUND)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setMinimumSize(120, 120)
        self.setAcceptDrops(True)
        self._image, self._overlay = _ImageLayer(), _ImageLayer()
        self.addItem(self._image)
        self.addItem(self._overlay)
        self.redraw_timer = DebounceTimer(self, self.rebuild_scene)
        self.event_filter = ViewEventFilter(self, toolbox, pane, self.redraw_timer)

    def rebuild_scene(self) -> None:
        viewer, tool = self._viewer, self._toolbox.active
        self.redraw_timer.stop()
        if self.pane not in viewer.panes:
            return
        displayed, point = viewer.get_displayed_slice(self.pane), None
        self._render_state = None
        if displayed and viewer.position:
            projection = viewer.compute_projection(displayed, self.event_filter.size_px)
            hover = self.event_filter.get_hover_pointer(displayed, projection)
            scene = self._scene_builder.build_scene(
                displayed, tool.build_graphics(displayed, hover)
            )
            point = (
                hover.point
                if hover
                else viewer.frames.map_point(viewer.position, displayed.source.series)
            )
            self._render_state = displayed, scene, projection
            self._update_layers(scene, projection)
        else:
            self.release_images()
        self.captions = build_captions(viewer, self.pane, displayed, point)
        self.viewport().update()

    def release_images(self) -> None:
        """Free the pixels now: a discarded view stays in a cycle until garbage collection."""
        self.redraw_timer.stop()
        self._scene_builder = SceneBuilder(self._viewer)
        self._render_state = None
        self.captions = None
        self._image.release_image()
        self._overlay.release_image()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event:
            self.redraw_timer()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        if self.captions is None:
            return
        rect, viewer = QRectF(self.viewport().rect()), self._viewer
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        annotations.set_font(painter)
        if self._render_state:
            self._draw_scene(painter, rect, *self._render_state)
        annotations.draw_corners(painter, rect, self.captions, viewer.display.annotations)
        annotations.draw_notices(painter, rect, self.captions, is_empty=self._render_state is None)
        if viewer.active is self.pane and len(viewer.panes) > 1 and not viewer.maximised:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(QPen(QColor(theme.PRIMARY), 1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(rect.adjusted(0, 0, -1, -1))

    def _update_layers(self, scene: PaneScene, projection: Projection) -> None:
        (sx, sy), (x, y) = projection.scale, projection.to_screen(np.full(2, -0.5))
        transform = QTransform(sx, 0, 0, sy, x, y)
        self._image.show_values(scene.pixels, scene.window)
        self._image.setTransform(transform)
        if overlay := scene.overlay:
            self._overlay.show_values(overlay.values, overlay.window, overlay.colour_map)
            self._overlay.setOpacity(overlay.opacity)
            self._overlay.setTransform(transform)
        else:
            self._overlay.release_image()

    def _draw_scene(
        self,
        painter: QPainter,
        rect: QRectF,
        displayed: DisplayedSlice,
        scene: PaneScene,
        projection: Projection,
    ) -> None:
        display = self._viewer.display
        if scene.crosshair is not None:
            overlay_item.draw_crosshair(painter, projection.to_screen(scene.crosshair), rect)
        for mark in scene.marks:
            overlay_item.draw_mark(painter, mark, projection, display.roi_fill)
        if scene.overlay:
            annotations.draw_colour_bar(painter, rect, scene.overlay)
        if not display.annotations:
            return
        annotations.draw_orientation_labels(painter, rect, displayed.section.edge_labels)
        annotations.draw_scale_bar(painter, rect, projection.px_per_mm)
        if (last_index := len(displayed.stack) - 1) > 0:
            lesion_range = scene.lesion_slices and [
                1 - index / last_index for index in scene.lesion_slices
            ]
            hex_colour = theme.ROI_COLOURS[self._viewer.roi_kind]
            annotations.draw_track(
                painter, rect, 1 - displayed.index / last_index, lesion_range, hex_colour
            )
