"""Define the categories, signs and lesion sizes of response assessment."""

from dataclasses import dataclass
from enum import StrEnum


class ResponseCategory(StrEnum):
    """A response category. Each value is its display text."""

    UNKNOWN = "Unknown"
    BASELINE = "Baseline"
    COMPLETE = "Complete response"
    PRELIMINARY_COMPLETE = "Preliminary complete response"
    PARTIAL = "Partial response"
    PRELIMINARY_PARTIAL = "Preliminary partial response"
    MINOR = "Minor response"
    PRELIMINARY_MINOR = "Preliminary minor response"
    STABLE = "Stable disease"
    PSEUDOPROGRESSION = "Pseudoprogression"
    NOT_EVALUABLE = "Not evaluable"
    EQUIVOCAL = "Equivocal growth"
    PRELIMINARY_PROGRESSION = "Preliminary progression"
    UNTIMED_PROGRESSION = "Progression or pseudoprogression"
    PROGRESSION_OR_RADIATION = "Progression or radiation effect"
    PROGRESSION = "Progression"


TRUNCATION_NOTE = (
    "Not evaluable: the lesion reaches the edge of the scanned volume, so it may be larger "
    "than measured."
)
BT_RADS = {
    "0": "baseline, or cannot be scored",
    "1a": "better",
    "1b": "better, perhaps from medication",
    "2": "unchanged",
    "3a": "worse, treatment effect favoured",
    "3b": "worse, indeterminate",
    "3c": "worse, tumour favoured",
    "4": "highly suspicious for tumour",
}


@dataclass(frozen=True)
class ClinicalSigns:
    """The reader's findings at a visit that are not derived from measurements."""

    non_target_worse: bool = False
    clinical_decline: bool = False
    pathology_tumour: bool = False
    growth_equivocal: bool = False  # the reader reviewed the growth and found it not unequivocal
    new_enhancement: bool = False  # in a non-enhancing glioma


@dataclass(frozen=True)
class LesionSize:
    """The size of a lesion's measured ROI, less any cavity. All zero for an absent lesion."""

    longest_mm: float = 0
    perpendicular_mm: float = 0
    volume_ml: float = 0
    slice_count: int = 0  # slices that contain the ROI
    slice_mm: float = 0
    enhancing_ml: float | None = None  # None if it could not be measured
    truncated: bool = False  # not wholly inside the scanned volume: the values are lower bounds

    @property
    def present(self) -> bool:
        return self.slice_count > 0


@dataclass(frozen=True)
class SavedSize:
    """A measured size, saved for use when the images are not open."""

    digest: str  # of the ROIs and edited diameters that were measured
    size: LesionSize
