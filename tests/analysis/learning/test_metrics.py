import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from radiogui.analysis.learning import metrics


@given(st.lists(st.integers(0, 5), min_size=4, max_size=30))
def test_auc_and_roc_curve_area_match_scikit_learn(values):
    scores, labels = np.array(values, float), np.arange(len(values)) % 2
    expected = roc_auc_score(labels, scores)
    assert metrics.compute_auc(labels, scores) == pytest.approx(expected)
    curve = metrics.interpolate_roc(labels, scores, np.linspace(0, 1, 2001))
    assert curve.mean() == pytest.approx(expected, abs=2e-3)


@given(st.integers(0, 20))
def test_proportion_interval_matches_wilson(success_count):
    actual = metrics.estimate_proportion(success_count / 20, 20)
    expected = binomtest(success_count, 20).proportion_ci(method="wilson")
    assert (actual.low, actual.high) == pytest.approx(tuple(expected), abs=1e-6)
