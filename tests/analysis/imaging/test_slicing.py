from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from skimage.measure import find_contours

from radiogui.analysis.imaging.contours import trace_contour
from radiogui.analysis.imaging.slicing import DisplayStack, choose_default_plane
from radiogui.core.grid import Grid, Plane
from radiogui.core.volume import Mask, Volume
from radiogui.model.viewer.window_level import compute_percentile_window
from tests.geometry import compute_voxel_centres

EDGES = {Plane.AXIAL: "RALP", Plane.CORONAL: "RSLI", Plane.SAGITTAL: "ASPI"}
DIRECTION_VECTORS = dict(zip("LPSRAI", np.vstack([np.eye(3), -np.eye(3)]), strict=True))


@st.composite
def grids(draw):
    """Generate centred grids with any axis order and sign, tilted up to 10° per axis."""
    order = draw(st.sampled_from(list(permutations(range(3)))))
    signs = draw(st.tuples(*[st.sampled_from([-1, 1])] * 3))
    tilt = Rotation.from_euler("xyz", draw(st.tuples(*[st.integers(-10, 10)] * 3)), degrees=True)
    affine = np.eye(4)
    affine[:3, :3] = tilt.as_matrix() @ np.eye(3)[:, order] * signs * (1.0, 1.5, 3.0)
    affine[:3, 3] = -affine[:3, :3] @ (20, 15, 8)
    return Grid((41, 31, 17), affine)


@given(grids(), st.sampled_from(list(Plane)))
def test_slice_stack_in_any_axis_order_follows_display_convention(grid, plane):
    section = DisplayStack.from_grid(grid, plane).get_slice_at((0, 0, 0))
    assert "".join(edge[0] for edge in section.edge_labels) == EDGES[plane]
    for letter, axis in ((EDGES[plane][2], 1), (EDGES[plane][3], 0)):
        ramp = section.sample_image(
            Volume(compute_voxel_centres(grid) @ DIRECTION_VECTORS[letter], grid)
        )
        assert (np.diff(ramp, axis=axis) > 0.9).all()


@given(grids())
def test_slice_stack_of_oblique_series_uses_acquired_slices(grid):
    stack = DisplayStack.from_grid(grid)
    numbers = Volume(np.indices(grid.shape)[2], grid)
    displayed = [
        np.unique(stack.get_slice(n).sample_image(numbers)).tolist() for n in range(len(stack))
    ]
    assert sorted(displayed) == [[k] for k in range(17)]


@given(grids(), grids(), st.sampled_from(list(Plane)))
def test_section_contour_of_ball_on_any_grid_matches_radius(series, grid, plane):
    ball = Mask(
        np.linalg.norm(compute_voxel_centres(grid) - (4, -3, 2), axis=-1) < 12, grid
    ).crop_to_content()
    section = DisplayStack.from_grid(series, plane).get_slice_at((4, -3, 2))
    radii = np.linalg.norm(section.to_world(section.trace_outline(ball)) - (4, -3, 2), axis=-1)
    assert radii.mean() == pytest.approx(12, abs=0.6)
    assert not section.trace_outline(
        ball.apply_transform(Grid.from_spacing((1, 1, 1), 1, 300).affine)
    ).size


def test_section_with_steep_tilt_has_two_letter_edge_labels():
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("x", 30, degrees=True).as_matrix()
    section = DisplayStack.from_grid(
        Grid.from_spacing((9, 9, 9), (1, 1, 5)).apply_transform(tilt)
    ).get_slice(0)
    assert section.edge_labels == ("R", "AI", "L", "PS")


def test_reading_plane_of_sagittal_series_is_axial_only_if_3d():
    sagittal = np.eye(4)[[2, 0, 1, 3]]
    assert (
        choose_default_plane(Grid.from_spacing((240, 240, 160)).apply_transform(sagittal))
        is Plane.AXIAL
    )
    assert (
        choose_default_plane(Grid.from_spacing((240, 240, 30), (1, 1, 5)).apply_transform(sagittal))
        is Plane.SAGITTAL
    )


def test_contours_agree_with_scikit_image():
    inside = np.random.default_rng(0).random((12, 15)) < 0.5
    expected = {
        frozenset(map(tuple, line[n : n + 2, ::-1] - 1))
        for line in find_contours(np.pad(inside, 1), 0.5)
        for n in range(len(line) - 1)
    }
    assert {frozenset(map(tuple, segment)) for segment in trace_contour(inside)} == expected


def test_percentile_window_ignores_outliers_and_has_nonzero_width():
    values = np.linspace(0, 100, 8000).reshape(20, 20, 20)
    values[0, 0, :2] = 1e6, np.nan
    assert compute_percentile_window(values) == pytest.approx((0.5, 99.7), abs=0.2)
    assert compute_percentile_window(np.full((4, 4, 1), 7.0)) == (6, 8)
