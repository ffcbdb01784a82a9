"""Fit the classical classifiers that the papers compare.

Each takes standardised features and 0/1 labels, and weights both classes equally, because results
assume equal prior odds.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from radiogui.analysis.learning.metrics import compute_class_weights
from radiogui.analysis.learning.predictor import LinearScorer, Step
from radiogui.analysis.learning.scorers import (
    GaussianScorer,
    LogisticLayer,
    NeighbourScorer,
    StumpEnsemble,
)

Steps = tuple[Step, ...]

VARIANCE_FLOOR = 1e-3  # keeps the covariance of a small class or constant feature invertible
WEIGHT_DECAY = 0.1  # replaces the early stopping of MATLAB's networks


def fit_qda(x: np.ndarray, y: np.ndarray, independent: bool = False) -> Steps:
    identity = np.eye(x.shape[1])
    groups = [x[y == label] for label in (0, 1)]
    sample_covariances = np.array([np.atleast_2d(np.cov(group.T)) for group in groups])
    covariances = (
        sample_covariances * identity if independent else sample_covariances
    ) + VARIANCE_FLOOR * identity
    return (GaussianScorer(np.array([group.mean(axis=0) for group in groups]), covariances),)


def fit_naive_bayes(x: np.ndarray, y: np.ndarray) -> Steps:
    return fit_qda(x, y, independent=True)


def fit_nearest_neighbours(x: np.ndarray, y: np.ndarray, k: int) -> Steps:
    return (
        NeighbourScorer(
            x, (2 * y - 1) * compute_class_weights(y), min(k, int(np.bincount(y).min()))
        ),
    )


def build_svm(kernel: str, gamma: float = 1.0, cost: float = 1.0) -> SVC:
    """Return an unfitted, class-balanced SVM; ``cost`` is LIBSVM's C."""
    return SVC(kernel=kernel, C=cost, gamma=gamma, class_weight="balanced", random_state=0)


def build_logistic_regression() -> LogisticRegression:
    return LogisticRegression(alpha=WEIGHT_DECAY, class_weight="balanced", solver="newton-cholesky")


def fit_adaboost(x: np.ndarray, y: np.ndarray) -> Steps:
    if not np.ptp(x, axis=0).any():  # scikit-learn rejects stumps that are no better than chance
        return (LinearScorer(np.zeros(x.shape[1]), 0.0),)
    boosted = AdaBoostClassifier(random_state=0).fit(x, y, compute_class_weights(y))
    trees = [stump.tree_ for stump in boosted.estimators_]
    stump_weights = (
        boosted.estimator_weights_[: len(trees), None] / boosted.estimator_weights_.sum()
    )
    leaf_classes = np.array(
        [tree.value[[tree.children_left[0], -1], 0].argmax(axis=1) for tree in trees]
    )
    columns = np.array([max(tree.feature[0], 0) for tree in trees])
    return (
        StumpEnsemble(
            columns,
            np.array([tree.threshold[0] for tree in trees]),
            stump_weights * (2 * leaf_classes - 1),
        ),
    )


def fit_neural_network(x: np.ndarray, y: np.ndarray, unit_count: int) -> Steps:
    """Fit one hidden layer of logistic units by minimising cross-entropy with L-BFGS."""
    weights = compute_class_weights(y)

    def unpack_layers(parameters: np.ndarray) -> tuple[LogisticLayer, LinearScorer]:
        rows = parameters[:-1].reshape(-1, unit_count)
        return LogisticLayer(rows[:-2], rows[-2]), LinearScorer(rows[-1], float(parameters[-1]))

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output = unpack_layers(parameters)
        activations = hidden.apply(x)
        score = output.apply(activations)
        error = weights * (expit(score) - y)
        hidden_error = error[:, None] * output.weights * activations * (1 - activations)
        gradient = np.r_[
            (x.T @ hidden_error).ravel(), hidden_error.sum(axis=0), error @ activations, error.sum()
        ]
        cross_entropy = weights @ (np.logaddexp(0, score) - y * score)
        return (
            cross_entropy + WEIGHT_DECAY / 2 * parameters @ parameters,
            gradient + WEIGHT_DECAY * parameters,
        )

    start = np.random.default_rng(0).normal(0, 0.5, (x.shape[1] + 2) * unit_count + 1)
    return unpack_layers(
        minimize(compute_loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    )
