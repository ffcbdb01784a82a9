import numpy as np
import pytest

from radiogui.analysis.atlas import anatomy
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.core.grid import Grid, transform_points
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.volume import Mask, Volume
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume
from radiogui.io.template import load_template

IDENTITY = np.eye(4)


def make_mni_ball(mni, radius=4):
    grid = Grid.from_spacing((2 * radius + 1,) * 3, 1, np.multiply(mni, (-1, -1, 1)) - radius)
    return Mask(np.linalg.norm(np.indices(grid.shape).T - radius, axis=-1) <= radius, grid)


def compute_error_mm(first, second):
    """Return the mean distance between the template brain's positions under two affines."""
    brain = load_template().brain
    points = brain.grid.to_world(np.argwhere(brain.data[::8, ::8, ::8]) * 8)
    difference = np.linalg.inv(first) - np.linalg.inv(second)
    return np.linalg.norm(transform_points(difference, points), axis=1).mean()


def test_template_is_symmetric_and_faces_anterior():
    template = load_template()
    assert template.brain.centroid[0] == pytest.approx(0, abs=1e-6)
    corners = template.brain.crop_to_content().grid.corners
    assert (corners[:, 1].min(), corners[:, 1].max()) == pytest.approx((-73, 107), abs=1)


def test_register_to_template_with_other_contrast_recovers_affine(make_motion):
    template = load_template()
    fluid = template.brain.data - template.grey.data - template.white.data
    t2 = Volume(fluid + 0.5 * template.grey.data + 0.3 * template.white.data, template.t1.grid)
    to_patient = make_motion(0, np.zeros(3)) @ np.diag([0.87, 0.97, 0.9, 1])
    t2 = t2.apply_transform(to_patient)
    actual = anatomy.register_to_template(
        resample_volume(t2, Grid.from_points(t2.grid.corners, 2)), template
    )
    assert compute_error_mm(actual.matrix, np.linalg.inv(to_patient)) < 1.5


@pytest.mark.parametrize("name", ["philips_t1_3d_1mm", "siemens_t1_2d_sag", "toshiba_dti_oblique"])
def test_register_to_template_is_invariant_to_head_pose(load_scan, make_motion, name):
    head, template = load_scan(name), load_template()
    motion = make_motion(1, head.grid.centre)
    level, tilted = (
        anatomy.register_to_template(v, template) for v in (head, head.apply_transform(motion))
    )
    assert not level.failure + tilted.failure
    assert compute_error_mm(level.matrix, tilted.matrix @ motion) < 1
    grid = Grid.from_points(head.grid.corners, 4, 30)
    assert 1100 < anatomy.resample_brain_mask(template, level.matrix, grid).volume_ml < 1700


@pytest.mark.parametrize("role", ["t1", "t1c", "t2", "flair"])
def test_brain_mask_matches_dataset_mask(load_scan, role):
    image, template = load_scan("gbm-study", role), load_template()
    image = resample_volume(image, Grid.from_points(image.grid.corners, 2), order=0)
    to_template = anatomy.register_to_template(image, template).matrix
    actual = anatomy.resample_brain_mask(template, to_template, image.grid).data
    reference = image.data > 0
    assert 2 * np.sum(actual & reference) / (actual.sum() + reference.sum()) > 0.92


@pytest.mark.parametrize("name", ["rtstruct_mr_sts002", "philips_t1_2d_ax"])
def test_register_to_template_with_limb_or_phantom_fails(load_scan, name):
    assert anatomy.register_to_template(load_scan(name), load_template()).failure


def test_laterality_of_off_centre_head_follows_anatomy(data):
    directory = data / "tumours" / "met-yale-lung"
    shift = np.eye(4)
    shift[0, 3] = -60
    head = read_volume(directory / "t1c.nii.gz")
    core = read_mask(str(directory / "core.nii.gz"), head.grid).apply_transform(shift)
    to_template = anatomy.register_to_template(head.apply_transform(shift), load_template()).matrix
    assert (anatomy.find_side(core, None), anatomy.find_side(core, to_template)) == (
        "right",
        "left",
    )
    assert anatomy.is_in_cerebellum(core, to_template)


@pytest.mark.parametrize(
    ("mni", "side", "location"),
    [
        ((-44, 20, 25), "left", "frontal lobe"),
        ((55, -20, -12), "right", "temporal lobe"),
        ((26, -5, -22), "right", "temporal lobe"),
        ((-40, -50, 48), "left", "parietal lobe"),
        ((12, -88, 2), "right", "occipital lobe"),
        ((-38, 2, 2), "left", "insula"),
        ((12, -18, 8), "right", "basal ganglia or thalamus"),
        ((0, -26, -32), "midline", "brainstem"),
        ((30, -62, -38), "right", "cerebellum"),
        ((38, -25, 55), "right", "frontal and parietal lobes"),
    ],
)
def test_location_of_mni_landmarks_matches_atlas(mni, side, location):
    assert anatomy.find_side(make_mni_ball(mni), IDENTITY) == side
    assert sorted(anatomy.describe_location(make_mni_ball(mni), IDENTITY).split()) == sorted(
        location.split()
    )


def test_contralateral_white_matter_is_mirrored_and_excludes_lesion():
    template, grid = load_template(), Grid.from_spacing((80, 96, 80), 2, (-80, -80, -70))
    rois = {
        RoiKind.CORE: make_mni_ball((-25, 10, 35), 10),
        RoiKind.WHOLE: make_mni_ball((-8, 10, 35), 30),
    }
    normal = anatomy.segment_contralateral_white_matter(
        Timepoint({}, rois, to_template=IDENTITY), template, grid
    )
    points = grid.to_world(np.argwhere(normal.data))
    assert normal.volume_ml > 5
    assert points[:, 0].max() < 0
    assert np.linalg.norm(points - (8, -10, 35), axis=1).min() > 34
    assert resample_volume(template.white, grid).data[normal.data].min() > 0.85
    assert not anatomy.segment_contralateral_white_matter(
        Timepoint({}, rois), template, grid
    ).voxel_count
