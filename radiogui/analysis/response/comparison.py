"""Compare one study's lesions with the baseline and the nadir, before timing is considered.

Every test for growth is monotonic in the sizes of the current study. A lesion that is truncated
or not outlined therefore enters with its lower bound, and growth that is found is real.
"""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from radiogui.analysis.response.criteria import (
    MEASUREMENT_ERROR_MM,
    MIN_GROWTH_MM,
    ResponseCriteria,
    compute_per_cent_change,
    format_per_cent_change,
    meets_threshold,
)
from radiogui.core.history import Tumour
from radiogui.core.response import ClinicalSigns, LesionSize

# Above the 49% by which RANO-BM lets a 10 mm target grow, so no published rule is overridden.
LARGE_INCREASE_PER_CENT = 50
NEW_ENHANCEMENT_ML = 0.5  # a sphere of 10 mm, the smallest measurable lesion


@dataclass(frozen=True)
class StudyMeasurements:
    """The lesion sizes and the reader's signs at one study."""

    label: str
    date: dt.date | None
    sizes: Mapping[str, LesionSize]  # by lesion; one that was not assessed is left out
    signs: ClinicalSigns = field(default_factory=ClinicalSigns)

    def get_size(self, lesion: str) -> LesionSize:
        """Return the size of ``lesion``, or the lower bound zero if it was not assessed."""
        return self.sizes.get(lesion, LesionSize())


@dataclass
class StudyComparison:
    nadir: StudyMeasurements | None = None  # of the targets; None if no earlier study is evaluable
    from_baseline: float | None = None  # per cent; None unless both burdens are evaluable
    from_nadir: float | None = None
    progressed: bool = False
    new_lesions: list[str] = field(default_factory=list)  # those that count as progression
    reasoning: list[str] = field(default_factory=list)
    equivocal_growth: list[str] = field(default_factory=list)  # one sentence per finding


def choose_targets(
    criteria: ResponseCriteria, baseline: StudyMeasurements, overrides: Mapping[str, bool | None]
) -> tuple[str, ...]:
    """Select among the lesions measurable at ``baseline``: ``overrides``, then the largest."""
    sizes = baseline.sizes
    candidates = [
        lesion
        for lesion, size in sizes.items()
        if criteria.is_measurable(size)
        and not size.truncated
        and overrides.get(lesion) is not False
    ]
    candidates.sort(
        key=lambda lesion: (not overrides.get(lesion), -criteria.compute_burden(sizes[lesion]))
    )
    return tuple(candidates[: criteria.max_targets])


def compute_total_burden(
    criteria: ResponseCriteria, scan: StudyMeasurements, lesions: Collection[str]
) -> float:
    return sum(criteria.compute_burden(scan.get_size(lesion)) for lesion in lesions)


def are_evaluable(
    criteria: ResponseCriteria, scan: StudyMeasurements, lesions: Collection[str]
) -> bool:
    """Test whether ``scan`` gives the full size of each of ``lesions``."""
    sizes = scan.sizes
    return all(lesion in sizes and criteria.is_evaluable(sizes[lesion]) for lesion in lesions)


def list_present_lesions(*scans: StudyMeasurements) -> list[str]:
    """List the lesions that are present on any of ``scans``."""
    return [*{lesion: 0 for scan in scans for lesion, size in scan.sizes.items() if size.present}]


