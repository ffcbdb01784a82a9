"""Present a cohort's members, diagnoses and readiness as a Qt table model."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.questions import QUESTIONS, VERDICT_LABELS
from radiogui.model.cohort.repository import MemberReadiness
from radiogui.views import theme
from radiogui.views.widgets.plain_text import format_tooltip

AnyModelIndex = QModelIndex | QPersistentModelIndex
HEADINGS = ("Patient", "Diagnosis", "From", "Status")
_ROOT = QModelIndex()


class CohortTableModel(QAbstractTableModel):
    def __init__(self, question: str) -> None:
        super().__init__()
        self.cohort = Cohort(question)
        self._method = ""
        self._keys: list[Hashable] = []
        self._readiness: dict[Hashable, MemberReadiness] = {}  # cached across cohort changes

    @property
    def unchecked_cohort(self) -> Cohort:
        rows = zip(self.cohort.members, self._keys, strict=True)
        return replace(
            self.cohort, members=tuple(m for m, key in rows if key not in self._readiness)
        )

    def set_cohort(self, cohort: Cohort) -> None:
        self.beginResetModel()
        self.cohort = cohort
        self._keys = [_make_cache_key(cohort, member) for member in cohort.members]
        self.endResetModel()

    def set_method(self, method: str) -> None:
        self._method = method
        self._emit_data_changed()

    def store_readiness(self, cohort: Cohort, results: list[MemberReadiness]) -> None:
        self._readiness.update(
            zip((_make_cache_key(cohort, m) for m in cohort.members), results, strict=True)
        )
        self._emit_data_changed()

    def clear_readiness(self) -> None:
        self._readiness.clear()
        self._emit_data_changed()

    def count_ready_patients(self) -> dict[str, int]:
        """Count patients per diagnosis, excluding those with known missing inputs."""
        rows = enumerate(self.cohort.members)
        patients = {(m.patient, m.label) for row, m in rows if not self._get_row_problem(row)}
        counts = Counter(label for _, label in patients)
        return {verdict: counts[verdict] for verdict in QUESTIONS[self.cohort.question].verdicts}

    def rowCount(self, parent: AnyModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.cohort.members)

    def columnCount(self, parent: AnyModelIndex = _ROOT) -> int:
        return len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        return HEADINGS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: AnyModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        row, heading = index.row(), HEADINGS[index.column()]
        member = self.cohort.members[row]
        if role == Qt.ItemDataRole.ForegroundRole and heading == "Status":
            ready_colour = theme.SUCCESS if self._keys[row] in self._readiness else theme.MUTED
            return QColor(theme.WARNING if self._get_row_problem(row) else ready_colour)
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = {
            "Patient": member.patient,
            "Diagnosis": VERDICT_LABELS.get(member.label, "not given").capitalize(),
            "From": "Viewer" if member.snapshot else f"Row {member.row}",
            "Status": self._format_status(row),
        }[heading]
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip(member.path if heading == "From" else text)
        return text

    def _get_row_problem(self, row: int) -> str:
        return self._readiness.get(self._keys[row], MemberReadiness()).get_problem(self._method)

    def _format_status(self, row: int) -> str:
        readiness = self._readiness.get(self._keys[row])
        if readiness is None:
            return "Not checked yet"
        return self._get_row_problem(row) or (
            "Ready (synthetic)" if readiness.synthetic else "Ready"
        )

    def _emit_data_changed(self) -> None:
        if row_count := self.rowCount():
            self.dataChanged.emit(self.index(0, 0), self.index(row_count - 1, len(HEADINGS) - 1))


def _make_cache_key(cohort: Cohort, member: CohortMember) -> Hashable:
    return cohort.question, repr(replace(member, snapshot=None)), member.snapshot
