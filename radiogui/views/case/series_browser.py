"""List the open patient's studies and series, with the role of each series."""

from functools import partial

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPixmap
from PySide6.QtWidgets import QMenu, QTreeWidget, QTreeWidgetItem

from radiogui.core.progress import Progress
from radiogui.core.records import Role, Series, Visit
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.role_choices import get_open_doubt, is_in_use
from radiogui.model.case.session import Session
from radiogui.model.case.thumbnails import render_thumbnail
from radiogui.views.case.series_row import (
    ROW_DATA_ROLE,
    THUMBNAIL_SIZE_PX,
    SeriesRow,
    SeriesRowDelegate,
    get_role_rect,
)
from radiogui.views.widgets.plain_text import format_tooltip
from radiogui.views.widgets.subscription import DebounceTimer

SERIES_MIME = "application/x-radiogui-series"


class SeriesBrowser(QTreeWidget):
    series_requested = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._visit_items: dict[str, QTreeWidgetItem] = {}
        self._series_items: dict[str, QTreeWidgetItem] = {}
        self._thumbnails: dict[str, QPixmap | None] = {}
        self.setHeaderHidden(True)
        self.setIndentation(0)
        self.setDragEnabled(True)
        self.setExpandsOnDoubleClick(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrow keys belong to the viewer
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(SeriesRowDelegate(self))
        for visit in reversed(session.case.patient.visits):
            heading = self._visit_items[visit.uid] = QTreeWidgetItem(self)
            heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for series in visit.series:
                self._series_items[series.uid] = QTreeWidgetItem(heading)
        self.itemClicked.connect(self._on_item_clicked)
        self.itemDoubleClicked.connect(self._on_item_double_clicked)
        self._refresh_timer = DebounceTimer(self, self._refresh)
        session.changed.connect(self._refresh_timer)
        session.prefetched.connect(self._refresh_timer)
        self._current_visit_uid = ""
        self._refresh()

    def mimeData(self, items: list[QTreeWidgetItem]) -> QMimeData:  # type: ignore[override]
        data = QMimeData()
        if match := self._find_item_series(items[0]):
            data.setData(SERIES_MIME, match[1].uid.encode())
        return data

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position = event.position().toPoint()
        item = self.itemAt(position)
        if item and (match := self._find_item_series(item)):
            role_rect = get_role_rect(self.visualItemRect(item))
            if role_rect.contains(position) or event.button() is Qt.MouseButton.RightButton:
                self.show_role_menu(*match, self.viewport().mapToGlobal(role_rect.bottomLeft()))
                return
        super().mousePressEvent(event)

    def _find_item_series(self, item: QTreeWidgetItem) -> tuple[Visit, Series] | None:
        uid = next((uid for uid, other in self._series_items.items() if other is item), "")
        return self._session.case.locate_readable_series(uid)

    def _on_item_clicked(self, item: QTreeWidgetItem) -> None:
        for visit in self._session.case.patient.visits:
            if self._visit_items[visit.uid] is item:
                self._session.select(visit)

    def _on_item_double_clicked(self, item: QTreeWidgetItem) -> None:
        if match := self._find_item_series(item):
            self.series_requested.emit(match[1].uid)

    def show_role_menu(self, visit: Visit, series: Series, position: QPoint) -> None:
        """Open the role menu for ``series`` at ``position``, in global coordinates."""
        case, menu = self._session.case, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for role in Role:
            text = "Not used" if role is Role.OTHER else f"Use as {role.label}"
            action = menu.addAction(text, partial(self._set_role, visit, series, role))
            action.setCheckable(True)
            in_use = role is Role.OTHER or case.find_series(visit, role) == series
            action.setChecked(case.get_role(series) is role and in_use)
        menu.popup(position)

    def _set_role(self, visit: Visit, series: Series, role: Role) -> None:
        self._session.commit_edit("Change role", self._session.case.with_role(visit, series, role))

    def _refresh(self) -> None:
        session, current = self._session, self._session.visit
        for visit in session.case.patient.visits:
            heading, is_current = self._visit_items[visit.uid], visit.uid == current.uid
            details = f"{len(visit.series)} series · {visit.description}".rstrip(" ·")
            heading.setData(0, ROW_DATA_ROLE, SeriesRow(visit.label, details, in_use=is_current))
            heading.setToolTip(
                0,
                format_tooltip(details if is_current else f"{details}\nClick to read this study."),
            )
            heading.setExpanded(is_current)
        for series in current.series:
            self._update_series_item(current, series)
        if self._current_visit_uid != current.uid:
            self._current_visit_uid = current.uid
            self._load_thumbnails(current)

    def _update_series_item(self, visit: Visit, series: Series) -> None:
        session, case = self._session, self._session.case
        role = case.get_role(series)
        problems = [*series.problems, session.load_errors.get(series.uid, "")]
        if series.grid and (
            alignment := session.loader.peek_alignment(
                session.loader.get_series_pair(visit, series)
            )
        ):
            problems.append(alignment.failure)
        doubt = get_open_doubt(case, series)
        problem = " ".join(filter(None, (*problems, doubt)))
        in_use = is_in_use(case, visit, series)
        size_text = ""
        if series.grid:
            size_text = (
                f"{series.grid.shape[2]} × {series.grid.spacing_mm[2]:.2g} mm {series.grid.plane}"
            )
        number = "" if series.number is None else f"{series.number}  "
        row = SeriesRow(
            number + series.description,
            size_text,
            role.label + "?" * bool(doubt and role is not Role.OTHER)
            if series.grid
            else "Unreadable",
            in_use,
            problem,
            self._thumbnails.get(series.uid),
        )
        usage_text = f"In use as the {role.label}." if in_use else "Not in use."
        hint = "Double-click or drag to view; click the role to change it." if series.grid else ""
        item = self._series_items[series.uid]
        item.setData(0, ROW_DATA_ROLE, row)
        item.setToolTip(
            0, format_tooltip("\n".join(filter(None, (series.label, problem, usage_text, hint))))
        )

    def _load_thumbnails(self, visit: Visit) -> None:
        pending_series = [series for series in visit.series if series.uid not in self._thumbnails]
        size_px = round(THUMBNAIL_SIZE_PX * self.devicePixelRatioF())

        def work(loader: CaseLoader, progress: Progress) -> dict[str, np.ndarray | None]:
            thumbnails = {}
            for index, series in enumerate(pending_series):
                progress(index / len(pending_series), "")
                thumbnails[series.uid] = render_thumbnail(series, size_px)
            return thumbnails

        def on_success(thumbnails: dict[str, np.ndarray | None]) -> None:
            for uid, pixels in thumbnails.items():
                self._thumbnails[uid] = None if pixels is None else _convert_to_pixmap(pixels)
            self._refresh()

        if pending_series:
            self._session.submit_job("Making thumbnails", work, on_success, key="thumbnails")


def _convert_to_pixmap(pixels: np.ndarray) -> QPixmap:
    height, width = pixels.shape
    image = QImage(pixels.tobytes(), width, height, width, QImage.Format.Format_Grayscale8)
    return QPixmap.fromImage(image.copy())
