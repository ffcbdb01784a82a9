"""Run forward selection of logistic models by 0.632+ bootstrap AUC."""

from functools import cache

import numpy as np

from radiogui.analysis.learning.bootstrap_logistic import fit_draws
from radiogui.analysis.methods.fusion.bootstrap import compute_auc_632_plus, compute_draw_aucs
from radiogui.core.progress import Progress, ignore_progress

Subset = tuple[int, ...]


class BootstrapAuc:
    """Score column subsets of standardised ``x`` by 0.632+ AUC, on fixed draws."""

    def __init__(self, x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> None:
        self.x, self.y = x, y.astype(float)
        # The first draw is the full cohort, which gives the apparent AUC.
        self.counts = np.c_[np.ones(len(y)), counts]
        self.test_mask = np.c_[np.ones(len(y)), counts == 0]

    def __call__(self, subset: Subset) -> float:
        selected = self.x[:, subset]
        slopes = fit_draws(selected, self.y, self.counts)[1:]
        draw_aucs = compute_draw_aucs(selected @ slopes, self.y, self.test_mask)
        return compute_auc_632_plus(draw_aucs[0], draw_aucs[1:])


def search_subsets_by_order(
    score: BootstrapAuc, max_order: int, progress: Progress = ignore_progress
) -> list[Subset]:
    """Return the best subset of each size, from a greedy search started at every column.

    Searches that reach the same subset are merged.
    """
    count, cached_score = score.x.shape[1], cache(score)
    paths: list[Subset] = [(column,) for column in range(count)]
    best = [max(paths, key=cached_score)]
    # Nothing can beat a perfect model, and a tie goes to the lower order.
    while len(best) < min(max_order, count) and cached_score(best[-1]) < 1:
        extended = set()
        for index, path in enumerate(paths):
            progress((len(best) - 1 + index / len(paths)) / (max_order - 1), "Choosing features")
            candidates = (tuple(sorted((*path, new))) for new in range(count) if new not in path)
            extended.add(max(candidates, key=cached_score))
        paths = sorted(extended)
        best.append(max(paths, key=cached_score))
    return best
