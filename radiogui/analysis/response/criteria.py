"""The thresholds of RANO 2.0 and RANO-BM. A value exactly on a threshold meets it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from radiogui.core.history import History, Tumour
from radiogui.core.response import LesionSize

MIN_DIAMETER_MM = 10
MIN_GROWTH_MM = 5
MEASUREMENT_ERROR_MM = 3  # RANO-BM: a smaller change in a lesion under 10 mm is no change
CONFIRMATION_DAYS = 28
PSEUDOPROGRESSION_DAYS = 84
_EPSILON = 1e-9  # 1.4 * 3 is not 4.2 in binary


def meets_threshold(value: float, threshold: float) -> bool:
    return value >= threshold - _EPSILON


def compute_per_cent_change(current: float, reference: float) -> float:
    return 100 * (current - reference) / reference


def format_per_cent_change(change: float) -> str:
    """Format ``change`` rounded towards zero, so that 24.96% never shows as the 25% threshold."""
    tenths = math.floor(abs(change) * 10 + 10 * _EPSILON)
    return f"{'−' if change < 0 else '+'}{tenths / 10:g}%" if tenths else "0%"


def _pad_product(size: LesionSize, margin_mm: float) -> float:
    return (size.longest_mm + margin_mm) * (size.perpendicular_mm + margin_mm)


def _pad_volume(volume_ml: float, margin_mm: float) -> float:
    """Return the volume in mL of a sphere of ``volume_ml`` whose diameter gains ``margin_mm``."""
    if not margin_mm:
        return volume_ml
    return math.pi / 6000 * (math.cbrt(6000 * volume_ml / math.pi) + margin_mm) ** 3


@dataclass(frozen=True)
class ResponseCriteria:
    name: str
    tumour: Tumour
    burden_name: str
    unit: str
    padded_burden: Callable[[LesionSize, float], float]  # with that many mm added to each diameter
    max_targets: int
    min_perpendicular_mm: float
    progression_per_cent: float  # above the nadir
    response_per_cent: float  # below baseline
    minor_response_per_cent: float | None = None  # below baseline; non-enhancing glioma only

    @property
    def non_enhancing(self) -> bool:
        return self.minor_response_per_cent is not None

    @property
    def minimum_burden(self) -> float:
        """The burden of a 5 mm lesion: a smaller burden or increase is measurement error."""
        return self.padded_burden(LesionSize(), MIN_GROWTH_MM)

    def compute_burden(self, size: LesionSize) -> float:
        return self.padded_burden(size, 0)

    def is_evaluable(self, size: LesionSize) -> bool:
        """Test whether ``size`` gives the lesion's burden, and not only a lower bound of it."""
        needs_enhancing_volume = size.present and self is RANO_2_VOLUME
        return not (size.truncated or (needs_enhancing_volume and size.enhancing_ml is None))

    def is_measurable(self, size: LesionSize) -> bool:
        min_mm = max(MIN_DIAMETER_MM, 2 * size.slice_mm)
        min_short_mm = min_mm if self.tumour is Tumour.GLIOMA else self.min_perpendicular_mm
        is_large = meets_threshold(size.longest_mm, min_mm) and meets_threshold(
            size.perpendicular_mm, min_short_mm
        )
        return (
            is_large and size.slice_count >= 2 and self.compute_burden(size) >= self.minimum_burden
        )

    def has_grown(self, size: LesionSize, reference: LesionSize, margin_mm: float) -> bool:
        """Test whether the burden gained what ``margin_mm`` on each diameter would add."""
        return meets_threshold(self.compute_burden(size), self.padded_burden(reference, margin_mm))

    def exceeds_progression(self, burden: float, nadir_burden: float) -> bool:
        """Test whether ``burden`` is at least the progression percentage above the nadir."""
        return meets_threshold(burden, nadir_burden * (1 + self.progression_per_cent / 100))

    def counts_as_new(self, size: LesionSize) -> bool:
        return self.is_measurable(size) if self.tumour is Tumour.GLIOMA else size.present

    def format_burden(self, burden: float) -> str:
        decimals = {"mm²": 0, "mm": 1, "mL": 2}[self.unit]
        return f"{burden:.{decimals}f} {self.unit}"


# Wen et al., J Clin Oncol 2023;41:5187.
RANO_2 = ResponseCriteria(
    name="RANO 2.0",
    tumour=Tumour.GLIOMA,
    burden_name="product of diameters",
    unit="mm²",
    padded_burden=_pad_product,
    max_targets=3,
    min_perpendicular_mm=10,
    progression_per_cent=25,
    response_per_cent=50,
)
RANO_2_VOLUME = replace(
    RANO_2,
    name="RANO 2.0, by volume",
    burden_name="enhancing volume",
    unit="mL",
    padded_burden=lambda size, margin_mm: _pad_volume(size.enhancing_ml or 0, margin_mm),
    progression_per_cent=40,
    response_per_cent=65,
)
RANO_2_NON_ENHANCING = replace(
    RANO_2,
    name="RANO 2.0, non-enhancing",
    burden_name="product of T2/FLAIR diameters",
    minor_response_per_cent=25,
)
RANO_2_NON_ENHANCING_VOLUME = replace(
    RANO_2_VOLUME,
    name="RANO 2.0, non-enhancing, by volume",
    burden_name="T2/FLAIR volume",
    padded_burden=lambda size, margin_mm: _pad_volume(size.volume_ml, margin_mm),
    minor_response_per_cent=40,
)
# Lin et al., Lancet Oncol 2015;16:e270.
RANO_BM = ResponseCriteria(
    name="RANO-BM",
    tumour=Tumour.METASTASIS,
    burden_name="longest diameter",
    unit="mm",
    padded_burden=lambda size, margin_mm: size.longest_mm + margin_mm,
    max_targets=5,
    min_perpendicular_mm=5,
    progression_per_cent=20,
    response_per_cent=30,
)


def select_criteria(history: History, by_volume: bool = False) -> ResponseCriteria | None:
    """Select the criteria for ``history.tumour``, or None. An unknown tumour takes RANO 2.0."""
    if history.tumour is Tumour.METASTASIS:
        return RANO_BM
    if history.tumour not in (Tumour.GLIOMA, None):
        return None
    if history.non_enhancing:
        return RANO_2_NON_ENHANCING_VOLUME if by_volume else RANO_2_NON_ENHANCING
    return RANO_2_VOLUME if by_volume else RANO_2
