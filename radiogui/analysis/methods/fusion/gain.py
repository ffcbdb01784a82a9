"""Select relevant, non-redundant features by the gain of Zhang 2019, equation 2."""

from collections.abc import Sequence

import numpy as np

from radiogui.analysis.methods.fusion.bootstrap import (
    compute_mean_spearman,
    sample_balanced_bootstrap,
)
from radiogui.analysis.methods.fusion.mic import compute_mic

SPEARMAN_DRAWS = 256
# MIC is the whole cost of this step, and grows with the square of a draw's size.
MIC_DRAWS, MAX_MIC_PATIENTS = 6, 60
MAX_FAMILIES = 200  # holds all 176 handcrafted ones, and the deep features that correlate best


def reduce_by_gain(
    x: np.ndarray, y: np.ndarray, families: Sequence[str], max_count: int, rng: np.random.Generator
) -> list[int]:
    """Return columns in selection order, at most one per family (base feature)."""
    relevance = np.abs(
        compute_mean_spearman(x, y, sample_balanced_bootstrap(y, SPEARMAN_DRAWS, rng))
    )
    members: dict[str, list[int]] = {}
    for column in np.argsort(-relevance, kind="stable").tolist():
        members.setdefault(families[column], []).append(column)
    candidates = list(members.values())[:MAX_FAMILIES]
    # The redundancy term is the same for all of a family, so only its strongest variant can win.
    best_columns = np.array([columns[0] for columns in candidates])
    means = np.array([x[:, columns].mean(axis=1) for columns in candidates])
    counts = sample_balanced_bootstrap(y, MIC_DRAWS, rng, min(len(y), MAX_MIC_PATIENTS)).astype(int)
    draws = [np.repeat(np.arange(len(y)), count) for count in counts.T]

    selected, independence = [0], np.zeros((0, len(candidates)))
    while (selected_count := len(selected)) < min(max_count, len(candidates)):
        last = x[:, best_columns[selected[-1]]]
        redundancy = np.mean([compute_mic(last[draw], means[:, draw]) for draw in draws], axis=0)
        independence = np.vstack([independence, 1 - redundancy])
        weights = 2 * np.arange(selected_count, 0, -1) / (selected_count * (selected_count + 1))
        gain = 0.5 * relevance[best_columns] + 0.5 * weights @ independence
        gain[selected] = -np.inf
        selected.append(int(gain.argmax()))
    return best_columns[selected].tolist()
