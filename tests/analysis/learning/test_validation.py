from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from radiogui.analysis.learning import validation
from radiogui.analysis.learning.patient_groups import assign_grouped_folds
from radiogui.analysis.learning.result_text import list_classifier_caveats
from radiogui.analysis.learning.tabular import TabularClassifier
from radiogui.analysis.learning.training import evaluate_classifier, train_classifier
from radiogui.analysis.learning.validation import cross_validate_nested
from radiogui.core.errors import Cancelled, InputError
from radiogui.core.progress import ignore_progress
from tests.analysis.learning.synthetic_dataset import BestColumnLearner, make_dataset
from tests.cancellation import make_cancelling_progress


def train_model_card(dataset, learner=None, permutations=0):
    return train_classifier(learner or BestColumnLearner(), dataset, permutations)[0].card


@pytest.mark.parametrize(("separation", "columns"), [(0, 200), (1.5, 1)])
def test_nested_auc_is_unbiased_and_interval_covers_truth(separation, columns):
    truth = norm.cdf(separation / np.sqrt(2))
    aucs = [
        train_model_card(make_dataset(40, columns, separation, seed)).performance.auc
        for seed in range(40)
    ]
    assert np.mean([auc.value for auc in aucs]) == pytest.approx(truth, abs=0.04)
    assert np.mean([auc.low <= truth <= auc.high for auc in aucs]) >= 0.85


def test_nested_probability_is_independent_of_own_label(monkeypatch):
    data, groups = make_dataset(40, 30, 1), np.arange(40)
    fold = assign_grouped_folds(groups, data.labels, 5, np.random.default_rng(0))
    monkeypatch.setattr(validation, "assign_grouped_folds", lambda *_: fold)
    flipped = replace(data, labels=np.where(fold == 0, 1 - data.labels, data.labels))
    before, after = (
        cross_validate_nested(TabularClassifier(), d, groups, (2, 2), ignore_progress)[0]
        for d in (data, flipped)
    )
    assert before[0].probabilities.tolist() == after[0].probabilities.tolist()
    assert before[1].probabilities.tolist() != after[1].probabilities.tolist()


def test_permutation_test_distinguishes_signal_from_noise():
    assert (
        train_model_card(make_dataset(40, separation=3), permutations=19).checks.permutation_p
        == 1 / 20
    )
    noise = train_model_card(make_dataset(40, separation=0), permutations=199).checks
    assert noise.permutation_p > 0.05 and noise.permutation_count < 199


def test_train_with_scanner_or_volume_confound_reports_it():
    labels = make_dataset(40).labels
    card = train_model_card(
        make_dataset(40, scanners=tuple("AB"[k] for k in labels), volumes_ml=30.0 - labels)
    )
    assert (card.checks.scanner_auc.value, card.checks.volume_auc.value) == (1, 1)
    assert card.scanners == (("A", 20, 0), ("B", 0, 20))
    assert ["scanner alone" in c or "volume alone" in c for c in list_classifier_caveats(card)] == [
        True,
        True,
    ]
    for unconfounded in (tuple("AABB" * 10), tuple(map(str, range(40)))):
        assert not train_model_card(
            make_dataset(40, scanners=unconfounded)
        ).checks.scanner_confounds


def test_stability_ranks_informative_feature_first():
    assert train_model_card(make_dataset(60, 50, 3), TabularClassifier()).checks.stability[0] == (
        "x0",
        1,
    )


def test_train_with_too_few_patients_raises_naming_minimum():
    with pytest.raises(InputError, match=r"at least 10 .* 10 labelled gbm and 9 labelled met"):
        train_model_card(make_dataset(19))


def test_train_tolerates_nan_constant_columns_and_outliers():
    data = make_dataset(60, 2500, 6)
    data.table[::7, :3], data.table[:, 3], data.table[5, 4] = np.nan, 7, 1e30
    data.table[:, 5] = np.nan
    data.table[:, 6:40] += 2 * data.labels[:, None]

    class SingleRepeatClassifier(TabularClassifier):
        repeat_count = 1

    classifier, _ = train_classifier(SingleRepeatClassifier(), data, 0)
    assert classifier.card.performance.auc.value > 0.95
    assert classifier.model.high.max() < 100


def test_evaluate_recovers_true_auc_and_counts_training_patients():
    classifier, _ = train_classifier(BestColumnLearner(), make_dataset(60), 0)
    actual, overlap_count, _ = evaluate_classifier(classifier, make_dataset(2000, seed=1))
    assert actual.auc.value == pytest.approx(norm.cdf(np.sqrt(2)), abs=0.02)
    assert overlap_count == 0
    assert evaluate_classifier(classifier, make_dataset(80))[1] == 60


def test_train_when_cancelled_raises():
    with pytest.raises(Cancelled):
        train_classifier(
            TabularClassifier(), make_dataset(40), progress=make_cancelling_progress(0)
        )
