import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from radiogui.analysis.learning.ridge import fit_ridge_logistic
from tests.analysis.learning.synthetic_dataset import make_dataset


@pytest.mark.parametrize("columns", [4, 80])
def test_ridge_logistic_matches_scikit_learn(columns):
    data = make_dataset(40, columns)
    labels = data.labels * (np.arange(40) > 8)
    reference = LogisticRegression(alpha=2, class_weight="balanced", tol=1e-10).fit(
        data.table, labels
    )
    actual = fit_ridge_logistic(data.table, labels, 2)
    assert actual.apply(data.table) == pytest.approx(
        reference.decision_function(data.table), abs=1e-3
    )
