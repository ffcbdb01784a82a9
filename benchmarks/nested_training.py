"""Time nested training of each paper's learner on 50 and 500 patients, against 15 minutes.

Labels are unrelated to the features, which is the slow case: no search can stop early.
"""

from dataclasses import replace

import numpy as np

from benchmarks.timing import BenchmarkResult, make_timed
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.training import train_classifier
from radiogui.analysis.methods.registry import METHODS
from training.synthetic import PAPER_METHODS, build_phantom_dataset

PATIENT_COUNT, BUDGET_S = 50, 15 * 60


def run() -> list[BenchmarkResult]:
    return [
        _benchmark_training(name, dataset)
        for name in PAPER_METHODS
        for dataset in _build_datasets(name)
    ]


def _build_datasets(name: str) -> tuple[Dataset, Dataset]:
    """Return a phantom dataset, and one ten times as large of its rows mixed with noise."""
    dataset = build_phantom_dataset(name, PATIENT_COUNT, overlap=1, coarse=True)
    if name == "fusion":  # noise stands in for Inception's features, to time the larger search
        names = dataset.names + tuple(f"t1c.inception_{n:04}" for n in range(8192))
        deep = np.random.default_rng(0).normal(size=(PATIENT_COUNT, 8192))
        dataset = replace(dataset, names=names, table=np.c_[dataset.table, deep])
    rng, count = np.random.default_rng(1), 10 * PATIENT_COUNT
    table = rng.dirichlet(np.full(PATIENT_COUNT, 0.05), count) @ dataset.table
    table += 0.3 * dataset.table.std(axis=0) * rng.standard_normal(table.shape, np.float32)
    patients, labels = tuple(map(str, range(count))), np.arange(count) % 2
    return dataset, replace(dataset, table=table, labels=labels, patients=patients, volumes_ml=None)


def _benchmark_training(name: str, dataset: Dataset) -> BenchmarkResult:
    learner = METHODS[name].build_estimator(dataset.names)
    trained = []
    seconds = make_timed(lambda: trained.append(train_classifier(learner, dataset, 0, True)[0]))()
    card = trained[0].card
    note = (
        f"with no signal, nested AUC {card.performance.auc.text}; "
        f"the paper's protocol {card.checks.published_auc:.2f}"
    )
    return BenchmarkResult(
        f"Nested training, {name}, {len(dataset.labels)} patients",
        seconds,
        "budget",
        BUDGET_S,
        1,
        note,
    )
