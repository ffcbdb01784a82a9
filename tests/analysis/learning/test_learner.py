"""Run scikit-learn's estimator checks on every learner."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from radiogui.analysis.learning.tabular import TabularClassifier
from radiogui.analysis.methods.core_oedema.estimator import CoreOedemaClassifier
from radiogui.analysis.methods.delta_adc.estimator import DeltaAdcClassifier
from radiogui.analysis.methods.dictionary.estimator import DictionaryClassifier
from radiogui.analysis.methods.fusion.estimator import FusionClassifier
from radiogui.analysis.methods.shape.estimator import ShapeClassifier
from radiogui.analysis.methods.wavelet.estimator import WaveletClassifier


def list_failed_checks(learner):
    results = check_estimator(learner, on_fail=None, on_skip=None)
    assert len(results) > 50
    return {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}


@pytest.mark.parametrize(
    "learner_class",
    [
        CoreOedemaClassifier,
        DeltaAdcClassifier,
        TabularClassifier,
        WaveletClassifier,
        ShapeClassifier,
        FusionClassifier,
    ],
)
def test_table_learner_passes_every_estimator_check(learner_class):
    assert list_failed_checks(learner_class()) == {}


def test_dictionary_learner_fails_only_the_checks_that_fit_it_to_a_table():
    """The checks fit to a few unnamed columns, and this learner takes only image pixels."""
    for name, error in list_failed_checks(DictionaryClassifier()).items():
        assert "learns from FA images" in f"{error} {error.__cause__} {error.__context__}", name
