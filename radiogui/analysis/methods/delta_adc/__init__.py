"""Classify sarcoma necrosis from ADC before, during and after radiotherapy (Gao).

The abstract's feature table is unavailable, so only four of the 36 features are known to be the
authors'. Each visit is measured on its own grid, and no step assumes a head.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.methods.eligibility import IRRADIATED_SARCOMA
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.plots import Plot, Tone, Trace
from radiogui.core.records import Role
from radiogui.core.results import ADC_UNIT, Measurement

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_VISITS = (1, 2, 3)
_CHANGE_OPERATORS = {"d": "−", "r": "/"}


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.features.histogram_plot import build_histogram_plot
    from radiogui.analysis.features.region import resample_roi_to_image, sample_image
    from radiogui.analysis.methods.delta_adc.features import (
        add_change_features,
        compute_visit_features,
    )

    visits, samples = [], {}
    for n, visit in zip(_VISITS, method_input.timepoints, strict=True):
        label, adc = f"ADC of visit {n}", visit.volumes[Role.ADC]
        roi = resample_roi_to_image(visit.rois[RoiKind.CORE], adc, label)
        values = sample_image(roi, adc, label)[roi.data]
        values = values[~np.isnan(values)]
        visits.append(compute_visit_features(values, roi))
        samples[visit.date.isoformat() + f" (visit {n})" if visit.date else f"Visit {n}"] = values
    features = add_change_features(visits)
    latest_first = {label: 1000 * samples[label] for label in reversed(samples)}
    return Extraction.from_features(
        features,
        measurements=_list_measurements(features),
        plots=(
            _build_time_course_plot(visits),
            build_histogram_plot("ADC in the ROI", f"ADC ({ADC_UNIT})", latest_first),
        ),
        abstention_reason=_check_b_values(method_input),
    )


def list_feature_names() -> list[str]:
    from radiogui.analysis.methods.delta_adc.features import FEATURES, add_change_features

    return list(add_change_features([dict.fromkeys(FEATURES, 1.0)] * len(_VISITS)))


def expand_feature_name(name: str) -> str:
    """Spell out the visits in ``name``, whose ``t2`` is the second visit and not the sequence."""
    prefix, _, feature = name.partition(".")
    visits = f" {_CHANGE_OPERATORS.get(prefix[:1])} ".join(f"visit {n}" for n in prefix[1:])
    return f"{feature}.{visits}"


def _check_b_values(method_input: MethodInput) -> str:
    b_values = [visit.b_value for visit in method_input.timepoints if visit.b_value]
    if not b_values or max(b_values) <= 1.25 * min(b_values):
        return ""
    return (
        f"The ADCs were made at b values from {min(b_values):.0f} to {max(b_values):.0f} s/mm², "
        "so a change between visits may come from the protocol."
    )


def _list_measurements(features: dict[str, float]) -> tuple[Measurement, ...]:
    means = (
        Measurement(f"adc_{n}_mm2_s", f"Mean ADC, visit {n}", features[f"t{n}.mean"], ADC_UNIT, 1e3)
        for n in _VISITS
    )
    volumes = (
        Measurement(f"volume_{n}_ml", f"Volume, visit {n}", features[f"t{n}.volume"], "mL")
        for n in _VISITS
    )
    change = 100 * (features["r31.mean"] - 1)
    return (*means, Measurement("adc_change_percent", "Change in mean ADC", change, "%"), *volumes)


def _build_time_course_plot(visits: Sequence[dict[str, float]]) -> Plot:
    def build_trace(name: str, label: str, tone: Tone) -> Trace:
        return Trace("line", _VISITS, tuple(1000 * visit[name] for visit in visits), label, tone)

    return Plot(
        "ADC over time",
        "Visit",
        f"ADC ({ADC_UNIT})",
        (
            build_trace("p90", "90th percentile", "muted"),
            build_trace("mean", "Mean", "patient"),
            build_trace("p10", "10th percentile", "third"),
        ),
        x_ticks=tuple((n, str(n)) for n in _VISITS),
    )


def build_estimator(names: tuple[str, ...], variant: str = "") -> BaseEstimator:
    from radiogui.analysis.methods.delta_adc import estimator

    return estimator.build_estimator(names, variant)


METHOD = Method(
    "delta-adc",
    "Change in ADC over three visits",
    "Gao et al., ISMRM abstract on longitudinal diffusion MRI of sarcoma",
    ("sarcoma-necrosis",),
    InputRequirements((Role.ADC,), rois=(RoiKind.CORE,), visit_range=(3, 3)),
    extract_features,
    build_estimator,
    list_feature_names=list_feature_names,
    eligibility=IRRADIATED_SARCOMA,
    expand_feature_name=expand_feature_name,
    sort_order=70,
)
