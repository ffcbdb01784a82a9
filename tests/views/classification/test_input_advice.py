import pytest

from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.model.classification.input_availability import InputStatus
from radiogui.views.classification.input_advice import format_input_advice


@pytest.mark.parametrize(
    ("requirements", "expected", "unexpected"),
    [
        ((Role.T2, Role.FLAIR), "No series is marked as T2 or FLAIR.", "Detail"),
        ((RoiKind.CORE, RoiKind.WHOLE), "Choose Outline", "whole lesion"),
        ((RoiKind.WHOLE,), "The whole lesion has no ROI", "Detail"),
        ((Role.FLAIR, RoiKind.WHOLE), "marked as FLAIR", "whole lesion"),
        ((None,), "Detail.", "Outline"),
    ],
)
def test_input_advice_follows_requirement_whatever_its_label(requirements, expected, unexpected):
    inputs = [InputStatus("Label", False, "Detail", requirement=item) for item in requirements]
    advice = format_input_advice(inputs)
    assert expected in advice and unexpected not in advice
