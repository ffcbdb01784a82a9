"""Implement the learner of Zhang et al. 2019.

It applies gain reduction and forward selection, then averages bootstrap coefficients. The searches
use fewer draws than the paper's 1,000, so that nested validation is feasible.
"""

import re

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning.bootstrap_logistic import fit_draws
from radiogui.analysis.learning.learner import Learner, PublishedProtocolResult
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.predictor import LinearScorer, Standardiser
from radiogui.analysis.learning.variants import Variants, find_columns_by_mask, parse_variant
from radiogui.analysis.methods.fusion.bootstrap import sample_balanced_bootstrap
from radiogui.analysis.methods.fusion.forward_selection import BootstrapAuc, search_subsets_by_order
from radiogui.analysis.methods.fusion.gain import reduce_by_gain
from radiogui.core.progress import Progress, ignore_progress

REDUCED_SET_SIZE = 25  # features kept of each set
MAX_ORDER = 10
DRAW_COUNT = 1000  # to choose the order, and to average the coefficients
SEARCH_DRAW_COUNT = 127  # with the fit to all patients, one block of the logistic kernel

SEQUENCES = ("t1", "t1c", "t2", "flair")
NETWORKS = ("inception", "alexnet")
VARIANTS: Variants = {
    **{name: ("features", name) for name in ("handcrafted", "deep", "fused")},
    **{name: ("network", name) for name in NETWORKS},
    **{name: ("sequence", name) for name in SEQUENCES},
}
_DEEP_FEATURE = re.compile(rf"\w+\.({'|'.join(NETWORKS)})_\d+$")


class FusionClassifier(Learner):
    """By default, fuse handcrafted features with the dataset's first network, if any."""

    repeat_count = 1
    variants = VARIANTS

    def __init__(
        self, names: tuple[str, ...] = (), features: str = "", network: str = "", sequence: str = ""
    ) -> None:
        self.names = names
        self.features = features
        self.network = network
        self.sequence = sequence

    @property
    def description(self) -> str:  # type: ignore[override]
        kinds = " and ".join(self.group_feature_columns(self.names)) if self.names else "selected"
        scope = f" of {self.sequence.upper()}" if self.sequence else ""
        return (
            f"Bootstrap-averaged logistic regression on up to {MAX_ORDER} "
            f"{kinds} features{scope}, chosen by Spearman and MIC gain "
            "and then by 0.632+ AUC."
        )

    def group_feature_columns(self, names: tuple[str, ...]) -> dict[str, np.ndarray]:
        """Return the columns of each feature set that is reduced separately."""
        kinds = [
            deep[1] if (deep := _DEEP_FEATURE.match(name)) else "handcrafted" for name in names
        ]
        network = self.network or next((name for name in NETWORKS if name in kinds), "")
        # The paper's single-sequence models are handcrafted.
        fused = self.network or (network and not self.sequence)
        features = self.features or ("fused" if fused else "handcrafted")
        required = ["handcrafted"] * (features != "deep")
        required += [network or "deep"] * (features != "handcrafted")
        in_sequence = np.ones(len(kinds), bool)
        if self.sequence:
            prefixes = np.array([name.partition(".")[0] for name in names])
            find_columns_by_mask((prefixes == self.sequence).tolist(), f"{self.sequence} features")
            in_sequence = np.isin(prefixes, (self.sequence, "mask"))
        return {
            kind: find_columns_by_mask(
                (in_sequence & np.equal(kinds, kind)).tolist(), f"{kind} features"
            )
            for kind in required
        }

    def _search_models(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> tuple[np.ndarray, float]:
        """Return the best model's columns and its 0.632+ AUC."""
        rng = np.random.default_rng(0)
        reduced = []
        names = self.names or tuple(map(str, range(table.shape[1])))
        for columns in self.group_feature_columns(names).values():
            families = [_get_base_feature(names[column]) for column in columns]
            selected = reduce_by_gain(table[:, columns], labels, families, REDUCED_SET_SIZE, rng)
            reduced += columns[selected].tolist()
        x = Standardiser.from_values(table[:, reduced]).apply(table[:, reduced])
        search_auc = BootstrapAuc(
            x, labels, sample_balanced_bootstrap(labels, SEARCH_DRAW_COUNT, rng)
        )
        final_auc = BootstrapAuc(x, labels, sample_balanced_bootstrap(labels, DRAW_COUNT, rng))
        best = max(search_subsets_by_order(search_auc, MAX_ORDER, progress), key=final_auc)
        return np.array(reduced)[list(best)], final_auc(best)

    def select_features(self, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._search_models(table, labels)[0]

    def build_steps(self) -> list[BaseEstimator]:
        return [StandardScaler(), StepEstimator(_fit_averaged_logistic)]

    def run_published_protocol(
        self, table: np.ndarray, labels: np.ndarray, progress: Progress = ignore_progress
    ) -> PublishedProtocolResult:
        protocol = "the 0.632+ bootstrap that also chose the features, on all patients"
        return PublishedProtocolResult(protocol, self._search_models(table, labels, progress)[1])


def _fit_averaged_logistic(x: np.ndarray, labels: np.ndarray) -> tuple[LinearScorer]:
    counts = sample_balanced_bootstrap(labels, DRAW_COUNT, np.random.default_rng(1))
    mean = fit_draws(x, labels, counts).mean(axis=1)
    return (LinearScorer(mean[1:], float(mean[0])),)


def _get_base_feature(name: str) -> str:
    """Strip the variant from a sequence.texture.variant ``name``; return others unchanged."""
    fields = name.split(".")
    return ".".join(fields[:2]) if len(fields) == 3 and fields[0] in SEQUENCES else name


def build_estimator(names: tuple[str, ...], variant: str = "") -> FusionClassifier:
    return FusionClassifier(names, **parse_variant(variant, VARIANTS))
