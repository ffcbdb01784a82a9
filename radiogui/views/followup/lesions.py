"""Show one lesion's sizes at every visit, with its target and absence controls."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from radiogui.core.case import LesionVisit
from radiogui.core.history import Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Visit
from radiogui.core.text import format_volume_ml
from radiogui.core.volume import Mask
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.session import Session
from radiogui.model.followup import response_assessment
from radiogui.views.theme import set_style_class
from radiogui.views.widgets.plain_text import create_button, create_label, set_disabled_reason

if TYPE_CHECKING:
    from radiogui.model.case.lesion_entries import LesionVisitEntry
    from radiogui.model.followup.course import FollowUpAssessment, LesionTrack


class LesionCard(QFrame):
    def __init__(self, session: Session, course: FollowUpAssessment, track: LesionTrack) -> None:
        super().__init__()
        set_style_class(self, "card")
        self._session, self._lesion = session, track.lesion
        self.absent_checkboxes: dict[str, QCheckBox] = {}  # by visit UID
        latest = track.entries[-1]
        self.target_checkbox = QCheckBox("Target")
        self.target_checkbox.setChecked(track.target)
        self.target_checkbox.clicked.connect(self._set_target)
        baseline_entry = next(entry for entry in track.entries if entry.visit is course.baseline)
        disabled_reason = (
            "" if baseline_entry.measurable else "Only a lesion measurable at baseline is a target."
        )
        set_disabled_reason(self.target_checkbox, session.read_only_reason or disabled_reason)

        name = create_label(track.name, "heading")
        name.setMinimumWidth(1)
        top, column = QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(name, 1)
        top.addWidget(self.target_checkbox)
        self.target_checkbox.setVisible(bool(course.criteria))
        column.setSpacing(3)
        column.addLayout(top)
        if latest.measures:
            location = f"{latest.measures.side} {latest.measures.location}".strip().capitalize()
            column.addWidget(create_label(location, "muted"))
        column.addLayout(self._create_size_table(course, track))
        for heading, text in track.changes:
            column.addWidget(create_label(f"{heading}: {text}"))
        for measurement in latest.measures.measurements if latest.measures else ():
            column.addWidget(create_label(f"{measurement.label}: {measurement.text}", "muted"))
        for note in latest.measures.notes if latest.measures else ():
            column.addWidget(create_label(note, "warning"))
        self.action_button = self._create_action_button(latest)
        if self.action_button:
            set_disabled_reason(self.action_button, session.read_only_reason)
            column.addWidget(self.action_button)

    def _create_size_table(self, course: FollowUpAssessment, track: LesionTrack) -> QGridLayout:
        table = QGridLayout()
        table.setVerticalSpacing(1)
        table.setHorizontalSpacing(12)
        table.setColumnStretch(0, 1)
        right = Qt.AlignmentFlag.AlignRight
        case = self._session.case
        kind = response_assessment.get_measured_kind(case, track.lesion)
        glioma = case.history.tumour is Tumour.GLIOMA
        if case.by_volume and glioma and not response_assessment.is_non_enhancing(case):
            kind = RoiKind.ENHANCING
        for column, heading in enumerate(("mm", f"{kind.capitalize()} mL"), 1):
            table.addWidget(create_label(heading, "muted", wrap=False), 0, column, right)
        for row, entry in enumerate(track.entries, 1):
            tags = [name for name, visit in _list_reference_visits(course) if visit is entry.visit]
            if entry.truncated:
                tags.append("not evaluable: not wholly scanned")
            elif entry.measurable is False:
                tags.append("not measurable")
            tags += ["images not open"] * (not entry.visit.series)
            tags += ["edited"] * bool(entry.measures and entry.measures.edited)
            visit_label = create_label(" · ".join([entry.visit.label, *tags]))
            visit_label.setMinimumWidth(1)
            table.addWidget(visit_label, row, 0)
            if (size := entry.size) and size.present:
                volume_ml = entry.volumes_ml.get(kind)
                cells = (
                    f"{size.longest_mm:.1f} × {size.perpendicular_mm:.1f}",
                    "–" if volume_ml is None else format_volume_ml(volume_ml),
                )
                for column, text in enumerate(cells, 1):
                    table.addWidget(create_label(text, wrap=False), row, column, right)
            else:
                table.addWidget(self._create_absent_checkbox(entry), row, 1, 1, 2, right)
        return table

    def _create_absent_checkbox(self, entry: LesionVisitEntry) -> QCheckBox:
        session = self._session
        box = self.absent_checkboxes[entry.visit.uid] = QCheckBox("Not there")
        box.setChecked(entry.absent)
        set_disabled_reason(
            box,
            session.read_only_reason,
            "It is not outlined. Tick if you looked, and it is absent.",
        )
        box.clicked.connect(
            lambda absent: session.commit_edit(
                "Mark as absent" if absent else "Unmark as absent",
                response_assessment.with_absence(session.case, self._lesion, entry.visit, absent),
            )
        )
        return box

    def _create_action_button(self, latest: LesionVisitEntry) -> QWidget | None:
        session, lesion, visit = self._session, self._lesion, latest.visit
        if latest.measures and latest.measures.edited:
            return create_button(
                "Back to automatic diameters",
                lambda: session.commit_edit(
                    "Reset diameters",
                    response_assessment.with_diameters(session.case, lesion, visit, None),
                ),
            )
        source = response_assessment.find_nearest_segmented_visit(session.case, lesion, visit)
        if source and not latest.absent and not session.case.find_roi(lesion, visit, RoiKind.CORE):
            return create_button(
                f"Outline from {source.label[:24]}", lambda: self._segment_from_visit(source, visit)
            )
        return None

    def _set_target(self, target: bool) -> None:
        case = response_assessment.with_target(self._session.case, self._lesion, target)
        self._session.commit_edit("Choose targets", case)

    def _segment_from_visit(self, source: Visit, visit: Visit) -> None:
        session, lesion = self._session, self._lesion

        def work(loader: CaseLoader, progress: Progress) -> dict[RoiKind, Mask]:
            from radiogui.model.case.segmentation import propagate_seed, segment_rois

            seed = propagate_seed(loader, lesion, source, visit, progress=progress)
            return segment_rois(loader, visit, seed, progress)

        def on_success(rois: dict[RoiKind, Mask]) -> None:
            case = session.case
            if lesion not in case.lesions or case.find_roi(lesion, visit, RoiKind.CORE):
                return  # the lesion was removed or drawn while the job ran
            if LesionVisit(lesion, visit.uid) in case.absent:
                return
            session.commit_edit(
                "Outline from another study", case.with_missing_rois(lesion, visit, rois)
            )

        session.select(lesion=lesion)
        session.submit_job("Outlining", work, on_success, key=("outline from", lesion, visit.uid))


def _list_reference_visits(course: FollowUpAssessment) -> list[tuple[str, Visit | None]]:
    if len(course.visits) == 1:
        return []
    return [("baseline", course.baseline), ("nadir", course.nadir)]
