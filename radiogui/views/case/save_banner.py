"""Show why the case cannot be saved, with recovery actions."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from radiogui.model.case.session import Session
from radiogui.views.widgets.plain_text import create_button, create_label


class SaveBanner(QWidget):
    """A warning banner that is hidden while the case is writable and fully saved."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._reason_label = create_label(style_class="banner")
        self._retry_button = create_button("Try again", session.retry_storage)
        self._reset_button = create_button(
            "Set it aside and start afresh", session.reset_damaged_case
        )
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 6, 6, 0)
        row.addWidget(self._reason_label, 1)
        row.addWidget(self._retry_button)
        row.addWidget(self._reset_button)
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        read_only_note = "Outlining and Classify are off, since nothing could be saved."
        self._reason_label.setText(
            f"{session.read_only_reason}\n{read_only_note}"
            if session.read_only_reason
            else session.save_error
        )
        self._retry_button.setHidden(session.damaged)
        self._reset_button.setHidden(not session.damaged)
        if (
            not self._reason_label.text() or self.parent()
        ):  # a parentless widget would be shown as a window
            self.setHidden(not self._reason_label.text())
