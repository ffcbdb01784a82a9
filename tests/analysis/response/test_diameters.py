import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.response.diameters import measure_mask_diameters
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, Plane
from radiogui.core.volume import Mask
from tests.geometry import make_ball_mask, make_rigid_transform, reorient_image


def compute_offsets_mm(grid):
    """Return each voxel's offset from the grid centre along the grid axes."""
    index = np.moveaxis(np.indices(grid.shape), 0, -1) - (np.array(grid.shape) - 1) / 2
    return np.moveaxis(index * grid.spacing_mm, -1, 0)


def get_lengths_mm(diameters):
    return diameters.longest.length_mm, diameters.perpendicular.length_mm


def assert_inside(mask, line):
    points = np.linspace(line.start, line.end, 200)[1:-1]
    padded, index = np.pad(mask.data, 1).astype(float), mask.grid.to_index(points) + 1
    assert ndimage.map_coordinates(padded, index.T, order=1).min() > 0.24


@given(
    st.floats(8, 25),
    st.floats(0.4, 1),
    st.floats(0, 180),
    st.tuples(st.floats(0.5, 1.5), st.floats(0.5, 1.5), st.floats(1, 5)),
    st.tuples(*[st.floats(-25, 25)] * 3),
)
def test_diameters_of_ellipsoid_on_any_grid_are_within_one_pixel(long, ratio, angle, spacing, tilt):
    shape = 2 * np.ceil(np.array([26, 26, 9]) / spacing) + 1
    grid = Grid.from_spacing(shape, spacing, (30, -70, 11)).apply_transform(
        make_rigid_transform(tilt)
    )
    x, y, z = compute_offsets_mm(grid)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    u, v = (x * cos + y * sin) / long, (y * cos - x * sin) / (long * ratio)
    mask = Mask(u**2 + v**2 + (z / 8) ** 2 <= 1, grid)
    actual = measure_mask_diameters(mask, grid.plane)
    assert get_lengths_mm(actual) == pytest.approx(
        (2 * long, 2 * long * ratio), abs=max(spacing[:2])
    )
    first, second = (np.subtract(d.end, d.start) for d in (actual.longest, actual.perpendicular))
    assert first @ second == pytest.approx(0, abs=1e-6)
    ends = [actual.longest.start, actual.longest.end, actual.perpendicular.start]
    assert np.ptp(grid.to_index(ends)[:, 2]) < 1e-6


@given(st.integers(0, 10_000))
def test_diameters_of_random_mask_lie_inside_it(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 30, 2)), (3, 3, 0))
    mask = Mask(noise > np.median(noise), Grid.from_spacing(noise.shape, (2.5, 2.1, 5)))
    actual = measure_mask_diameters(mask)
    assert_inside(mask, actual.longest)
    assert_inside(mask, actual.perpendicular)
    assert actual.longest.length_mm >= actual.perpendicular.length_mm > 0


def test_diameters_of_ring_do_not_cross_cyst():
    grid = Grid.from_spacing((101, 101, 3), (0.5, 0.5, 3))
    x, y, _ = compute_offsets_mm(grid)
    ring = Mask((np.hypot(x, y) <= 20) & (np.hypot(x, y) > 16), grid)
    tangent_mm = 2 * np.sqrt(20**2 - 16**2)
    assert measure_mask_diameters(ring).longest.length_mm == pytest.approx(tangent_mm, abs=1.2)


def test_diameters_ignore_one_pixel_hole():
    solid = make_ball_mask(Grid.from_spacing((80, 60, 40)), (30, 30, 20), 10)
    holed = solid.data.copy()
    holed[30, 30] = False
    assert get_lengths_mm(measure_mask_diameters(Mask(holed, solid.grid))) == get_lengths_mm(
        measure_mask_diameters(solid)
    )


def test_perpendicular_diameter_stays_in_same_component():
    data = np.zeros((60, 60, 1), bool)
    data[5:45, 2:6] = data[20:24, 20:50] = True
    assert (
        measure_mask_diameters(Mask(data, Grid.from_spacing(data.shape))).perpendicular.length_mm
        < 4.5
    )


def test_diameters_use_requested_plane_unless_slices_are_thick():
    def make_rod(spacing):
        grid = Grid.from_spacing(2 * np.ceil(22 / np.array(spacing)) + 1, spacing)
        x, y, z = compute_offsets_mm(grid)
        return Mask((x / 8) ** 2 + (y / 8) ** 2 + (z / 20) ** 2 <= 1, grid)

    assert get_lengths_mm(measure_mask_diameters(make_rod((1, 1, 1))))[0] == pytest.approx(
        16, abs=1
    )
    assert get_lengths_mm(measure_mask_diameters(make_rod((1, 1, 1)), Plane.CORONAL))[
        0
    ] == pytest.approx(40, abs=1)
    assert get_lengths_mm(measure_mask_diameters(make_rod((4, 1, 1))))[0] == pytest.approx(
        40, abs=1
    )


def test_diameters_of_one_voxel_exist_and_of_empty_mask_raise():
    grid = Grid.from_spacing((1, 1, 1), 2)
    assert get_lengths_mm(
        measure_mask_diameters(Mask(np.ones(grid.shape, bool), grid))
    ) == pytest.approx((2, 2), 0.3)
    with pytest.raises(RoiError):
        measure_mask_diameters(Mask(np.zeros(grid.shape, bool), grid))


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 0, 1), (0, 2, 1)])
def test_diameters_are_invariant_to_axis_order(order):
    field = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(40, 40, 9)), 3)
    mask = Mask(field > 0.01, Grid.from_spacing(field.shape))
    assert measure_mask_diameters(
        reorient_image(mask, order, (True, False, False))
    ) == measure_mask_diameters(mask)
