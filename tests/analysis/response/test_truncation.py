from itertools import product

import numpy as np
import pytest
from scipy.ndimage import center_of_mass, uniform_filter
from scipy.spatial.transform import Rotation

from radiogui.analysis.response.truncation import (
    find_cut_voxels,
    find_scanned_grid,
    reaches_boundary,
)
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume
from tests.geometry import compute_distances_mm

ROTATION = np.eye(4)
ROTATION[:3, :3] = Rotation.from_euler("xyz", (20, -12, 33), degrees=True).as_matrix()
OBLIQUE_THICK = Grid.from_spacing((80, 70, 14), (0.9, 0.9, 6), (-30, 10, 5)).apply_transform(
    ROTATION
)


@pytest.mark.parametrize(("axis", "end"), list(product(range(3), (0, -1))))
def test_reaches_boundary_on_image_grid_only_in_outermost_layer(axis, end):
    for depth, expected in ((0, True), (1, False)):
        index, data = [5, 5, 5], np.zeros(OBLIQUE_THICK.shape, bool)
        index[axis] = end - depth if end else depth
        data[tuple(index)] = True
        assert (
            reaches_boundary(Mask(data, OBLIQUE_THICK).crop_to_content(), OBLIQUE_THICK) is expected
        )


@pytest.mark.parametrize(("gap_mm", "expected"), [(-30, True), (-3, True), (4, True), (8, False)])
def test_reaches_boundary_on_other_grid_within_one_slice_of_face(gap_mm, expected):
    centre = OBLIQUE_THICK.to_world((40, 35, 13.5 - (10 + gap_mm) / 6))
    grid = Grid.from_points(centre, 1, 12)
    assert (
        reaches_boundary(Mask(compute_distances_mm(grid, centre) < 10, grid), OBLIQUE_THICK)
        is expected
    )


@pytest.mark.parametrize("slice_mm", [2, 6])
def test_find_scanned_grid_drops_blank_slices_only_where_they_cut_the_brain(slice_mm):
    grid = Grid.from_spacing((80, 80, 156 // slice_mm), (2, 2, slice_mm))
    brain = (compute_distances_mm(grid, grid.centre) < 65).astype(np.float32)
    assert find_scanned_grid(Volume(brain, grid)).matches(grid)
    brain[:, :, 108 // slice_mm :] = 0
    assert find_scanned_grid(Volume(brain, grid)).shape == (80, 80, 108 // slice_mm)


@pytest.mark.parametrize("slice_mm", [2, 5])
@pytest.mark.parametrize("normal", [(0, 0.28, 0.96), (0.48, 0.6, 0.64), (0, 0, 1)])
def test_find_cut_voxels_flags_a_lesion_at_a_plane_but_not_at_the_brain_surface(slice_mm, normal):
    grid = Grid.from_spacing((80, 80, 160 // slice_mm), (2, 2, slice_mm), (-79, -79, -79))
    heights_mm = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)) @ normal
    brain = (compute_distances_mm(grid, (0, 0, 0)) < 70) & (heights_mm < 45)
    for height_mm, expected in ((45, True), (15, False), (-68, False)):
        lesion = brain & (compute_distances_mm(grid, height_mm * np.array(normal)) < 12)
        is_cut = find_cut_voxels(Mask(lesion, grid), Volume(brain.astype(np.float32), grid))
        assert is_cut.any() == expected


@pytest.mark.parametrize(("offset_mm", "expected"), [(0, True), (10, True), (30, False)])
def test_find_cut_voxels_on_a_real_t1c_with_an_interpolated_cut(gbm_directory, offset_mm, expected):
    t1c, labels = (read_volume(gbm_directory / f"{name}.nii.gz") for name in ("t1c", "seg"))
    core = np.isin(labels.data, (1, 4))
    i, j, k = (
        axis - c for axis, c in zip(np.ogrid[:240, :240, :155], center_of_mass(core), strict=True)
    )
    scanned = 0.1 * i + 0.17 * j + 0.98 * k < offset_mm
    image = Volume(t1c.data * uniform_filter(scanned.astype(np.float32), 2), t1c.grid)
    assert find_cut_voxels(Mask(core & scanned, t1c.grid), image).any() == expected
