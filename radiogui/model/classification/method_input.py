"""Build a method's input from a case, identically for prediction and for training."""

from radiogui.analysis.imaging.resample import MIN_COVERED_FRACTION, compute_covered_fraction
from radiogui.analysis.response.lesion_components import is_stray, require_consecutive_slices
from radiogui.core.case import Case
from radiogui.core.errors import InputError
from radiogui.core.grid import Point
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind, Timepoint
from radiogui.core.perfusion import PerfusionError
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Visit
from radiogui.core.volume import Mask, Volume
from radiogui.io.template import load_template
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import load_registered_perfusion
from radiogui.model.classification.input_availability import (
    describe_missing_inputs,
    get_source_series,
    has_other_cavity,
    list_input_statuses,
    select_input_visits,
)


def build_method_input(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    requirements: InputRequirements,
    progress: Progress = ignore_progress,
    point: Point | None = None,
    keep_faulty: bool = False,
) -> MethodInput:
    """Load and register the inputs in ``requirements``. Raise ``InputError`` if one is missing.

    An optional image that has a problem is excluded and reported, unless ``keep_faulty`` is set.
    """
    case = loader.case
    if missing_message := describe_missing_inputs(
        list_input_statuses(case, lesion, visit, requirements, point)
    ):
        raise InputError(missing_message)
    visits = select_input_visits(case, lesion, visit, requirements)
    optional_roles = set(() if keep_faulty else requirements.optional_roles)
    timepoints, problems = [], []
    for index, input_visit in enumerate(visits):
        step = scale_progress(progress, index / len(visits), (index + 1) / len(visits))
        timepoint, visit_problems = _build_timepoint(
            loader, lesion, input_visit, requirements, optional_roles, step
        )
        timepoints.append(timepoint)
        problems += [
            f"{input_visit.label}, {text}" if len(visits) > 1 else text for text in visit_problems
        ]
    return MethodInput(
        tuple(timepoints),
        case.history,
        point,
        _count_lesions(case, visit),
        case.patient.synthetic,
        load_template() if requirements.template else None,
        tuple(dict.fromkeys(problems)),
        _check_enhancement(loader, lesion, visit) if RoiKind.CORE in requirements.rois else "",
        has_other_cavity(case, lesion, visit),
    )


def _count_lesions(case: Case, visit: Visit) -> int:
    """Count the lesions at `visit`, without the stray voxels of a mask; at least 1."""
    cores = (case.find_roi(lesion, visit, RoiKind.CORE) for lesion in case.lesion_ids)
    return max(1, sum(not is_stray(core.mask) for core in cores if core))


def _check_enhancement(loader: CaseLoader, lesion: str, visit: Visit) -> str:
    """Return why a seeded core is not known to enhance; "" if it does or the reader gave it."""
    roi = loader.case.find_roi(lesion, visit, RoiKind.CORE)
    if not (roi and roi.automatic):
        return ""
    if not loader.case.find_series(visit, Role.T1C):
        return "This study has no contrast-enhanced T1 to show that the seeded core enhances."
    from radiogui.analysis.segmentation.enhancing import shows_enhancement

    t1 = loader.case.find_series(visit, Role.T1)
    usable = t1 and not (t1.problems or loader.check_readable(t1))
    volumes = loader.load_registered_volumes(visit, (Role.T1C, Role.T1) if usable else (Role.T1C,))
    if shows_enhancement(loader.load_regions(lesion, visit)[RoiKind.CORE], volumes):
        return ""
    return "The T1c shows no enhancement in the seeded core."


def _build_timepoint(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    requirements: InputRequirements,
    optional_roles: set[Role],
    progress: Progress,
) -> tuple[Timepoint, list[str]]:
    """Return the timepoint and its problems. Faulty ``optional_roles`` are excluded."""
    case, reference = loader.case, loader.require_reference(visit)
    rois = loader.load_regions(lesion, visit)
    if empty := [kind for kind in requirements.rois if kind not in rois]:
        raise InputError(f"The {empty[0]} ROI is empty once the cavity is taken out of it.")
    for kind in requirements.rois:
        require_consecutive_slices(rois[kind], f"The {kind} ROI of {case.lesions[lesion].name}")
    volumes: dict[Role, Volume] = {}
    excluded, problems = {}, []
    perfusion = None
    series_by_role = get_source_series(case, visit, requirements)
    for index, (role, series) in enumerate(series_by_role.items()):
        step = scale_progress(
            progress, index / (len(series_by_role) + 1), (index + 1) / (len(series_by_role) + 1)
        )
        step(0, f"Preparing the {role.label}")
        try:
            if role is Role.RCBV:
                perfusion = load_registered_perfusion(loader, visit, step)
                volumes[role] = volume = perfusion.rcbv
            else:
                volumes[role] = volume = loader.load_volume(visit, role, step)
            series_problems = loader.list_series_problems(visit, series) + _check_core_coverage(
                volume, rois.get(RoiKind.CORE)
            )
        except InputError as error:
            if role not in optional_roles and not isinstance(error, PerfusionError):
                raise
            series_problems = [str(error)]
        if series_problems and role in optional_roles:
            excluded[role] = (
                f"The {role.label} ({series.label}) was left out. {' '.join(series_problems)}"
            )
        else:
            problems += [f"{role.label} ({series.label}): {problem}" for problem in series_problems]
    faulty = {role: volumes.pop(role) for role in excluded if role in volumes}
    for kind in rois:  # an ROI inherits the problems of the series it was drawn on
        roi_series = case.find_roi_series(lesion, visit, kind)
        if roi_series and roi_series not in (series_by_role[role] for role in volumes):
            problems += [
                f"{roi_series.label}: {problem}"
                for problem in loader.list_series_problems(visit, roi_series)
            ]
    to_template = None
    if requirements.template:
        to_template = loader.compute_template_affine(
            visit, scale_progress(progress, len(series_by_role) / (len(series_by_role) + 1), 1)
        )
    b_value = _find_adc_b_value(case, visit)
    timepoint = Timepoint(
        volumes,
        rois,
        visit.date,
        b_value,
        to_template,
        reference.scanner,
        excluded,
        faulty,
        perfusion if Role.RCBV in volumes else None,
    )
    return timepoint, problems


def _check_core_coverage(volume: Volume, core: Mask | None) -> list[str]:
    fraction = compute_covered_fraction(core, volume.grid) if core else 1
    return (
        [f"It covers only {fraction:.0%} of the core."] if fraction < MIN_COVERED_FRACTION else []
    )


def _find_adc_b_value(case: Case, visit: Visit) -> float | None:
    """Return the b-value of the ADC, or else of the diffusion series on the same grid."""
    adc = case.find_source_series(visit, Role.ADC)
    if adc is None or adc.grid is None:
        return None
    raw = case.list_candidates(visit, Role.DWI) + case.list_candidates(visit, Role.DTI)
    source_series = [series for series in raw if series.grid and series.grid.matches(adc.grid)]
    return next((b for s in (adc, *source_series) if (b := max(s.b_values, default=0)) > 0), None)
