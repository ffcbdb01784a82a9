"""Classify tumour or treatment effect by the mean rCBV of the enhancing region.

The thresholds are those of fractional tumour burden. Applying them to the region's mean is
radiogui's addition and is not validated, so it gives a verdict but never a probability.
"""

from radiogui.analysis.methods.eligibility import IRRADIATED_GLIOMA_OR_METASTASIS
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.records import Role


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    """Measure the lesion's perfusion and apply the rule."""
    from radiogui.analysis.methods.perfusion_rule.rule import apply_perfusion_rule

    return apply_perfusion_rule(method_input)


METHOD = Method(
    "perfusion-rule",
    "rCBV of the enhancing part",
    "Iv et al., AJNR 2019;40:1649; Hu et al., AJNR 2015;36:2242",
    ("psp-ttp", "necrosis"),
    InputRequirements((Role.RCBV,), (Role.T1C, Role.T1), rois=(RoiKind.CORE,), template=True),
    extract_features,
    None,
    eligibility=IRRADIATED_GLIOMA_OR_METASTASIS,
    sort_order=55,
)
