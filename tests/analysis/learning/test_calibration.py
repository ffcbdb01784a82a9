import numpy as np
import pytest

from radiogui.analysis.learning.calibration import Calibration, decide_classes


def test_calibration_at_any_prevalence_recovers_likelihood_ratio():
    labels = (np.arange(6000) % 5 == 0).astype(int)
    scores = np.random.default_rng(0).normal(labels - 0.5)  # the log ratio is the score itself
    query_scores = np.array([-1.0, 0, 1])
    value, low, high = Calibration.from_scores(
        7 * scores + 3, labels, np.ones(6000)
    ).compute_probabilities(7 * query_scores + 3)
    assert value == pytest.approx(1 / (1 + np.exp(-query_scores)), abs=0.02)
    assert (low < value).all() and (value < high).all()


def test_calibration_interval_covers_true_probability():
    labels, rng, covered = (np.arange(60) % 3 == 0).astype(int), np.random.default_rng(0), []
    for _ in range(150):
        fitted = Calibration.from_scores(rng.normal(labels - 0.5), labels, np.ones(60))
        _, low, high = fitted.compute_probabilities(np.array([1.0]))
        covered.append(low[0] < 1 / (1 + np.exp(-1)) < high[0])
    assert 0.9 <= np.mean(covered) < 1


def test_calibration_on_smallest_cohort_gives_bounded_probabilities():
    labels = np.arange(20) % 2
    scores = np.random.default_rng(0).normal(6 * labels - 3)
    probabilities = Calibration.from_scores(scores, labels, np.ones(20)).compute_probabilities(
        np.array([-3, 0, 3, 1e9])
    )
    assert decide_classes(probabilities, (2, 2)).tolist() == [0, -1, 1, 1]
    assert probabilities[0].max() == pytest.approx(11 / 12)  # Laplace's rule, for ten of ten


def test_calibration_with_inverted_scores_returns_one_half():
    labels = np.arange(40) % 2
    fitted = Calibration.from_scores(np.linspace(0, 1, 40) - labels, labels, np.ones(40))
    assert fitted.compute_probabilities(np.array([-1.0, 1]))[0].tolist() == [0.5, 0.5]
