"""Propose a RANO 2.0 or RANO-BM category for a series of studies, with its reasoning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from radiogui.analysis.response.comparison import (
    StudyComparator,
    StudyComparison,
    StudyMeasurements,
    list_present_lesions,
)
from radiogui.analysis.response.criteria import (
    CONFIRMATION_DAYS,
    PSEUDOPROGRESSION_DAYS,
    ResponseCriteria,
    meets_threshold,
)
from radiogui.analysis.response.medication import describe_steroid_increase, is_on_treatment
from radiogui.core.history import History, Therapy, Tumour
from radiogui.core.response import ResponseCategory

GROWTH_QUESTION = "Is this growth unequivocal? If so it is progression; if not, stable disease."
_PRELIMINARY = {
    ResponseCategory.COMPLETE: ResponseCategory.PRELIMINARY_COMPLETE,
    ResponseCategory.PARTIAL: ResponseCategory.PRELIMINARY_PARTIAL,
    ResponseCategory.MINOR: ResponseCategory.PRELIMINARY_MINOR,
}
_UNASSESSED = (
    ResponseCategory.UNKNOWN,
    ResponseCategory.NOT_EVALUABLE,
)  # neither start nor end a response
_Categorisation = tuple[ResponseCategory, list[str]]


@dataclass(frozen=True)
class ResponseProposal:
    category: ResponseCategory
    reasoning: tuple[str, ...]
    nadir: StudyMeasurements | None = None
    from_baseline: float | None = None  # per cent
    from_nadir: float | None = None
    has_equivocal_growth: bool = False  # `GROWTH_QUESTION` applies, answered or not


def propose_category(
    criteria: ResponseCriteria,
    scans: Sequence[StudyMeasurements],
    targets: Sequence[str],
    history: History,
    names: Mapping[str, str],
) -> ResponseProposal:
    """Propose the category of the last of ``scans``, of which the first is the baseline.

    The studies are assessed in date order, since a category can depend on earlier ones.
    """
    assessor = _CourseAssessor(StudyComparator(criteria, scans[0], targets, names), history)
    proposal = ResponseProposal(
        ResponseCategory.BASELINE, ("Later studies are compared with this one.",)
    )
    for scan in scans[1:]:
        proposal = assessor.assess_next(scan)
    return proposal


class _CourseAssessor:
    def __init__(self, comparator: StudyComparator, history: History) -> None:
        self.comparator, self.history = comparator, history
        self.criteria, self.baseline = comparator.criteria, comparator.baseline
        self.scans = [self.baseline]  # those assessed so far
        self.unconfirmed: StudyMeasurements | None = None  # a preliminary progression
        # Nadirs start here until it has resolved.
        self.pseudoprogression: StudyMeasurements | None = None
        # First study of each current response.
        self.response_starts: dict[ResponseCategory, StudyMeasurements] = {}

    def assess_next(self, scan: StudyMeasurements) -> ResponseProposal:
        start = self.scans.index(self.pseudoprogression or self.baseline)
        comparison = self.comparator.compare(scan, self.scans[start:])
        if self.unconfirmed and _spans_confirmation_interval(self.unconfirmed, scan):
            further = self.comparator.compare(scan, [self.unconfirmed])
            comparison.equivocal_growth = further.equivocal_growth
        else:
            further = comparison
        category, reasons = self._categorise(scan, comparison, further)
        if category not in (*_PRELIMINARY, *_PRELIMINARY.values(), *_UNASSESSED):
            self.response_starts = {}
        self.scans.append(scan)
        reasoning = [*comparison.reasoning, *_describe_signs(scan, self.criteria), *reasons]
        return ResponseProposal(
            category,
            tuple(dict.fromkeys(reasoning + self._list_cautions(scan, category))),
            comparison.nadir,
            comparison.from_baseline,
            comparison.from_nadir,
            bool(further.equivocal_growth) and not further.progressed,
        )

    def _categorise(
        self, scan: StudyMeasurements, comparison: StudyComparison, further: StudyComparison
    ) -> _Categorisation:
        """``further`` is against a preliminary progression due for confirmation, if any."""
        signs, unconfirmed = scan.signs, self.unconfirmed
        worse = further.progressed or bool(_describe_signs(scan, self.criteria))
        suspected = worse or further.equivocal_growth or unconfirmed or self.pseudoprogression
        gap = self._find_missing_measurements(scan)
        gap_reasons = gap[1] if gap else []
        if signs.clinical_decline or (signs.pathology_tumour and suspected):
            self.unconfirmed = self.pseudoprogression = None
            reasons = ["Pathology has confirmed tumour."] * signs.pathology_tumour
            return ResponseCategory.PROGRESSION, reasons + _describe_backdating(
                unconfirmed
            ) + gap_reasons
        if unconfirmed and not _spans_confirmation_interval(unconfirmed, scan):
            reason = f"The preliminary progression of {unconfirmed.label} is under 4 weeks old."
            return ResponseCategory.PRELIMINARY_PROGRESSION, [reason, *gap_reasons]
        if unconfirmed and worse:
            self.unconfirmed = self.pseudoprogression = None
            reasons = [f"The disease has progressed further since {unconfirmed.label}."]
            return ResponseCategory.PROGRESSION, reasons + _describe_backdating(
                unconfirmed
            ) + gap_reasons
        if worse:
            category, reasons = self._qualify_progression(scan, comparison)
            # Further growth cannot be measured from a lower bound.
            if category is ResponseCategory.PRELIMINARY_PROGRESSION and not gap:
                self.unconfirmed = scan
            return category, reasons + gap_reasons
        if further.equivocal_growth and not signs.growth_equivocal:
            return ResponseCategory.EQUIVOCAL, [
                *gap_reasons,
                *further.equivocal_growth,
                GROWTH_QUESTION,
            ]
        return gap or self._categorise_without_progression(scan, comparison)

    def _categorise_without_progression(
        self, scan: StudyMeasurements, comparison: StudyComparison
    ) -> _Categorisation:
        reasons, unconfirmed = [], self.unconfirmed
        if unconfirmed:
            self.unconfirmed, self.pseudoprogression = None, unconfirmed
            reasons.append(
                f"Confirming the preliminary progression of {unconfirmed.label} needs a further "
                f"+{self.criteria.progression_per_cent:g}%, which is not met."
            )
        if self.pseudoprogression:
            label = self.pseudoprogression.label
            reasons.append(f"The worsening of {label} is taken as pseudoprogression.")
            overall = self.comparator.compare(scan, self.scans)
            if overall.progressed or overall.equivocal_growth:
                return ResponseCategory.PSEUDOPROGRESSION, [*reasons, "It has not resolved."]
            self.pseudoprogression = None
        category, response_reasons = self._categorise_response(scan, comparison)
        if unconfirmed and category is ResponseCategory.STABLE:
            return ResponseCategory.PSEUDOPROGRESSION, reasons
        return category, reasons + response_reasons

    def _find_missing_measurements(self, scan: StudyMeasurements) -> _Categorisation | None:
        """Report each lesion whose full size is not known on the baseline or on ``scan``."""
        missing, incomplete = [], []
        for lesion in list_present_lesions(*self.scans, scan):
            name = self.comparator.names[lesion]
            for study in (self.baseline, scan):
                if (size := study.sizes.get(lesion)) is None:
                    missing.append(
                        f"{name} is neither outlined nor marked as absent on {study.label}."
                    )
                elif not self.criteria.is_evaluable(size):
                    cause = "its enhancing volume could not be measured"
                    if size.truncated:
                        cause = "it reaches or lies beyond the edge of the scanned volume"
                    incomplete.append(f"{name} is not evaluable on {study.label}: {cause}.")
        if not (missing or scan.sizes):
            missing.append(f"No lesion is outlined or marked as absent on {scan.label}.")
        if missing:
            return ResponseCategory.UNKNOWN, missing + incomplete
        return (ResponseCategory.NOT_EVALUABLE, incomplete) if incomplete else None

    def _qualify_progression(
        self, scan: StudyMeasurements, comparison: StudyComparison
    ) -> _Categorisation:
        """Qualify imaging progression by the radiation that preceded it."""
        history, new_lesions = self.history, comparison.new_lesions
        radiosurgery = history.has_received(Therapy.RADIOSURGERY, scan.date)
        if radiosurgery and all(self.baseline.get_size(n).present for n in new_lesions):
            reason = "After radiosurgery, growth alone cannot tell tumour from radiation effect."
            return ResponseCategory.PROGRESSION_OR_RADIATION, [reason]
        if self.criteria.tumour is not Tumour.GLIOMA:
            reason = (
                "Whether there was radiosurgery is unknown; if so, this may be radiation effect."
            )
            return ResponseCategory.PROGRESSION, [reason] * (
                radiosurgery is None and not new_lesions
            )
        if history.has_received(Therapy.RADIOTHERAPY, scan.date) is False:
            if _is_between_surgery_and_radiotherapy(history, scan):
                return ResponseCategory.PRELIMINARY_PROGRESSION, [
                    "This study is between surgery and radiotherapy, when postoperative "
                    "enhancement can mimic growth. The baseline follows radiotherapy."
                ]
            return ResponseCategory.PROGRESSION, ["There had been no radiotherapy by this study."]
        days = history.count_days_since_radiotherapy(scan.date)
        courses = history.list_courses(Therapy.RADIOTHERAPY, scan.date)
        if days is None or not all(course.end for course in courses):
            reason = (
                "The time since radiotherapy is unknown, so pseudoprogression is not ruled out."
            )
            return ResponseCategory.UNTIMED_PROGRESSION, [reason]
        timing = f"{days} days after radiotherapy" if days >= 0 else "during radiotherapy"
        if days > PSEUDOPROGRESSION_DAYS:
            return ResponseCategory.PROGRESSION, [
                f"This study is {timing}, beyond the first 12 weeks."
            ]
        return ResponseCategory.PRELIMINARY_PROGRESSION, [
            f"This study is {timing}. Within 12 weeks, progression needs pathology or a repeat "
            "MRI at least 4 weeks later."
        ]

    def _categorise_response(
        self, scan: StudyMeasurements, comparison: StudyComparison
    ) -> _Categorisation:
        criteria, present = self.criteria, list_present_lesions(scan)
        if comparison.equivocal_growth:
            reason = "The reader found this growth equivocal: it bars a response."
            return ResponseCategory.STABLE, [*comparison.equivocal_growth, reason]
        if comparison.from_baseline is None:
            return ResponseCategory.STABLE, [
                "Without a target, stable disease is the best category."
            ]
        thresholds = {ResponseCategory.PARTIAL: criteria.response_per_cent}
        if criteria.minor_response_per_cent:
            thresholds[ResponseCategory.MINOR] = criteria.minor_response_per_cent
        requirements = {
            category: f"A {category.lower()} needs −{threshold:g}% from baseline"
            for category, threshold in thresholds.items()
        }
        responses = [
            c for c in thresholds if meets_threshold(-comparison.from_baseline, thresholds[c])
        ]
        if not responses:
            return ResponseCategory.STABLE, [
                f"{requirement}." for requirement in requirements.values()
            ]
        if increase := describe_steroid_increase(self.history, self.baseline.date, scan.date):
            return ResponseCategory.STABLE, [f"{increase}, which bars a response."]
        if not all(self.baseline.get_size(lesion).present for lesion in present):
            return ResponseCategory.STABLE, [
                "A lesion that was absent at baseline bars a response."
            ]

        steroids = is_on_treatment(self.history, Therapy.STEROIDS, scan.date)
        reasons = []
        if not present and steroids:
            reasons = [
                "No disease is seen, but a complete response needs the patient off steroids."
            ]
        elif not present:
            responses.insert(0, ResponseCategory.COMPLETE)
        self.response_starts = {c: self.response_starts.get(c, scan) for c in responses}
        category, start = responses[0], self.response_starts[responses[0]]
        confirmed = _spans_confirmation_interval(start, scan)
        if category is ResponseCategory.COMPLETE:
            reasons.append(f"No disease has been seen since {start.label}.")
        else:
            reasons.append(f"{requirements[category]}, which has been met since {start.label}.")
        reasons += ["That must hold for 4 weeks."] * (not confirmed)
        if steroids is None:
            reasons.append("Whether the patient is on steroids is unknown.")
            confirmed &= category is not ResponseCategory.COMPLETE
        return category if confirmed else _PRELIMINARY[category], reasons

    def _list_cautions(self, scan: StudyMeasurements, category: ResponseCategory) -> list[str]:
        cautions = []
        responded = category in (*_PRELIMINARY, *_PRELIMINARY.values())
        if responded and is_on_treatment(self.history, Therapy.BEVACIZUMAB, scan.date):
            cautions.append("Bevacizumab can lessen enhancement without any loss of tumour.")
        before, since = (
            self.history.list_courses(Therapy.SURGERY, s.date) for s in (self.baseline, scan)
        )
        if len(since) > len(before):
            cautions.append("There has been surgery since the baseline: consider a later baseline.")
        return cautions


def _is_between_surgery_and_radiotherapy(history: History, scan: StudyMeasurements) -> bool:
    """Test whether ``scan``, which precedes any radiotherapy, is within 12 weeks of surgery."""
    surgery_dates = (c.start or c.end for c in history.list_courses(Therapy.SURGERY, scan.date))
    return bool(history.list_courses(Therapy.RADIOTHERAPY)) and any(
        date and scan.date and (scan.date - date).days <= PSEUDOPROGRESSION_DAYS
        for date in surgery_dates
    )


def _describe_signs(scan: StudyMeasurements, criteria: ResponseCriteria) -> list[str]:
    """List the reader's findings that are progression."""
    signs = scan.signs
    return (
        ["Non-target disease is clearly worse."] * signs.non_target_worse
        + ["There is new enhancement."] * (signs.new_enhancement and criteria.non_enhancing)
        + ["The patient has declined clinically."] * signs.clinical_decline
    )


def _describe_backdating(unconfirmed: StudyMeasurements | None) -> list[str]:
    return [f"Progression is backdated to {unconfirmed.label}."] if unconfirmed else []


def _spans_confirmation_interval(first: StudyMeasurements, last: StudyMeasurements) -> bool:
    return bool(first.date and last.date and (last.date - first.date).days >= CONFIRMATION_DAYS)
