"""Define a method's result for a lesion, with its evidence level and provenance."""

from dataclasses import dataclass, field
from enum import StrEnum

from radiogui.core.plots import Picture, Plot
from radiogui.core.questions import GENERIC_VERDICTS, INDETERMINATE, QUESTIONS, VERDICT_LABELS

ADC_UNIT = "×10⁻³ mm²/s"
CONTRIBUTION_PLOT_TITLE = "What drove the result"


class Evidence(StrEnum):
    """The evidence level behind a result, strongest first."""

    TRAINED = "trained"
    PUBLISHED_RULE = "published-rule"
    SYNTHETIC = "synthetic"
    NONE = "none"

    @property
    def label(self) -> str:
        return {
            "trained": "Trained on real patients",
            "published-rule": "Published group values, not a validated test",
            "synthetic": "Demonstration only: trained on phantoms",
            "none": "No evidence: measurements only",
        }[self.value]


@dataclass(frozen=True)
class Measurement:
    key: str  # in JSON; ends with the unit, as in `core_volume_ml`
    label: str
    value: float
    unit: str = ""
    display_scale: float = 1  # 1000 displays an ADC in 10⁻³ mm²/s, to match `unit`

    @property
    def text(self) -> str:
        scaled = self.value * self.display_scale
        return f"{scaled:{'.0f' if abs(scaled) >= 100 else '.3g'}} {self.unit}".strip()


@dataclass(frozen=True)
class Probability:
    """The probability of the likelier verdict, at equal prior odds."""

    verdict: str
    value: float
    interval: tuple[float, float]  # 95%

    @property
    def likelihood_ratio(self) -> float:
        return self.value / (1 - self.value)

    @property
    def text(self) -> str:
        low, high = (_format_percent(bound) for bound in self.interval)
        return (
            f"Probability of {VERDICT_LABELS[self.verdict]}: {_format_percent(self.value)} "
            f"(95% interval {low} to {high}), assuming equal prior odds. "
            f"Likelihood ratio {self.likelihood_ratio:.1f}."
        )


def _format_percent(fraction: float) -> str:
    return "over 99%" if fraction > 0.99 else "under 1%" if fraction < 0.01 else f"{fraction:.0%}"


@dataclass(frozen=True)
class Provenance:
    """A user-facing description of the classifier or rule behind a result."""

    name: str
    version: str
    cohort: str
    performance: str


@dataclass(frozen=True)
class Result:
    question: str
    method: str
    evidence: Evidence
    verdict: str
    reason: str  # explains the verdict or, without evidence, how to enable the method
    probability: Probability | None = None
    provenance: Provenance | None = None
    measurements: tuple[Measurement, ...] = ()
    caveats: tuple[str, ...] = ()  # the assumption, what was not considered or validated
    plots: tuple[Plot, ...] = field(default=(), repr=False)
    pictures: tuple[Picture, ...] = field(default=(), repr=False)

    @property
    def probabilities(self) -> dict[str, float] | None:
        """The probability of each of the two verdicts, or None if there is none."""
        if (likelier := self.probability) is None:
            return None
        verdicts = self._get_verdict_pair(likelier.verdict)
        return {
            v: likelier.value if v == likelier.verdict else 1 - likelier.value for v in verdicts
        }

    @property
    def class_index(self) -> int | None:
        """The verdict's class, 0 or 1, in the order of the question's; None without a verdict."""
        verdicts = self._get_verdict_pair(self.verdict)
        return verdicts.index(self.verdict) if self.verdict in verdicts else None

    def _get_verdict_pair(self, verdict: str) -> tuple[str, str]:
        verdicts = QUESTIONS[self.question].verdicts
        return verdicts if verdict in verdicts else GENERIC_VERDICTS

    @property
    def headline(self) -> str:
        if self.evidence is Evidence.NONE:
            return "No verdict"
        if self.verdict == INDETERMINATE:
            return "Indeterminate"
        verb = "Leans to" if self.evidence is Evidence.PUBLISHED_RULE else "Favours"
        return f"{verb} {VERDICT_LABELS[self.verdict]}"
