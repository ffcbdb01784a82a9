"""Show a question's answer: the headline, each line of evidence, and whether they agree."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QVBoxLayout

from radiogui.core.answers import Answer
from radiogui.core.results import Evidence
from radiogui.views.theme import set_style_class
from radiogui.views.widgets.plain_text import create_label


class AnswerCard(QFrame):
    def __init__(self, answer: Answer) -> None:
        super().__init__()
        set_style_class(self, "card")
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 8, 10, 10)
        column.setSpacing(6)
        column.addWidget(create_label(answer.headline, "title"))
        for line in answer.lines:
            separator = QFrame()
            separator.setFixedHeight(1)
            set_style_class(separator, "rule")
            column.addWidget(separator)
            row = QGridLayout()
            row.setVerticalSpacing(2)
            row.addWidget(create_label(line.method_title, "muted"), 0, 0)
            if len(answer.lines) > 1:
                verdict_label = create_label(line.result.headline, "heading", wrap=False)
                row.addWidget(verdict_label, 0, 1, Qt.AlignmentFlag.AlignTop)
            row.setColumnStretch(0, 1)
            is_trained = line.result.evidence is Evidence.TRAINED
            row.addWidget(create_label(line.detail), 1, 0, 1, 2)
            row.addWidget(create_label(line.basis, "good" if is_trained else "warning"), 2, 0, 1, 2)
            column.addLayout(row)
        if answer.agreement:
            column.addWidget(create_label(answer.agreement, "heading"))
