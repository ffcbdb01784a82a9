"""Classify a lesion with each method of a question."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radiogui.analysis.methods.interface import ExtractionRequest, Method
from radiogui.analysis.methods.registry import METHODS, list_methods
from radiogui.core.case import Case, Finding, FindingKey
from radiogui.core.errors import InputError, RadioguiError
from radiogui.core.grid import Point
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Role, Visit
from radiogui.core.results import Evidence
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.staleness import compute_finding_digest
from radiogui.model.classification.input_availability import (
    InputStatus,
    describe_missing_inputs,
    get_source_series,
    list_input_statuses,
    select_input_visits,
)

if TYPE_CHECKING:
    from radiogui.analysis.learning.classifier import Classifier


def get_method_title(name: str) -> str:
    return METHODS[name].title


def list_inputs_by_method(
    case: Case, lesion: str, visit: Visit, question: str, point: Point | None = None
) -> dict[str, list[InputStatus]]:
    return {
        m.name: list_input_statuses(case, lesion, visit, m.requirements, point)
        for m in list_methods(question)
    }


def find_next_visit(case: Case, lesion: str, visit: Visit, question: str) -> Visit | None:
    """Return the next visit to open for a multi-visit method, once ``visit`` has its ROIs."""
    for requirements in (method.requirements for method in list_methods(question)):
        min_visits, _ = requirements.visit_range
        imaged = [
            v
            for v in case.patient.visits
            if all(case.find_source_series(v, r) for r in requirements.roles)
        ]
        required_visits = imaged[-min_visits:]
        pending = [
            v
            for v in required_visits
            if not all(case.find_roi(lesion, v, kind) for kind in requirements.rois)
        ]
        if requirements.rois and 1 < min_visits == len(required_visits) and visit not in pending:
            return next((v for v in [*pending, required_visits[-1]] if v != visit), None)
    return None


def select_methods(question: str, method: str | None = None) -> list[Method]:
    methods = list_methods(question)
    if method and method not in (names := [m.name for m in methods]):
        raise InputError(f"{method} does not answer {question}; use {' or '.join(names)}.")
    return [m for m in methods if method in (None, m.name)]


def load_compatible_classifier(path: Path, question: str, method: str | None = None) -> Classifier:
    """Read ``path``. Raise ``InputError`` unless it matches ``question`` and ``method``."""
    from radiogui.io.storage.classifier_file import read_classifier

    classifier = read_classifier(path)
    if not (classifier.method and classifier.question):
        raise InputError(
            f"{path.name} was not trained on a method's features and a question's verdicts, "
            "so it can be used with `evaluate` but cannot classify a scan."
        )
    if classifier.question != question or method not in (None, classifier.method):
        raise InputError(
            f"{path.name} answers {classifier.question} with {classifier.method}, "
            f"not {question}{f' with {method}' if method else ''}."
        )
    return classifier


def classify_lesion(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    question: str,
    method: str | None = None,
    classifier: Classifier | None = None,
    progress: Progress = ignore_progress,
    point: Point | None = None,
) -> list[Finding]:
    """Return one finding per method: best evidence first, then those with a verdict.

    ``classifier`` overrides the library's. An error in one method does not stop the others; if
    every attempted method fails, the first error is raised.
    """
    from radiogui.analysis.methods.evidence import (
        apply_evidence_rule,
        build_empty_result,
        list_required_features,
    )
    from radiogui.io.networks.pretrained import find_installed_networks
    from radiogui.model.classification.library import find_classifier
    from radiogui.model.classification.method_input import build_method_input

    methods, question_spec = select_methods(question, method), QUESTIONS[question]
    findings, errors, attempt_count = [], [], 0
    for index, current in enumerate(methods):
        step = scale_progress(progress, index / len(methods), (index + 1) / len(methods))
        step(0, current.title)
        requirements = current.requirements
        excluded_roles: Collection[Role] = ()
        if missing_message := describe_missing_inputs(
            list_input_statuses(loader.case, lesion, visit, requirements, point)
        ):
            result = build_empty_result(question_spec, current, missing_message)
        else:
            attempt_count += 1
            try:
                method_input = build_method_input(
                    loader, lesion, visit, requirements, scale_progress(step, 0, 0.5), point
                )
                excluded_roles = method_input.current.exclusion_reasons
                trained = classifier
                if not (trained and trained.method == current.name):
                    trained = find_classifier(current.name, question, method_input.synthetic)
                request = ExtractionRequest(
                    list_required_features(question_spec, current, method_input, trained),
                    find_installed_networks(current.networks)
                    if trained and current.networks
                    else {},
                    scale_progress(step, 0.5, 1),
                )
                extraction = current.extract_features(method_input, request)
                result = apply_evidence_rule(
                    question_spec, current, method_input, trained, extraction
                )
            except RadioguiError as error:
                errors.append(error)
                result = build_empty_result(question_spec, current, str(error))
        visits = select_input_visits(loader.case, lesion, visit, requirements)
        candidates = (
            source
            for v in visits
            for source in get_source_series(loader.case, v, requirements).items()
        )
        used_uids = (series.uid for role, series in candidates if role not in excluded_roles)
        input_digest = compute_finding_digest(loader, lesion, visit, current)
        findings.append(Finding(result, input_digest, tuple(dict.fromkeys(used_uids))))
    if errors and len(errors) == attempt_count:
        raise errors[0]
    findings.sort(key=lambda finding: finding.result.class_index is None)
    if classifier:  # on equal evidence, the given classifier's method comes first
        findings.sort(key=lambda finding: finding.result.method != classifier.method)
    return sorted(findings, key=lambda finding: list(Evidence).index(finding.result.evidence))


def with_findings(case: Case, lesion: str, visit: Visit, findings: Sequence[Finding]) -> Case:
    """Add `findings`, and withdraw the lesion's findings whose assumption contradicts theirs."""
    added = {
        FindingKey(lesion, visit.uid, finding.result.question, finding.result.method): finding
        for finding in findings
    }
    merged = {**case.findings, **added}
    histories = set(_get_assumed_histories(added).values())
    withdrawn = {
        key
        for key in find_conflicting_findings(merged)
        if histories and key[:2] == (lesion, visit.uid)
        if QUESTIONS[key.question].assumed_history not in histories
    }
    return replace(case, findings={k: f for k, f in merged.items() if k not in withdrawn})


def withdraw_findings(case: Case, lesion: str, visit: Visit, question: str) -> Case:
    """Remove every method's finding for `question` on `lesion` at `visit`."""
    prefix = lesion, visit.uid, question
    return replace(case, findings={k: f for k, f in case.findings.items() if k[:3] != prefix})


def find_conflicting_findings(findings: Mapping[FindingKey, Finding]) -> list[FindingKey]:
    """Return the findings that assume another history than one for the same lesion and visit."""
    assumptions = _get_assumed_histories(findings)
    return [
        key
        for key, assumption in assumptions.items()
        if any(other[:2] == key[:2] and text != assumption for other, text in assumptions.items())
    ]


def _get_assumed_histories(findings: Mapping[FindingKey, Finding]) -> dict[FindingKey, str]:
    """Return the history assumed by each finding that has evidence and an installed question."""
    return {
        key: history
        for key, finding in findings.items()
        if finding.result.evidence is not Evidence.NONE and key.question in QUESTIONS
        if (history := QUESTIONS[key.question].assumed_history)
    }
