"""Test whether chance, lesion volume or the scanner explains a classifier's AUC."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.metrics import compute_auc, estimate_auc_interval
from radiogui.analysis.learning.patient_groups import (
    assign_grouped_folds,
    count_patients_by_class,
    index_patient_labels,
)
from radiogui.analysis.learning.performance import average_by_patient
from radiogui.analysis.learning.validation import FOLD_COUNT, fit_held_out
from radiogui.core.card import Estimate
from radiogui.core.progress import Progress

_SCANNER_PERMUTATIONS = 1999


def run_permutation_test(
    learner: Learner,
    dataset: Dataset,
    groups: np.ndarray,
    observed_auc: float,
    max_permutations: int,
    progress: Progress,
) -> tuple[int, float]:
    """Cross-validate on permuted labels; return the permutation count and the p-value.

    Stop once a tenth of ``max_permutations`` reach ``observed_auc`` (Besag and Clifford, 1991).
    """
    rng = np.random.default_rng(1)
    pair_index, label = index_patient_labels(groups, dataset.labels)
    exceed_count = 0
    for count in range(1, max_permutations + 1):
        labels = rng.permutation(label)[pair_index]
        fold = assign_grouped_folds(groups, labels, FOLD_COUNT, rng)
        test_masks = [fold == i for i in range(FOLD_COUNT)]
        aucs = []
        for held_out, test in zip(
            fit_held_out(learner, dataset.table, labels, test_masks), test_masks, strict=True
        ):
            aucs.append(
                compute_auc(*average_by_patient(held_out.scores[test], groups[test], labels[test]))
            )
            progress((count - 1) / max_permutations, "Testing against shuffled labels")
        exceed_count += np.mean(aucs) >= observed_auc - 1e-12
        if exceed_count >= max(2, (max_permutations + 1) // 10):
            return count, float(exceed_count / count)
    return max_permutations, float((exceed_count + 1) / (max_permutations + 1))


def estimate_volume_auc(dataset: Dataset, groups: np.ndarray) -> Estimate | None:
    """Estimate the baseline AUC of core volume alone, in whichever direction is better."""
    if dataset.volumes_ml is None:
        return None
    known = np.isfinite(dataset.volumes_ml)
    counts = count_patients_by_class(groups[known], dataset.labels[known])
    if not min(counts):
        return None
    value = float(
        compute_auc(
            *average_by_patient(dataset.volumes_ml[known], groups[known], dataset.labels[known])
        )
    )
    return estimate_auc_interval(max(value, 1 - value), counts)


def count_patients_by_scanner(
    dataset: Dataset, groups: np.ndarray
) -> tuple[tuple[str, int, int], ...]:
    scanners = np.array(dataset.scanners)
    return tuple(
        (
            name or "Unknown",
            *count_patients_by_class(groups[scanners == name], dataset.labels[scanners == name]),
        )
        for name in sorted(set(dataset.scanners))
        if any(dataset.scanners)
    )


def estimate_scanner_auc(
    dataset: Dataset, groups: np.ndarray
) -> tuple[Estimate | None, float | None]:
    """Return the AUC of each scanner's class 1 rate as a predictor, and its p-value.

    The AUC is in-sample; the permutation p-value accounts for this.
    """
    if len(set(dataset.scanners)) < 2:
        return None, None
    pair_index, label = index_patient_labels(groups, dataset.labels)
    scanner = np.zeros(len(label), int)
    scanner[pair_index] = np.unique(dataset.scanners, return_inverse=True)[1]

    def compute_scanner_auc(labels: np.ndarray) -> float:
        positives, totals = np.bincount(scanner, labels), np.bincount(scanner)
        rate = positives / np.maximum(totals, 1)
        wins = (np.sign(rate[:, None] - rate) + 1) / 2
        return float(
            positives @ wins @ (totals - positives) / (positives.sum() * (totals - positives).sum())
        )

    rng = np.random.default_rng(2)
    observed = compute_scanner_auc(label)
    exceed_count = sum(
        compute_scanner_auc(rng.permutation(label)) >= observed - 1e-12
        for _ in range(_SCANNER_PERMUTATIONS)
    )
    estimate = estimate_auc_interval(observed, count_patients_by_class(groups, dataset.labels))
    return estimate, (exceed_count + 1) / (_SCANNER_PERMUTATIONS + 1)


def compute_feature_stability(
    fold_columns: Sequence[np.ndarray], top_columns: np.ndarray, names: tuple[str, ...]
) -> tuple[tuple[str, float], ...]:
    """Return, for each of ``top_columns``, the fraction of ``fold_columns`` that has it."""
    counts = Counter(int(column) for columns in fold_columns for column in set(columns))
    frequencies = [
        (names[column], counts[int(column)] / len(fold_columns)) for column in top_columns
    ]
    return tuple(sorted(frequencies, key=lambda item: -item[1]))
