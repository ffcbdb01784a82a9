"""Show one question's inputs, Classify button and results."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QScrollArea, QVBoxLayout, QWidget

from radiogui.core.answers import build_answers
from radiogui.core.case import Case, Finding
from radiogui.core.grid import Point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.questions import Question
from radiogui.core.records import Visit
from radiogui.core.results import Evidence, Result
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.session import Session
from radiogui.model.case.split_edit import commit_split, select_lesion_after_split
from radiogui.model.case.staleness import get_findings, is_stale
from radiogui.model.classification.answers import list_blocking_inputs
from radiogui.model.classification.classification import (
    classify_lesion,
    find_next_visit,
    get_method_title,
    list_inputs_by_method,
    with_findings,
    withdraw_findings,
)
from radiogui.model.classification.input_availability import InputStatus, merge_input_statuses
from radiogui.views.classification.answer_card import AnswerCard
from radiogui.views.classification.input_advice import format_input_advice
from radiogui.views.classification.result_card import ResultCard
from radiogui.views.widgets.job_progress import JobProgressBar
from radiogui.views.widgets.plain_text import (
    clear_layout,
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
    set_message,
)
from radiogui.views.widgets.subscription import DebounceTimer

if TYPE_CHECKING:
    from radiogui.model.classification.result_update import ResultUpdateStatus


class QuestionPanel(QScrollArea):
    def __init__(
        self,
        session: Session,
        question: Question,
        get_position: Callable[[], Point | None],
        finish_drawing: Callable[[], object],
        open_training: Callable[..., object],
    ) -> None:
        """Create the panel. ``open_training`` is called with a method name."""
        super().__init__()
        self.question = question
        self._session = session
        self._get_position = get_position
        self._open_training = open_training
        self._finish_drawing = finish_drawing
        self._job_key = ("classify", question.name)
        self._shown_inputs: tuple[list[InputStatus], list[InputStatus]] = ([], [])
        self._shown_results: list[tuple[Finding, bool]] = []
        self._cards: list[ResultCard] = []
        self._new_results: list[Result] = []  # produced by the active classifiers
        self._input_layout, self._result_layout = QGridLayout(), QVBoxLayout()
        self._input_layout.setVerticalSpacing(2)
        self.classify_button = create_button("Classify", self.classify_lesion, primary=True)
        self.classify_button.setMinimumHeight(30)
        self._next_visit_button = create_button(
            "", lambda: session.select(self._find_next_visit()), primary=True
        )
        self.withdraw_button = create_button("Withdraw the result", self.withdraw_results)
        self.withdraw_button.hide()
        self.message = create_label(style_class="warning")
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(10, 8, 10, 8)
        column.addWidget(create_label(question.title, "heading"))
        column.addLayout(self._input_layout)
        for widget in (
            self._next_visit_button,
            self.classify_button,
            JobProgressBar(
                session.jobs, lambda job: job.key == self._job_key and job.owner is session
            ),
            self.message,
            self.withdraw_button,
        ):
            column.addWidget(widget)
        column.addLayout(self._result_layout)
        column.addStretch()
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        session.changed.connect(DebounceTimer(self, self._refresh))

    def get_disabled_reason(self) -> str:
        """Return why no method can run, or "" if one can."""
        return self._format_disabled_reason(self._get_inputs_by_method())

    def _format_disabled_reason(self, by_method: dict[str, list[InputStatus]]) -> str:
        if self._session.read_only_reason:
            return (
                "Classify is off, since nothing can be saved here: see the note above the images."
            )
        can_run = not all(map(format_input_advice, by_method.values()))
        return "" if can_run else format_input_advice(self._list_blocking_inputs(by_method))

    def _list_blocking_inputs(self, by_method: dict[str, list[InputStatus]]) -> list[InputStatus]:
        case = self._session.case
        trained = [k.method for k, f in case.findings.items() if f.result.evidence != Evidence.NONE]
        return list_blocking_inputs(by_method, by_method if case.patient.synthetic else trained)

    def classify_lesion(self) -> None:
        self._finish_drawing()
        session, name = self._session, self.question.name
        lesion, visit, point = session.lesion, session.visit, self._get_position()

        original_case = session.case

        def work(loader: CaseLoader, progress: Progress) -> tuple[Case, str, list[Finding]]:
            from radiogui.model.case.lesion_split import split_lesions

            loader = split_lesions(loader, progress)
            target_lesion = select_lesion_after_split(original_case, loader.case, lesion, visit)
            findings = classify_lesion(
                loader, target_lesion, visit, name, progress=progress, point=point
            )
            return loader.case, target_lesion, findings

        def on_success(result: tuple[Case, str, list[Finding]]) -> None:
            split_case, target_lesion, findings = result
            if split_case is not original_case:
                commit_split(session, original_case, split_case)
            self._new_results = [finding.result for finding in findings]
            case = with_findings(session.case, target_lesion, visit, findings)
            if session.case.findings.keys() <= case.findings.keys():
                session.commit_without_undo(case)
            else:
                session.commit_edit("Replace the result of another question", case)
            self._check_result_updates()

        session.submit_job("Classifying", work, on_success, key=self._job_key)

    def withdraw_results(self) -> None:
        """Remove this question's results for the selected lesion and visit, as one undo step."""
        session = self._session
        case = withdraw_findings(session.case, session.lesion, session.visit, self.question.name)
        session.commit_edit("Withdraw result", case)

    def on_classifiers_changed(self) -> None:
        """Update the results after a change to the library or the network weights."""
        self._new_results = []
        self._check_result_updates(reclassify=True)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _get_inputs_by_method(self) -> dict[str, list[InputStatus]]:
        session = self._session
        return list_inputs_by_method(
            session.case, session.lesion, session.visit, self.question.name, self._get_position()
        )

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        by_method = self._get_inputs_by_method()
        blocking = self._list_blocking_inputs(by_method)
        self._show_inputs(merge_input_statuses(list(by_method.values())), blocking)
        reason = self._format_disabled_reason(by_method)
        set_disabled_reason(self.classify_button, reason, self.question.assumption)
        set_message(self.message, reason or format_input_advice(blocking))
        target_visit = self._find_next_visit()
        self._next_visit_button.setVisible(target_visit is not None)
        if target_visit:
            core_roi = self._session.case.find_roi(self._session.lesion, target_visit, RoiKind.CORE)
            text = (
                f"Back to {target_visit.label}"
                if core_roi
                else f"Next: outline it on {target_visit.label}"
            )
            self._next_visit_button.setText(text.replace("&", "&&"))
            if reason and not self._session.read_only_reason:
                self.message.setText("Outline the lesion at each visit, then classify at the last.")
        self._show_results()

    def _find_next_visit(self) -> Visit | None:
        session = self._session
        return find_next_visit(session.case, session.lesion, session.visit, self.question.name)

    def _show_inputs(self, inputs: list[InputStatus], blocking: list[InputStatus]) -> None:
        """Show ``inputs``. Those in ``blocking`` prevent a verdict; other absent ones weaken it."""
        if (inputs, blocking) == self._shown_inputs:
            return
        self._shown_inputs = inputs, blocking
        clear_layout(self._input_layout)
        blocking_labels = {item.label for item in blocking}
        column_count = 4 if all(item.available for item in inputs) else 3
        ordered = sorted(inputs, key=lambda i: (not i.available, i.label not in blocking_labels))
        for index, item in enumerate(ordered):
            if item.label in blocking_labels:
                label = create_label(f"✗ {item.label} needed", "error", wrap=False)
            elif item.available:
                label = create_label(f"✓ {item.label}", "good", wrap=False)
            else:
                label = create_label(f"○ {item.label} (optional)", "muted", wrap=False)
            label.setToolTip(format_tooltip(item.detail))
            self._input_layout.addWidget(label, *divmod(index, column_count))

    def _show_results(self) -> None:
        loader, visit = self._session.loader, self._session.visit
        results = [
            (finding, is_stale(loader, visit, key))
            for key, finding in get_findings(loader, visit).items()
            if (key.lesion, key.question) == (self._session.lesion, self.question.name)
        ]
        self.withdraw_button.setVisible(bool(results))
        set_disabled_reason(
            self.withdraw_button, self._session.read_only_reason, "Remove it from the report."
        )
        if results != self._shown_results:
            self._shown_results = results
            self._build_cards()

    def _build_cards(self) -> None:
        """Rebuild the result cards. A stale result shows a banner, and no verdict or value."""
        clear_layout(self._result_layout)
        fresh = [finding.result for finding, stale in self._shown_results if not stale]
        outdated = [get_method_title(f.result.method) for f, stale in self._shown_results if stale]
        if outdated:
            which = f" ({'; '.join(outdated)})" if fresh else ""
            changed = "an ROI, a series, the history or a registration has changed"
            self._result_layout.addWidget(
                create_label(f"Out of date{which}: {changed}. Classify again.", "banner")
            )
        titles = {result.method: get_method_title(result.method) for result in fresh}
        for answer in build_answers(fresh, titles):
            self._result_layout.addWidget(AnswerCard(answer))
        self._cards = [
            ResultCard(
                result,
                index == 0,
                partial(self._open_training, result.method),
                self._open_weights_dialog,
            )
            for index, result in enumerate(fresh)
        ]
        for card in self._cards:
            self._result_layout.addWidget(card)
        self._check_result_updates()

    def _check_result_updates(self, reclassify: bool = False) -> None:
        cards, session = self._cards, self._session
        results = [card.result for card in cards]

        def work(loader: CaseLoader, progress: Progress) -> list[ResultUpdateStatus]:
            from radiogui.model.classification.result_update import get_update_status

            return [get_update_status(result, loader.case.patient.synthetic) for result in results]

        def on_success(statuses: list[ResultUpdateStatus]) -> None:
            if cards is not self._cards:
                return
            for card, status in zip(cards, statuses, strict=True):
                superseded = status.superseded and card.result not in self._new_results
                card.set_update_status(superseded, status.lacks_weights)
            # Without a core ROI the crosshair selects the slice, and it may have moved.
            core_roi = session.case.find_roi(session.lesion, session.visit, RoiKind.CORE)
            should_reclassify = (
                reclassify and self.isVisible() and any(status.superseded for status in statuses)
            )
            if should_reclassify and core_roi and not self.get_disabled_reason():
                self.classify_lesion()

        if cards:
            session.submit_job(
                "Reading the library", work, on_success, key=("outlook", self.question.name)
            )

    def _open_weights_dialog(self) -> None:
        from radiogui.views.classification.weights_dialog import WeightsDialog

        dialog = WeightsDialog(self._session.jobs, self)
        dialog.installed.connect(self.on_classifiers_changed)
        dialog.open()
