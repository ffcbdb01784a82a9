"""Define a classifier's model card: its training cohort and validated performance."""

import datetime as dt
from dataclasses import dataclass

from radiogui.core.plots import Plot
from radiogui.core.questions import VERDICT_LABELS

CLASSIFIER_SUFFIX = ".classifier"

# The likelihood ratio that each class needs for a verdict. Under 2 rarely changes a diagnosis.
MIN_LIKELIHOOD_RATIOS = (2.0, 2.0)


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @property
    def text(self) -> str:
        return f"{self.value:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"

    @property
    def percent(self) -> str:
        return f"{self.value:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


@dataclass(frozen=True)
class Performance:
    """Metrics on held-out patients. Class 1 is the positive class."""

    patient_count: int
    class_counts: tuple[int, int]  # patients of each class
    auc: Estimate
    sensitivity: Estimate  # these four use a probability threshold of 0.5
    specificity: Estimate
    accuracy: Estimate
    balanced_error: Estimate
    # For each true class, the fractions of correct, wrong and indeterminate verdicts.
    verdict_rates: tuple[tuple[float, float, float], tuple[float, float, float]]
    roc: tuple[tuple[float, float], ...]  # false-positive rate, sensitivity
    calibration: tuple[tuple[float, float], ...]  # predicted, observed; at equal prior odds


@dataclass(frozen=True)
class ConfoundChecks:
    """Tests of whether chance, volume or scanner could explain the performance."""

    permutation_count: int = 0
    permutation_p: float | None = None
    volume_auc: Estimate | None = None  # of the core's volume alone
    scanner_auc: Estimate | None = None  # of the scanner alone
    scanner_p: float | None = None
    stability: tuple[tuple[str, float], ...] = ()  # feature, fraction of folds that selected it
    published_protocol: str = ""
    published_auc: float | None = None  # optimistic: never on a patient's report

    @property
    def scanner_confounds(self) -> bool:
        return self.scanner_p is not None and self.scanner_p < 0.05


@dataclass(frozen=True)
class ModelCard:
    """A classifier's metadata, with no patient identifier, path or scan date."""

    name: str
    method: str  # the method that extracts its features; empty for a generic table
    method_revision: int
    question: str  # empty if its classes are not a question's verdicts
    classes: tuple[str, str]
    synthetic: bool
    created: dt.date
    software: str
    source: str  # where the cohort came from
    learner: str
    preprocessing: str
    validation: str
    performance: Performance
    checks: ConfoundChecks
    scanners: tuple[tuple[str, int, int], ...] = ()  # name, then the patient count of each class
    excluded_count: int = 0  # patients in the cohort who could not be used
    volume_range_ml: tuple[float, float] | None = None  # of the core; no verdict outside it
    min_likelihood_ratios: tuple[float, float] = MIN_LIKELIHOOD_RATIOS
    limitations: tuple[str, ...] = ()  # printed with every result
    notes: tuple[str, ...] = ()  # on the card only

    @property
    def class_labels(self) -> tuple[str, str]:
        first, second = (VERDICT_LABELS[c] if self.question else f"label {c}" for c in self.classes)
        return first, second

    @property
    def better_than_chance(self) -> bool:
        p = self.checks.permutation_p
        return self.performance.auc.low > 0.5 and (p is None or p <= 0.05)


@dataclass(frozen=True)
class SheetSection:
    heading: str
    rows: tuple[tuple[str, str], ...]  # label, text


@dataclass(frozen=True)
class SummarySheet:
    """A model card or evaluation as text and plots, for the GUI, the CLI and PDF export."""

    title: str
    subtitle: str
    warnings: tuple[str, ...]  # shown first, and prominently
    sections: tuple[SheetSection, ...]
    plots: tuple[Plot, ...]
