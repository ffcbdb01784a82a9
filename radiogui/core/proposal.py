"""Define the records of automatic lesion detection that are saved with a case."""

from dataclasses import dataclass
from enum import StrEnum


class Review(StrEnum):
    """The review status of a detected ROI."""

    PENDING = "unreviewed"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"


@dataclass(frozen=True)
class Proposal:
    """The description of one detected lesion at one visit. Its masks are ROIs of the case."""

    location: str  # such as "left parietal lobe"
    longest_mm: float
    clear_priors: tuple[str, ...] = ()  # UIDs of earlier visits with no enhancement at its position


@dataclass(frozen=True)
class DetectionRecord:
    """The outcome of detection at one visit."""

    input_digest: str  # detection is repeated once the current digest differs
    lesion_count: int = 0  # including those that the reader had outlined or rejected
    failure: str = ""  # why the visit cannot be searched
