"""Measure each lesion and, with masks at several studies, assess the response."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from radiogui.core.errors import InputError, ParameterError, RoiError
from radiogui.core.grid import Point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.response import ClinicalSigns, ResponseCategory
from radiogui.model.api.study import LoadedStudy, require_choice
from radiogui.model.case.headless_input import select_visit
from radiogui.model.followup.response_assessment import get_measured_kind, is_non_enhancing

if TYPE_CHECKING:
    from radiogui.model.followup.course import FollowUpAssessment, LesionTrack
    from radiogui.model.followup.measurement import LesionMeasures


@dataclass(frozen=True)
class LesionMeasurement:
    """One lesion. The fields but `text` are the JSON keys of `radiogui measure`."""

    name: str
    volume_ml: float
    longest_mm: float
    perpendicular_mm: float
    measurable: bool | None
    evaluable: bool
    side: str
    location: str
    target: bool
    diameter_ends: list[list[Point]] = field(repr=False)
    volumes_ml: dict[str, float] = field(repr=False)
    measurements: dict[str, float] = field(repr=False)
    changes: dict[str, str] = field(repr=False)
    notes: tuple[str, ...]
    text: str = field(repr=False)


@dataclass(frozen=True)
class ResponseAssessment:
    """The proposed response. The fields but `text` are the JSON keys of `radiogui measure`."""

    criteria: str | None
    category: str
    reasoning: tuple[str, ...]
    question: str | None  # for the reader, if the growth is equivocal
    baseline: str
    nadir: str | None
    from_baseline_per_cent: float | None
    from_nadir_per_cent: float | None
    days_since_radiotherapy: int | None
    text: str = field(repr=False)


@dataclass(frozen=True)
class Measurements:
    lesions: tuple[LesionMeasurement, ...]  # largest first
    response: ResponseAssessment | None  # None with masks at one study only


def measure_lesions(
    study: LoadedStudy,
    *,
    baseline: str | int | None = None,
    by_volume: bool = False,
    non_target_growth: Literal["unequivocal", "equivocal"] | None = None,
    clinical_decline: bool = False,
    new_enhancement: bool = False,
    pathology_tumour: bool = False,
    progress: Progress = ignore_progress,
) -> Measurements:
    """Measure each lesion in the study's masks. Studies without a mask are ignored.

    `baseline` selects a study as in `load_study`, and `by_volume` applies RANO 2.0 to volumes. The
    other arguments are the reader's findings at this study.

    Raises:
        InputError: the masks or findings do not suit the criteria for the patient's history.
        RegistrationError: two studies do not register, so their lesions cannot be paired.
    """
    from radiogui.model.followup.course import assess_follow_up

    if non_target_growth is not None:
        require_choice("non_target_growth", non_target_growth, ("unequivocal", "equivocal"))
    _validate_masks(study, new_enhancement)
    context = study._split_lesions(True, progress)
    case = context.loader.case
    measured = {key.visit for key in case.rois if key.kind is get_measured_kind(case, key.lesion)}
    measured |= {key.visit for key in case.absent}
    visits = tuple(visit for visit in case.patient.visits if visit.uid in measured)
    patient = replace(case.patient, visits=visits)
    signs = ClinicalSigns(
        non_target_worse=non_target_growth == "unequivocal",
        growth_equivocal=non_target_growth == "equivocal",
        clinical_decline=clinical_decline,
        pathology_tumour=pathology_tumour,
        new_enhancement=new_enhancement,
    )
    case = replace(
        case,
        patient=patient,
        baseline=select_visit(patient, str(baseline)).uid if baseline else "",
        by_volume=by_volume,
        signs={context.visit.uid: signs},
    )
    follow_up_result = assess_follow_up(context.loader.with_case(case), context.visit, progress)
    lesions = [
        _describe_lesion(track, measures)
        for track in follow_up_result.tracks
        if (measures := track.entries[-1].measures)
    ]
    if not (lesions or all(track.entries[-1].absent for track in follow_up_result.tracks)):
        raise RoiError("The core is empty once the cavity is taken out of it.")
    lesions.sort(key=lambda lesion: -lesion.volume_ml)
    lesions[:1] = [replace(lesion, notes=lesion.notes + context.notes) for lesion in lesions[:1]]
    response = _describe_response(follow_up_result) if len(follow_up_result.visits) > 1 else None
    return Measurements(tuple(lesions), response)


def _validate_masks(study: LoadedStudy, new_enhancement: bool) -> None:
    """Raise `InputError` for masks or findings that the patient's criteria cannot use."""
    case = study._context.loader.case
    cores, wholes = (
        {key.visit for key in case.rois if key.kind is kind}
        for kind in (RoiKind.CORE, RoiKind.WHOLE)
    )
    if not (cores or wholes):
        raise InputError("The study has no core mask: add one with with_masks(core=...).")
    if not is_non_enhancing(case):
        if new_enhancement or not cores:
            argument = "`new_enhancement`" if cores else "`whole` without `core`"
            raise ParameterError(
                f"{argument} needs a `history` in which non_enhancing is yes.",
                new_enhancement="--new-enhancement",
                whole="--whole",
                core="--core",
                history="--history",
            )
    elif wholes and cores - wholes - {key.visit for key in case.absent}:
        raise ParameterError(
            "A non-enhancing glioma is measured on `whole`: give one per visit.", whole="--whole"
        )


