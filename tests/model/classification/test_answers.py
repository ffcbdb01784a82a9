import pytest

from radiogui.model.classification.answers import list_blocking_inputs
from radiogui.model.classification.input_availability import InputStatus


def build_inputs(*missing):
    optional = InputStatus("T1", False, "", optional=True)
    return [optional, *(InputStatus(label, False, "") for label in missing)]


@pytest.mark.parametrize(
    ("missing_by_method", "trained", "expected"),
    [
        ({"dictionary": ["FA"], "diffusion-rule": []}, [], []),
        ({"dictionary": [], "diffusion-rule": ["ADC"]}, [], ["ADC"]),
        ({"dictionary": [], "diffusion-rule": ["ADC"]}, ["dictionary"], []),
        ({"core-oedema": ["T2"], "shape": []}, [], ["T2"]),
        ({"delta-adc": ["Visits"]}, [], ["Visits"]),
    ],
)
def test_list_blocking_inputs_counts_only_methods_with_evidence(
    missing_by_method, trained, expected
):
    inputs = {name: build_inputs(*missing) for name, missing in missing_by_method.items()}
    assert [status.label for status in list_blocking_inputs(inputs, trained)] == expected
