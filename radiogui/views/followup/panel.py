"""Show the follow-up timeline, lesion sizes, proposed response and plots."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from radiogui.core.case import Case
from radiogui.core.plots import Plot
from radiogui.core.progress import Progress
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.session import Session
from radiogui.model.case.split_edit import commit_split
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job
from radiogui.views.followup.history import HistoryDialog
from radiogui.views.followup.lesions import LesionCard
from radiogui.views.followup.response_summary import ResponseCard
from radiogui.views.followup.timeline import TimelineView
from radiogui.views.widgets.plain_text import (
    clear_layout,
    create_button,
    create_label,
    set_disabled_reason,
    set_message,
)
from radiogui.views.widgets.subscription import DebounceTimer, subscribe_widget

if TYPE_CHECKING:
    from radiogui.model.followup.course import FollowUpAssessment

_DEBOUNCE_MS = 150  # consecutive brush strokes are measured once


class FollowUpPanel(QScrollArea):
    """Measure lesions while visible, and disable results that an edit has made stale."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._requested_state: tuple[int, str] | None = None
        self._job: Job | None = None
        self._plots: tuple[Plot, ...] = ()
        self._pending_plots: list[Plot] = []
        self.course: FollowUpAssessment | None = None  # None while it is being computed
        self.cards: list[LesionCard] = []
        self.timeline, self.response_card = TimelineView(session), ResponseCard(session)
        self.days_label = create_label(style_class="muted")
        self.message = create_label(style_class="warning")
        self.history_button = create_button("History…", lambda: HistoryDialog(session, self).open())
        self.retry_button = create_button("Measure again", self._measure_lesions)
        self.retry_button.hide()
        self.split_button = create_button(
            "Split into lesions", lambda: self._measure_lesions(split=True)
        )
        self.split_button.hide()
        self._lesion_layout, self._plot_layout = QVBoxLayout(), QVBoxLayout()
        self._results = QWidget()
        results = QVBoxLayout(self._results)
        results.setContentsMargins(0, 0, 0, 0)
        results.addLayout(self._lesion_layout)
        results.addWidget(self.response_card)
        results.addLayout(self._plot_layout)
        top, body = QHBoxLayout(), QWidget()
        top.addWidget(self.days_label, 1)
        top.addWidget(self.history_button)
        column = QVBoxLayout(body)
        column.setContentsMargins(10, 8, 10, 8)
        column.addLayout(top)
        for widget in (
            self.timeline,
            self.message,
            self.retry_button,
            self.split_button,
            self._results,
        ):
            column.addWidget(widget)
        column.addStretch()
        self._results.hide()
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._measure_timer = DebounceTimer(self, self._measure_lesions, _DEBOUNCE_MS)
        self._plot_timer = DebounceTimer(self, self._add_next_plot, 10)
        subscribe_widget(self, session.changed, self._on_session_changed)
        subscribe_widget(self, session.jobs.changed, self._on_jobs_changed)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._on_session_changed()
        self._measure_timer.stop()
        self._measure_lesions(split=True)

    def _get_state(self) -> tuple[int, str]:
        return self._session.revision, self._session.visit.uid

    def _on_session_changed(self) -> None:
        if not self.isVisible():
            return
        session = self._session
        days = session.case.history.count_days_since_radiotherapy(session.visit.date)
        days_text = "unknown" if days is None else "under way" if days < 0 else str(days)
        self.days_label.setText(f"Days since radiotherapy: {days_text}")
        set_disabled_reason(self.history_button, session.read_only_reason)
        self.timeline.refresh()
        if self._requested_state != self._get_state():
            self.course = None
            self._results.setEnabled(False)
            self._measure_timer()

    def _measure_lesions(self, split: bool = False) -> None:
        """Measure the case. Split an ROI with separate components only if ``split`` is set.

        It is unset after an edit, because the user may be drawing slices for later interpolation.
        """
        state, visit = self._get_state(), self._session.visit
        if not self.isVisible() or (state == self._requested_state and self.course):
            return
        self._requested_state, original_case = state, self._session.case
        self._show_message("Measuring…" if self._results.isHidden() else "")

        def work(loader: CaseLoader, progress: Progress) -> FollowUpAssessment | Case:
            from radiogui.model.case.lesion_split import split_lesions
            from radiogui.model.followup.course import assess_follow_up

            split_loader = split_lesions(loader, progress)
            return (
                assess_follow_up(loader, visit, progress)
                if split_loader is loader
                else split_loader.case
            )

        def on_success(result: FollowUpAssessment | Case) -> None:
            if state != self._get_state():
                return
            if not isinstance(result, Case):
                self._session.store_sizes(result.saved_sizes)
                self._show_course(result)
            elif split and not self._session.read_only_reason:
                commit_split(self._session, original_case, result)
            else:
                self._results.hide()
                self._show_message(
                    "An ROI spans separate lesions, or lies at another lesion's position. "
                    "Correct it, or split it."
                )
                set_disabled_reason(self.split_button, self._session.read_only_reason)
                self.split_button.show()

        def on_failure(error: Exception) -> None:
            self._results.hide()
            self._show_message(describe_error(error), can_retry=True)

        self._job = None  # replacing the previous job is not a user cancellation
        self._job = self._session.submit_job(
            "Measuring", work, on_success, on_failure, key="follow-up"
        )

    def _on_jobs_changed(self) -> None:
        if self._job and self._job.cancelled:
            self._job = None
            self._show_message("Measuring was cancelled.", can_retry=True)

    def _show_message(self, text: str, can_retry: bool = False) -> None:
        self.retry_button.setVisible(can_retry)
        self.split_button.hide()
        set_message(self.message, text)

    def _show_course(self, course: FollowUpAssessment) -> None:
        self.course = course
        self._show_message("")
        self.response_card.show_course(course)
        clear_layout(self._lesion_layout)
        self.cards = [LesionCard(self._session, course, track) for track in course.tracks]
        for card in self.cards:
            self._lesion_layout.addWidget(card)
            card.show()  # show immediately, or the panel shrinks and its scroll position is lost
        if course.plots != self._plots:
            self._plots, self._pending_plots = course.plots, list(course.plots)
            clear_layout(self._plot_layout)
            self._plot_timer()
        self._results.setEnabled(True)
        self._results.show()

    def _add_next_plot(self) -> None:
        """Add one pending plot. Building all three at once would block the GUI thread."""
        from radiogui.views.widgets.plot import PlotView

        if self._pending_plots:
            self._plot_layout.addWidget(PlotView(self._pending_plots.pop(0), 150))
            self._plot_timer()
