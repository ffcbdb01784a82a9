"""Check whether a newer classifier or missing network weights affect a saved result."""

from dataclasses import dataclass

from radiogui.analysis.learning.result_text import build_provenance
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.errors import RadioguiError
from radiogui.core.results import Result
from radiogui.model.classification.library import find_classifier
from radiogui.model.classification.networks import list_weights


@dataclass(frozen=True)
class ResultUpdateStatus:
    superseded: bool  # the selected classifier did not produce the result
    lacks_weights: bool


def get_update_status(result: Result, synthetic_patient: bool) -> ResultUpdateStatus:
    """Return the update status of ``result``. Reads the library, so call it from a job."""
    networks = METHODS[result.method].networks
    lacks_weights = any(
        weights.name in networks and not weights.installed for weights in list_weights()
    )
    return ResultUpdateStatus(_is_superseded(result, synthetic_patient), lacks_weights)


def _is_superseded(result: Result, synthetic_patient: bool) -> bool:
    if METHODS[result.method].build_estimator is None or not result.measurements:
        return False
    try:
        classifier = find_classifier(result.method, result.question, synthetic_patient)
    except RadioguiError:  # classification reports this error
        return False
    if classifier is None:
        return result.provenance is not None
    active_versions = (
        build_provenance(candidate).version
        for candidate in (classifier, classifier.fallback)
        if candidate
    )
    return result.provenance is None or result.provenance.version not in active_versions
