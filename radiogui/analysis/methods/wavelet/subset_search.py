"""Search for the feature subset with the best linear SVM accuracy."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from radiogui.analysis.learning.svm_folds import cross_validate_svm

MAX_EXHAUSTIVE_FEATURES = 10  # features, or 1,023 subsets
BEAM_WIDTH = 8
MAX_STALLED_STEPS = 3  # consecutive subset sizes with no gain in accuracy

Subset = tuple[int, ...]


def find_best_subset(x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> Subset:
    """Return the columns of standardised ``x`` with the best cross-validated accuracy (C = 1)."""

    def score_subset(subset: Subset) -> tuple[float, float]:
        selected = x[:, subset]
        return cross_validate_svm(selected @ selected.T, y, fold)

    feature_count = x.shape[1]
    if feature_count > MAX_EXHAUSTIVE_FEATURES:
        return run_beam_search(feature_count, score_subset)
    sizes = range(1, feature_count + 1)
    return max(
        (subset for size in sizes for subset in combinations(range(feature_count), size)),
        key=score_subset,
    )


def run_beam_search(feature_count: int, score: Callable[[Subset], tuple[float, float]]) -> Subset:
    """Return the best subset found by extending the ``BEAM_WIDTH`` best of each size."""
    beam: list[Subset] = [()]
    best: Subset = ()
    best_score, stalled_steps = (-np.inf, -np.inf), 0
    while len(beam[0]) < feature_count and stalled_steps < MAX_STALLED_STEPS:
        extended = {
            tuple(sorted((*old, new)))
            for old in beam
            for new in range(feature_count)
            if new not in old
        }
        scores = {subset: score(subset) for subset in sorted(extended)}
        beam = sorted(scores, key=scores.__getitem__, reverse=True)[:BEAM_WIDTH]
        stalled_steps = 0 if scores[beam[0]][0] > best_score[0] else stalled_steps + 1
        if scores[beam[0]] > best_score:
            best, best_score = beam[0], scores[beam[0]]
    return best
