"""Apply the rCBV thresholds to one lesion, or abstain with the reason."""

from radiogui.analysis.methods.interface import Extraction, RuleVerdict
from radiogui.analysis.methods.perfusion_rule import plots
from radiogui.analysis.perfusion.lesion import LesionPerfusion, list_measurements, sample_lesion
from radiogui.analysis.perfusion.white_matter import normalise_cbv, select_white_matter
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.core.history import Therapy
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.perfusion import HIGH_RCBV, LOW_RCBV, PerfusionError, PerfusionMaps
from radiogui.core.questions import INDETERMINATE
from radiogui.core.records import Role
from radiogui.core.results import Measurement, Provenance
from radiogui.core.volume import Mask

PROVENANCE = Provenance(
    "Published rCBV thresholds",
    "1",
    "Thresholds from 47 patients with treated glioblastoma (Iv et al., AJNR 2019).",
    "Not validated as applied here. Across studies with their own cut-offs, DSC perfusion has a "
    "pooled sensitivity of 0.84 and specificity of 0.78 in treated glioma (Fu et al., 2022).",
)
_MAX_HIGH_FRACTION = 0.1  # of a core, with necrosis, that may lean to treatment effect


def apply_perfusion_rule(method_input: MethodInput) -> Extraction:
    """Return the measurements, plots and verdict for the current visit of ``method_input``."""
    timepoint = method_input.current
    enhancing = _find_enhancing_region(timepoint)
    try:
        maps = timepoint.perfusion or _normalise_scanner_map(method_input)
        if enhancing and not enhancing.voxel_count:
            raise PerfusionError("No part of the core enhances; the rule is for enhancing tissue.")
        lesion = sample_lesion(maps.rcbv, enhancing or timepoint.rois[RoiKind.CORE])
    except PerfusionError as error:
        abstention = RuleVerdict(INDETERMINATE, str(error), PROVENANCE)
        return Extraction.from_features({}, abstention_reason=str(error), rule_verdict=abstention)

    region_name = "enhancing part" if enhancing else "core"
    measurements = list_measurements(lesion, region_name, maps.dsc)
    if maps.dsc:
        motion_mm = maps.dsc.max_displacement_mm
        measurements.append(
            Measurement("head_motion_mm", "Head motion, corrected", motion_mm, "mm")
        )
    on_bevacizumab = method_input.history.is_on_bevacizumab(timepoint.date)
    figures = (
        [plots.build_time_curve_plot(maps.dsc, lesion.voxels, maps.reference)] if maps.dsc else []
    )
    if not on_bevacizumab:  # the position among the thresholds would imply a verdict
        figures.append(plots.build_distribution_plot(lesion))
    return Extraction.from_features(
        {measurement.key: measurement.value for measurement in measurements},
        measurements=tuple(measurements),
        plots=tuple(figures),
        caveats=tuple(_list_caveats(method_input, maps, lesion, bool(enhancing))),
        abstention_reason="Bevacizumab lowers both enhancement and rCBV." * on_bevacizumab,
        rule_verdict=_compare_with_thresholds(lesion, region_name, bool(enhancing)),
    )


def _find_enhancing_region(timepoint: Timepoint) -> Mask | None:
    if RoiKind.ENHANCING in timepoint.rois or Role.T1C not in timepoint.volumes:
        return timepoint.rois.get(RoiKind.ENHANCING)
    return segment_enhancing_region(timepoint.rois[RoiKind.CORE], timepoint.volumes)


def _normalise_scanner_map(method_input: MethodInput) -> PerfusionMaps:
    """Normalise the rCBV of an input that was not built from a case."""
    timepoint = method_input.current
    if not (cbv := timepoint.volumes.get(Role.RCBV)):
        raise PerfusionError("There is no usable rCBV map.")
    lesions = list(timepoint.rois.values())
    reference = select_white_matter(cbv, lesions, method_input.template, timepoint.to_template)
    return PerfusionMaps(normalise_cbv(cbv, reference), reference)


def _compare_with_thresholds(
    lesion: LesionPerfusion, region_name: str, is_enhancing: bool
) -> RuleVerdict:
    mean_rcbv = round(float(lesion.values.mean()), 2)  # compared as it is printed
    high_fraction = lesion.burden_fractions[-1]
    if mean_rcbv > HIGH_RCBV:
        verdict, position = "tumour", f"above {HIGH_RCBV}"
    elif mean_rcbv < LOW_RCBV:
        verdict, position = "treatment-effect", f"below {LOW_RCBV}"
    else:
        verdict, position = INDETERMINATE, f"between {LOW_RCBV} and {HIGH_RCBV}"
    reason = (
        f"The mean rCBV of the {region_name}, {mean_rcbv:.2f}, is {position}; "
        f"{high_fraction:.0%} of its volume is above {HIGH_RCBV}."
    )
    if mean_rcbv < LOW_RCBV and not is_enhancing and high_fraction > _MAX_HIGH_FRACTION:
        verdict = INDETERMINATE
        reason += " Without a T1c, necrosis in the core may be what lowers the mean."
    return RuleVerdict(verdict, reason, PROVENANCE)


def _list_caveats(
    method_input: MethodInput, maps: PerfusionMaps, lesion: LesionPerfusion, is_enhancing: bool
) -> list[str]:
    history, date = method_input.history, method_input.current.date
    origin = "placed by the reader" if maps.is_manual else "selected automatically"
    caveats = {
        "rCBV cut-offs vary with site and software, and do not separate pseudoprogression from "
        "radiation necrosis.": True,
        f"Normalised to {maps.reference.volume_ml:.1f} mL of white matter, {origin}.": True,
        "The scanner's map is used as it is: whether it is corrected for leakage is unknown.": (
            not maps.dsc
        ),
        f"{lesion.vessel_ml:.2f} mL of large vessels is left out.": lesion.vessel_ml > 0,
        "With no T1c or enhancing ROI, the whole core is measured.": not is_enhancing,
        "Assumes no bevacizumab, which the history does not rule out.": (
            history.has_received(Therapy.BEVACIZUMAB, date) is None
        ),
    }
    return [caveat for caveat, applies in caveats.items() if applies]
