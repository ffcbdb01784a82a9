import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.grid import Grid
from radiogui.phantom.fields import build_axes, generate_noise


@given(st.integers(0, 1000), st.floats(2, 20), st.floats(-200, 200))
def test_generate_noise_is_independent_of_resolution(seed, grain_mm, origin):
    fine = generate_noise(build_axes(Grid.from_spacing((8, 8, 8), 1, origin)), grain_mm, seed)
    coarse = generate_noise(build_axes(Grid.from_spacing((4, 4, 4), 2, origin)), grain_mm, seed)
    assert np.allclose(fine[::2, ::2, ::2], coarse, atol=1e-4)
