"""Classify glioblastoma or metastasis from shape and core-to-oedema T2 contrast.

This method is radiogui's own. It can be trained on the feature table of An et al., PLOS ONE
2021;16:e0256152, and then applied to images from any scanner.
"""

from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.features.histogram_plot import build_histogram_plot
from radiogui.analysis.methods.core_oedema import features
from radiogui.analysis.methods.core_oedema.features import IntensityStatistics, ShapeStatistics
from radiogui.analysis.methods.eligibility import UNTREATED_MASS
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.errors import InputError, RoiError
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.records import Role
from radiogui.core.results import Measurement

if TYPE_CHECKING:
    from radiogui.analysis.learning.learner import Learner
    from radiogui.analysis.methods.core_oedema.compartments import Compartments

MIN_OEDEMA_ML = 2  # An's table has no patient with less
MAX_T2_SPACING_MM = 8  # from slice to slice: 6 mm and the widest usual gap
_NO_ADC_CAVEAT = "Without a sound ADC, an abscess or blood in the centre is not excluded."


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.methods.core_oedema.compartments import build_compartments

    compartments = build_compartments(method_input.current)
    regions = {
        "Core": compartments.core,
        "Oedema": compartments.oedema,
        "Enhancing part": compartments.enhancing,
    }
    samples = {
        name: _get_values(compartments.t2, mask)
        for name, mask in regions.items()
        if mask is not None
    }
    t2 = {name: IntensityStatistics.from_values(values) for name, values in samples.items()}
    for name, signal in t2.items():
        if signal.iqr <= 1e-6 * abs(signal.median):
            raise RoiError(f"The T2 is constant over most of the {name.lower()}.")
    core = ShapeStatistics.from_region(compartments.core)
    oedema = ShapeStatistics.from_region(compartments.oedema)
    values = features.compute_features(
        core, oedema, t2["Core"], t2["Oedema"], t2.get("Enhancing part")
    )
    region_name = "core" if compartments.enhancing is None else "enhancing"
    core_ml = method_input.current.rois[RoiKind.CORE].volume_ml
    oedema_ml = method_input.current.rois[RoiKind.WHOLE].volume_ml - core_ml
    return Extraction.from_features(
        values,
        measurements=(
            Measurement("core_volume_ml", "Core volume", core_ml, "mL"),
            Measurement("oedema_volume_ml", "Oedema volume", oedema_ml, "mL"),
            Measurement("oedema_core_ratio", "Oedema / core volume", oedema_ml / core_ml),
            Measurement(
                f"{region_name}_t2_contrast_iqr",
                f"T2 of {'core' if region_name == 'core' else 'enhancing part'} less oedema",
                values[f"{region_name}_t2_median_contrast"],
                "IQRs",
            ),
        ),
        plots=(build_histogram_plot("T2 signal in the lesion", "T2 signal", samples),),
        caveats=(_NO_ADC_CAVEAT,) if Role.ADC in method_input.current.exclusion_reasons else (),
        abstention_reason=_find_abstention_reason(method_input, compartments, oedema_ml),
    )


def _get_values(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Return the values of `image` in `region`, without NaN. Raise `RoiError` if most are NaN."""
    values = image[region & ~np.isnan(image)]
    if 2 * values.size < np.count_nonzero(region):
        raise RoiError("The T2 or T1c has no values (NaN) in most of the core or oedema.")
    return values


def _find_abstention_reason(
    method_input: MethodInput, compartments: Compartments, oedema_ml: float
) -> str:
    from radiogui.analysis.methods.differential_diagnoses import check_central_restriction

    if oedema_ml < MIN_OEDEMA_ML:
        return (
            f"There is only {oedema_ml:.1f} mL of oedema, and this method needs "
            f"{MIN_OEDEMA_ML} mL to compare the tumour with."
        )
    spacing_mm = method_input.current.volumes[Role.T2].grid.spacing_mm.max()
    if round(spacing_mm, 1) > MAX_T2_SPACING_MM:
        return (
            f"The T2's slices are {spacing_mm:.1f} mm apart, and beyond "
            f"{MAX_T2_SPACING_MM} mm they "
            "blur the tumour into its oedema."
        )
    if compartments.t1c is not None:
        tumour = compartments.core if compartments.enhancing is None else compartments.enhancing
        signals = (
            IntensityStatistics.from_values(_get_values(compartments.t1c, mask))
            for mask in (tumour, compartments.oedema)
        )
        if not features.is_enhancing(*signals):
            return "The core hardly enhances on the T1c, and this question assumes that it does."
    return check_central_restriction(method_input, compartments.extract_centre())


def build_estimator(names: tuple[str, ...], variant: str = "") -> Learner:
    from radiogui.analysis.methods.core_oedema.estimator import CoreOedemaClassifier

    if variant:
        raise InputError("The core-oedema method has no variants.")
    families = [features.SHAPE_FEATURES, features.CORE_T2_FEATURES, features.ENHANCING_T2_FEATURES]
    families += [features.SHAPE_FEATURES + t2 for t2 in families[1:]]
    candidates = [
        tuple(map(names.index, family)) for family in families if set(family) <= set(names)
    ]
    return CoreOedemaClassifier(tuple(candidates))


METHOD = Method(
    name="core-oedema",
    title="Core and oedema",
    citation="Features of our own, after An et al., PLOS ONE 2021;16:e0256152",
    questions=("gbm-met",),
    requirements=InputRequirements(
        roles=(Role.T2,),
        optional_roles=(Role.T1C, Role.ADC),
        rois=(RoiKind.CORE, RoiKind.WHOLE),
        template=True,
    ),
    extract_features=extract_features,
    build_estimator=build_estimator,
    list_feature_names=lambda: features.FEATURE_NAMES,
    eligibility=UNTREATED_MASS,
    technical_measurements=("core_t2_contrast_iqr", "enhancing_t2_contrast_iqr"),
    sort_order=10,
)
