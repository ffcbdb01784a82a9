"""List the proposals of automatic detection, with the commands that review them."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from radiogui.model.tools.proposal_review import ProposalReview, ReviewItem
from radiogui.views import theme
from radiogui.views.commands.actions import ActionSpec
from radiogui.views.viewer.area import ViewerArea
from radiogui.views.viewer.buttons import ActionGroup, create_menu_button
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
    set_message,
)
from radiogui.views.widgets.subscription import DebounceTimer, subscribe_widget

_ROW_HEIGHT_PX = 19
_MAX_VISIBLE_ROWS = 4


class ProposalPanel(QWidget):
    def __init__(self, area: ViewerArea) -> None:
        super().__init__()
        self._area, self._session = area, area.viewer.session
        self.review = review = ProposalReview(area.toolbox)
        self._items: list[ReviewItem] = []
        self._next, self._accept, self._reject, *_ = self._actions = self._create_actions()
        self.status = create_label()
        self.item_list = QListWidget()
        self.item_list.setAccessibleName("Proposals")
        self.item_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.item_list.itemClicked.connect(self._on_item_clicked)
        self._detect_button = create_button("Search", review.detection.restart)
        self._next_button = create_button("Next (N)", partial(review.step_lesion, 1))
        self._accept_button = create_button("", review.accept_selected)
        self._reject_button = create_button("Reject (J)", review.reject_selected)
        self._match_button = create_menu_button("Same as", "down", self._iter_match_actions)
        self._match_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        header = QHBoxLayout()
        header.addWidget(self.status, 1)
        header.addWidget(self._match_button)
        header.addWidget(self._detect_button)
        self._button_row = QWidget()
        row = QHBoxLayout(self._button_row)
        row.setContentsMargins(0, 0, 0, 0)
        for button in (self._next_button, self._accept_button, self._reject_button):
            row.addWidget(button)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 8, 2)
        column.setSpacing(3)
        column.addLayout(header)
        column.addWidget(self.item_list)
        column.addWidget(self._button_row)
        for widget in self.findChildren(QWidget):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for widget in (self._detect_button, self._match_button, self.item_list, self._button_row):
            widget.hide()
        self._refresh_timer = DebounceTimer(self, self._refresh)
        area.viewer.changed.connect(self._refresh_timer)
        subscribe_widget(self, self._session.jobs.changed, self._refresh_timer)
        self._refresh_timer()

    def list_actions(self) -> list[ActionSpec]:
        return self._actions

    def _create_actions(self) -> list[ActionSpec]:
        review, create_action = self.review, partial(ActionSpec, "Lesions")
        return [
            create_action(
                "Next lesion", partial(review.step_lesion, 1), ("N",), review.check_steppable
            ),
            create_action(
                "Accept the proposal", review.accept_selected, ("Y",), review.check_item_selected
            ),
            create_action(
                "Reject the proposal",
                review.reject_selected,
                ("J",),
                review.check_proposal_selected,
            ),
            create_action(
                "Previous lesion",
                partial(review.step_lesion, -1),
                ("Shift+N",),
                review.check_steppable,
            ),
            create_action(
                "Search for lesions again",
                review.detection.restart,
                get_disabled_reason=lambda: self._session.read_only_reason,
                starts_group=True,
            ),
        ]

    def _iter_match_actions(self) -> Iterator[ActionGroup]:
        review, lesions = self.review, self._session.case.lesions
        yield [
            ActionSpec(
                "",
                lesions[lesion].name,
                partial(review.reassign_selected, lesion),
                get_disabled_reason=review.check_proposal_selected,
            )
            for lesion in review.list_unmatched_lesions()
            if lesion != self._session.lesion
        ]

    def _on_item_clicked(self, item: QListWidgetItem) -> None:
        self.review.go_to_lesion(self._items[self.item_list.row(item)].lesion)

    def _refresh(self) -> None:
        review, session = self.review, self._session
        review.detection.update()
        items, selected = review.list_items(), review.find_selected_item()
        set_message(self.status, review.describe_status(), "warning" if items else "muted")
        can_restart = review.detection.get_idle_reason() and not session.read_only_reason
        self._detect_button.setVisible(bool(can_restart))
        has_match = bool(set(review.list_unmatched_lesions()) - {session.lesion})
        self._match_button.setVisible(has_match and not review.check_proposal_selected())
        self._button_row.setVisible(bool(items))
        self._show_items(items)
        self.item_list.setCurrentRow(items.index(selected) if selected else -1)
        is_undetected = selected and selected.is_undetected
        self._accept_button.setText("Not there (Y)" if is_undetected else "Accept (Y)")
        for button, action in (
            (self._next_button, self._next),
            (self._accept_button, self._accept),
            (self._reject_button, self._reject),
        ):
            set_disabled_reason(button, action.get_disabled_reason())

    def _show_items(self, items: list[ReviewItem]) -> None:
        if items == self._items:
            return
        self._items = items
        self.item_list.clear()
        for item in items:
            row = QListWidgetItem(item.text, self.item_list)
            row.setSizeHint(QSize(0, _ROW_HEIGHT_PX))
            row.setToolTip(format_tooltip(item.text))
            if item.is_new or item.is_undetected:
                row.setForeground(QColor(theme.WARNING))
        self.item_list.setFixedHeight(_ROW_HEIGHT_PX * min(len(items), _MAX_VISIBLE_ROWS))
        self.item_list.setVisible(bool(items))
