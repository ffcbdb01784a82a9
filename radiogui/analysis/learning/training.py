"""Train and validate a classifier on a dataset, and evaluate one on other patients."""

import datetime as dt
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from radiogui import __version__
from radiogui.analysis.learning import confound_checks
from radiogui.analysis.learning.calibration import NO_DECISION, Calibration, decide_classes
from radiogui.analysis.learning.classifier import Classifier, is_outside_volume_range
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.patient_groups import (
    compute_row_weights,
    count_patients_by_class,
    group_rows,
)
from radiogui.analysis.learning.performance import (
    FoldPrediction,
    average_by_patient,
    compute_performance,
)
from radiogui.analysis.learning.validation import (
    CV_ERROR_SCALE,
    FOLD_COUNT,
    compute_volume_range,
    cross_validate_nested,
    fit_model,
    impute_medians,
)
from radiogui.core.card import MIN_LIKELIHOOD_RATIOS, ConfoundChecks, ModelCard, Performance
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress, scale_progress

MIN_TRAINING_PATIENTS = 10  # per class: two in every test fold, and six in every inner fit
MIN_EVALUATION_PATIENTS = 3
MAX_TRAINING_ROWS = 10_000
MIN_PERMUTATIONS = 19  # fewer cannot reach a p of 0.05


def train_classifier(
    learner: Learner,
    dataset: Dataset,
    permutations: int | None = None,
    as_published: bool = False,
    progress: Progress = ignore_progress,
    min_likelihood_ratios: tuple[float, float] = MIN_LIKELIHOOD_RATIOS,
) -> tuple[Classifier, list[str]]:
    """Return the classifier, and warnings that may name patients and so are not on its card."""
    if permutations is None:
        permutations = MIN_PERMUTATIONS if learner.repeat_count == 1 else 39
    if permutations and permutations < MIN_PERMUTATIONS:
        raise InputError(
            f"A permutation test needs at least {MIN_PERMUTATIONS} shuffles; 0 leaves it out."
        )
    if len(dataset.labels) > MAX_TRAINING_ROWS:
        raise InputError(
            f"{len(dataset.labels):,} rows are past the limit of {MAX_TRAINING_ROWS:,}."
        )
    groups, warnings = _group_patients(dataset, MIN_TRAINING_PATIENTS, "Training")
    table, labels = dataset.table, dataset.labels
    if not np.ptp(impute_medians(table), axis=0).any():
        raise InputError("Every feature is the same in all patients, so nothing can be learnt.")
    fit_count = 15 * learner.repeat_count
    validation_fraction = 0.9 * fit_count / (fit_count + FOLD_COUNT * permutations)
    with threadpool_limits(1):  # the folds already run in parallel
        predictions, fold_columns = cross_validate_nested(
            learner,
            dataset,
            groups,
            min_likelihood_ratios,
            scale_progress(progress, 0, validation_fraction),
        )
        performance = compute_performance(predictions, groups, labels, CV_ERROR_SCALE)
        checks = ConfoundChecks(
            0,
            None,
            confound_checks.estimate_volume_auc(dataset, groups),
            *confound_checks.estimate_scanner_auc(dataset, groups),
        )
        if permutations:
            permutation_progress = scale_progress(progress, validation_fraction, 0.9)
            permutation_count, p = confound_checks.run_permutation_test(
                learner, dataset, groups, performance.auc.value, permutations, permutation_progress
            )
            checks = replace(checks, permutation_count=permutation_count, permutation_p=p)
        progress(0.9, "Fitting to all patients")
        model = fit_model(learner, table, labels)
        published_progress = scale_progress(progress, 0.92, 1)
        if as_published and (
            published := learner.run_published_protocol(
                impute_medians(table), labels, published_progress
            )
        ):
            checks = replace(
                checks, published_protocol=published.protocol, published_auc=published.auc
            )
    if not model.predictor.encoder:  # learnt features differ between folds
        stability = confound_checks.compute_feature_stability(
            fold_columns, model.top_columns, dataset.names
        )
        checks = replace(checks, stability=stability)

    rows = np.concatenate([prediction.rows for prediction in predictions])
    scores = np.concatenate([prediction.scores for prediction in predictions])
    probabilities = np.concatenate([prediction.probabilities for prediction in predictions])
    calibration = Calibration.from_scores(
        scores, labels[rows], compute_row_weights(groups, labels)[rows] / learner.repeat_count
    )
    label, probability = average_by_patient(probabilities, groups[rows], labels[rows])
    card = ModelCard(
        name=dataset.method or "Table classifier",
        method=dataset.method,
        method_revision=0,
        question=dataset.question,
        classes=dataset.classes,
        synthetic=dataset.synthetic,
        created=dt.date.today(),
        software=f"radiogui {__version__}",
        source="",
        learner=learner.description,
        preprocessing="",
        validation=f"nested {FOLD_COUNT}-fold cross-validation, grouped by patient"
        + (f", repeated {learner.repeat_count} times" if learner.repeat_count > 1 else ""),
        performance=performance,
        checks=checks,
        scanners=confound_checks.count_patients_by_scanner(dataset, groups),
        excluded_count=len(dataset.exclusion_reasons),
        volume_range_ml=compute_volume_range(learner, dataset, np.ones(len(labels), bool)),
        min_likelihood_ratios=min_likelihood_ratios,
    )
    columns = tuple(dataset.names[i] for i in model.predictor.columns)
    cohort = np.sort(probability[label == 0]), np.sort(probability[label == 1])
    return Classifier(card, columns, model, calibration, cohort), warnings


