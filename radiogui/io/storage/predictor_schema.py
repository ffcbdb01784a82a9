"""Convert a fitted classifier's steps to a JSON document and numeric arrays, and back."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from radiogui.analysis.learning import predictor, scorers
from radiogui.analysis.learning.calibration import Calibration
from radiogui.analysis.learning.classifier import FittedModel
from radiogui.analysis.methods.dictionary.sparse_features import SparseEncoder

# By stored tag: the class, and one stored key per field, in field order. A file can name no other
# code. A released tag or key never changes, and nor does what its class computes.
STEP_SCHEMA: dict[str, tuple[type, str]] = {
    "Calibration": (Calibration, "span line edge surest"),
    "Fit": (FittedModel, "predictor low typical high marks"),
    "Gaussians": (scorers.GaussianScorer, "means covariances"),
    "Linear": (predictor.LinearScorer, "weights intercept"),
    "LogisticLayer": (scorers.LogisticLayer, "weights biases"),
    "Neighbours": (scorers.NeighbourScorer, "points votes k"),
    "Predictor": (predictor.Predictor, "columns steps encoder"),
    "Quantiles": (predictor.QuantileMapper, "knots levels"),
    "RbfSvm": (scorers.RbfSvm, "support weights intercept gamma"),
    "SparseFeatures": (SparseEncoder, "atoms class_atoms shape patch_size stride poolings kept"),
    "Standardise": (predictor.Standardiser, "centre scale"),
    "Stumps": (scorers.StumpEnsemble, "columns thresholds votes"),
}
_TAGS = {step_class: tag for tag, (step_class, _) in STEP_SCHEMA.items()}


def encode_steps(value: Any, arrays: list[np.ndarray]) -> Any:
    """Encode ``value`` as JSON data, appending each array to ``arrays`` and storing its index."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if is_dataclass(value):
        tag = _TAGS[type(value)]
        names = _map_keys_to_attributes(tag)
        items = {key: encode_steps(getattr(value, name), arrays) for key, name in names.items()}
        return {"step": tag, "fields": items}
    if isinstance(value, tuple):
        return [encode_steps(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def decode_steps(document: Any, arrays: list[np.ndarray]) -> Any:
    """Invert ``encode_steps``. Raises ``LookupError`` or ``TypeError`` for a bad ``document``."""
    if isinstance(document, list):
        return tuple(decode_steps(item, arrays) for item in document)
    if not isinstance(document, dict):
        return document
    if "array" in document:
        return arrays[document["array"]]
    names = _map_keys_to_attributes(document["step"])
    items = dict(document["fields"]).items()
    step_class, _ = STEP_SCHEMA[document["step"]]
    return step_class(**{names[key]: decode_steps(item, arrays) for key, item in items})


def _map_keys_to_attributes(tag: str) -> dict[str, str]:
    step_class, keys = STEP_SCHEMA[tag]
    return {key: field.name for key, field in zip(keys.split(), fields(step_class), strict=True)}
