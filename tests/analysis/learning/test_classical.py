"""Compare the plain-array classifiers' scores with scikit-learn's."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from radiogui.analysis.learning import classical
from radiogui.analysis.learning.pipeline import export_steps
from radiogui.analysis.learning.predictor import Predictor

RNG = np.random.default_rng(0)
Y = np.arange(200) % 2
X = RNG.normal(size=(200, 3)) * (1 + 0.5 * Y[:, None]) + Y[:, None]
X_TEST = RNG.normal(size=(40, 3))


def compute_scores(steps):
    return Predictor(np.arange(3), steps).score_table(X_TEST)


def test_svm_and_adaboost_scores_match_scikit_learn():
    for estimator, reference in (
        (classical.build_svm("linear"), SVC(kernel="linear")),
        (classical.build_svm("rbf", 0.5, 2), SVC(C=2, gamma=0.5)),
    ):
        steps = export_steps(estimator.fit(X, Y))
        assert compute_scores(steps) == pytest.approx(reference.fit(X, Y).decision_function(X_TEST))
    boosted = AdaBoostClassifier(random_state=0).fit(X, Y, np.ones(200))
    assert 2 * compute_scores(classical.fit_adaboost(X, Y)) == pytest.approx(
        boosted.decision_function(X_TEST)
    )


@pytest.mark.parametrize(
    ("fit", "reference"),
    [
        (classical.fit_qda, QuadraticDiscriminantAnalysis()),
        (classical.fit_naive_bayes, GaussianNB()),
    ],
)
def test_gaussian_classifier_scores_match_scikit_learn(fit, reference):
    first, second = reference.fit(X, Y).predict_log_proba(X_TEST).T
    assert compute_scores(fit(X, Y)) == pytest.approx(second - first, rel=0.06, abs=0.02)


def test_nearest_neighbour_scores_match_scikit_learn():
    probability = KNeighborsClassifier(10).fit(X, Y).predict_proba(X_TEST)[:, 1]
    assert compute_scores(classical.fit_nearest_neighbours(X, Y, 10)) == pytest.approx(
        2 * probability - 1
    )


def test_network_learns_xor():
    xor_labels = (X[:, 0] > 0.5) != (X[:, 1] > 0.5)
    truth = (X_TEST[:, 0] > 0.5) != (X_TEST[:, 1] > 0.5)
    reference = MLPClassifier(
        (9,), "logistic", solver="lbfgs", alpha=0.1, max_iter=999, random_state=0
    )
    actual = compute_scores(classical.fit_neural_network(X, xor_labels.astype(int), 9)) > 0
    assert np.mean(actual == truth) >= max(
        reference.fit(X, xor_labels).score(X_TEST, truth) - 0.05, 0.85
    )
