"""Generate Gaussian data sets with known AUC and likelihood ratios."""

import numpy as np

from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.learner import Learner
from radiogui.analysis.learning.pipeline import StepEstimator
from radiogui.analysis.learning.predictor import LinearScorer


def make_dataset(patient_count, column_count=6, separation=2.0, seed=0, **fields):
    """Return a data set whose classes differ only in column 0, by ``separation`` SDs."""
    labels = np.arange(patient_count) % 2
    table = np.random.default_rng(seed).normal(size=(patient_count, column_count))
    table[:, 0] += separation * (labels - 0.5)
    names = tuple(f"x{n}" for n in range(column_count))
    patient_ids = tuple(f"Patient-{n}" for n in range(patient_count))
    return Dataset(names, table, labels, ("gbm", "met"), patient_ids, **fields)


class BestColumnLearner(Learner):
    """A fast learner with the selection bias of a univariate filter."""

    repeat_count = 1
    description = "The column whose class means differ most."

    def select_features(self, table, labels):
        return np.abs(compute_gaps(table, labels)).argmax(keepdims=True)

    def build_steps(self):
        return [StepEstimator(lambda x, y: (LinearScorer(np.sign(compute_gaps(x, y)), 0.0),))]


def compute_gaps(table, labels):
    return table[labels == 1].mean(axis=0) - table[labels == 0].mean(axis=0)
