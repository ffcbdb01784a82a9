import pytest

from radiogui.analysis.learning.patient_plots import format_feature_name


@pytest.mark.parametrize(
    ("feature", "method", "expected"),
    [
        ("t2.p10", "delta-adc", "p10, visit 2"),
        ("r31.glcm_entropy", "delta-adc", "GLCM entropy, visit 3 / visit 1"),
        ("t2.glcm_entropy", "fusion", "T2, GLCM entropy"),
    ],
)
def test_feature_label_distinguishes_visit_from_sequence(feature, method, expected):
    assert format_feature_name(feature, method) == expected
