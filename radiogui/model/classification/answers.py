"""Prepare a question's inputs and results for its panel. Safe to call on the GUI thread."""

from collections.abc import Collection, Mapping
from functools import cache

from radiogui.analysis.methods.registry import METHODS
from radiogui.analysis.methods.technical_details import split_technical_details
from radiogui.core.card import CLASSIFIER_SUFFIX
from radiogui.io.directories import get_resource_path
from radiogui.model.classification.input_availability import InputStatus

__all__ = ["list_blocking_inputs", "split_technical_details"]


def list_blocking_inputs(
    inputs_by_method: Mapping[str, list[InputStatus]], trained_methods: Collection[str] = ()
) -> list[InputStatus]:
    """Return the fewest missing inputs that any method with evidence needs; none if one can run.

    A method has evidence if it is a rule, ships trained or is in ``trained_methods``. If no method
    has, all count.
    """
    candidates = [
        name for name in inputs_by_method if name in trained_methods or _has_shipped_evidence(name)
    ]
    missing_by_method = (
        [status for status in inputs_by_method[name] if not (status.available or status.optional)]
        for name in candidates or inputs_by_method
    )
    return min(missing_by_method, key=len)


@cache
def _has_shipped_evidence(method: str) -> bool:
    path = get_resource_path("classifiers", f"{method}{CLASSIFIER_SUFFIX}")
    return METHODS[method].build_estimator is None or path.exists()
