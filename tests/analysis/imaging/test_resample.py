import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from radiogui.analysis.imaging.resample import (
    find_covered_voxels,
    resample_mask,
    resample_volume,
    subtract_masks,
    unite_masks,
)
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from tests.geometry import compute_voxel_centres

FINE = Grid.from_spacing((40, 40, 40), 1, -19.5)


def make_oblique_grid(seed, shape, spacing):
    rotation = np.eye(4)
    rotation[:3, :3] = Rotation.random(None, seed).as_matrix()
    return Grid.from_spacing(shape, spacing, -(np.array(shape) - 1) / 2 * spacing).apply_transform(
        rotation
    )


@given(st.integers(0, 1000))
def test_resample_ramp_on_any_grid_preserves_values(seed):
    grid, slope = make_oblique_grid(seed, (8, 9, 3), (1.5, 1.2, 4)), np.array([1, -2, 3])
    ramp = Volume(compute_voxel_centres(FINE) @ slope, FINE)
    assert resample_volume(ramp, grid).data == pytest.approx(
        compute_voxel_centres(grid) @ slope, abs=1e-3
    )


@given(st.integers(0, 1000))
def test_resample_mask_to_thick_slices_preserves_centroid_and_volume(seed):
    ball = Mask(np.linalg.norm(compute_voxel_centres(FINE) - (3, -2, 1), axis=-1) < 12, FINE)
    resampled = resample_mask(ball, make_oblique_grid(seed, (40, 40, 14), (1, 1, 3)))
    assert resampled.volume_ml == pytest.approx(4 / 3 * np.pi * 1.2**3, rel=0.04)
    assert resampled.centroid == pytest.approx((3, -2, 1), abs=0.3)


def test_field_of_view_ends_half_a_voxel_past_last_centre():
    slab, line = Grid.from_spacing((3, 3, 2), 4), Grid.from_spacing((1, 1, 12), 1, (4, 4, -3.5))
    inside = [False] * 2 + [True] * 8 + [False] * 2
    assert find_covered_voxels(slab, line).ravel().tolist() == inside
    assert resample_volume(Volume(np.ones(slab.shape), slab), line).data.ravel().tolist() == inside


def test_mask_operations_on_offset_grids_use_world_positions():
    first, second = (
        Mask(np.ones((4, 4, 4), bool), Grid.from_spacing((4, 4, 4), 1, o)) for o in (0, 2)
    )
    assert (unite_masks(first, second).voxel_count, subtract_masks(first, second).voxel_count) == (
        120,
        56,
    )


@given(st.integers(0, 1000), st.permutations(range(3)), st.sampled_from([1, -1]))
def test_linear_resample_in_any_memory_order_matches_scipy(seed, order, step):
    values = np.random.default_rng(seed).normal(size=(9, 11, 13)).astype(np.float32)
    values = values.transpose(order)[::step]
    source = make_oblique_grid(seed, values.shape, 2)
    target = make_oblique_grid(seed + 1, (8, 9, 10), 1.7)
    index = np.moveaxis(source.to_index(compute_voxel_centres(target)), -1, 0)
    expected = ndimage.map_coordinates(values, index, order=1, mode="nearest")
    inside = find_covered_voxels(source, target)
    actual = resample_volume(Volume(values, source), target, fill_value=7).data
    assert np.allclose(actual, np.where(inside, expected, 7), atol=1e-5)


def test_resample_across_threads_has_no_discontinuity():
    ramp = Volume(compute_voxel_centres(FINE) @ np.array([1.0, 2, 3]), FINE)
    target = make_oblique_grid(3, (150, 150, 150), 0.1)
    assert np.allclose(
        resample_volume(ramp, target).data, compute_voxel_centres(target) @ [1, 2, 3], atol=1e-4
    )
