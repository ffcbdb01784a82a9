"""Train and evaluate classifiers, for both the GUI and the command line."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from radiogui.analysis.learning.card_sheets import build_evaluation_sheet
from radiogui.analysis.learning.classifier import Classifier
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.methods.interface import Method
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.card import MIN_LIKELIHOOD_RATIOS, Performance, SummarySheet
from radiogui.core.cohort import Cohort
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.text import normalise_text
from radiogui.io.storage.classifier_file import compute_classifier_digest, write_classifier
from radiogui.io.tables.feature_table import match_feature_names, read_features, write_features
from radiogui.io.tables.reader import read_table
from radiogui.model.classification.library import check_panel_compatibility, describe_classifier

if TYPE_CHECKING:
    from radiogui.analysis.learning.learner import Learner

TRAINABLE_METHODS = tuple(name for name, method in METHODS.items() if method.build_estimator)
_EXTRACTION_FRACTION = 0.5  # of the progress of a job that starts from scans


@dataclass(frozen=True)
class TrainingOptions:
    name: str = ""  # shown on every result; by default the method's title
    variant: str = ""
    permutations: int | None = None  # None for the learner's own number; 0 for no test
    as_published: bool = False  # also run the paper's protocol, to show its optimism
    scheduler: str | None = None  # a Dask cluster to extract on
    min_ratios: tuple[float, float] = MIN_LIKELIHOOD_RATIOS
    source: str = ""  # a sentence on where the patients came from
    limits: tuple[str, ...] = ()  # sentences to print with every result
    notes: tuple[str, ...] = ()  # sentences for the card


@dataclass(frozen=True)
class TrainingResult:
    classifier: Classifier
    sheet: SummarySheet
    warnings: tuple[str, ...]  # these name patients, so they are shown and never stored
    dataset: Dataset

    def save(self, classifier_path: Path, features_path: Path | None = None) -> None:
        """Write the classifier and, if `features_path` is given, its training features as CSV."""
        write_classifier(self.classifier, classifier_path)
        if features_path:
            write_features(self.dataset, features_path)


@dataclass(frozen=True)
class EvaluationResult:
    performance: Performance
    sheet: SummarySheet
    warnings: tuple[str, ...]
    synthetic: bool  # True if any patient is synthetic


def train_cohort(
    table: Cohort | Path,
    method: str,
    options: TrainingOptions,
    progress: Progress = ignore_progress,
) -> TrainingResult:
    """Extract features from the scans and masks of the cohort ``table``, and train on them."""
    from radiogui.model.cohort.extraction import extract_cohort

    question = _require_trainable_method(method).questions[0]
    _create_learner(method, (), options.variant)  # validates the variant before extraction
    extraction_progress = scale_progress(progress, 0, _EXTRACTION_FRACTION)
    dataset = extract_cohort(
        table, method, question, extraction_progress, scheduler=options.scheduler
    )
    return train_dataset(
        dataset, method, options, scale_progress(progress, _EXTRACTION_FRACTION, 1)
    )


def train_table(
    table: Path,
    label: str,
    id_column: str | None,
    method: str | None,
    options: TrainingOptions,
    progress: Progress = ignore_progress,
) -> TrainingResult:
    """Train on a feature table with the learner of ``method``, or else the tabular one."""
    if method and not _require_trainable_method(method).list_feature_names():
        raise InputError(f"The {method} method learns from images, so it needs a cohort table.")
    dataset = read_features(table, label, id_column)
    feature_method = None
    for candidate in (METHODS[name] for name in (method, *TRAINABLE_METHODS) if name):
        expected = candidate.list_feature_names()
        if set(names := match_feature_names(dataset.names, expected)) <= set(expected):
            feature_method, dataset = candidate, replace(dataset, names=names)
            break
    # Labels such as "low" and "high" map to a question only with its method's features.
    question = (
        dataset.question if feature_method and dataset.question in feature_method.questions else ""
    )
    dataset = replace(
        dataset, method=feature_method.name if feature_method else "", question=question
    )
    options = replace(options, source=options.source or "From a table of ready features.")
    return train_dataset(dataset, method, options, progress)


def train_dataset(
    dataset: Dataset,
    learner_method: str | None,
    options: TrainingOptions,
    progress: Progress = ignore_progress,
) -> TrainingResult:
    """Train on ``dataset`` with the learner of ``learner_method``; None for the tabular one."""
    from radiogui.analysis.learning.training import train_classifier

    learner = _create_learner(learner_method, dataset.names, options.variant)
    classifier, warnings = train_classifier(
        learner, dataset, options.permutations, options.as_published, progress, options.min_ratios
    )
    method = METHODS.get(dataset.method)
    card = replace(
        classifier.card,
        name=options.name or (method.title if method else "Table classifier"),
        method_revision=method.revision if method else 0,
        source=options.source,
        preprocessing=_describe_preprocessing(method, len(dataset.names)),
        limitations=options.limits,
        notes=options.notes,
    )
    classifier = replace(classifier, card=card)
    classifier = replace(classifier, digest=compute_classifier_digest(classifier))
    return TrainingResult(classifier, describe_classifier(classifier), tuple(warnings), dataset)


def evaluate_cohort(
    classifier: Classifier,
    table: Cohort | Path,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
) -> EvaluationResult:
    from radiogui.model.cohort.extraction import extract_cohort

    card = classifier.card
    if problem := check_panel_compatibility(card):
        raise InputError(f"{problem} Evaluate it on a table of features, naming the label column.")
    dataset = extract_cohort(
        table, card.method, card.question, progress, classifier.columns, scheduler
    )
    return evaluate_dataset(classifier, dataset)


def list_label_columns(classifier: Classifier, table: Path) -> list[str] | None:
    """List the candidate label columns, most likely first; None for a cohort table."""
    try:  # the first feature selects the sheet of a workbook that has several
        parsed = read_table(table, classifier.columns[:1])
    except InputError as error:
        with suppress(InputError):
            read_table(table, ("patient", "path"))
            return None
        raise error
    features = set(match_feature_names(classifier.columns, parsed.header))
    distinct_counts = {
        title: len({normalise_text(row.cells[index]) for row in parsed.rows} - {""})
        for index, title in enumerate(parsed.header)
        if title and title not in features
    }
    return sorted(
        distinct_counts,
        key=lambda title: (normalise_text(title) != "label", distinct_counts[title] != 2),
    )


def evaluate_table(
    classifier: Classifier, table: Path, label: str, id_column: str | None = None
) -> EvaluationResult:
    dataset = read_features(table, label, id_column, classifier.card.classes)
    names = match_feature_names(dataset.names, classifier.columns)
    return evaluate_dataset(classifier, replace(dataset, names=names))


def evaluate_dataset(classifier: Classifier, dataset: Dataset) -> EvaluationResult:
    from radiogui.analysis.learning.training import evaluate_classifier

    real_indices = sorted(dataset.real_rows) if dataset.synthetic else range(len(dataset.patients))
    if classifier.card.synthetic and real_indices:
        raise InputError(
            "This classifier was trained on synthetic phantoms, and is never used on real "
            f"patients, such as {dataset.patients[real_indices[0]]}."
        )
    performance, overlap_count, warnings = evaluate_classifier(classifier, dataset)
    sheet = build_evaluation_sheet(
        classifier.card,
        performance,
        dataset.synthetic,
        len(dataset.exclusion_reasons),
        overlap_count,
    )
    return EvaluationResult(performance, sheet, tuple(warnings), dataset.synthetic)


def _create_learner(method: str | None, names: tuple[str, ...], variant: str) -> Learner:
    from radiogui.analysis.learning.tabular import TabularClassifier

    if estimator := method and _require_trainable_method(method).build_estimator:
        return estimator(names, variant)
    if variant:
        raise InputError("A variant belongs to a method's learner; name the method too.")
    return TabularClassifier()


def _require_trainable_method(method: str) -> Method:
    if method not in TRAINABLE_METHODS:
        raise InputError(
            f"{method} is not a method that can be trained: {', '.join(TRAINABLE_METHODS)}."
        )
    return METHODS[method]


def _describe_preprocessing(method: Method | None, column_count: int) -> str:
    if method is None:
        return f"Unknown: the table's {column_count:,} columns were taken as they were."
    roles = ", ".join(
        role.label for role in method.requirements.roles + method.requirements.optional_roles
    )
    images = f" Images ({roles}) are registered rigidly within each visit." if roles else ""
    return (
        f"{column_count:,} values as the {method.name} method computes them, revision "
        f"{method.revision} ({method.citation}).{images}"
    )
