"""Build the report data of one lesion: its location, sizes over time and key images."""

from collections.abc import Sequence

from radiogui.analysis.atlas.anatomy import describe_location, find_side
from radiogui.core.records import Visit
from radiogui.model.case.lesion_entries import LesionVisitEntry
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.review_text import describe_review
from radiogui.model.export.key_images import build_key_images
from radiogui.model.followup.course import FollowUpAssessment, LesionTrack
from radiogui.report.data import LesionReading, ReportedFinding, ReportedResponse, ReportedSize


def build_lesion_report(
    loader: CaseLoader,
    assessment: FollowUpAssessment,
    track: LesionTrack,
    findings: Sequence[ReportedFinding],
    cropped: bool,
) -> LesionReading:
    *prior_entries, current = track.entries
    side = location = ""
    if current.measures:
        side, location = current.measures.side, current.measures.location
    elif mask := next(iter(loader.load_regions(track.lesion, current.visit).values()), None):
        # An outline of oedema or cavity, but no core.
        to_template = loader.compute_template_affine(current.visit)
        side, location = find_side(mask, to_template), describe_location(mask, to_template)
    diameters = {e.visit.uid: e.measures.diameters for e in track.entries if e.measures}
    reviews = [describe_review(loader.case, track.lesion, entry.visit) for entry in track.entries]
    return LesionReading(
        track.name,
        side,
        location,
        _build_size_row(loader, assessment, track, current),
        tuple(
            filter(
                None, (_build_size_row(loader, assessment, track, entry) for entry in prior_entries)
            )
        ),
        track.changes,
        current.measures.measurements if current.measures else (),
        (*filter(None, reviews), *(current.measures.notes if current.measures else ())),
        build_key_images(
            loader, track.lesion, current.visit, find_comparison_prior(track), diameters, cropped
        ),
        tuple(findings),
    )


def find_comparison_prior(track: LesionTrack) -> Visit | None:
    """Find the latest open prior on which the lesion was assessed, else the latest open one."""
    open_priors = [entry for entry in track.entries[-2::-1] if entry.visit.series]
    assessed = [entry for entry in open_priors if entry.measures or entry.absent]
    return next((entry.visit for entry in (*assessed, *open_priors)), None)


def build_response(assessment: FollowUpAssessment) -> ReportedResponse | None:
    """Return the report's response section; None if no lesion was assessed on a prior."""
    if not assessment.has_priors:
        return None
    return ReportedResponse(
        assessment.criteria, assessment.category, assessment.reasoning, assessment.plots
    )


def _build_size_row(
    loader: CaseLoader, assessment: FollowUpAssessment, track: LesionTrack, entry: LesionVisitEntry
) -> ReportedSize | None:
    visit, size = entry.visit, entry.size
    milestones = (("baseline", assessment.baseline), ("nadir", assessment.nadir))
    mark = " and ".join(
        name for name, milestone in milestones if milestone is visit and build_response(assessment)
    )
    if size and size.present:
        diameters_mm = size.longest_mm, size.perpendicular_mm
        return ReportedSize(
            visit.label, entry.volumes_ml, diameters_mm, entry.measurable, mark, size.truncated
        )
    volumes = {
        kind: mask.volume_ml for kind, mask in loader.load_regions(track.lesion, visit).items()
    }
    if not (volumes or entry.absent):
        return None
    return ReportedSize(visit.label, volumes, mark=mark, truncated=entry.truncated)
