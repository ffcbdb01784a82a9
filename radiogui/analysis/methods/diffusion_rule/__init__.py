"""Classify tumour or treatment effect by comparing rim ADC and FA with published means.

The means are from van den Elshout (2022). Using them as a rule is radiogui's addition and is not
validated, so it gives a verdict but never a probability.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.methods.eligibility import IRRADIATED_GLIOMA
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method, RuleVerdict
from radiogui.core.history import Therapy
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.plots import Plot, Trace
from radiogui.core.questions import INDETERMINATE
from radiogui.core.records import Role
from radiogui.core.results import ADC_UNIT, Measurement, Provenance

if TYPE_CHECKING:
    from radiogui.analysis.methods.diffusion_rule.features import RimDiffusion

CITATION = "van den Elshout et al., Insights Imaging 2022;13:158"
TUMOUR, TREATMENT_EFFECT = "tumour", "treatment-effect"
PROVENANCE = Provenance(
    "Pooled group means of ADC and FA",
    "1",
    f"Treated glioma: 414 patients for ADC and 154 for FA ({CITATION}).",
    "Not validated as a test: these are the means of two groups that overlap, not cut-offs.",
)

# Every ADC in this file is in `ADC_UNIT`.
_B_VALUE_RANGE = (700, 1300)  # s/mm², close to the studies' 1000
_WHITE_ADC_B1000 = (0.7, 0.85)  # at b = 2000 it reads just under 0.7
_WHITE_ADC_ANY_B = (0.5, 1.1)  # outside this range the map's scale is wrong
_TISSUE_ADC = (0.3, 2.2)  # between clot and fluid
_FLUID_ADC = 1.9
_MAX_BLOOD_FRACTION = 0.25  # of the rim


@dataclass(frozen=True)
class GroupMeans:
    name: str
    unit: str
    tumour: float
    treatment_effect: float
    digits: int  # a patient's value is compared as it is printed

    def classify_value(self, value: float) -> str:
        position = (round(value, self.digits) - self.tumour) / (self.treatment_effect - self.tumour)
        return TUMOUR if position <= 0 else TREATMENT_EFFECT if position >= 1 else INDETERMINATE

    def format_comparison(self, value: float) -> str:
        directions = (
            ("below", "above") if self.tumour < self.treatment_effect else ("above", "below")
        )
        comparison = {
            TUMOUR: f"at or {directions[0]} the mean for tumour ({self.tumour})",
            TREATMENT_EFFECT: f"at or {directions[1]} the mean for treatment effect "
            f"({self.treatment_effect})",
            INDETERMINATE: f"between the means for tumour ({self.tumour}) "
            f"and treatment effect ({self.treatment_effect})",
        }[self.classify_value(value)]
        text = f"{value:.{self.digits}f} {self.unit}".strip()
        return f"The rim's {self.name} of {text} lies {comparison}."

    def build_plot(self, value: float, *intervals: Trace) -> Plot:
        return Plot(
            f"Where this patient lies: {self.name}",
            f"Mean {self.name} of the rim ({self.unit})" if self.unit else "Mean FA of the rim",
            "",
            (
                *intervals,
                Trace("points", (self.tumour,), (2,), tone="second"),
                Trace("points", (self.treatment_effect,), (1,), tone="first"),
                Trace("points", (value,), (0,), tone="patient"),
                Trace("vline", (value,), tone="patient"),
            ),
            y_ticks=((0, "This patient"), (1, "Treatment effect"), (2, "Tumour")),
            caption="Published group means"
            + (" with their 95% intervals" if intervals else "")
            + ". Individual patients spread far more widely.",
        )


ADC = GroupMeans("ADC", ADC_UNIT, 1.13, 1.38, 2)
FA = GroupMeans("FA", "", 0.19, 0.14, 3)
_ADC_INTERVALS = (
    Trace("line", (0.91, 1.32), (2, 2), tone="second"),
    Trace("line", (1.33, 1.45), (1, 1), tone="first"),
)


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.features.histogram_plot import build_histogram_plot
    from radiogui.analysis.methods.diffusion_rule.features import measure_rim

    diffusion = measure_rim(method_input.current, method_input.template)
    measurements = _list_measurements(diffusion, method_input.current.b_value)
    regions = {
        "Rim": diffusion.rim_adc,
        "Centre": diffusion.centre_adc,
        "White matter": diffusion.white_adc,
    }
    samples = {label: 1000 * values for label, values in regions.items() if values.size}
    plots = [build_histogram_plot("ADC by region", f"ADC ({ADC_UNIT})", samples)] if samples else []
    abstention_reason = " ".join(_list_abstention_reasons(diffusion, method_input))
    if abstention_reason:  # omit the comparison plots, which would imply a verdict
        rule_verdict = RuleVerdict(INDETERMINATE, abstention_reason, PROVENANCE)
    else:
        rule_verdict = _apply_rule(diffusion)
        plots[:0] = [FA.build_plot(float(diffusion.rim_fa.mean()))] if diffusion.rim_fa.size else []
        plots[:0] = [ADC.build_plot(float(samples["Rim"].mean()), *_ADC_INTERVALS)]
    return Extraction.from_features(
        {measurement.key: measurement.value for measurement in measurements},
        measurements=measurements,
        plots=tuple(plots),
        caveats=tuple(_list_caveats(diffusion, method_input)),
        abstention_reason=abstention_reason,
        rule_verdict=rule_verdict,
    )


def _apply_rule(diffusion: RimDiffusion) -> RuleVerdict:
    adc = 1000 * float(diffusion.rim_adc.mean())
    verdict, reasons = ADC.classify_value(adc), [ADC.format_comparison(adc)]
    if diffusion.rim_fa.size:
        fa = float(diffusion.rim_fa.mean())
        reasons.append(FA.format_comparison(fa))
        if {verdict, FA.classify_value(fa)} == {TUMOUR, TREATMENT_EFFECT}:
            verdict = INDETERMINATE
            reasons.append("The two lean opposite ways.")
    if (
        verdict != INDETERMINATE
        and not diffusion.enhancement_known
        and _is_heterogeneous(diffusion, verdict)
    ):
        verdict = INDETERMINATE
        reasons.append(
            "The core is not uniform, and without a T1c its enhancing part cannot be told from "
            "necrosis or cyst."
        )
    if _has_central_restriction(diffusion):
        reasons.append("Diffusion is restricted in the centre, which favours necrosis.")
    return RuleVerdict(verdict, " ".join(reasons), PROVENANCE)


def _is_heterogeneous(diffusion: RimDiffusion, verdict: str) -> bool:
    """Return whether the centre contradicts ``verdict``, or fluid may explain a high ADC."""
    centre = 1000 * diffusion.centre_adc
    core = 1000 * np.r_[diffusion.rim_adc, diffusion.centre_adc]
    fluid = verdict == TREATMENT_EFFECT and np.percentile(core, 95) > _FLUID_ADC
    return bool(fluid or (centre.size and ADC.classify_value(float(centre.mean())) != verdict))


def _has_central_restriction(diffusion: RimDiffusion) -> bool:
    """Quantify the sign that Zakhari et al. (AJNR 2018;39:260) assessed visually."""
    if not (diffusion.enhancement_known and diffusion.centre_adc.size):
        return False
    normal = np.median(diffusion.white_adc) if diffusion.white_adc.size else 0.75e-3
    return bool(diffusion.centre_adc.mean() < min(normal, diffusion.rim_adc.mean()))


def _list_abstention_reasons(diffusion: RimDiffusion, method_input: MethodInput) -> list[str]:
    from radiogui.analysis.methods.diffusion_rule.features import estimate_white_matter_adc

    visit, reasons = method_input.current, []
    white = float(np.median(diffusion.white_adc)) if diffusion.white_adc.size else None
    if not (white or visit.b_value):
        white = estimate_white_matter_adc(visit)
    if reason := _check_adc_protocol(visit.b_value, white and 1000 * white):
        reasons.append(reason)
    if not diffusion.rim_ml:
        reasons.append("No part of the core enhances, and the rule is for enhancing tissue.")
    elif diffusion.too_thin:
        voxels = " × ".join(f"{side:.2g}" for side in visit.volumes[Role.ADC].grid.spacing_mm)
        reasons.append(f"The rim is too thin to be measured on ADC voxels of {voxels} mm.")
    elif not _TISSUE_ADC[0] <= (adc := 1000 * diffusion.rim_adc.mean()) <= _TISSUE_ADC[1]:
        reasons.append(f"The rim's ADC of {adc:.3g} {ADC_UNIT} is not that of solid tissue.")
    if (diffusion.t1_bright_fraction or 0) > _MAX_BLOOD_FRACTION:
        reasons.append("The rim is bright on the unenhanced T1: blood makes its ADC unreliable.")
    if method_input.history.is_on_bevacizumab(visit.date):
        reasons.append("Bevacizumab changes both enhancement and ADC.")
    return reasons


def _check_adc_protocol(b_value: float | None, white_adc: float | None) -> str:
    if b_value and not _B_VALUE_RANGE[0] <= b_value <= _B_VALUE_RANGE[1]:
        return (
            f"The ADC was made at b = {b_value:.0f} s/mm², and ADC depends on b: "
            "the published means hold near b = 1000."
        )
    if white_adc is None:
        unchecked = (
            "The ADC's b value is unknown, and no normal white matter was found to check it."
        )
        return "" if b_value else unchecked
    low, high = _WHITE_ADC_ANY_B if b_value else _WHITE_ADC_B1000
    if low <= round(white_adc, 2) <= high:
        return ""
    return (
        f"{'Normal' if b_value else 'The b value is unknown, and normal'} white matter reads "
        f"{white_adc:.2f} {ADC_UNIT}, not the 0.7 to 0.8 of an ADC made at b = 1000."
    )


def _list_caveats(diffusion: RimDiffusion, method_input: MethodInput) -> list[str]:
    caveats = [
        "These are group means, not validated cut-offs, and they do not separate "
        "pseudoprogression from radiation necrosis."
    ]
    if not method_input.current.b_value:
        caveats.append(
            "The ADC's b value is unknown, and white matter is only a rough check of it."
        )
    if not diffusion.enhancement_known:
        caveats.append("With no T1c or enhancing ROI, the rim is the outer part of the core.")
    if diffusion.t1_bright_fraction is None:
        caveats.append("Without an unenhanced T1, blood in the rim is not excluded.")
    if method_input.history.has_received(Therapy.BEVACIZUMAB, method_input.current.date) is None:
        caveats.append("Assumes no bevacizumab, which the history does not rule out.")
    return caveats


def _list_measurements(diffusion: RimDiffusion, b_value: float | None) -> tuple[Measurement, ...]:
    measurements = []
    for key, region, summary, adc, fa in (
        ("rim", "Rim, mean", np.mean, diffusion.rim_adc, diffusion.rim_fa),
        ("centre", "Centre, mean", np.mean, diffusion.centre_adc, diffusion.centre_fa),
        (
            "white_matter",
            "Opposite white matter, median",
            np.median,
            diffusion.white_adc,
            diffusion.white_fa,
        ),
    ):
        if adc.size:
            value = float(summary(adc))
            measurements.append(
                Measurement(f"{key}_adc_mm2_s", f"{region} ADC", value, ADC_UNIT, 1000)
            )
        if fa.size:
            measurements.append(Measurement(f"{key}_fa", f"{region} FA", float(summary(fa))))
    measurements.append(Measurement("rim_volume_ml", "Rim volume", diffusion.rim_ml, "mL"))
    if b_value:
        measurements.append(Measurement("b_value_s_mm2", "b value", b_value, "s/mm²"))
    return tuple(measurements)


METHOD = Method(
    "diffusion-rule",
    "ADC and FA of the enhancing rim",
    CITATION,
    ("psp-ttp", "necrosis"),
    InputRequirements(
        (Role.ADC,), (Role.FA, Role.T1C, Role.T1), rois=(RoiKind.CORE,), template=True
    ),
    extract_features,
    None,
    eligibility=IRRADIATED_GLIOMA,
    sort_order=60,
)
