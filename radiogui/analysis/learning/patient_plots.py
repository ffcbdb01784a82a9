"""Plot a patient's position in the training cohort, and their feature contributions."""

import re

import numpy as np
from numpy.typing import ArrayLike

from radiogui.analysis.learning.calibration import compute_indeterminate_range
from radiogui.analysis.learning.classifier import Classifier
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.plots import Plot, Tone, Trace
from radiogui.core.results import CONTRIBUTION_PLOT_TITLE

_TONES: tuple[Tone, Tone] = ("first", "second")
_MAX_CONTRIBUTIONS = 6
_SWARM_BINS = 40  # across the probability axis; points in one bin are stacked
_ACRONYMS = re.compile(r"\b(t[12]c?|flair|adc|dwi|fa|iqr|sd|glcm|glrlm|glszm|ngtdm)\b")


def format_feature_name(feature: str, method: str) -> str:
    """Format the column name ``feature`` for display; ``method`` need not be installed."""
    if method in METHODS:
        feature = METHODS[method].expand_feature_name(feature)
    text = feature.replace("_", " ").replace(".", ", ")
    return _ACRONYMS.sub(lambda word: word[0].upper(), text).replace("T1C", "T1c")


def build_cohort_plot(classifier: Classifier, probability: float) -> Plot:
    """Plot the patient's class 1 ``probability`` among the cohort's held-out probabilities.

    The axis is the probability of the patient's likelier class, which the headline names.
    """
    names, likelier = classifier.card.class_labels, int(probability > 0.5)

    def to_percent(values: ArrayLike) -> tuple[float, ...]:
        percents = 100 * np.asarray(values)
        return tuple((percents if likelier else 100 - percents).tolist())

    indeterminate = to_percent(compute_indeterminate_range(classifier.card.min_likelihood_ratios))
    traces = [Trace("vband", tuple(sorted(indeterminate)), label="Too close to call", tone="muted")]
    for row, (held_out, tone) in enumerate(
        zip(classifier.cohort_probabilities, _TONES, strict=True)
    ):
        x, y = to_percent(held_out), (row + _compute_swarm_offsets(held_out)).tolist()
        traces.append(Trace("points", x, tuple(y), tone=tone))
    traces.append(Trace("vline", to_percent([probability]), label="This patient", tone="patient"))
    population = "phantom" if classifier.card.synthetic else "patient"
    return Plot(
        "This patient among the training cohort",
        f"Probability of {names[likelier]} (%)",
        "",
        tuple(traces),
        x_ticks=tuple((float(tick), str(tick)) for tick in range(0, 101, 25)),
        y_ticks=tuple(
            (float(k), f"{names[k]} ({len(classifier.cohort_probabilities[k])})") for k in (0, 1)
        ),
        caption=(
            f"Each dot is a {population} of known diagnosis, scored while held out of training."
        ),
    )


def _compute_swarm_offsets(sorted_values: np.ndarray) -> np.ndarray:
    """Return vertical offsets within ±0.4 that separate neighbouring points."""
    column = (sorted_values * _SWARM_BINS).astype(int)
    rank = np.arange(len(column)) - np.searchsorted(column, column)
    offset = (rank + 1) // 2 * np.where(rank % 2, 1, -1)
    return offset * 0.4 / max(4, np.abs(offset).max())


def build_contribution_plot(classifier: Classifier, features: np.ndarray) -> Plot:
    names, model = classifier.card.class_labels, classifier.model
    contributions = model.predictor.compute_contributions(features, model.median)
    top = np.argsort(-np.abs(contributions), kind="stable")[:_MAX_CONTRIBUTIONS][::-1]
    traces = []
    for k, tone in enumerate(_TONES):
        rows = np.flatnonzero((contributions[top] > 0) == k)
        if rows.size:
            x, y = tuple(contributions[top[rows]].tolist()), tuple(rows.astype(float).tolist())
            traces.append(Trace("hbars", x, y, f"Towards {names[k]}", tone))
    return Plot(
        CONTRIBUTION_PLOT_TITLE,
        "Effect on the score",
        "",
        tuple(traces),
        y_ticks=tuple(
            (float(row), format_feature_name(classifier.feature_names[index], classifier.method))
            for row, index in enumerate(top)
        ),
        caption="Each bar is what this patient's value adds, against the cohort's median.",
    )
