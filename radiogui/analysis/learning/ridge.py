"""Fit a class-balanced ridge logistic regression to a table of any width."""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

from radiogui.analysis.learning.metrics import compute_class_weights
from radiogui.analysis.learning.predictor import LinearScorer


def fit_ridge_logistic(values: np.ndarray, labels: np.ndarray, penalty: float) -> LinearScorer:
    """Fit finite ``values`` (patients, features); ``penalty`` is scikit-learn's ``alpha``."""
    basis = None
    if values.shape[1] > len(values):  # the solution lies in the span of the patients
        eigenvalues, vectors = np.linalg.eigh(values @ values.T)
        singular_values = np.sqrt(np.maximum(eigenvalues, 1e-10 * eigenvalues[-1] + 1e-300))
        basis, values = values.T @ (vectors / singular_values), vectors * singular_values
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = LogisticRegression(alpha=penalty, solver="newton-cholesky", tol=1e-6)
        model.fit(values, labels, compute_class_weights(labels))
    weights = model.coef_[0] if basis is None else basis @ model.coef_[0]
    return LinearScorer(weights, float(model.intercept_[0]))
