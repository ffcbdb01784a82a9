import numpy as np

from radiogui.analysis.segmentation.enhancing import is_new_enhancement, shows_enhancement
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Volume
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume
from tests.geometry import make_ball_mask

GRID = Grid.from_spacing((60, 60, 60), 1, -30)
CORE = make_ball_mask(GRID, (0, 0, 0), 8)


def make_t1c(bright=False):
    noise = np.random.default_rng(0).normal(100, 4, GRID.shape)
    return Volume((noise + 90 * bright).astype(np.float32), GRID)


def test_shows_enhancement_accepts_a_rim_but_not_plain_tissue_or_blood():
    t1c = make_t1c(CORE.data > make_ball_mask(GRID, (0, 0, 0), 6.5).data)
    assert shows_enhancement(CORE, {Role.T1C: t1c, Role.T1: make_t1c()})
    assert not shows_enhancement(CORE, {Role.T1C: make_t1c()})
    assert not shows_enhancement(CORE, {Role.T1C: t1c, Role.T1: t1c})


def test_shows_enhancement_separates_a_real_core_from_its_oedema_and_the_plain_t1(gbm_directory):
    t1c, t1 = (read_volume(gbm_directory / f"{name}.nii.gz") for name in ("t1c", "t1"))
    labels = (f"{gbm_directory / 'seg.nii.gz'}:{values}" for values in ("1,4", "2"))
    core, oedema = (read_mask(spec, None).crop_to_content() for spec in labels)
    assert shows_enhancement(core, {Role.T1C: t1c, Role.T1: t1})
    assert not shows_enhancement(oedema, {Role.T1C: t1c})
    assert not shows_enhancement(core, {Role.T1C: t1})


def test_is_new_enhancement_ignores_a_vessel_but_not_a_precursor_or_a_cropped_prior():
    t1c, vessel = make_t1c(CORE.data), np.zeros(GRID.shape, bool)
    vessel[30, 30] = True
    assert is_new_enhancement(CORE, t1c, make_t1c(vessel))
    assert not is_new_enhancement(CORE, t1c, make_t1c(make_ball_mask(GRID, (8, 0, 0), 2.5).data))
    assert not is_new_enhancement(CORE, t1c, make_t1c().crop(np.s_[0:60, 0:60, 0:32]))
    assert not is_new_enhancement(CORE, make_t1c(), make_t1c())
