"""Time logistic regression on 1,000 bootstrap samples against scikit-learn."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import BenchmarkResult, make_timed, time_interleaved
from radiogui.analysis.learning.bootstrap_logistic import RIDGE, fit_draws
from radiogui.analysis.methods.fusion.bootstrap import sample_balanced_bootstrap


def run() -> list[BenchmarkResult]:
    rng = np.random.default_rng(0)
    y = np.repeat([1, 0], [16, 35])
    x = rng.normal(size=(51, 6)) + 0.6 * y[:, None]
    counts = sample_balanced_bootstrap(y, 1000, rng)
    draws = [np.repeat(np.arange(51), count) for count in counts.T.astype(int)]
    design = np.c_[np.ones(len(x)), x]  # so that the intercept is penalised, as in fit_draws

    def run_peer(tolerance: float = 1e-4) -> np.ndarray:
        model = LogisticRegression(
            alpha=RIDGE, solver="newton-cholesky", fit_intercept=False, tol=tolerance
        )
        return np.array([model.fit(design[d], y[d]).coef_[0] for d in draws]).T

    ours_s, peer_s = time_interleaved(
        make_timed(lambda: fit_draws(x, y, counts)), make_timed(run_peer)
    )
    max_error = np.abs(fit_draws(x, y, counts) - run_peer(1e-10)).max()
    assert max_error < 1e-3, max_error
    agreement = f"coefficients within {max_error:.0e} of its converged ones"
    return [
        BenchmarkResult(
            "1,000 bootstrap logistic fits, 51 x 6", ours_s, "scikit-learn", peer_s, 100, agreement
        )
    ]
