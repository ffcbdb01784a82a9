"""Classify glioblastoma or metastasis by the core's shape on axial slices (Yang 2014).

The paper does not say how to measure a slice with several components; the largest is used.
"""

from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.methods.eligibility import UNTREATED_MASS
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.plots import Plot, Trace
from radiogui.core.results import Measurement

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_MEASUREMENTS = (  # the paper's one-feature baseline, and its five
    ("extent.mean", "mean_extent", "Mean extent (area / bounding box)", ""),
    ("extent.q1", "lower_quartile_extent", "Lower quartile of extent", ""),
    ("extent.sd", "extent_sd", "SD of extent", ""),
    ("eccentricity.max", "max_eccentricity", "Greatest eccentricity", ""),
    ("solidity.max", "max_solidity", "Greatest solidity", ""),
    ("perimeter.max", "max_perimeter_mm", "Longest perimeter", "mm"),
)


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.methods.shape.features import compute_slice_profile, summarise_profile

    profile = compute_slice_profile(method_input.current.rois[RoiKind.CORE])
    features = summarise_profile(profile)
    measurements = tuple(
        Measurement(key, label, features[name], unit) for name, key, label, unit in _MEASUREMENTS
    )
    return Extraction.from_features(
        features, measurements=measurements, plots=(_build_profile_plot(profile),)
    )


def list_feature_names() -> tuple[str, ...]:
    from radiogui.analysis.methods.shape.features import FEATURE_NAMES

    return FEATURE_NAMES


def _build_profile_plot(profile: dict[str, np.ndarray]) -> Plot:
    height = tuple(profile["height_mm"].tolist())
    relative_area = profile["area"] / profile["area"].max()
    return Plot(
        "Shape profile",
        "Height above the lowest slice (mm)",
        "Fraction",
        (
            Trace("line", height, tuple(profile["extent"].tolist()), "Extent", "patient"),
            Trace("line", height, tuple(profile["solidity"].tolist()), "Solidity", "third"),
            Trace("line", height, tuple(relative_area.tolist()), "Area / largest area", "muted"),
        ),
        caption="A round slice has an extent near 0.79 and a solidity near 1. "
        "In the paper, metastases were the more compact.",
    )


def build_estimator(names: tuple[str, ...], variant: str = "") -> BaseEstimator:
    from radiogui.analysis.methods.shape import estimator

    return estimator.build_estimator(names, variant)


METHOD = Method(
    "shape",
    "Shape of the core",
    "Yang et al., NMR Biomed 2014;27:1103",
    ("gbm-met",),
    InputRequirements(rois=(RoiKind.CORE,)),
    extract_features,
    build_estimator,
    list_feature_names=list_feature_names,
    eligibility=UNTREATED_MASS,
    technical_measurements=tuple(key for _, key, _, _ in _MEASUREMENTS),
    sort_order=20,
)
