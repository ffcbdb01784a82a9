"""Measure a lesion's rCBV, fractional tumour burden and signal recovery."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import compute_covered_fraction, compute_occupancy
from radiogui.analysis.perfusion.dsc import compute_recovery_percent
from radiogui.core.perfusion import BURDEN_CLASSES, DscAnalysis, PerfusionError, classify_burden
from radiogui.core.results import Measurement
from radiogui.core.volume import Mask, Volume

RCBV_UNIT = "× white matter"
_MIN_VOXEL_COUNT = 8
_PURE_FRACTION = 0.75  # of a voxel, inside the region
_MIN_PURE_SHARE = 0.25  # of the region's volume
_MAX_UNMEASURED_FRACTION = 0.25
_MIN_COVERED_FRACTION = 0.9
_MARGIN_MM = 6
_VESSEL_RCBV = 6
_VESSEL_OVER_MEDIAN = 3
_VESSEL_DIAMETER_MM = 6  # a structure of high rCBV that is wider is a nodule


@dataclass(frozen=True, eq=False)
class LesionPerfusion:
    rcbv: Volume  # cropped to the region, and NaN where unmeasured or in a large vessel
    voxels: Mask  # those that were measured, on the grid of `rcbv`
    vessel_ml: float

    @property
    def values(self) -> np.ndarray:
        return self.rcbv.data[self.voxels.data].astype(float)

    @property
    def burden_fractions(self) -> np.ndarray:
        """The fraction of the voxels in each of `BURDEN_CLASSES`."""
        counts = np.bincount(classify_burden(self.values), minlength=3)
        return counts / counts.sum()


def sample_lesion(rcbv: Volume, region: Mask) -> LesionPerfusion:
    """Select the voxels of the normalised map ``rcbv`` that represent ``region``.

    Large vessels and voxels that mostly hold other tissue are excluded. Raises `PerfusionError`
    if the region is outside the map, too small for its voxels, or has lost its signal.
    """
    if (covered := compute_covered_fraction(region, rcbv.grid)) < _MIN_COVERED_FRACTION:
        raise PerfusionError(f"The perfusion images cover only {covered:.0%} of the lesion.")
    rcbv = rcbv.crop(
        rcbv.grid.compute_bounding_box(region.crop_to_content().grid.corners, _MARGIN_MM)
    )
    fractions, measured = compute_occupancy(region, rcbv.grid).data, np.isfinite(rcbv.data)
    unmeasured = float(fractions[~measured].sum() / max(fractions.sum(), 1e-6))
    if unmeasured > _MAX_UNMEASURED_FRACTION:
        raise PerfusionError(
            f"The perfusion signal is lost in {unmeasured:.0%} of the lesion, as it is near "
            "blood products, metal or the skull base."
        )
    min_count = max(_MIN_VOXEL_COUNT, _MIN_PURE_SHARE * fractions.sum())
    candidates = (measured & (fractions >= threshold) for threshold in (_PURE_FRACTION, 0.5))
    inside = next((voxels for voxels in candidates if voxels.sum() >= min_count), None)
    if inside is None:
        voxel_size = " × ".join(f"{side:.2g}" for side in rcbv.grid.spacing_mm)
        raise PerfusionError(
            f"The lesion is too small or thin for perfusion voxels of {voxel_size} mm."
        )
    vessels = _find_vessels(rcbv, float(np.median(rcbv.data[inside])))
    return LesionPerfusion(
        Volume(np.where(vessels, np.float32(np.nan), rcbv.data), rcbv.grid),
        Mask(inside & ~vessels, rcbv.grid),
        Mask(inside & vessels, rcbv.grid).volume_ml,
    )


def compute_mean_curve(dsc: DscAnalysis, voxels: Mask) -> np.ndarray:
    """Return the mean signal of ``voxels`` over its baseline, per volume of ``dsc``.

    ``voxels`` must lie on the lattice of ``dsc`` and be measured there.
    """
    indices = np.rint(dsc.cbv.grid.to_index(voxels.points)).astype(int)
    return dsc.relative_signal.data[*indices.T].mean(axis=0, dtype=float)


def list_measurements(
    lesion: LesionPerfusion, region_name: str, dsc: DscAnalysis | None
) -> list[Measurement]:
    """List the mean rCBV, the tumour burden and, with ``dsc``, the signal recovery."""
    mean_rcbv = float(lesion.values.mean())
    measurements = [
        Measurement("rcbv_mean_ratio", f"rCBV, mean of the {region_name}", mean_rcbv, RCBV_UNIT)
    ]
    for (key, label), fraction in zip(
        BURDEN_CLASSES, lesion.burden_fractions.tolist(), strict=True
    ):
        measurements.append(
            Measurement(
                f"tumour_burden_{key}_percent",
                f"Volume with rCBV {label}",
                round(100 * fraction, 1),
                "%",
            )
        )
    if dsc:
        curve = compute_mean_curve(dsc, lesion.voxels)
        if np.isfinite(recovery := float(compute_recovery_percent(curve, dsc.bolus))):
            measurements.append(
                Measurement("signal_recovery_percent", "Signal recovery", recovery, "%")
            )
    return measurements


def _find_vessels(rcbv: Volume, lesion_median: float) -> np.ndarray:
    """Flag structures that are both thin within the slice and far above the lesion's rCBV."""
    high = rcbv.data > max(_VESSEL_RCBV, _VESSEL_OVER_MEDIAN * lesion_median)
    sides = np.ceil(_VESSEL_DIAMETER_MM / rcbv.grid.spacing_mm - 0.1).astype(int)
    sides[2] = 1
    nodules = ndimage.binary_opening(high, np.ones(sides, bool))
    return high & ~ndimage.binary_propagation(nodules, mask=high)
