from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from radiogui.analysis.imaging.contours import simplify_polyline
from radiogui.model.tools.polygon import compute_winding_numbers


@given(st.integers(0, 1000))
def test_polygon_fill_past_image_edge_matches_scikit_image(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    corners = 12 + rng.uniform(3, 20, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    pixels = np.indices((24, 30))[::-1].reshape(2, -1).T
    assert (
        (compute_winding_numbers(corners, (24, 30)) != 0).ravel() == points_in_poly(pixels, corners)
    ).all()


def test_simplify_traced_square_keeps_only_corners():
    corners = np.array([(0, 0), (10, 0), (10, 10), (0, 10), (0, 0)])
    traced = np.vstack([np.linspace(a, b, 20) for a, b in pairwise(corners)])
    assert np.array_equal(simplify_polyline(traced, 0.1), corners)
