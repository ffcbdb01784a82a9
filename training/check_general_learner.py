"""Compare the tabular classifier with ridge logistic regression on held-out patients.

    python -m training.check_general_learner ../shared/data/tables

Each table is split ten times. `card` is the nested AUC that training reports from 70% of the
patients; the other two columns are AUCs on the remaining 30%.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radiogui.analysis.learning.dataset import Dataset
from radiogui.io.tables.feature_table import read_features
from radiogui.model.classification.training import TrainingOptions, evaluate_dataset, train_dataset


def select_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    patients = tuple(dataset.patients[row] for row in rows)
    return replace(
        dataset,
        table=dataset.table[rows],
        labels=dataset.labels[rows],
        patients=patients,
        scanners=(),
    )


def evaluate_split(train_set: Dataset, test_set: Dataset) -> tuple[float, float, float]:
    classifier = train_dataset(train_set, None, TrainingOptions(permutations=0)).classifier
    ridge = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    scores = ridge.fit(train_set.table, train_set.labels).decision_function(test_set.table)
    return (
        classifier.card.performance.auc.value,
        evaluate_dataset(classifier, test_set).performance.auc.value,
        roc_auc_score(test_set.labels, scores),
    )


if __name__ == "__main__":
    print(f"{'':24}card  ours  ridge")
    for path in sorted(Path(sys.argv[1]).glob("*.csv*")):
        full_dataset = read_features(path, "Target" if path.suffix == ".gz" else "Label")
        splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
        index_pairs = splits.split(full_dataset.table, full_dataset.labels)
        mean_aucs = np.mean(
            [
                evaluate_split(select_rows(full_dataset, a), select_rows(full_dataset, b))
                for a, b in index_pairs
            ],
            axis=0,
        )
        print(f"{path.name:22}", *(f"{auc:5.2f}" for auc in mean_aucs), flush=True)
