"""Show the selected lesion, its ROI kinds and their live statistics."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from radiogui.core.method_input import RoiKind
from radiogui.model.tools.operations import BOOLEAN_OPERATIONS
from radiogui.model.tools.target import ROI_NAMES
from radiogui.model.viewer.statistics import RoiStatisticsModel
from radiogui.views import theme
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.viewer.area import ViewerArea
from radiogui.views.viewer.buttons import (
    ActionGroup,
    create_action_button,
    create_menu_button,
    create_tool_button,
)
from radiogui.views.widgets.file_dialogs import prompt_for_file
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
)
from radiogui.views.widgets.subscription import DebounceTimer

_MARGINS_MM = (1, 2, 3, 5, 10)
_MAX_NAME_LENGTH = 60


class LesionPanel(QWidget):
    def __init__(self, area: ViewerArea) -> None:
        super().__init__()
        self._viewer, self._toolbox, self._session = area.viewer, area.toolbox, area.viewer.session
        self._operations = area.toolbox.operations
        self.statistics = RoiStatisticsModel(self._viewer)
        self.lesion_combo = QComboBox()
        self.lesion_combo.setAccessibleName("Lesion")
        self.lesion_combo.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.lesion_combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.lesion_combo.activated.connect(
            lambda: self._viewer.go_to_lesion(self.lesion_combo.currentData())
        )
        add_button, self._refresh_add_button = create_action_button(
            self._create_action("New lesion", self._add_lesion, icon="add")
        )
        self.lesion_menu = create_menu_button(
            "Rename, find or delete the lesion", "more", self._iter_lesion_actions
        )
        self.roi_menu = create_menu_button("Edit ROI", "down", self._iter_roi_actions)
        self.roi_menu.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.roi_menu.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self.roi_menu.menu().setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        self.roi_menu.setIconSize(QSize(11, 11))
        top = QHBoxLayout()
        top.setSpacing(3)
        top.addWidget(self.lesion_combo, 1)
        for widget in (add_button, self.lesion_menu, self.roi_menu):
            top.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 5, 8, 6)
        column.setSpacing(3)
        column.addLayout(top)
        column.addLayout(self._create_statistics_table())
        refresh_timer = DebounceTimer(self, self._refresh)
        self._viewer.changed.connect(refresh_timer)
        self.statistics.changed.connect(refresh_timer)
        self._refresh()

    def _create_statistics_table(self) -> QGridLayout:
        table = QGridLayout()
        table.setVerticalSpacing(0)
        self.kind_buttons: dict[RoiKind, QAbstractButton] = {}
        self.cells: dict[RoiKind | None, list[QLabel]] = {}
        self._visit_label = create_label(style_class="warning", wrap=False)
        self._visit_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        table.addWidget(self._visit_label, 0, 0)
        for row, kind in enumerate((None, *RoiKind)):
            self.cells[kind] = [
                create_label(style_class="" if kind else "muted", wrap=False) for _ in range(3)
            ]
            for column, cell in enumerate(self.cells[kind], 1):
                cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                cell.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
                table.addWidget(cell, row, column)
                table.setColumnStretch(column, (5, 9, 7)[column - 1])
            if kind:
                self.kind_buttons[kind] = self._create_kind_button(kind)
                table.addWidget(self.kind_buttons[kind], row, 0)
        self._derive_whole_button = create_button(
            "Find from the core", lambda: self._operations.derive_roi(RoiKind.WHOLE)
        )
        self._derive_whole_button.setFixedHeight(21)
        theme.set_style_class(self._derive_whole_button, "compact")
        self._derive_whole_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        row = list(RoiKind).index(RoiKind.WHOLE) + 1
        table.addWidget(self._derive_whole_button, row, 2, 1, 2, Qt.AlignmentFlag.AlignRight)
        return table

    def _create_kind_button(self, kind: RoiKind) -> QToolButton:
        widget = create_tool_button(kind.capitalize(), "roi")
        widget.setIcon(theme.load_icon("roi", theme.ROI_COLOURS[kind]))
        widget.setIconSize(QSize(12, 12))
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        widget.setToolTip(format_tooltip(f"Edit the {ROI_NAMES[kind]}"))
        widget.setCheckable(True)
        widget.setFixedSize(96, 23)
        widget.clicked.connect(lambda: self._toolbox.select_roi_kind(kind))
        return widget

    def _refresh(self) -> None:
        case, values = self._session.case, self.statistics.statistics
        names = [(case.lesions[lesion].name, lesion) for lesion in case.lesion_ids]
        with QSignalBlocker(box := self.lesion_combo):
            if names != [
                (box.itemText(index), box.itemData(index)) for index in range(box.count())
            ]:
                box.clear()
                for name, lesion in names:
                    box.addItem(name, lesion)
            box.setCurrentIndex(box.findData(self._session.lesion))
        self._refresh_add_button()
        visit = self._viewer.visit
        self._visit_label.setText("" if visit.uid == self._session.visit.uid else visit.label)
        image_name = values.image_name if len(values.image_name) < 10 else "Value"
        for cell, text in zip(
            self.cells[None],
            ("Volume", f"{image_name} mean ± SD" if image_name else "Mean ± SD", "Range"),
            strict=True,
        ):
            cell.setText(text)
        self.cells[None][1].setToolTip(
            format_tooltip(f"On the active view. {values.units.symbol}".strip())
        )
        for kind, kind_button in self.kind_buttons.items():
            kind_button.setChecked(kind is self._viewer.roi_kind)
            for cell, text in zip(self.cells[kind], values.format_cells(kind), strict=True):
                cell.setText(text)
        enhancing_roi = case.find_roi(self._session.lesion, visit, RoiKind.ENHANCING)
        if not (enhancing_roi or self._operations.check_derivable(RoiKind.ENHANCING)):
            self.cells[RoiKind.ENHANCING][0].setText("automatic")
        core, whole = (
            case.find_roi(self._session.lesion, visit, k) for k in (RoiKind.CORE, RoiKind.WHOLE)
        )
        self._derive_whole_button.setVisible(bool(core and not whole))
        set_disabled_reason(
            self._derive_whole_button, self._operations.check_derivable(RoiKind.WHOLE)
        )

    def _create_action(
        self,
        text: str,
        handler: Callable[[], object],
        get_disabled_reason: Callable[[], str] | None = None,
        icon: str = "",
    ) -> ActionSpec:
        get_disabled_reason = get_disabled_reason or (lambda: self._session.read_only_reason)
        return ActionSpec(
            "",
            text,
            lambda: self._toolbox.run_and_notify(handler),
            (),
            get_disabled_reason,
            icon=icon,
        )

    def _iter_lesion_actions(self) -> Iterator[ActionGroup]:
        session = self._session

        def check_has_roi() -> str:
            has_roi = any(
                session.case.find_roi(session.lesion, self._viewer.visit, k) for k in RoiKind
            )
            return "" if has_roi else "This lesion has no ROI yet."

        yield [
            self._create_action(
                "Go to the lesion", lambda: self._viewer.go_to_lesion(session.lesion), check_has_roi
            ),
            self._create_action("Rename…", self._prompt_for_name),
        ]
        yield [self._create_action("Delete, at every visit", self._delete_lesion)]

    def _iter_roi_actions(self) -> Iterator[ActionGroup]:
        operations = self._operations
        create_action = partial(
            self._create_action, get_disabled_reason=operations.get_disabled_reason
        )
        yield [
            create_action("Interpolate between slices", operations.interpolate_roi),
            create_action("Fill holes", operations.fill_holes),
        ]
        yield {
            verb: [
                create_action(f"{mm} mm", partial(operations.grow_roi, sign * mm))
                for mm in _MARGINS_MM
            ]
            for verb, sign in (("Grow", 1), ("Shrink", -1))
        }
        yield {
            verb: [
                *(
                    create_action(name, partial(operations.combine_roi, verb, key))
                    for name, key in operations.list_other_rois()
                ),
                create_action(
                    "A mask file…",
                    partial(self._prompt_for_mask, partial(operations.combine_roi, verb)),
                ),
            ]
            for verb in BOOLEAN_OPERATIONS
        }
        yield [
            self._create_action(
                f"Find the {ROI_NAMES[kind]} from the core",
                partial(operations.derive_roi, kind),
                partial(operations.check_derivable, kind),
            )
            for kind in (RoiKind.WHOLE, RoiKind.ENHANCING)
        ]
        name = ROI_NAMES[self._viewer.roi_kind]
        yield [
            self._create_action(
                f"Import a mask as the {name}…",
                partial(self._prompt_for_mask, operations.import_mask),
            ),
            create_action(f"Clear the {name}", operations.clear_roi),
        ]

    def _add_lesion(self) -> None:
        self._viewer.about_to_change.emit()
        case, lesion = self._session.case.with_new_lesion()
        self._session.commit_edit("New lesion", case)
        self._session.select(lesion=lesion)
        self._viewer.set_kind(RoiKind.CORE)

    def _delete_lesion(self) -> None:
        self._toolbox.active.cancel()
        self._session.commit_edit(
            "Delete lesion", self._session.case.without_lesion(self._session.lesion)
        )

    def _prompt_for_name(self) -> None:
        session, lesion = self._session, self._session.lesion

        def rename_lesion(text: str) -> None:
            name, case = " ".join(text.split())[:_MAX_NAME_LENGTH], session.case
            if name and lesion in case.lesions:
                renamed = replace(case.lesions[lesion], name=name)
                session.commit_edit("Rename lesion", case.with_entry("lesions", lesion, renamed))

        self._prompt_for_text(
            "Rename the lesion", "Name", session.case.lesions[lesion].name, rename_lesion
        )

    def _prompt_for_mask(self, callback: Callable[[str], object]) -> None:
        def on_file_selected(path: Path) -> None:
            def on_labels_entered(labels: str) -> None:
                self._toolbox.run_and_notify(
                    lambda: callback(f"{path}:{labels.strip()}" if labels.strip() else str(path))
                )

            question = "Labels to take, such as 1,4 or GTV.\nLeave it empty for all of them."
            self._prompt_for_text("Import a mask", question, "", on_labels_entered)

        name_filter = "Masks (*.nii *.nii.gz *.nrrd *.nhdr *.dcm);;All files (*)"
        prompt_for_file(self, "Import a mask", on_file_selected, name_filter)

    def _prompt_for_text(
        self, title: str, question: str, text: str, callback: Callable[[str], object]
    ) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(title)
        dialog.setLabelText(question)
        dialog.setTextValue(text)
        dialog.textValueSelected.connect(callback)
        dialog.open()
