"""Show the baseline, the proposed response category and the reader's assessment."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QGridLayout, QHBoxLayout, QVBoxLayout

from radiogui.core.history import Tumour
from radiogui.core.response import BT_RADS, ClinicalSigns, ResponseCategory
from radiogui.model.case.session import Session
from radiogui.model.followup.response_assessment import is_non_enhancing, with_opinion
from radiogui.views.theme import set_style_class
from radiogui.views.widgets.plain_text import (
    create_button,
    create_label,
    set_disabled_reason,
    set_message,
)

if TYPE_CHECKING:
    from radiogui.model.followup.course import FollowUpAssessment

_UNDECIDED = (ResponseCategory.UNKNOWN, ResponseCategory.EQUIVOCAL)


class NoWheelComboBox(QComboBox):
    """A combo box that ignores the wheel, so that scrolling cannot change its value."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def set_options(self, options: dict[str, str], value: str) -> None:
        if options != {self.itemData(index): self.itemText(index) for index in range(self.count())}:
            self.clear()
            for key, text in options.items():
                self.addItem(text, key)
        self.setCurrentIndex(max(0, self.findData(value)))


class ResponseCard(QFrame):
    """Show the last follow-up passed to ``show_course``, and edit its latest visit."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        set_style_class(self, "card")
        self._session, self._visit = session, session.visit
        self._proposed_category = ResponseCategory.UNKNOWN
        self.criteria = create_label(style_class="muted")
        self.proposal = create_label(style_class="title")
        self.reasoning, self.mismatch_label = create_label(), create_label(style_class="warning")
        self.reasoning.setMinimumWidth(1)
        self.baseline = NoWheelComboBox()
        self.category = NoWheelComboBox()
        self.bt_rads = NoWheelComboBox()
        self.confirm_baseline = create_button("Confirm", self._set_baseline)
        self.confirm_category = create_button(
            "Accept", lambda: self._record_opinion(category=self._proposed_category.value)
        )
        self.by_volume = QCheckBox("Judge by volume")
        self.non_target_worse = QCheckBox("Non-target disease clearly worse")
        self.new_enhancement = QCheckBox("New enhancement")
        self.clinical_decline = QCheckBox("Clinical decline")
        self.pathology_tumour = QCheckBox("Pathology confirms tumour")
        self._sign_boxes = (
            self.non_target_worse,
            self.new_enhancement,
            self.clinical_decline,
            self.pathology_tumour,
        )
        self.unequivocal = create_button(
            "Yes, unequivocal", lambda: self._answer_growth_question(True)
        )
        self.equivocal = create_button("No, equivocal", lambda: self._answer_growth_question(False))
        self.question = create_label(style_class="warning")
        self.baseline.activated.connect(self._set_baseline)
        self.category.activated.connect(
            lambda: self._record_opinion(category=self.category.currentData())
        )
        self.bt_rads.activated.connect(
            lambda: self._record_opinion(bt_rads=self.bt_rads.currentData())
        )
        self.by_volume.clicked.connect(
            lambda checked: session.commit_edit(
                "Change criteria", replace(session.case, by_volume=checked)
            )
        )
        choices = QGridLayout()
        choices.setColumnStretch(1, 1)
        for row, (name, combo_box, confirm_button) in enumerate(
            (
                ("Baseline", self.baseline, self.confirm_baseline),
                ("Category", self.category, self.confirm_category),
                ("BT-RADS", self.bt_rads, None),
            )
        ):
            choices.addWidget(create_label(name, wrap=False), row, 0)
            choices.addWidget(combo_box, row, 1, 1, 1 if confirm_button else 2)
            if confirm_button:
                choices.addWidget(confirm_button, row, 2)
        column = QVBoxLayout(self)
        column.setSpacing(4)
        for widget in (self.criteria, self.proposal, self.reasoning, self.question):
            column.addWidget(widget)
        answers = QHBoxLayout()
        for answer in (self.unequivocal, self.equivocal):
            answer.setCheckable(True)
            answers.addWidget(answer)
        column.addLayout(answers)
        column.addLayout(choices)
        column.addWidget(self.mismatch_label)
        for box in (*self._sign_boxes, self.by_volume):
            column.addWidget(box)
        for box in self._sign_boxes:
            box.clicked.connect(self._set_signs)

    def show_course(self, course: FollowUpAssessment) -> None:
        case, read_only = self._session.case, self._session.read_only_reason
        self._visit, self._proposed_category = course.visits[-1], course.category
        opinion = case.get_opinion(self._visit)
        self.criteria.setText(f"{course.criteria} proposes" if course.criteria else "Response")
        self.proposal.setText(course.category)
        reasoning = (sentence for sentence in course.reasoning if sentence != course.question)
        self.reasoning.setText("\n".join(f"• {sentence}" for sentence in reasoning))
        set_message(self.question, course.question)
        self.baseline.set_options(
            {item.uid: item.label for item in course.visits}, course.baseline.uid
        )
        categories = {item.value: item.value for item in ResponseCategory if item not in _UNDECIDED}
        self.category.set_options({"": "Not confirmed", **categories}, opinion.category)
        scores = {score: f"{score}: {meaning}" for score, meaning in BT_RADS.items()}
        self.bt_rads.set_options({"": "Not chosen", **scores}, opinion.bt_rads)
        is_undecided = course.category in _UNDECIDED
        is_accepted = opinion.category == course.category
        self.mismatch_label.setText(
            "Your category is not the one now proposed. The report gives both."
        )
        self.mismatch_label.setVisible(bool(opinion.category) and not (is_undecided or is_accepted))

        baseline_reason = "" if course.baseline_reason else "This baseline is confirmed."
        set_disabled_reason(
            self.confirm_baseline,
            read_only or baseline_reason,
            f"Proposed: {course.baseline_reason}.",
        )
        category_reason = (
            "Nothing is proposed." if is_undecided else "This is accepted." if is_accepted else ""
        )
        set_disabled_reason(
            self.confirm_category,
            read_only or category_reason,
            "Make the proposal your own category.",
        )
        signs = case.signs.get(self._visit.uid, ClinicalSigns())
        self.non_target_worse.setChecked(signs.non_target_worse)
        self.new_enhancement.setChecked(signs.new_enhancement)
        self.clinical_decline.setChecked(signs.clinical_decline)
        self.pathology_tumour.setChecked(signs.pathology_tumour)
        for box in self._sign_boxes:
            applies = box is not self.new_enhancement or is_non_enhancing(case)
            box.setVisible(applies and bool(course.criteria) and course.baseline is not self._visit)
        self.unequivocal.setChecked(signs.non_target_worse)
        self.equivocal.setChecked(signs.growth_equivocal and not signs.non_target_worse)
        for answer in (self.unequivocal, self.equivocal):
            answer.setVisible(bool(course.question))
            set_disabled_reason(answer, read_only)
        self.by_volume.setChecked(case.by_volume)
        self.by_volume.setVisible(case.history.tumour is Tumour.GLIOMA)
        for control in (self.baseline, self.category, self.bt_rads, self.by_volume):
            set_disabled_reason(control, read_only)
        for box in self._sign_boxes:
            set_disabled_reason(box, read_only)

    def _set_baseline(self) -> None:
        case = replace(self._session.case, baseline=self.baseline.currentData())
        self._session.commit_edit("Confirm baseline", case)

    def _record_opinion(self, **fields: str) -> None:
        self._session.commit_without_undo(with_opinion(self._session.case, self._visit, **fields))

    def _set_signs(self) -> None:
        self._edit_signs(
            non_target_worse=self.non_target_worse.isChecked(),
            new_enhancement=self.new_enhancement.isChecked(),
            clinical_decline=self.clinical_decline.isChecked(),
            pathology_tumour=self.pathology_tumour.isChecked(),
        )

    def _answer_growth_question(self, unequivocal: bool) -> None:
        """Save the answer, or withdraw it if its button was clicked again."""
        self._edit_signs(
            non_target_worse=unequivocal and self.unequivocal.isChecked(),
            growth_equivocal=not unequivocal and self.equivocal.isChecked(),
        )

    def _edit_signs(self, **values: bool) -> None:
        case, uid = self._session.case, self._visit.uid
        signs = replace(case.signs.get(uid, ClinicalSigns()), **values)
        self._session.commit_edit("Change clinical findings", case.with_entry("signs", uid, signs))