def evaluate_classifier(
    classifier: Classifier, dataset: Dataset
) -> tuple[Performance, int, list[str]]:
    """Return the performance on ``dataset``, its count of training rows, and warnings.

    ``dataset`` must have the classifier's classes, in the same order.
    """
    index_by_name = {name: index for index, name in enumerate(dataset.names)}
    if missing := [name for name in classifier.columns if name not in index_by_name]:
        raise InputError(
            f"These patients lack {len(missing)} of the classifier's features, "
            f"such as {missing[0]}."
        )
    groups, warnings = _group_patients(dataset, MIN_EVALUATION_PATIENTS, "An evaluation")
    features = classifier.model.encode_features(
        dataset.table[:, [index_by_name[n] for n in classifier.columns]]
    )
    scores = classifier.model.predictor.score_features(features)
    probabilities = classifier.calibration.compute_probabilities(scores)
    outside = classifier.model.is_out_of_range(features)
    if dataset.volumes_ml is not None:
        outside |= is_outside_volume_range(dataset.volumes_ml, classifier.card.volume_range_ml)
    if outside.any():
        warnings.append(
            f"{outside.sum()} of {len(outside)} rows lie outside the training range. They count "
            "in the AUC, but would get no verdict."
        )
    abstains = outside | (not classifier.card.better_than_chance)
    decisions = np.where(
        abstains, NO_DECISION, decide_classes(probabilities, classifier.card.min_likelihood_ratios)
    )
    prediction = FoldPrediction(np.arange(len(scores)), scores, probabilities[0], decisions)
    overlap_count = int(classifier.model.is_training_row(features).sum())
    return compute_performance([prediction], groups, dataset.labels), overlap_count, warnings


def _group_patients(
    dataset: Dataset, min_per_class: int, operation: str
) -> tuple[np.ndarray, list[str]]:
    groups, warnings = group_rows(dataset) if len(dataset.labels) else (dataset.labels, [])
    counts = count_patients_by_class(groups, dataset.labels)
    if min(counts) < min_per_class:
        exclusions = (
            f" {len(dataset.exclusion_reasons)} could not be used: {dataset.exclusion_reasons[0]}"
            if dataset.exclusion_reasons
            else ""
        )
        raise InputError(
            f"{operation} needs at least {min_per_class} patients of each "
            f"class, and there are {counts[0]} "
            f"labelled {dataset.classes[0]} and {counts[1]} labelled {dataset.classes[1]}"
            + (f", since {warnings[0]}" if warnings else ".")
            + exclusions
        )
    return groups, [*dataset.exclusion_reasons, *dataset.notes, *warnings]
