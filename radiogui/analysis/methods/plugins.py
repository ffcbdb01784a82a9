"""Validate a plugin's `Method`, and contain the failures of its callables."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from radiogui.analysis.methods.interface import Eligibility, Extraction, ExtractionRequest, Method
from radiogui.core.errors import Cancelled, RadioguiError
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.plots import Plot
from radiogui.core.questions import GENERIC_VERDICT_LABELS, INDETERMINATE, QUESTIONS, Question
from radiogui.core.records import Role
from radiogui.core.results import Measurement, Provenance


def validate_method(method: object) -> Method:
    """Return ``method``. Raise `TypeError` or `ValueError`, naming the field, if it is invalid."""
    if not isinstance(method, Method):
        raise TypeError(f"expected a Method, got {type(method).__name__}")
    _require_types(
        method, title=str, citation=str, requirements=InputRequirements, eligibility=Eligibility
    )
    _require_types(method, name=str, extract_features=Callable, sort_order=int, revision=int)
    _require_tuples(method, questions=str, new_questions=Question, networks=str)
    _require_tuples(
        method.requirements, roles=Role, optional_roles=Role, rois=RoiKind, visit_range=int
    )
    for question in method.new_questions:
        _require_types(question, title=str, short_title=str, assumption=str, not_considered=str)
        _require_tuples(question, verdicts=str, verdict_labels=str)
    new_names = {question.name for question in method.new_questions}
    for name in (method.name, *new_names):  # used in file names and on the command line
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            raise ValueError(f"the name {name!r} must consist of a-z, 0-9, '-' and '_'")
    if not method.questions or not new_names <= set(method.questions) <= {*QUESTIONS, *new_names}:
        raise ValueError(
            f"questions={method.questions} must name existing questions and all of new_questions"
        )
    return method


def guard_method(method: Method) -> Method:
    """Return ``method`` with callables that raise `RadioguiError` for any failure.

    Callers treat that error as a refusal by one method, and continue with the others.
    """

    def wrap_errors[T](function: Callable[..., T]) -> Callable[..., T]:
        def call(*args: Any, **kwargs: Any) -> T:
            try:
                return function(*args, **kwargs)
            except Cancelled, RadioguiError:
                raise
            except (Exception, SystemExit) as error:
                raise RadioguiError(
                    f"The plugin {method.name} failed: {type(error).__name__}: {error}"
                ) from error

        return call

    def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
        return _validate_extraction(method, method.extract_features(method_input, request))

    eligibility = method.eligibility
    return replace(
        method,
        extract_features=wrap_errors(extract_features),
        build_estimator=method.build_estimator and wrap_errors(method.build_estimator),
        illustrate_prediction=method.illustrate_prediction
        and wrap_errors(method.illustrate_prediction),
        list_feature_names=wrap_errors(method.list_feature_names),
        eligibility=replace(
            eligibility,
            check_input=wrap_errors(eligibility.check_input),
            list_caveats=wrap_errors(eligibility.list_caveats),
        ),
    )


def _validate_extraction(method: Method, extraction: object) -> Extraction:
    """Return ``extraction``. Raise `TypeError` or `ValueError` if it cannot be shown or saved."""
    if not isinstance(extraction, Extraction):
        raise TypeError(
            f"extract_features must return an Extraction, got {type(extraction).__name__}"
        )
    _require_types(extraction, values=np.ndarray, abstention_reason=str)
    _require_tuples(extraction, names=str, measurements=Measurement, plots=Plot, caveats=str)
    if extraction.values.shape != (len(extraction.names),):
        raise ValueError("Extraction.values must have one value per name")
    for measurement in extraction.measurements:
        if not math.isfinite(measurement.value):
            raise ValueError(f"the measurement {measurement.key} is {measurement.value}")
    if rule_verdict := extraction.rule_verdict:
        _require_types(rule_verdict, reason=str, provenance=Provenance)
        verdicts = [verdict for name in method.questions for verdict in QUESTIONS[name].verdicts]
        if rule_verdict.verdict not in (*verdicts, *GENERIC_VERDICT_LABELS, INDETERMINATE):
            raise ValueError(f"the verdict {rule_verdict.verdict!r} is not one of {verdicts}")
    return extraction


def _require_types(instance: object, **field_types: Any) -> None:
    for name, expected in field_types.items():
        if not isinstance(getattr(instance, name), expected):
            raise TypeError(f"{type(instance).__name__}.{name} must be a {expected.__name__}")


def _require_tuples(instance: object, **item_types: type) -> None:
    for name, expected in item_types.items():
        items = getattr(instance, name)
        if not (isinstance(items, tuple) and all(isinstance(item, expected) for item in items)):
            raise TypeError(
                f"{type(instance).__name__}.{name} must be a tuple of {expected.__name__}"
            )
