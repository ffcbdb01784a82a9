"""Measure a lesion's ADC and rCBV for the follow-up and the report."""

import numpy as np

from radiogui.analysis.perfusion.lesion import RCBV_UNIT, list_measurements, sample_lesion
from radiogui.analysis.response.map_values import compute_hot_spot, compute_roi_median
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.perfusion import HIGH_RCBV, PerfusionError
from radiogui.core.records import Role
from radiogui.core.results import ADC_UNIT, Measurement
from radiogui.core.volume import Volume

ADC_KEY = "adc_median_mm2_s"
MAP_TRENDS = {  # title, unit and scale factor, by measurement key
    ADC_KEY: ("Median ADC", "10⁻³ mm²/s", 1000),
    "rcbv_mean_ratio": ("Mean rCBV", RCBV_UNIT, 1),
    "tumour_burden_high_percent": (f"Volume with rCBV above {HIGH_RCBV}", "%", 1),
    "signal_recovery_percent": ("Signal recovery", "%", 1),
}


def _measure_solid_region(timepoint: Timepoint, image: Volume) -> tuple[RoiKind, str, float] | None:
    """Return the kind, name and median of the first ROI in which ``image`` has values.

    Necrosis raises ADC and lowers rCBV, so the enhancing ROI is preferred to the core.
    """
    names = {RoiKind.ENHANCING: "enhancing part", RoiKind.CORE: "core"}
    if RoiKind.CORE not in timepoint.rois:  # a non-enhancing glioma
        names = {RoiKind.WHOLE: "whole lesion"}
    for kind, name in names.items():
        region = timepoint.rois.get(kind)
        if (
            region
            and region.voxel_count
            and (median := compute_roi_median(image, region)) is not None
        ):
            return kind, name, median
    return None


def mask_failed_fits(adc: Volume) -> Volume:
    """Return `adc` with NaN in place of 0, which scanners write where the fit failed."""
    return Volume(np.where(adc.data > 0, adc.data, np.float32(np.nan)), adc.grid)


def measure_adc(timepoint: Timepoint, notes: list[str]) -> tuple[list[Measurement], RoiKind | None]:
    """Return the median ADC and the kind of ROI measured. Append any failure to ``notes``."""
    if not (adc := timepoint.volumes.get(Role.ADC)):
        return [], None
    if not (solid := _measure_solid_region(timepoint, mask_failed_fits(adc))):
        notes.append("The ADC does not cover the lesion, has no values there, or is too coarse.")
        return [], None
    kind, name, median = solid
    return [Measurement(ADC_KEY, f"ADC, median of the {name}", median, ADC_UNIT, 1000)], kind


def measure_rcbv(timepoint: Timepoint, notes: list[str]) -> list[Measurement]:
    """Return rCBV, tumour burden and signal recovery. Append any failure to ``notes``."""
    if not (maps := timepoint.perfusion):
        return []
    if not (solid := _measure_solid_region(timepoint, maps.rcbv)):
        notes.append("The rCBV does not cover the lesion, has no values there, or is too coarse.")
        return []
    kind, name, median = solid
    region = timepoint.rois[kind]
    measurements = [
        Measurement("rcbv_median_ratio", f"rCBV, median of the {name}", median, RCBV_UNIT)
    ]
    try:
        lesion = sample_lesion(maps.rcbv, region)
        rcbv, statistics = lesion.rcbv, list_measurements(lesion, name, maps.dsc)
    except PerfusionError as error:
        rcbv, statistics = maps.rcbv, []
        notes.append(f"The tumour burden was not measured. {error}")
    if (peak := compute_hot_spot(rcbv, region)) is not None:
        measurements.append(Measurement("rcbv_hot_spot_ratio", "rCBV, hot spot", peak, RCBV_UNIT))
    return measurements + statistics
