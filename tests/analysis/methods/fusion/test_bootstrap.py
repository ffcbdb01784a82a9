import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from radiogui.analysis.learning.bootstrap_logistic import RIDGE, fit_draws
from radiogui.analysis.methods.fusion.bootstrap import (
    compute_auc_632_plus,
    compute_draw_aucs,
    compute_mean_spearman,
    sample_balanced_bootstrap,
)

Y = np.repeat([1, 0], [16, 35])


def test_balanced_draws_have_expected_class_and_out_of_bag_counts():
    counts = sample_balanced_bootstrap(Y, 4000, np.random.default_rng(0))
    assert (counts.sum(axis=0) == 51).all()
    assert counts[Y == 1].sum(axis=0).mean() == pytest.approx(25.5, abs=0.3)
    assert (counts[Y == 0] == 0).sum(axis=0).mean() == pytest.approx(35 * (69 / 70) ** 51, abs=0.2)
    assert (counts[Y == 1] == 0).sum(axis=0).min() == 2


@given(st.integers(4, 12), st.integers(4, 500))
def test_balanced_draws_with_imbalance_have_both_classes_in_and_out_of_bag(
    minority_count, majority_count
):
    y = np.repeat([0, 1], [minority_count, majority_count])
    counts = sample_balanced_bootstrap(y, 50, np.random.default_rng(0))
    for label in (0, 1):
        assert (counts[y == label] > 0).any(axis=0).all()
        assert (counts[y == label] == 0).any(axis=0).all()


def test_auc_632_plus_matches_hand_calculation():
    assert compute_auc_632_plus(0.9, np.array([0.9])) == pytest.approx(0.9)
    assert compute_auc_632_plus(1.0, np.array([0.3])) == pytest.approx(0.5)
    # R = 0.5, so w = 0.632 / (1 - 0.184) = 0.7746.
    assert compute_auc_632_plus(0.9, np.array([0.7])) == pytest.approx(0.9 - 0.7746 * 0.2, abs=1e-4)


def test_auc_and_spearman_with_ties_match_libraries():
    rng = np.random.default_rng(2)
    x = np.round(rng.normal(size=(51, 5)) + Y[:, None])
    counts = sample_balanced_bootstrap(Y, 5, rng)
    out = counts == 0
    expected = [roc_auc_score(Y[out[:, b]], x[out[:, b], b]) for b in range(5)]
    assert compute_draw_aucs(x, Y.astype(float), out.astype(float)) == pytest.approx(expected)
    rows = [np.repeat(np.arange(51), count) for count in counts.T.astype(int)]
    expected = [np.mean([spearmanr(column[r], Y[r])[0] for r in rows]) for column in x.T]
    assert compute_mean_spearman(np.c_[x, np.ones(51)], Y, counts) == pytest.approx(
        [*expected, 0], abs=1e-5
    )


def test_fit_draws_coefficients_match_scikit_learn():
    rng = np.random.default_rng(3)
    x, counts = rng.normal(size=(51, 6)) + 0.5 * Y[:, None], sample_balanced_bootstrap(Y, 130, rng)
    actual = fit_draws(x, Y, counts)
    reference = LogisticRegression(
        alpha=RIDGE, fit_intercept=False, solver="newton-cholesky", tol=1e-10
    )
    for draw in (0, 64, 127, 128, 129):
        reference.fit(np.c_[np.ones(51), x], Y, counts[:, draw])
        assert actual[:, draw] == pytest.approx(reference.coef_[0], abs=1e-4)


@given(st.integers(0, 1000), st.floats(0, 20))
def test_fit_draws_converges_with_separation_outliers_and_collinearity(seed, gap):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy((51, 4)) + gap * Y[:, None]
    x = np.c_[x, x[:, 0]]
    design, counts = np.c_[np.ones(51), x / x.std(axis=0)], sample_balanced_bootstrap(Y, 100, rng)
    beta = fit_draws(design[:, 1:], Y, counts)
    gradient = design.T @ (counts * (Y[:, None] - expit(design @ beta))) - RIDGE * beta
    assert np.abs(gradient).max() < 1e-4
