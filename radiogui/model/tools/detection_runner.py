"""Run lesion detection in the background for the selected visit, and add its proposals."""

from collections.abc import Callable
from dataclasses import replace

from radiogui.core.case import Case
from radiogui.core.progress import Progress
from radiogui.core.records import Visit
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.proposals import compute_detection_digest
from radiogui.model.case.session import Session
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job
from radiogui.model.signal import Signal

_OUTPUT_FIELDS = ("lesions", "rois", "proposals", "detections")
_INPUT_FIELDS = (*_OUTPUT_FIELDS, "absent", "diameters", "rejections", "alignments")


class DetectionRunner:
    """Keep the selected visit's proposals current. Call `update` after any change of state."""

    def __init__(self, session: Session, is_editing: Callable[[], bool]) -> None:
        """Proposals are withheld while `is_editing` returns True."""
        self.proposed: Signal[[]] = Signal()  # the selected visit has new proposals
        self._session, self._is_editing = session, is_editing
        self._job: Job | None = None
        self._request: tuple[str, str] | None = None  # the visit's UID and the input digest
        self._result: tuple[Case, Case] | None = None  # the job's input and output
        self._error = ""
        self._is_forced = False
        # A new proposal would make the results that these visits were saved with stale.
        self._classified_visits = {key.visit for key in session.case.findings}

    @property
    def is_running(self) -> bool:
        return bool(self._job and not (self._job.cancelled or self._error))

    def get_idle_reason(self) -> str:
        """Return why the selected visit has no current detection and none is due, or ""."""
        if self.is_running or self._is_current():
            return ""
        if self._job:
            return self._error or "The search for lesions was cancelled."
        if self._session.read_only_reason:
            return "No search for lesions was made, since nothing can be saved here."
        return self._get_hold_reason()

    def restart(self) -> None:
        """Detect again, even after a cancellation, a failure or a final report."""
        self._job = self._result = None
        self._request, self._is_forced = self._get_request(), True
        self.update()

    def update(self) -> None:
        """Apply a finished job's result, and start a job if one is due."""
        session, request = self._session, self._get_request()
        self._is_forced &= request == self._request
        is_blocked = session.read_only_reason or (self._get_hold_reason() and not self._is_forced)
        if request != self._request or is_blocked:
            if self._job:
                session.jobs.cancel(self._job)
            self._request, self._job, self._result = request, None, None
        if is_blocked:
            return
        if self._result and not self._is_editing():
            self._apply_result(*self._result)
        is_due = self._is_forced or not self._is_current()
        if is_due and not self._job and self._is_reference_loaded():
            self._start_job(session.visit)

    def _get_request(self) -> tuple[str, str]:
        session = self._session
        return session.visit.uid, compute_detection_digest(session.loader, session.visit)

    def _is_current(self) -> bool:
        visit_uid, digest = self._get_request()
        record = self._session.case.detections.get(visit_uid)
        return bool(record and record.input_digest == digest)

    def _get_hold_reason(self) -> str:
        """Return why detection waits for `restart`, or ""."""
        case, visit_uid = self._session.case, self._session.visit.uid
        if self._has_final_report():
            return "No search for lesions was made, since that would reopen a final report."
        if visit_uid in self._classified_visits and visit_uid not in case.detections:
            return "No search for lesions was made, since this study was already classified."
        return ""

    def _has_final_report(self) -> bool:
        """Test whether this visit, or a later one that compares with it, has a final report."""
        case = self._session.case
        visits = case.patient.visits[case.patient.get_visit_index(self._session.visit) :]
        return any(case.get_opinion(visit).final_digest for visit in visits)

    def _is_reference_loaded(self) -> bool:
        """Test whether the first image is ready, which detection must not delay."""
        session = self._session
        reference = session.case.find_reference_series(session.visit)
        return not (reference and session.jobs.running) or bool(
            reference and session.loader.peek_pixels(reference)
        )

    def _start_job(self, visit: Visit) -> None:
        def detect(loader: CaseLoader, progress: Progress) -> tuple[Case, Case]:
            from radiogui.model.case.proposal_matching import propose_lesions

            return loader.case, propose_lesions(loader, visit, progress)

        def on_success(result: tuple[Case, Case]) -> None:
            self._result = result
            self.update()

        def on_error(error: Exception) -> None:
            self._error = f"The search for lesions failed. {describe_error(error)}"

        self._error = ""
        self._job = self._session.submit_job(
            "Finding lesions", detect, on_success, on_error, "detection"
        )

    def _apply_result(self, before: Case, after: Case) -> None:
        """Commit `after`. If the case was edited since `before`, leave it to be matched again."""
        case = self._session.case
        self._job = self._result = None
        if all(getattr(case, name) == getattr(before, name) for name in _INPUT_FIELDS):
            self._is_forced = False
            changes = {name: getattr(after, name) for name in _OUTPUT_FIELDS}
            self._session.commit_without_undo(replace(case, **changes))
            self.proposed.emit()
