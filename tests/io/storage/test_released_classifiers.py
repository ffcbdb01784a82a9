"""Open a classifier of every method and predictor step, as release 0.1.1 wrote and scored it."""

import json
from pathlib import Path

import numpy as np
import pytest

from radiogui.io.storage.classifier_file import compute_classifier_digest, read_classifier

FIXTURES = Path(__file__).parents[2] / "fixtures" / "classifiers-v1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_classifier_opens_whole_and_predicts_as_released(name):
    classifier, expected = read_classifier(FIXTURES / f"{name}.classifier"), EXPECTED[name]
    # The digest of the classifier encoded again: no field was lost or renamed.
    assert compute_classifier_digest(classifier) == expected["digest"]
    rows = 0.4 + 0.5 * np.sin(np.arange(4 * len(classifier.columns)) * 0.7).reshape(4, -1)
    features = classifier.model.encode_features(rows)
    scores = classifier.model.predictor.score_features(features)
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-5)
    probabilities = classifier.compute_probabilities(features)
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-5)
    assert classifier.model.is_out_of_range(features).tolist() == expected["outside"]
