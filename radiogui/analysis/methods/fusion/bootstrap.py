"""Compute the imbalance-adjusted bootstrap and 0.632+ AUC (Vallières 2015; Zhang eq. 3)."""

import numpy as np
from numba import njit

IN_BAG_FRACTION = 1 - 1 / np.e  # the 0.632


def sample_balanced_bootstrap(
    y: np.ndarray, draw_count: int, rng: np.random.Generator, size: int | None = None
) -> np.ndarray:
    """Return bootstrap counts (patients, draws) in which both classes are equally likely.

    Each draw has at least two patients of each class in the bag and two out of it, or one if the
    class has under six, because a small class seldom leaves two out.
    """
    counts = np.zeros((len(y), draw_count))
    size = size or len(y)
    class_0_sizes = np.clip(rng.binomial(size, 0.5, draw_count), 2, size - 2)
    for label, sizes in ((0, class_0_sizes), (1, size - class_0_sizes)):
        members = np.flatnonzero(y == label)
        min_count = 2 if len(members) >= 6 else 1
        drawn = rng.multinomial(sizes, np.full(len(members), 1 / len(members)))
        # Rejection sampling may not end in an imbalanced cohort, so pick out-of-bag rows first.
        while len(members) > 1:
            in_bag = np.count_nonzero(drawn, axis=1)
            invalid = np.flatnonzero((in_bag < min_count) | (len(members) - in_bag < min_count))
            if not len(invalid):
                break
            allowed = (
                rng.permuted(np.tile(np.arange(len(members)), (len(invalid), 1)), axis=1)
                >= min_count
            )
            drawn[invalid] = rng.multinomial(sizes[invalid], allowed / (len(members) - min_count))
        counts[members] = drawn.T
    return counts


def compute_auc_632_plus(apparent: float, out_of_bag: np.ndarray) -> float:
    """Blend the ``apparent`` AUC on all patients with each draw's ``out_of_bag`` AUC."""
    floored = np.maximum(out_of_bag, 0.5)
    overfit = np.clip((apparent - floored) / max(apparent - 0.5, 1e-12), 0, 1)
    overfit[out_of_bag <= 0.5] = 1
    weight = IN_BAG_FRACTION / (1 - (1 - IN_BAG_FRACTION) * overfit)
    return float((apparent + weight * (floored - apparent)).mean())


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_draw_aucs(scores: np.ndarray, y: np.ndarray, included: np.ndarray) -> np.ndarray:
    """Compute the AUC of each column of ``scores`` (patients, draws) where ``included`` is 1.

    About a third of the patients are out of the bag, so only those are gathered and paired.
    """
    patients, draws = scores.shape
    gathered, counts = np.empty((draws, 2, patients + 1)), np.zeros((draws, 2), np.int64)
    for i in range(patients):
        label = int(y[i])
        for draw in range(draws):
            gathered[draw, label, counts[draw, label]] = scores[i, draw]
            counts[draw, label] += int(included[i, draw])
    aucs = np.full(draws, 0.5)
    for draw in range(draws):
        negatives, doubled_wins = gathered[draw, 0, : counts[draw, 0]], 0
        for positive in gathered[draw, 1, : counts[draw, 1]]:
            for n in range(negatives.size):
                doubled_wins += int(positive > negatives[n]) + int(positive >= negatives[n])
        pairs = counts[draw, 0] * counts[draw, 1]
        if pairs:
            aucs[draw] = doubled_wins / (2 * pairs)
    return aucs


def compute_mean_spearman(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute each column's rank correlation with the 0/1 ``y``, averaged over the draws."""
    columns = np.ascontiguousarray(x.T, float)
    return _compute_mean_spearman_sorted(
        columns, columns.argsort(axis=1), y.astype(np.float32), counts.astype(np.float32)
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compute_mean_spearman_sorted(
    columns: np.ndarray, orders: np.ndarray, y: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Reuse one sort for all draws, giving tied values the mid-rank of their summed counts."""
    patients, draws = counts.shape
    size, positives = np.zeros(draws, np.float32), np.zeros(draws, np.float32)
    for i in range(patients):
        for draw in range(draws):
            size[draw] += counts[i, draw]
            positives[draw] += counts[i, draw] * y[i]
    result, half = np.zeros(len(columns)), np.float32(0.5)
    for column in range(len(columns)):
        below, tied = np.zeros(draws, np.float32), np.zeros(draws, np.float32)
        tied_positives = np.zeros(draws, np.float32)
        covariance, variance = np.zeros(draws, np.float32), np.zeros(draws, np.float32)
        values, order = columns[column], orders[column]
        for rank in range(patients):
            i = order[rank]
            label = y[i]
            for draw in range(draws):
                tied[draw] += counts[i, draw]
                tied_positives[draw] += counts[i, draw] * label
            if rank + 1 == patients or values[order[rank + 1]] != values[i]:
                for draw in range(draws):
                    centred = below[draw] + (tied[draw] - size[draw]) * half
                    covariance[draw] += tied_positives[draw] * centred
                    variance[draw] += tied[draw] * centred * centred
                    below[draw] += tied[draw]
                    tied[draw] = tied_positives[draw] = 0
        total = np.float32(0)
        for draw in range(draws):
            variance_product = (
                variance[draw] * positives[draw] * (size[draw] - positives[draw]) / size[draw]
            )
            total += covariance[draw] / np.sqrt(max(variance_product, np.float32(1e-12)))
        result[column] = total / draws
    return result
