import numpy as np
import pytest

from radiogui.analysis.methods.fusion.mic import compute_mic

# Patients, frequency, noise, levels to round to (for ties), and the MIC from minepy 1.2.6.
MINEPY = [
    (51, 3, 1, 0, 0.5661),
    (51, 9, 2, 0, 0.626281),
    (51, 0, 1, 0, 0.337046),
    (51, 5, 1, 6, 0.682604),
    (20, 4, 2, 3, 0.451786),
    (8, 2, 2, 0, 0.548795),
    (200, 12, 3, 0, 0.355345),
    (400, 6, 8, 40, 0.260637),
]


@pytest.mark.parametrize(("n", "frequency", "noise", "levels", "expected"), MINEPY)
def test_mic_matches_minepy(n, frequency, noise, levels, expected):
    i = np.arange(n)
    x = np.sin(i * 12.9898) * 43758.5453 % 1
    y = np.sin(frequency * x) + noise * (np.sin(i * 78.233) * 12543.85 % 1)
    if levels:
        x, y = np.round(x * levels), np.round(y * levels)
    assert compute_mic(x, y[None])[0] == pytest.approx(expected, abs=1e-6)
    assert compute_mic(y, x[None])[0] == pytest.approx(expected, abs=1e-6)


def test_mic_is_one_for_noiseless_function_and_zero_for_constant():
    x = np.linspace(0, 1, 1000)
    assert compute_mic(x, np.array([np.sin(10 * np.pi * x) + x, np.ones(1000)])) == pytest.approx(
        [1, 0]
    )
