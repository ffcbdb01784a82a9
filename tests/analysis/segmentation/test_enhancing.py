import numpy as np
import pytest

from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import average_slices, compute_dice

GRID = Grid.from_spacing((70, 70, 70), 1, -35)
RADIUS = np.linalg.norm(np.indices(GRID.shape) - 35, axis=0)
CORE, RIM, CLOT = RADIUS < 18, (RADIUS < 18) & (RADIUS > 13), RADIUS < 8


def make_image(brain, rim, necrosis, clot):
    data = np.select([CLOT, RIM, CORE], [clot, rim, necrosis], brain).astype(np.float32)
    return Volume(data, GRID)


@pytest.mark.parametrize("t1_slice_mm", [1, 5])
def test_enhancing_region_excludes_blood_at_any_t1_scale_and_thickness(t1_slice_mm):
    t1 = average_slices(make_image(900, 750, 500, 1800), t1_slice_mm)
    actual = segment_enhancing_region(
        Mask(CORE, GRID), {Role.T1C: make_image(100, 200, 55, 200), Role.T1: t1}
    )
    assert not actual.data[CLOT].any()
    assert compute_dice(actual, Mask(RIM, GRID)) > 0.9


def test_enhancing_region_without_t1_includes_all_bright_voxels():
    actual = segment_enhancing_region(Mask(CORE, GRID), {Role.T1C: make_image(100, 200, 55, 200)})
    assert compute_dice(actual, Mask(RIM | CLOT, GRID)) > 0.93


def test_enhancing_region_outside_t1_coverage_uses_t1c():
    lower = make_image(900, 750, 500, 500).crop(np.s_[0:70, 0:70, 0:35])
    actual = segment_enhancing_region(
        Mask(CORE, GRID), {Role.T1C: make_image(100, 200, 55, 55), Role.T1: lower}
    )
    assert compute_dice(actual, Mask(RIM, GRID)) > 0.93


def test_enhancing_region_of_non_enhancing_core_is_empty():
    t1c = make_image(100, 80, 55, 55)
    for volumes in ({Role.T1C: t1c}, {Role.T1C: t1c, Role.T1: make_image(300, 240, 165, 165)}):
        assert segment_enhancing_region(Mask(CORE, GRID), volumes).voxel_count == 0


def test_enhancing_region_without_t1c_raises():
    with pytest.raises(InputError, match="T1c"):
        segment_enhancing_region(Mask(CORE, GRID), {Role.T1: make_image(1, 1, 1, 1)})


def test_enhancing_region_of_real_glioblastoma_matches_expert_labels(gbm_directory):
    tumour = read_tumour(gbm_directory)
    volumes = tumour.volumes | {Role.T1: read_volume(gbm_directory / "t1.nii.gz")}
    assert compute_dice(segment_enhancing_region(tumour.core, volumes), tumour.enhancing) > 0.9
