"""Define the thresholds and results of dynamic susceptibility contrast (DSC) perfusion analysis."""

from dataclasses import dataclass, replace

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.volume import Mask, Volume

MIN_VOLUME_COUNT = 20  # of a DSC series
REFERENCE_RADIUS_MM = 7.0  # of the white matter sphere that the reader places
RCBV_WINDOW = (0, 6)  # for display, in multiples of white matter
LOW_RCBV, HIGH_RCBV = 1.0, 1.75  # fractional tumour burden: Iv et al., AJNR 2019;40:1649
BURDEN_CLASSES = (  # JSON key and label
    ("low", f"below {LOW_RCBV}"),
    ("middle", f"{LOW_RCBV} to {HIGH_RCBV}"),
    ("high", f"above {HIGH_RCBV}"),
)


def classify_burden(rcbv: np.ndarray) -> np.ndarray:
    """Return the index in `BURDEN_CLASSES` of each value of ``rcbv``; 0 for NaN."""
    return (rcbv >= LOW_RCBV).astype(int) + (rcbv > HIGH_RCBV)


class PerfusionError(InputError):
    """Raised when a DSC series has no usable bolus, or an rCBV map no usable reference region."""


@dataclass(frozen=True)
class Bolus:
    """Locate the bolus in a DSC series. Each index counts volumes from 0."""

    steady_state_index: int  # first volume of the baseline
    arrival_index: int  # first volume after the baseline
    peak_index: int
    recovery_index: int  # first of the final volumes, whose mean is the post-bolus signal
    width_volumes: float  # of the first pass, at half height
    signal_drop: float  # of the whole brain at the peak, as a fraction of the baseline


@dataclass(frozen=True, eq=False)
class DscAnalysis:
    """Hold the maps of one DSC series, in the frame of its first volume.

    They share one grid, and are NaN outside the brain and where the baseline signal is lost.
    """

    cbv: Volume  # leakage-corrected, in arbitrary units
    recovery_percent: Volume
    relative_signal: Volume  # (i, j, k, volume): motion-corrected signal over its baseline
    bolus: Bolus
    max_displacement_mm: float  # mean over the brain, in the volume that moved most
    volume_interval_s: float  # 0 if unknown


@dataclass(frozen=True, eq=False)
class PerfusionMaps:
    """Hold a visit's normalised rCBV, with its source and its reference region, on one grid."""

    rcbv: Volume  # over the median of `reference`; NaN where unmeasured
    reference: Mask
    is_manual: bool = False  # the reader placed `reference`
    dsc: DscAnalysis | None = None  # None for a scanner's map

    def apply_transform(self, matrix: np.ndarray) -> PerfusionMaps:
        """Return the maps in another frame, given the 4 x 4 ``matrix`` that leads to it."""
        dsc = self.dsc and replace(
            self.dsc,
            cbv=self.dsc.cbv.apply_transform(matrix),
            recovery_percent=self.dsc.recovery_percent.apply_transform(matrix),
            relative_signal=self.dsc.relative_signal.apply_transform(matrix),
        )
        rcbv, reference = self.rcbv.apply_transform(matrix), self.reference.apply_transform(matrix)
        return PerfusionMaps(rcbv, reference, self.is_manual, dsc)
