"""Track a patient's lesions over time and propose a response category.

Blocks on every visit's measurements and is slow to import, so the GUI calls it from a job.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from radiogui.analysis.response.baseline import propose_baseline
from radiogui.analysis.response.comparison import (
    StudyMeasurements,
    are_evaluable,
    choose_targets,
    compute_total_burden,
    list_present_lesions,
)
from radiogui.analysis.response.criteria import (
    ResponseCriteria,
    compute_per_cent_change,
    format_per_cent_change,
    select_criteria,
)
from radiogui.analysis.response.rano import GROWTH_QUESTION, ResponseProposal, propose_category
from radiogui.core.case import Case, LesionVisit
from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Plot
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Visit
from radiogui.core.response import ClinicalSigns, LesionSize, ResponseCategory, SavedSize
from radiogui.model.case.lesion_entries import LesionVisitEntry, build_entry, build_saved_size
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.review_text import describe_unreviewed
from radiogui.model.followup.course_plots import MeasurementCurve, build_course_plot
from radiogui.model.followup.map_measurements import MAP_TRENDS
from radiogui.model.followup.timeline import list_visits


@dataclass(frozen=True)
class LesionTrack:
    lesion: str
    name: str
    target: bool
    entries: tuple[LesionVisitEntry, ...]  # one per visit, oldest first
    changes: tuple[tuple[str, str], ...]  # such as ("From baseline", "+31% in core volume")


@dataclass(frozen=True)
class FollowUpAssessment:
    visits: tuple[Visit, ...]  # oldest first, to the one being read; an unopened one has no series
    tracks: tuple[LesionTrack, ...]
    criteria: str  # "" where none apply, or the tumour's type is unknown
    baseline: Visit
    baseline_reason: str  # why it is proposed; "" once the reader has confirmed one
    nadir: Visit | None
    category: ResponseCategory
    reasoning: tuple[str, ...]
    question: str  # for the reader, about equivocal growth, answered or not; else ""
    from_baseline: float | None  # per cent, of the burden
    from_nadir: float | None
    days_since_radiotherapy: int | None
    plots: tuple[Plot, ...]  # the burden first
    has_priors: bool  # a lesion was assessed on another study that may precede this one
    saved_sizes: Mapping[LesionVisit, SavedSize]  # to merge into `Case.sizes`


def assess_follow_up(
    loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress
) -> FollowUpAssessment:
    """Assess the course up to ``visit``, with saved priors whether or not their images are open."""
    case, history = loader.case, loader.case.history
    all_visits = list_visits(case)
    if visit in all_visits:
        visits = (*all_visits[: all_visits.index(visit)], visit)
    else:
        visits = (
            *filter(case.find_reference_series, case.patient.list_earlier_visits(visit)),
            visit,
        )
    criteria = select_criteria(history, case.by_volume)
    entries = _build_entries(loader, visits, criteria, progress)
    scans = [
        StudyMeasurements(
            scan_visit.label,
            scan_visit.date,
            {
                lesion: size
                for lesion, lesion_entries in entries.items()
                if (size := lesion_entries[index].size)
            },
            case.signs.get(scan_visit.uid, ClinicalSigns()),
        )
        for index, scan_visit in enumerate(visits)
    ]
    baseline_index, reason = _select_baseline(case, visits)
    target_overrides = {lesion: case.lesions[lesion].target for lesion in entries}
    targets = choose_targets(criteria, scans[baseline_index], target_overrides) if criteria else ()
    proposal = _propose_response(case, criteria, scans[baseline_index:], targets)
    if reason and baseline_index < len(visits) - 1 and criteria:
        unconfirmed = f"The baseline is proposed, not confirmed: {reason}."
        proposal = replace(proposal, reasoning=(*proposal.reasoning, unconfirmed))
    if unordered_count := _count_unordered_visits(case, all_visits):
        proposal = _qualify_for_unordered_visits(proposal, unordered_count, not reason)
    if unreviewed := describe_unreviewed(case, visits[baseline_index:]):
        proposal = replace(proposal, reasoning=(unreviewed, *proposal.reasoning))
    nadir_index = next(
        (scan_index for scan_index, scan in enumerate(scans) if scan is proposal.nadir), None
    )
    tracks = tuple(
        LesionTrack(
            lesion,
            case.lesions[lesion].name,
            lesion in targets,
            lesion_entries,
            _list_size_changes(
                criteria, [entry.size for entry in lesion_entries], baseline_index, nadir_index
            ),
        )
        for lesion, lesion_entries in entries.items()
    )
    return FollowUpAssessment(
        visits,
        tracks,
        criteria.name if criteria and history.tumour else "",
        visits[baseline_index],
        reason,
        None if nadir_index is None else visits[nadir_index],
        proposal.category,
        proposal.reasoning,
        GROWTH_QUESTION if proposal.has_equivocal_growth else "",
        proposal.from_baseline,
        proposal.from_nadir,
        history.count_days_since_radiotherapy(visit.date),
        _build_plots(case, visits, tracks, criteria, scans, baseline_index),
        bool(unordered_count) or any(scan.sizes for scan in scans[:-1]),
        {
            LesionVisit(lesion, entry.visit.uid): saved_size
            for lesion, lesion_entries in entries.items()
            for entry in lesion_entries
            if (saved_size := build_saved_size(case, lesion, entry))
        },
    )


def _build_entries(
    loader: CaseLoader,
    visits: Sequence[Visit],
    criteria: ResponseCriteria | None,
    progress: Progress,
) -> dict[str, tuple[LesionVisitEntry, ...]]:
    entries: dict[str, list[LesionVisitEntry]] = {lesion: [] for lesion in loader.case.lesion_ids}
    for index, visit in enumerate(visits):
        step = scale_progress(progress, index / len(visits), (index + 1) / len(visits))
        for lesion, lesion_entries in entries.items():
            lesion_entries.append(build_entry(loader, lesion, visit, criteria, step))
    return {lesion: tuple(lesion_entries) for lesion, lesion_entries in entries.items()}


def _count_unordered_visits(case: Case, ordered_visits: Sequence[Visit]) -> int:
    """Count the unopened visits with saved ROIs that `list_visits` could not order."""
    known = {visit.uid for visit in (*ordered_visits, *case.patient.visits)}
    return len({key.visit for key in case.rois if key.lesion in case.lesions} - known)


def _qualify_for_unordered_visits(
    proposal: ResponseProposal, visit_count: int, baseline_confirmed: bool
) -> ResponseProposal:
    """Withhold the category, since such a visit may be the baseline or the nadir."""
    studies = "1 study" if visit_count == 1 else f"{visit_count} studies"
    reason = (
        f"Outlines are saved for {studies} whose date does not show whether it precedes this one. "
        "Open all the studies together, or confirm a baseline among those shown."
    )
    keeps_category = baseline_confirmed or proposal.category is ResponseCategory.PROGRESSION
    category = proposal.category if keeps_category else ResponseCategory.UNKNOWN
    reasoning = (*proposal.reasoning, reason) if keeps_category else (reason,)
    return replace(proposal, category=category, reasoning=reasoning)


def _select_baseline(case: Case, visits: Sequence[Visit]) -> tuple[int, str]:
    uids = [visit.uid for visit in visits]
    if case.baseline in uids:
        return uids.index(case.baseline), ""
    return propose_baseline([visit.date for visit in visits], case.history)


def _propose_response(
    case: Case,
    criteria: ResponseCriteria | None,
    scans: Sequence[StudyMeasurements],
    targets: Sequence[str],
) -> ResponseProposal:
    if criteria is None:
        reason = "RANO criteria are for gliomas and brain metastases, so no category is proposed."
        return ResponseProposal(ResponseCategory.UNKNOWN, (reason,))
    names = {lesion: record.name for lesion, record in case.lesions.items()}
    proposal = propose_category(criteria, scans, targets, case.history, names)
    if case.history.tumour is None and len(scans) > 1:
        reason = "The tumour's type is unknown, and it decides between RANO 2.0 and RANO-BM."
        return replace(
            proposal,
            category=ResponseCategory.UNKNOWN,
            reasoning=(reason,),
            has_equivocal_growth=False,
        )
    return proposal


def _list_size_changes(
    criteria: ResponseCriteria | None,
    sizes: Sequence[LesionSize | None],
    baseline: int,
    nadir: int | None,
) -> tuple[tuple[str, str], ...]:
    changes: list[tuple[str, str]] = []
    current = sizes[-1]
    for name, index in (("From baseline", baseline), ("From the nadir", nadir)):
        previous = None if index in (None, len(sizes) - 1) else sizes[index or 0]
        if not (current is None or previous is None or (index == baseline and changes)):
            changes.append((name, _describe_change(criteria, previous, current)))
    return tuple(changes)


def _describe_change(
    criteria: ResponseCriteria | None, previous: LesionSize, current: LesionSize
) -> str:
    if previous.truncated or current.truncated:
        return (
            f"not evaluable, as it is not wholly scanned {'now' if current.truncated else 'then'}"
        )
    if not (previous.present and current.present):
        return "new" if current.present else "gone" if previous.present else "still absent"
    if criteria and not (criteria.is_evaluable(previous) and criteria.is_evaluable(current)):
        return "not evaluable without both enhancing volumes"
    if criteria and not criteria.is_measurable(previous):
        return "no percentage, as it was not measurable then"
    volume_name = "T2/FLAIR volume" if criteria and criteria.non_enhancing else "core volume"
    changes = {volume_name: compute_per_cent_change(current.volume_ml, previous.volume_ml)}
    if criteria:
        burden_change = compute_per_cent_change(
            criteria.compute_burden(current), criteria.compute_burden(previous)
        )
        changes = {criteria.burden_name: burden_change} | changes
    return ", ".join(
        f"{format_per_cent_change(change)} in {name}" for name, change in changes.items()
    )


def _build_plots(
    case: Case,
    visits: Sequence[Visit],
    tracks: Sequence[LesionTrack],
    criteria: ResponseCriteria | None,
    scans: Sequence[StudyMeasurements],
    baseline: int,
) -> tuple[Plot, ...]:
    def build_volume_curve(track: LesionTrack, kind: RoiKind) -> MeasurementCurve:
        values = [
            None if entry.truncated else 0 if entry.absent else entry.volumes_ml.get(kind)
            for entry in track.entries
        ]
        return MeasurementCurve(track.name, values)

    def sum_burden(
        criteria: ResponseCriteria, scan: StudyMeasurements, lesions: Sequence[str]
    ) -> float | None:
        evaluable = are_evaluable(criteria, scan, lesions)
        return compute_total_burden(criteria, scan, lesions) if evaluable else None

    def build_map_curve(track: LesionTrack, key: str, scale: float) -> MeasurementCurve:
        values = [
            next((item.value * scale for item in measurements if item.key == key), None)
            for entry in track.entries
            for measurements in [entry.measures.measurements if entry.measures else ()]
        ]
        return MeasurementCurve(track.name, values)

    if criteria:
        targets = [track.lesion for track in tracks if track.target]
        lesions = list_present_lesions(*scans)
        groups = {"Targets": targets, "All lesions": lesions if {*lesions} != {*targets} else []}
        curves = [
            MeasurementCurve(name, [sum_burden(criteria, scan, group) for scan in scans])
            for name, group in groups.items()
            if group
        ]
        burden = f"Burden: {criteria.burden_name}", criteria.unit, curves
    else:
        burden = "Core volume", "mL", [build_volume_curve(track, RoiKind.CORE) for track in tracks]
    plots = (
        build_course_plot(*plot_spec, visits, case.history, baseline)
        for plot_spec in (
            burden,
            (
                "Enhancing volume",
                "mL",
                [build_volume_curve(track, RoiKind.ENHANCING) for track in tracks],
            ),
            *(
                (title, unit, [build_map_curve(track, key, scale) for track in tracks])
                for key, (title, unit, scale) in MAP_TRENDS.items()
            ),
        )
    )
    return tuple(filter(None, plots))
