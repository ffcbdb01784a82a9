"""Test the shipped segmenter on analytic lesions that are not in its training set."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from radiogui.analysis.atlas.anatomy import register_to_template, resample_brain_mask
from radiogui.analysis.imaging.resample import intersect_masks, resample_volume, subtract_masks
from radiogui.analysis.segmentation import seeded
from radiogui.analysis.segmentation.morphology import dilate_mask
from radiogui.core.diameters import Line
from radiogui.core.errors import InputError, RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from radiogui.io.catalogue import open_path
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.io.template import load_template
from tests.geometry import contains_point, make_ball_mask, make_rigid_transform, reorient_image
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import average_slices, compute_dice, simulate_stroke

GRID = Grid.from_spacing((110, 110, 110), 1, -55)
LINE_SEED = Seed(line=Line((-16, 0, 0), (16, 0, 0)))


def run_segmenter(volumes, seed):
    return seeded.segment_lesion(volumes, seed, segmenter=load_segmenter())


def make_ball(radius_mm, centre=(0, 0, 0), grid=GRID):
    return make_ball_mask(
        grid.crop(grid.compute_bounding_box(centre, radius_mm + 1)), centre, radius_mm
    )


def paint_masks(*layers, background=None):
    """Paint (mask, signal) ``layers`` on ``background``, by default noise of mean 100."""
    rng = np.random.default_rng(0)
    background = background or Volume(rng.normal(100, 4, GRID.shape).astype(np.float32), GRID)
    data = background.data.copy()
    for mask, signal in layers:
        voxels = np.argwhere(mask.data) + mask.grid.find_offset(background.grid)
        data[tuple(voxels.T)] = signal * rng.normal(1, 0.04, mask.voxel_count)
    return Volume(data, background.grid)


@pytest.fixture(scope="module")
def ring_lesion():
    """A core of radius 16 mm with necrosis to 11 mm, in oedema to 26 mm."""
    return {
        Role.T1C: paint_masks((make_ball(26), 88), (make_ball(16), 200), (make_ball(11), 55)),
        Role.FLAIR: paint_masks((make_ball(26), 180), (make_ball(16), 150)),
    }


@pytest.mark.parametrize(
    "seed",
    [
        LINE_SEED,
        Seed(line=Line((2, -9, -11), (2, 13, 13))),
        Seed(point=(2, 1, 0)),
        Seed(point=(0, 14, 0)),
        Seed(line=Line((3, 3, 3), (3, 3, 4))),
        Seed(prior=make_ball(25, (6, 0, 0))),
        Seed(prior=make_ball(6, (0, 5, 0))),
    ],
    ids=["stroke", "rough sagittal", "necrosis", "rim", "slip", "has shrunk", "has grown"],
)
def test_segment_lesion_from_any_seed_gives_core_rim_and_oedema(ring_lesion, seed):
    rois = run_segmenter(ring_lesion, seed)
    assert compute_dice(rois[RoiKind.CORE], make_ball(16)) > 0.9
    assert (
        compute_dice(rois[RoiKind.ENHANCING], subtract_masks(make_ball(16), make_ball(11))) > 0.85
    )
    assert compute_dice(rois[RoiKind.WHOLE], make_ball(26)) > 0.9
    assert not subtract_masks(rois[RoiKind.CORE], rois[RoiKind.WHOLE]).voxel_count


def test_segment_lesion_without_overlapping_flair_gives_no_whole_roi(ring_lesion):
    disjoint_flair = ring_lesion[Role.FLAIR].crop(np.s_[0:110, 0:110, 0:10])
    for extra in ({}, {Role.FLAIR: disjoint_flair}):
        rois = run_segmenter({Role.T1C: ring_lesion[Role.T1C], **extra}, LINE_SEED)
        assert RoiKind.WHOLE not in rois
        assert compute_dice(rois[RoiKind.CORE], make_ball(16)) > 0.9


def test_segment_lesion_handles_oblique_thick_rescaled_slices(ring_lesion):
    rotation = make_rigid_transform((70, 20, 35)) @ np.diag([1, -1, 1, 1])
    oblique = Grid.from_spacing((180, 180, 90), (0.5, 0.5, 1), -45).apply_transform(rotation)
    t1c = average_slices(resample_volume(ring_lesion[Role.T1C], oblique, fill_value=100), 6)
    flair = average_slices(ring_lesion[Role.FLAIR], 5)
    rois = run_segmenter(
        {Role.T1C: Volume(t1c.data * 1e-4, t1c.grid), Role.FLAIR: flair}, LINE_SEED
    )
    assert rois[RoiKind.CORE].grid.find_offset(t1c.grid) is not None
    assert compute_dice(rois[RoiKind.CORE], make_ball(16, grid=t1c.grid)) > 0.88
    assert compute_dice(rois[RoiKind.WHOLE], make_ball(26, grid=t1c.grid)) > 0.88


def test_segment_lesion_is_invariant_to_axis_order(ring_lesion):
    reoriented = {
        role: reorient_image(v, (2, 0, 1), (False, True, False)) for role, v in ring_lesion.items()
    }
    first = run_segmenter(ring_lesion, LINE_SEED)
    second = run_segmenter(reoriented, LINE_SEED)
    for kind, roi in first.items():
        assert compute_dice(second[kind], roi) == pytest.approx(1, abs=1e-4)


def test_segment_lesion_omits_neighbouring_lesion_unless_included():
    first, second = make_ball(3), make_ball(6, (0, 45, 20))
    volumes, seed = {Role.T1C: paint_masks((first, 190), (second, 190))}, Seed(point=(0, 0, 0))
    assert compute_dice(run_segmenter(volumes, seed)[RoiKind.CORE], first) > 0.8
    both = run_segmenter(volumes, replace(seed, include=((0, 45, 20),)))[RoiKind.CORE]
    assert both.voxel_count == pytest.approx(first.voxel_count + second.voxel_count, rel=0.2)


def test_segment_lesion_with_exclude_point_removes_only_that_lobe():
    body, lobe = make_ball(16), make_ball(7, (0, 20, 0))
    volumes = {Role.T1C: paint_masks((lobe, 170), (body, 200))}
    extra = subtract_masks(lobe, body)
    assert (
        intersect_masks(extra, run_segmenter(volumes, LINE_SEED)[RoiKind.CORE]).voxel_count
        > 0.6 * extra.voxel_count
    )
    core = run_segmenter(volumes, replace(LINE_SEED, exclude=((0, 22, 0),)))[RoiKind.CORE]
    assert intersect_masks(extra, core).voxel_count < 0.2 * extra.voxel_count
    assert compute_dice(core, body) > 0.93


@pytest.mark.parametrize("target", [RoiKind.CORE, RoiKind.WHOLE])
def test_segment_lesion_include_and_exclude_points_override_image(ring_lesion, target):
    inside, outside = (0, 31, 0), (0, -13, 3)
    rois = run_segmenter(
        ring_lesion, replace(LINE_SEED, include=(inside,), exclude=(outside,), target=target)
    )
    assert contains_point(rois[target], inside)
    assert not contains_point(rois[target], outside)
    assert not contains_point(rois[RoiKind.CORE], outside)
    assert contains_point(rois[RoiKind.CORE], inside) == (target is RoiKind.CORE)


@pytest.mark.parametrize("rim", [100, 190])
def test_segment_cavity_from_point_excludes_rim(rim):
    volumes = {Role.T1C: paint_masks((make_ball(19), rim), (make_ball(17), 35))}
    rois = run_segmenter(volumes, Seed(point=(5, -4, 3), target=RoiKind.CAVITY))
    assert list(rois) == [RoiKind.CAVITY]
    assert compute_dice(rois[RoiKind.CAVITY], make_ball(17)) > 0.92


def test_segment_whole_lesion_from_imported_core_requires_flair_or_t2(ring_lesion):
    whole = seeded.segment_whole_lesion(make_ball(16), ring_lesion, segmenter=load_segmenter())
    assert compute_dice(whole, make_ball(26)) > 0.9
    with pytest.raises(InputError, match="FLAIR or T2"):
        seeded.segment_whole_lesion(
            make_ball(16), {Role.T1C: ring_lesion[Role.T1C]}, segmenter=load_segmenter()
        )


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        (Seed(), "Click in the lesion"),
        (Seed(point=(0, 0, 400)), "outside the image"),
        (replace(LINE_SEED, exclude=((0, 0, 400),)), "outside the image"),
        (Seed(line=Line((-200, 0, 0), (200, 0, 0))), "400 mm long"),
        (Seed(point=(-40, -40, 35)), "No lesion was found"),
    ],
)
def test_segment_lesion_with_invalid_seed_raises(ring_lesion, seed, message):
    with pytest.raises(RoiError, match=message):
        run_segmenter(ring_lesion, seed)


def test_segment_lesion_with_nan_image_raises():
    with pytest.raises(RoiError, match="no tissue"):
        run_segmenter({Role.T1C: Volume(np.full(GRID.shape, np.nan, np.float32), GRID)}, LINE_SEED)


@pytest.mark.parametrize(
    "name", ["philips_t1_3d_1mm", "siemens_t1_2d_sag", "siemens_xa30_enh_t1_3d"]
)
def test_segment_lesion_adjacent_to_skull_does_not_leak_into_scalp(unpack_dataset, name):
    (series,) = open_path(unpack_dataset(name) / "dicom").patients[0].visits[0].series
    head, template = series.pixels.read_volume(Role.T1), load_template()
    to_template = register_to_template(head, template).matrix
    brain = resample_brain_mask(template, to_template, head.grid)
    level = np.percentile(head.data[brain.data], 70)
    for position_mm in ((52, 20, 40), (-30, -45, 32)):
        centre = (np.linalg.inv(to_template) @ [*position_mm, 1])[:3]
        lesion = intersect_masks(make_ball(18, centre, head.grid), brain)
        assert (
            lesion.voxel_count < 0.97 * make_ball(18, centre, head.grid).voxel_count
        )  # it reaches the surface
        necrosis = Mask(ndimage.binary_erosion(lesion.data, iterations=2), lesion.grid)
        volumes = {
            Role.T1C: paint_masks((lesion, 1.8 * level), (necrosis, level / 2), background=head)
        }
        for seed in (simulate_stroke(lesion), Seed(point=tuple(centre))):
            core = run_segmenter(volumes, seed)[RoiKind.CORE]
            assert compute_dice(core, lesion) > 0.9
            assert not subtract_masks(core, dilate_mask(lesion, 5)).voxel_count


def test_shipped_segmenter_reproduces_training_glioma(data):
    """Check the path from model file to mask; cross-validation measures accuracy."""
    tumour = read_tumour(data / "tumours" / "hgg-CBICA_AQP")
    rois = run_segmenter(tumour.volumes, simulate_stroke(tumour.core))
    assert compute_dice(rois[RoiKind.CORE], tumour.core) > 0.9
    assert compute_dice(rois[RoiKind.WHOLE], tumour.whole) > 0.87
