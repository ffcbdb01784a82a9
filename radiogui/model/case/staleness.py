"""Detect stale results by hashing their inputs. Safe to call on the GUI thread."""

from radiogui.analysis.methods.interface import Method
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.case import Finding, FindingKey
from radiogui.core.method_input import InputRequirements, RoiKind
from radiogui.core.records import Role, Series, Visit
from radiogui.core.results import Evidence
from radiogui.io.storage.digest import hash_values
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import get_perfusion_key
from radiogui.model.classification.input_availability import (
    get_source_series,
    has_other_cavity,
    select_input_visits,
)

# Changing this invalidates every saved result and every cached feature. It is kept through small
# changes of registration or measurement, so that saved results stay current after an upgrade.
_ALGORITHM_VERSION = "0.1.0"


def compute_input_digest(
    loader: CaseLoader, lesion: str, visit: Visit, requirements: InputRequirements
) -> str:
    """Hash the ROIs, series, registrations and history; undoing an edit restores the digest."""
    inputs = _list_inputs(loader, lesion, visit, requirements)
    core = loader.case.find_roi(lesion, visit, RoiKind.CORE)
    if RoiKind.CORE in requirements.rois and core and core.automatic:
        # A segmented core is checked for enhancement against the T1.
        t1 = loader.case.find_series(visit, Role.T1)
        inputs += ["seeded", t1 and _describe_series(loader, visit, t1)]
    if has_other_cavity(loader.case, lesion, visit):
        inputs.append("other cavity")
    return hash_values(*inputs)


def compute_finding_digest(loader: CaseLoader, lesion: str, visit: Visit, method: Method) -> str:
    """Hash the inputs of ``method`` with its revision. Revision 1 adds nothing, as in 0.1."""
    digest = compute_input_digest(loader, lesion, visit, method.requirements)
    return digest if method.revision == 1 else hash_values(digest, method.revision)


def _list_inputs(
    loader: CaseLoader, lesion: str, visit: Visit, requirements: InputRequirements
) -> list[object]:
    case = loader.case
    inputs: list[object] = [_ALGORITHM_VERSION, case.history, len(case.list_lesions(visit))]
    for used_visit in select_input_visits(case, lesion, visit, requirements):
        used_series = [
            case.find_reference_series(used_visit),
            *get_source_series(case, used_visit, requirements).values(),
        ]
        inputs += [used_visit.uid, used_visit.date]
        inputs += [_describe_series(loader, used_visit, series) for series in used_series if series]
        if Role.RCBV in get_source_series(case, used_visit, requirements):
            inputs += get_perfusion_key(loader, used_visit)
        for kind in RoiKind:
            if (roi := case.find_roi(lesion, used_visit, kind)) and (
                roi_location := case.locate_series(roi.series)
            ):
                inputs += [kind, roi.mask.digest, _describe_series(loader, *roi_location)]
    reference = case.find_reference_series(visit)
    if (
        RoiKind.CORE in requirements.rois
        and reference
        and case.get_role(reference) in (Role.T1, Role.OTHER)
    ):
        inputs.append("no T1c")  # outdates a verdict of release 0.1, which took this for a T1c
    return inputs


def _describe_series(loader: CaseLoader, visit: Visit, series: Series) -> tuple[object, ...]:
    pair, role = loader.get_series_pair(visit, series), loader.case.get_role(series)
    return (
        series.uid,
        series.content_digest,
        series.problems,
        role,
        pair,
        loader.case.alignments.get(pair),
    )


def get_findings(loader: CaseLoader, visit: Visit) -> dict[FindingKey, Finding]:
    """Return all findings at ``visit``, stale or not, by lesion, then best evidence first."""
    case, methods = loader.case, list(METHODS)
    keys = [
        key
        for key in case.findings
        if key.visit == visit.uid and key.lesion in case.lesions and key.method in METHODS
        if key.question in METHODS[key.method].questions  # a plugin may have been changed
    ]
    keys.sort(
        key=lambda key: (
            case.lesions[key.lesion].number,
            list(Evidence).index(case.findings[key].result.evidence),
            methods.index(key.method),
        )
    )
    return {key: case.findings[key] for key in keys}


def is_stale(loader: CaseLoader, visit: Visit, key: FindingKey) -> bool:
    method, digest = METHODS[key.method], loader.case.findings[key].input_digest
    if digest == compute_finding_digest(loader, key.lesion, visit, method):
        return False
    # Release 0.1 hashed the inputs without the entries that `compute_input_digest` appends.
    inputs = _list_inputs(loader, key.lesion, visit, method.requirements)
    return method.revision != 1 or digest != hash_values(*inputs)


def get_current_findings(loader: CaseLoader, visit: Visit) -> dict[FindingKey, Finding]:
    return {k: f for k, f in get_findings(loader, visit).items() if not is_stale(loader, visit, k)}


def get_stale_findings(loader: CaseLoader, visit: Visit) -> dict[FindingKey, Finding]:
    return {k: f for k, f in get_findings(loader, visit).items() if is_stale(loader, visit, k)}
