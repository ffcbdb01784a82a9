"""The stored keys of every saved dataclass, and conversion to and from plain data.

Files hold these keys, enum values and tuple positions, never a Python name. Each entry lists one
key per field, in field order. A released key never changes. To add a field, append it with a
default, append its key here, and raise the version of each format that holds the class.
"""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from radiogui.core import (
    card,
    case,
    cohort,
    diameters,
    history,
    pacs,
    plots,
    proposal,
    records,
    response,
    results,
)
from radiogui.core.grid import Grid
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.volume import Mask

UNSAVED = "-"  # in place of a key: the field is not stored

SCHEMA: Mapping[type, str] = {
    card.ModelCard: (
        "name method method_revision question classes synthetic created software source learner "
        "preprocessing validation performance checks scanners left_out volume_range_ml "
        "least_ratios limits notes"
    ),
    card.ConfoundChecks: (
        "permutations permutation_p volume_auc scanner_auc scanner_p stability "
        "published_protocol published_auc"
    ),
    card.Estimate: "value low high",
    card.Performance: (
        "patients counts auc sensitivity specificity accuracy balanced_error calls roc calibration"
    ),
    case.Case: (
        "- history baseline roles chosen alignments lesions rois diameters rulers findings "
        "opinions absent signs by_volume visits sizes identity merged perfusion_references "
        "detections proposals rejections"
    ),
    case.EditedDiameters: "diameters series kind",
    case.Finding: "result inputs series",
    case.Lesion: "name number target",
    case.Opinion: "impression reader category bt_rads final",
    case.ReferencePoint: "point series",
    case.Roi: "mask series automatic review",
    case.Ruler: "line series",
    case.SeriesRecord: "uid content role shape affine",
    case.VisitRecord: "date description reference series",
    cohort.Cohort: "question members notes",
    cohort.CohortMember: "patient path label masks history study point row snapshot dicom_id",
    cohort.CaseSnapshot: "patient lesion visit entries",
    diameters.Diameters: "longest perpendicular",
    diameters.Line: "start end",
    Grid: "shape affine",
    history.History: "tumour histology known_primary primary_site treatments never non_enhancing",
    history.Treatment: "therapy start end detail dose_mg",
    Mask: "data grid",
    pacs.PacsServer: (
        "name host port ae_title our_ae_title retrieval our_port other_senders tls ca_file "
        "certificate_file key_file timeout_s"
    ),
    PatientIdentity: "id name study birth_date sex issuer birth_years undated_ages",
    plots.Patch: "row column size tone",
    plots.Picture: "title width grey patches edges caption",
    plots.Plot: "title x_label y_label traces x_ticks y_ticks caption",
    plots.Trace: "kind x y label tone",
    proposal.DetectionRecord: "inputs lesion_count failure",
    proposal.Proposal: "location longest_mm clear_priors",
    records.Alignment: "rows failure manual",
    response.SavedSize: "digest size",
    response.ClinicalSigns: (
        "non_target_worse clinical_decline pathology_tumour growth_equivocal new_enhancement"
    ),
    response.LesionSize: (
        "longest_mm perpendicular_mm volume_ml slices slice_mm enhancing_ml truncated"
    ),
    results.Measurement: "key label value unit shown_times",
    results.Probability: "verdict value interval",
    results.Provenance: "name version cohort performance",
    results.Result: (
        "question method evidence verdict reason probability provenance measurements caveats "
        "plots pictures"
    ),
}

# What `deserialize` and msgspec raise for data that does not fit the schema.
DECODE_ERRORS = (msgspec.DecodeError, zlib.error, KeyError, TypeError, ValueError)


@cache
def get_stored_fields(cls: type) -> dict[str, tuple[str, Any]]:
    """Return the attribute name and type of each saved field of ``cls``, by stored key."""
    hints = get_type_hints(cls)
    pairs = zip(SCHEMA[cls].split(), fields(cls), strict=False)
    return {key: (field.name, hints[field.name]) for key, field in pairs if key != UNSAVED}


def serialize(value: Any) -> Any:
    """Convert ``value`` to data that msgspec encodes, with each dataclass under its stored keys."""
    match value:
        case str() | int() | None:
            return value
        case tuple() | list():
            return [serialize(item) for item in value]
        case Mapping():
            return {key: serialize(item) for key, item in value.items()}
        case np.ndarray() if value.dtype == bool:
            return {"shape": value.shape, "bits": zlib.compress(np.packbits(value).tobytes(), 1)}
        case np.ndarray() | np.generic():
            return value.tolist()
        case _ if is_dataclass(value):
            value_class: type = type(value)
            stored_fields = get_stored_fields(value_class).items()
            return {key: serialize(getattr(value, name)) for key, (name, _) in stored_fields}
    return value


def deserialize(data: Any, value_type: Any) -> Any:
    """Validate ``data`` and convert it to ``value_type``. An absent key takes the field's default.

    Raises one of `DECODE_ERRORS` if ``data`` does not fit.
    """
    return _build_decoder(value_type)(data)


@cache
def _build_decoder(value_type: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(value_type), get_args(value_type)
    if value_type is np.ndarray:
        return _decode_array
    if isinstance(value_type, type) and is_dataclass(value_type):
        stored_fields = get_stored_fields(value_type)
        return lambda data: value_type(
            **{
                stored_fields[key][0]: deserialize(item, stored_fields[key][1])
                for key, item in msgspec.convert(data, dict).items()
                if key in stored_fields
            }
        )
    if not any(map(is_dataclass, arguments)):
        return lambda data: msgspec.convert(data, value_type)
    decode_item = _build_decoder(arguments[0])
    if origin is Union:  # a dataclass or None
        return lambda data: None if data is None else decode_item(data)
    return lambda data: tuple(map(decode_item, msgspec.convert(data, list)))


def _decode_array(data: Any) -> np.ndarray:
    if isinstance(data, list):
        return np.array(data, float)
    bits = np.frombuffer(zlib.decompress(data["bits"]), np.uint8)
    return np.unpackbits(bits)[: np.prod(data["shape"])].reshape(data["shape"]).view(bool)
