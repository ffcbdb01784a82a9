"""Test feature selection against other implementations and synthetic structure."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from radiogui.analysis.learning import filters
from radiogui.analysis.learning.svm_folds import assign_stratified_folds, compute_held_out_scores
from radiogui.analysis.methods.delta_adc.mrmr import (
    discretise_ternary,
    select_most_stable,
    select_mrmr,
)
from radiogui.analysis.methods.fusion.bootstrap import sample_balanced_bootstrap
from radiogui.analysis.methods.fusion.forward_selection import BootstrapAuc, search_subsets_by_order
from radiogui.analysis.methods.fusion.gain import reduce_by_gain
from radiogui.analysis.methods.wavelet.subset_search import find_best_subset

Y = np.repeat([0, 1], [30, 20])


def make_noise(columns, seed=0):
    return np.random.default_rng(seed).normal(size=(len(Y), columns))


def make_interacting_pair(columns):
    """Return features whose columns 2 and 5 separate the classes only jointly."""
    x = make_noise(columns)
    x[:, 2] += 0.5 * Y
    x[:, 5] = x[:, 2] - 0.9 * Y + 0.05 * x[:, 5]
    return x - x.mean(axis=0)


def test_t_test_agrees_with_scipy_and_ignores_constants():
    x = make_noise(6) + Y[:, None] * np.arange(6)
    expected = [*ttest_ind(x[Y == 0], x[Y == 1]).pvalue, 1]
    assert filters.compute_t_test_p(np.c_[x, np.full(50, 0.1)], Y) == pytest.approx(
        expected, abs=0, rel=1e-6
    )


def test_correlation_pruning_keeps_best_of_each_group():
    a, b, c = make_noise(3).T
    x = np.c_[a, -a + 0.1 * c, b, b + 0.1 * c, c]
    assert filters.prune_correlated(x, np.array([1, 3, 0, 2, 4]), 0.7).tolist() == [1, 3, 4]


def test_dx_scores_match_hand_calculation():
    x = np.array([[1.0], [2], [3], [5], [7], [9]])
    assert filters.compute_dx_scores(x, np.repeat([0, 1], 3)) == pytest.approx([5**2 / (1 + 4)])


@given(st.integers(0, 1000), st.sampled_from([0.5, 1, 30]), st.booleans())
def test_held_out_scores_agree_with_libsvm(seed, cost, linear):
    x = make_noise(4, seed) + Y[:, None]
    kernel = x @ x.T if linear else rbf_kernel(x)
    fold = assign_stratified_folds(Y, 5, np.random.default_rng(seed))
    assert np.bincount(fold[Y == 1]).tolist() == [4] * 5
    svm = SVC(C=cost, kernel="precomputed", tol=1e-5)
    expected = cross_val_predict(
        svm, kernel, Y, cv=PredefinedSplit(fold), method="decision_function"
    )
    actual = compute_held_out_scores(kernel, 2.0 * Y - 1, np.full(50, float(cost)), fold)
    assert actual == pytest.approx(expected, abs=0.05, rel=0.02)


@pytest.mark.parametrize("columns", [6, 14], ids=["exhaustive", "beam"])
def test_subset_search_finds_interacting_features(columns):
    fold = assign_stratified_folds(Y, 5, np.random.default_rng(0))
    assert {2, 5} <= set(find_best_subset(make_interacting_pair(columns), Y, fold))


def test_forward_selection_finds_interacting_features():
    score = BootstrapAuc(
        make_interacting_pair(8), Y, sample_balanced_bootstrap(Y, 50, np.random.default_rng(0))
    )
    assert search_subsets_by_order(score, 3)[1] == (2, 5)


def test_mrmr_matches_reference_implementation():
    x = make_noise(12) + Y[:, None] * np.linspace(0, 1.5, 12)
    states, chosen = discretise_ternary(x).T, []

    def compute_score(j):
        shared = [mutual_info_score(states[j], states[k]) for k in chosen]
        return mutual_info_score(states[j], Y) - np.mean(shared or 0)

    for _ in range(5):
        chosen.append(max(set(range(12)) - set(chosen), key=compute_score))
    assert select_mrmr(x, Y, 5) == chosen


def test_stability_selection_keeps_informative_columns_and_no_constant():
    x = make_noise(60)
    x[:, [7, 30]] += 2 * Y[:, None]
    x[:, 40:] = 1
    selected = select_most_stable(x, Y, 4, np.random.default_rng(0), repeat_count=5)
    assert {7, 30} <= set(selected) and max(selected) < 40


def test_gain_selection_skips_selected_family_and_redundant_features():
    x = make_noise(6)
    x[:, 0] += 3 * Y
    x[:, 1] = x[:, 0] + 0.3 * x[:, 1]  # a variant of the same feature
    x[:, 2] = x[:, 0] + x[:, 1]  # a redundant feature of another family
    x[:, 3] += 2 * Y
    x[:, 2] += 0.5 * make_noise(1, 1)[:, 0]
    chosen = reduce_by_gain(x, Y, ["a", "a", "b", "c", "d", "e"], 25, np.random.default_rng(0))
    assert chosen[0] in (0, 1, 2) and chosen[1] == 3
    assert len(chosen) == 5 and not {0, 1} <= set(chosen)
