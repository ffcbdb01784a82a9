from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.analysis.learning.patient_groups import assign_grouped_folds, group_rows
from radiogui.analysis.learning.tabular import TabularClassifier
from radiogui.analysis.learning.training import train_classifier
from radiogui.core.errors import InputError
from tests.analysis.learning.synthetic_dataset import make_dataset


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 1)), max_size=60), st.integers(0, 9))
def test_folds_keep_patient_together_and_contain_both_classes(extra, seed):
    groups, labels = np.array([(n, n % 2) for n in range(20)] + extra).T
    fold = assign_grouped_folds(groups, labels, 5, np.random.default_rng(seed))
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert len(set(zip(labels, fold, strict=True))) == 10


def duplicate_rows(data, noise, patients):
    copy = data.table + np.random.default_rng(1).normal(0, noise, data.table.shape)
    table, labels = np.vstack([data.table, copy]), np.tile(data.labels, 2)
    return replace(data, table=table, labels=labels, patients=data.patients + patients)


@pytest.mark.parametrize(("noise", "renamed"), [(0, True), (1e-3, True), (0.2, False)])
def test_train_with_duplicated_patients_does_not_inflate_auc(noise, renamed):
    data = make_dataset(40, 200, 0)
    copy_ids = tuple(f"Copy-{n}" for n in range(40)) if renamed else data.patients
    classifier, warnings = train_classifier(
        TabularClassifier(), duplicate_rows(data, noise, copy_ids), 0
    )
    assert classifier.card.performance.patient_count == 40
    assert not classifier.card.better_than_chance
    assert len(warnings) == 40 * renamed


def test_group_rows_with_same_scan_under_two_names_merges_or_raises():
    scans = [(str(n),) for n in range(20)]
    scans[4] = ("other", "2")
    _, warnings = group_rows(make_dataset(20, scan_digests=tuple(scans)))
    assert warnings == ["Patient-2 and Patient-4 have the same scan, and count as one patient."]
    scans[5] = ("2",)
    with pytest.raises(InputError, match=r"Patient-2 and Patient-5 .* different labels"):
        group_rows(make_dataset(20, scan_digests=tuple(scans)))


def test_group_rows_merges_resegmented_scan_but_not_tight_cluster():
    data = make_dataset(40, 30, 0)
    copy_ids = tuple(f"Copy-{n}" for n in range(40))
    assert len(set(group_rows(duplicate_rows(data, 0.03, copy_ids))[0])) == 40
    assert group_rows(replace(data, table=data.table + 20 * data.labels[:, None]))[1] == []


def test_group_rows_with_equal_discrete_features_does_not_merge():
    data = make_dataset(60, 3)
    assert group_rows(replace(data, table=np.rint(data.table)))[1] == []
