"""Keep `Case.sizes` current, whichever tab is shown."""

from PySide6.QtCore import QObject

from radiogui.core.case import LesionVisit
from radiogui.core.progress import Progress
from radiogui.core.response import SavedSize
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.session import Session
from radiogui.views.widgets.subscription import DebounceTimer, subscribe_widget

_DEBOUNCE_MS = 1000  # consecutive brush strokes are measured once


class SizeRecorder(DebounceTimer):
    """Measure and store lesion sizes in a job, after the case opens or a size's input changes."""

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent, self._start_job, _DEBOUNCE_MS)
        self._session, self._visit = session, session.visit
        self._inputs: tuple[object, ...] = ()
        subscribe_widget(self, session.changed, self._schedule_job)
        self._schedule_job()

    def _schedule_job(self) -> None:
        case = self._session.case
        inputs: tuple[object, ...] = (case.rois, case.absent, case.diameters, case.lesions)
        inputs += (case.history, case.roles, case.chosen, case.alignments)
        if (
            inputs != self._inputs
            and (case.rois or case.absent)
            and not self._session.read_only_reason
        ):
            self._inputs, self._visit = inputs, self._session.visit
            self.start()

    def _start_job(self) -> None:
        visit = self._visit

        def work(loader: CaseLoader, progress: Progress) -> dict[LesionVisit, SavedSize]:
            from radiogui.model.followup.saved_sizes import measure_sizes

            return measure_sizes(loader, visit, progress)

        self._session.submit_job("Measuring", work, self._session.store_sizes, key="sizes")
