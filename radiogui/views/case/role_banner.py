"""Ask the reader to confirm the role of a series whose evidence conflicts."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from radiogui.core.records import Series
from radiogui.model.case.role_choices import list_doubtful_series
from radiogui.model.case.session import Session
from radiogui.views.case.series_browser import SeriesBrowser
from radiogui.views.widgets.plain_text import create_button, create_label


class RoleBanner(QWidget):
    """Show the visit's first unconfirmed series role; hidden when there is none."""

    def __init__(self, session: Session, browser: SeriesBrowser) -> None:
        super().__init__()
        self._session, self._browser = session, browser
        self._series: Series | None = None
        self.question = create_label(style_class="banner")
        self.confirm_button = create_button("Yes", self._confirm_role)
        self.change_button = create_button("Change role…", self._show_role_menu)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 6, 6, 0)
        row.addWidget(self.question, 1)
        row.addWidget(self.confirm_button)
        row.addWidget(self.change_button)
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        series = self._series = next(iter(list_doubtful_series(session.case, session.visit)), None)
        if series:
            question = f"Is “{series.label}” the {series.role.label}? {series.role_warning}"
            self.question.setText(question)
        if not series or self.parent():  # a parentless widget would be shown as a window
            self.setHidden(not series)

    def _confirm_role(self) -> None:
        if series := self._series:
            case = self._session.case.with_role(self._session.visit, series, series.role)
            self._session.commit_edit("Confirm role", case)

    def _show_role_menu(self) -> None:
        if series := self._series:
            position = self.change_button.mapToGlobal(self.change_button.rect().bottomLeft())
            self._browser.show_role_menu(self._session.visit, series, position)