@dataclass(frozen=True)
class StudyComparator:
    """Compare the studies of one course. ``names`` maps each lesion to its display name."""

    criteria: ResponseCriteria
    baseline: StudyMeasurements
    targets: Sequence[str]
    names: Mapping[str, str]

    def compare(
        self, scan: StudyMeasurements, references: Sequence[StudyMeasurements]
    ) -> StudyComparison:
        """Compare ``scan`` with the baseline, and with nadirs taken from ``references``."""
        result = StudyComparison(
            self._find_nadir(references, self.targets) if self.targets else None
        )
        self._compare_with_baseline(scan, result)
        summed = self._compare_targets(scan, result)
        for lesion in list_present_lesions(scan):
            if lesion not in summed:
                self._compare_lesion(lesion, scan, references, result)
        if not result.progressed:
            self._compare_total(scan, references, result)
        if self.criteria.non_enhancing:
            self._compare_enhancement(scan, references[0], result)
        return result

    def _find_nadir(
        self, references: Sequence[StudyMeasurements], lesions: Collection[str]
    ) -> StudyMeasurements | None:
        evaluable = (scan for scan in references if are_evaluable(self.criteria, scan, lesions))
        return min(
            evaluable, key=lambda s: compute_total_burden(self.criteria, s, lesions), default=None
        )

    def _has_measurable(self, scan: StudyMeasurements, lesions: Collection[str]) -> bool:
        return any(self.criteria.is_measurable(scan.get_size(lesion)) for lesion in lesions)

    def _meets_minimum_growth(
        self, scan: StudyMeasurements, nadir: StudyMeasurements, lesions: Collection[str]
    ) -> bool:
        """Test RANO-BM's condition that one of ``lesions`` has gained 5 mm."""
        return self.criteria.tumour is not Tumour.METASTASIS or any(
            self.criteria.has_grown(scan.get_size(lesion), nadir.get_size(lesion), MIN_GROWTH_MM)
            for lesion in lesions
        )

    def _describe_increase(
        self, burden: float, nadir_burden: float, nadir: StudyMeasurements
    ) -> str:
        format_burden = self.criteria.format_burden
        return f"from {format_burden(nadir_burden)} ({nadir.label}) to {format_burden(burden)}"

    def _compare_with_baseline(self, scan: StudyMeasurements, result: StudyComparison) -> None:
        criteria, targets = self.criteria, self.targets
        if targets and are_evaluable(criteria, scan, targets):
            burden, initial = (
                compute_total_burden(criteria, s, targets) for s in (scan, self.baseline)
            )
            result.from_baseline = compute_per_cent_change(burden, initial)
            result.reasoning.append(
                f"The {criteria.burden_name}{', summed over the targets,' * (len(targets) > 1)} is "
                f"{criteria.format_burden(burden)}: "
                f"{format_per_cent_change(result.from_baseline)} from "
                f"{criteria.format_burden(initial)} at baseline ({self.baseline.label})."
            )

    def _compare_targets(self, scan: StudyMeasurements, result: StudyComparison) -> Sequence[str]:
        """Compare the targets' sum with its nadir; return the lesions that this has assessed."""
        criteria, targets, nadir = self.criteria, self.targets, result.nadir
        if nadir is None:
            return ()
        if not self._has_measurable(nadir, targets):
            result.reasoning.append(
                f"No target was measurable on {nadir.label}, so no percentage is taken from it."
            )
            return ()
        burden, nadir_burden = (compute_total_burden(criteria, s, targets) for s in (scan, nadir))
        change = compute_per_cent_change(burden, nadir_burden)
        exceeded = criteria.exceeds_progression(burden, nadir_burden)
        result.progressed = exceeded and self._meets_minimum_growth(scan, nadir, targets)
        against = f"{format_per_cent_change(change)} from the nadir of "
        against += f"{criteria.format_burden(nadir_burden)} ({nadir.label})"
        needed = f"progression needs +{criteria.progression_per_cent:g}%."
        if are_evaluable(criteria, scan, targets):
            result.from_nadir = change
            opening = f"That is {against}"
            if nadir is self.baseline:
                opening = "The baseline is also the nadir"
            result.reasoning.append(f"{opening}; {needed}")
            if exceeded and not result.progressed:
                result.reasoning.append(
                    f"No target has grown by the {MIN_GROWTH_MM} mm also needed."
                )
        elif result.progressed:
            result.reasoning.append(f"The measured part of the targets is {against}; {needed}")
        return targets

    def _compare_lesion(
        self,
        lesion: str,
        scan: StudyMeasurements,
        references: Sequence[StudyMeasurements],
        result: StudyComparison,
    ) -> None:
        """Compare a lesion that is not in the targets' sum with its own smallest size."""
        criteria, size, name = self.criteria, scan.sizes[lesion], self.names[lesion]
        evaluable = [s for s in references if are_evaluable(criteria, s, [lesion])]
        present = [s for s in evaluable if s.sizes[lesion].present]
        if len(present) < len(evaluable):
            counts = criteria.counts_as_new(size)
            event = "has come back" if self.baseline.get_size(lesion).present else "is new"
            remark = "" if counts else ", but not measurable, so it is not yet progression"
            result.reasoning.append(f"{name} {event}{remark}.")
            if counts:
                result.progressed = True
                result.new_lesions.append(lesion)
                return
        if not (nadir := self._find_nadir(present, [lesion])):
            return
        smallest = nadir.sizes[lesion]
        burden, nadir_burden = criteria.compute_burden(size), criteria.compute_burden(smallest)
        if not criteria.exceeds_progression(burden, nadir_burden):
            return
        increase = self._describe_increase(burden, nadir_burden, nadir)
        growth = f"The {criteria.burden_name} of {name} has grown {increase}"
        if criteria.is_measurable(size) and criteria.has_grown(size, smallest, MIN_GROWTH_MM):
            result.progressed = True
            result.reasoning.append(f"{growth}, which is unequivocal.")
        elif criteria.is_measurable(smallest) or criteria.has_grown(
            size, smallest, MEASUREMENT_ERROR_MM
        ):
            result.equivocal_growth.append(f"{growth}.")

    def _compare_total(
        self,
        scan: StudyMeasurements,
        references: Sequence[StudyMeasurements],
        result: StudyComparison,
    ) -> None:
        """Detect growth that is spread over several lesions."""
        criteria = self.criteria
        lesions = list_present_lesions(*references, scan)
        nadir = self._find_nadir(references, lesions)
        if nadir and self._has_measurable(nadir, lesions):
            counted = [n for n in lesions if n in self.targets or self._has_measurable(scan, [n])]
            # Growth of a non-measurable lesion is left out here, and referred to the reader below.
            burden = compute_total_burden(criteria, scan, counted) + sum(
                min(compute_total_burden(criteria, s, [lesion]) for s in (scan, nadir))
                for lesion in lesions
                if lesion not in counted
            )
            nadir_burden = compute_total_burden(criteria, nadir, lesions)
            exceeded = criteria.exceeds_progression(burden, nadir_burden)
            if exceeded and self._meets_minimum_growth(scan, nadir, counted):
                result.progressed = True
                total = compute_total_burden(criteria, scan, lesions)
                result.reasoning.append(
                    f"The {criteria.burden_name}, summed over all lesions, has grown "
                    f"{self._describe_increase(total, nadir_burden, nadir)}; "
                    f"progression needs +{criteria.progression_per_cent:g}%."
                )
                return
        non_targets = [n for n in list_present_lesions(self.baseline) if n not in self.targets]
        for group_name, group in (("all lesions", lesions), ("the non-targets", non_targets)):
            if result.equivocal_growth or not (nadir := self._find_nadir(references, group)):
                continue
            burden, nadir_burden = (compute_total_burden(criteria, s, group) for s in (scan, nadir))
            threshold = max(criteria.minimum_burden, nadir_burden * LARGE_INCREASE_PER_CENT / 100)
            if meets_threshold(burden - nadir_burden, threshold):
                result.equivocal_growth.append(
                    f"The {criteria.burden_name}, summed over {group_name}, has grown "
                    f"{self._describe_increase(burden, nadir_burden, nadir)}."
                )

    def _compare_enhancement(
        self, scan: StudyMeasurements, reference: StudyMeasurements, result: StudyComparison
    ) -> None:
        """Detect new enhancement. Vessels enhance on every study, so the volume must double."""
        for lesion, size in scan.sizes.items():
            volume_ml = size.enhancing_ml or 0
            initial_ml = reference.get_size(lesion).enhancing_ml or 0
            if meets_threshold(volume_ml - initial_ml, max(NEW_ENHANCEMENT_ML, initial_ml)):
                result.progressed = True
                result.reasoning.append(
                    f"{self.names[lesion]} has new enhancement: {volume_ml:.2f} mL, "
                    f"against {initial_ml:.2f} mL on {reference.label}."
                )
