"""Step through a visit's proposals, and accept or reject them."""

from dataclasses import dataclass

from radiogui.core.case import Case, LesionVisit, Roi
from radiogui.core.method_input import RoiKind
from radiogui.model.case import proposals
from radiogui.model.case.review_text import describe_empty_detection, describe_missing_series
from radiogui.model.followup.response_assessment import (
    find_nearest_segmented_visit,
    get_measured_kind,
    with_absence,
)
from radiogui.model.tools.detection_runner import DetectionRunner
from radiogui.model.tools.toolbox import Toolbox
from radiogui.model.viewer.frames import SeriesPoint

_KIND_LABELS = {RoiKind.CAVITY: "cavity", RoiKind.WHOLE: "no core"}


@dataclass(frozen=True)
class ReviewItem:
    """A proposal, or a lesion of another visit for which there is none."""

    lesion: str
    text: str
    is_undetected: bool = False
    is_new: bool = False  # or at least not outlined on the priors


class ProposalReview:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self._viewer, self._session = toolbox, toolbox.viewer, toolbox.viewer.session
        self.detection = DetectionRunner(self._session, lambda: toolbox.active.is_editing)
        self.detection.proposed.connect(self._show_first_proposal)

    def list_items(self) -> list[ReviewItem]:
        """List the selected visit's proposals, then the known lesions that detection missed."""
        case, visit = self._session.case, self._session.visit
        proposed = proposals.list_proposals(case, visit)
        items = [self._describe_proposal(lesion) for lesion in proposed]
        record = case.detections.get(visit.uid)
        for lesion in self.list_unmatched_lesions() if record and not record.failure else ():
            if lesion not in proposed and self._find_known_roi(lesion):
                text = f"{case.lesions[lesion].name}: NOT FOUND. Outline it, or confirm Not there"
                items.append(ReviewItem(lesion, text, is_undetected=True))
        return items

    def list_unmatched_lesions(self) -> list[str]:
        """List the lesions of other visits to which the selected proposal can be reassigned."""
        return proposals.list_undetected_lesions(self._session.case, self._session.visit)

    def find_selected_item(self) -> ReviewItem | None:
        return next((i for i in self.list_items() if i.lesion == self._session.lesion), None)

    def describe_status(self) -> str:
        """Summarise the detection and the review of the selected visit in one line."""
        case, visit = self._session.case, self._session.visit
        record = case.detections.get(visit.uid)
        if reason := self.detection.get_idle_reason():
            return reason
        if self.detection.is_running or not record:
            return "Finding lesions…"
        if record.failure:
            return f"No proposals. {record.failure}"
        if count := len(proposals.list_proposals(case, visit)):
            limitation = describe_missing_series(case, visit)
            return f"{count} proposal{'s' * (count > 1)}, not reviewed. {limitation}".strip()
        return describe_empty_detection(case, visit) or "No proposal is left to review."

    def check_item_selected(self) -> str:
        """Return why nothing can be accepted, or ""."""
        if self._viewer.visit.uid != self._session.visit.uid:
            return "The active view shows another study."
        return self._session.read_only_reason or (
            "" if self.find_selected_item() else "The selected lesion has no proposal."
        )

    def check_proposal_selected(self) -> str:
        """Return why nothing can be rejected or reassigned, or ""."""
        item = self.find_selected_item()
        return self.check_item_selected() or (
            "Nothing was detected for this lesion." if item and item.is_undetected else ""
        )

    def check_steppable(self) -> str:
        return "" if self._list_stops() else "This study has no lesion to go to."

    def step_lesion(self, step: int) -> None:
        """Go `step` items on from the selected lesion; with none left, step through all lesions."""
        stops, selected = self._list_stops(), self._session.lesion
        index = stops.index(selected) + step if selected in stops else 0
        self.go_to_lesion(stops[index % len(stops)])

    def go_to_lesion(self, lesion: str) -> None:
        """Select `lesion`, and centre the views on it or on its position at another visit."""
        viewer, session = self._viewer, self._session
        self._toolbox.run_action(self._toolbox.active.accept)
        current_panes = [pane for pane in viewer.panes if self._is_current(pane.source.series)]
        if current_panes and viewer.active not in current_panes:
            viewer.activate_pane(current_panes[0])
        viewer.display.rois = True
        viewer.go_to_lesion(lesion)
        has_roi = any(session.case.find_roi(lesion, session.visit, kind) for kind in RoiKind)
        if not has_roi and (roi := self._find_known_roi(lesion)):
            viewer.set_position(SeriesPoint(roi.series, roi.mask.centroid))
        viewer.centre_cameras()

    def accept_selected(self) -> None:
        """Accept the selected proposal, or confirm that an undetected lesion is absent."""
        self._toolbox.run_action(self._toolbox.active.accept)
        case, visit = self._session.case, self._session.visit
        if (item := self.find_selected_item()) and item.is_undetected:
            self._commit_decision("Confirm Not there", with_absence(case, item.lesion, visit, True))
        elif item:
            case = proposals.accept_proposal(case, item.lesion, visit)
            self._commit_decision("Accept proposal", case)

    def reject_selected(self) -> None:
        session = self._session
        self._toolbox.run_action(self._toolbox.active.cancel)
        case = proposals.reject_proposal(session.case, session.lesion, session.visit)
        self._commit_decision("Reject proposal", case)

    def reassign_selected(self, target: str) -> None:
        """Make the selected proposal that of the known lesion `target`."""
        session = self._session
        self._toolbox.run_action(self._toolbox.active.cancel)
        case = proposals.reassign_proposal(session.case, session.lesion, session.visit, target)
        session.commit_edit("Match proposal", case)
        self.go_to_lesion(target)

    def _commit_decision(self, label: str, case: Case) -> None:
        """Commit `case`, and go to the next item; after the last, to the first lesion."""
        index = self._list_stops().index(self._session.lesion)
        self._session.commit_edit(label, case)
        if items := self.list_items():
            self.go_to_lesion(items[index % len(items)].lesion)
        elif stops := self._list_stops():
            self.go_to_lesion(stops[0])

    def _list_stops(self) -> list[str]:
        case, visit = self._session.case, self._session.visit
        return [item.lesion for item in self.list_items()] or [
            lesion
            for lesion in case.lesion_ids
            if any(case.find_roi(lesion, visit, kind) for kind in RoiKind)
        ]

    def _is_current(self, series_uid: str) -> bool:
        return any(series.uid == series_uid for series in self._session.visit.series)

    def _find_known_roi(self, lesion: str) -> Roi | None:
        """Return the measured ROI of `lesion` at the nearest other open visit."""
        case = self._session.case
        kind = get_measured_kind(case, lesion)
        other = find_nearest_segmented_visit(case, lesion, self._session.visit, kind)
        return case.find_roi(lesion, other, kind) if other else None

    def _describe_proposal(self, lesion: str) -> ReviewItem:
        case, visit = self._session.case, self._session.visit
        key, roi = next(iter(proposals.get_pending_rois(case, lesion, visit.uid).items()))
        volume_ml, name = roi.mask.volume_ml, case.lesions[lesion].name
        parts = [f"{volume_ml:.{2 if volume_ml < 1 else 1}f} mL"]
        proposal = case.proposals.get(LesionVisit(lesion, visit.uid))
        core = case.find_roi(lesion, visit, RoiKind.CORE)
        if core and not core.is_pending:
            return ReviewItem(lesion, f"{name}: {key.kind} ROI, {parts[0]}")
        if key.kind in _KIND_LABELS:
            parts.insert(0, _KIND_LABELS[key.kind])
        if proposal:
            parts += [f"{proposal.longest_mm:.0f} mm", proposal.location]
        priors = {prior.uid for prior in case.patient.list_earlier_visits(visit)}
        prior_lesions = {other.lesion for other in case.rois if other.visit in priors}
        is_clear = bool(proposal and proposal.clear_priors)
        is_new = is_clear or bool(prior_lesions and lesion not in prior_lesions)
        parts[:0] = ["NEW" if is_clear else "UNMATCHED"] * is_new
        return ReviewItem(lesion, f"{name}: {', '.join(parts)}", is_new=is_new)

    def _show_first_proposal(self) -> None:
        """Go to the first item, unless the reader has begun to scroll or to outline."""
        case, visit = self._session.case, self._session.visit
        has_work = any(k.visit == visit.uid and not r.is_pending for k, r in case.rois.items())
        if (items := self.list_items()) and not (has_work or self._viewer.has_navigated):
            self._viewer.go_to_lesion(items[0].lesion)
