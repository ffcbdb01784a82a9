"""Compare and merge the DICOM attributes that identify a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

type Range = tuple[int, int]  # inclusive

UNBOUNDED: Range = (-9999, 9999)


@dataclass(frozen=True)
class PatientIdentity:
    """What one or more studies state about a person. An empty string is an unknown value."""

    id: str
    name: str  # without case or punctuation
    study: str = ""  # set if the ID and name are placeholders: the only study of this identity
    birth_date: str = ""  # ISO 8601
    sex: str = ""
    issuer: str = ""
    birth_years: Range = UNBOUNDED  # consistent with the stated ages
    undated_ages: Range = UNBOUNDED  # in years, from studies without a date

    def is_compatible(self, other: PatientIdentity) -> bool:
        """Return whether no value of ``other`` contradicts a value of this identity."""
        details = (
            (self.study, other.study),
            (self.birth_date, other.birth_date),
            (self.sex, other.sex),
            (self.issuer.casefold(), other.issuer.casefold()),
        )
        merged = self.merge_identity(other)
        return (
            (self.id, self.name) == (other.id, other.name)
            and all(first == second for first, second in details if first and second)
            and all(low <= high for low, high in (merged.birth_years, merged.undated_ages))
        )

    def is_same_person(self, other: PatientIdentity, namesakes: Sequence[PatientIdentity]) -> bool:
        """Return whether ``other`` is compatible, and neither could be another of ``namesakes``."""
        return self.is_compatible(other) and all(
            self.is_compatible(namesake) == other.is_compatible(namesake) for namesake in namesakes
        )

    def merge_identity(self, other: PatientIdentity) -> PatientIdentity:
        """Return this identity with its unknown values taken from the compatible ``other``."""
        return replace(
            self,
            study=self.study and other.study,
            birth_date=self.birth_date or other.birth_date,
            sex=self.sex or other.sex,
            issuer=self.issuer or other.issuer,
            birth_years=_intersect_ranges(self.birth_years, other.birth_years),
            undated_ages=_intersect_ranges(self.undated_ages, other.undated_ages),
        )


def _intersect_ranges(first: Range, second: Range) -> Range:
    return max(first[0], second[0]), min(first[1], second[1])
