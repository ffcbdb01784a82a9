"""Train on or export a stored cohort. Slow imports are deferred to the job's thread."""

from dataclasses import dataclass
from pathlib import Path

from radiogui.analysis.methods.registry import METHODS, list_methods
from radiogui.core.card import SummarySheet
from radiogui.core.cohort import Cohort
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress
from radiogui.core.questions import QUESTIONS


@dataclass(frozen=True)
class TrainingChoices:
    variants: dict[str, list[str]]  # mutually exclusive names, by the parameter they set
    min_class_size: int  # patients per diagnosis


@dataclass(frozen=True)
class TrainingRequest:
    cohort: Cohort
    method: str
    name: str = ""
    variant: str = ""
    permutation_test: bool = True
    as_published: bool = False


@dataclass(frozen=True)
class CohortJobResult:
    summary: str
    usable: bool
    warnings: tuple[str, ...]  # includes one for each excluded patient
    sheet: SummarySheet | None = None  # of the new classifier


def get_trainable_methods(question: str) -> dict[str, str]:
    """Return the titles of the trainable methods of ``question``, by method name."""
    return {
        method.name: method.title for method in list_methods(question) if method.build_estimator
    }


def get_training_choices(method: str) -> TrainingChoices:
    from radiogui.analysis.learning.training import MIN_TRAINING_PATIENTS

    create_estimator = METHODS[method].build_estimator
    assert create_estimator is not None
    choices: dict[str, list[str]] = {}
    for name, (parameter, _) in getattr(create_estimator(()), "variants", {}).items():
        choices.setdefault(parameter, []).append(name)
    return TrainingChoices(choices, MIN_TRAINING_PATIENTS)


def train_and_add_classifier(request: TrainingRequest, progress: Progress) -> CohortJobResult:
    """Train and validate a classifier, and add it to the library."""
    from radiogui.model.classification import library
    from radiogui.model.classification.training import TrainingOptions, train_cohort

    permutations = None if request.permutation_test else 0
    options = TrainingOptions(request.name, request.variant, permutations, request.as_published)
    trained = train_cohort(request.cohort, request.method, options, progress)
    progress(1, "Saving the classifier")  # last cancellation point before the library changes
    entry, card = library.add_classifier(trained.classifier), trained.classifier.card
    if not card.better_than_chance:
        usage_note = "It cannot be told from chance, so it gives no verdicts."
    elif entry.in_use:
        patients = "synthetic patients only" if card.synthetic else "every patient"
        usage_note = f"The {QUESTIONS[card.question].short_title} panel now uses it for {patients}."
    else:
        usage_note = entry.problem
    summary = (
        f"Saved in the library, with a nested AUC of {card.performance.auc.text}. {usage_note}"
    )
    return CohortJobResult(
        summary, card.better_than_chance and entry.in_use, trained.warnings, trained.sheet
    )


def export_features(cohort: Cohort, method: str, path: Path, progress: Progress) -> CohortJobResult:
    from radiogui.io.tables.feature_table import write_features
    from radiogui.model.cohort.extraction import extract_cohort

    dataset = extract_cohort(cohort, method, cohort.question, progress)
    if not dataset.patients:
        raise InputError(
            " ".join(("No patient could be measured.", *dataset.exclusion_reasons[:1]))
        )
    write_features(dataset, path)
    summary = f"Wrote {len(dataset.patients)} of {len(cohort.members)} rows to {path}."
    return CohortJobResult(
        summary, not dataset.exclusion_reasons, (*dataset.exclusion_reasons, *dataset.notes)
    )