def _describe_lesion(track: LesionTrack, measures: LesionMeasures) -> LesionMeasurement:
    size, measurable = measures.size, track.entries[-1].measurable
    status = {True: ", measurable", False: ", not measurable", None: ""}[measurable]
    if size.truncated:
        status = ", not evaluable: it reaches the edge of the scanned volume"
    other_volumes_ml = {
        kind: ml for kind, ml in measures.volumes_ml.items() if kind is not measures.kind
    }
    lines = [
        f"{track.name}: {measures.side} {measures.location}".rstrip(),
        f"{size.longest_mm:.1f} x {size.perpendicular_mm:.1f} mm, {size.volume_ml:.2f} mL{status}",
        *(f"{kind.capitalize()}: {ml:.2f} mL" for kind, ml in other_volumes_ml.items()),
        *(f"{item.label}: {item.text}" for item in measures.measurements),
        *(f"{name}: {text}" for name, text in track.changes),
    ]
    diameters = measures.diameters.longest, measures.diameters.perpendicular
    return LesionMeasurement(
        name=track.name,
        volume_ml=size.volume_ml,
        longest_mm=size.longest_mm,
        perpendicular_mm=size.perpendicular_mm,
        measurable=measurable,
        evaluable=not size.truncated,
        side=str(measures.side),
        location=measures.location,
        target=track.target,
        diameter_ends=[[line.start, line.end] for line in diameters],
        volumes_ml={kind.value: ml for kind, ml in measures.volumes_ml.items()},
        measurements={item.key: item.value for item in measures.measurements},
        changes=dict(track.changes),
        notes=measures.notes,
        text="\n  ".join(lines),
    )


def _describe_response(assessment: FollowUpAssessment) -> ResponseAssessment:
    heading = f"{assessment.criteria or 'Response'}, proposed: {assessment.category}"
    return ResponseAssessment(
        criteria=assessment.criteria or None,
        category=assessment.category.lower(),
        reasoning=assessment.reasoning,
        question=assessment.question if assessment.category is ResponseCategory.EQUIVOCAL else None,
        baseline=assessment.baseline.label,
        nadir=assessment.nadir.label if assessment.nadir else None,
        from_baseline_per_cent=assessment.from_baseline,
        from_nadir_per_cent=assessment.from_nadir,
        days_since_radiotherapy=assessment.days_since_radiotherapy,
        text="\n  ".join([heading, *assessment.reasoning]),
    )
