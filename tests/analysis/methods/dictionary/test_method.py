from dataclasses import replace

import numpy as np
import pytest

from radiogui.analysis.atlas.anatomy import register_to_template
from radiogui.analysis.learning.predictor import LinearScorer, Predictor, Standardiser
from radiogui.analysis.methods.dictionary import METHOD
from radiogui.analysis.methods.dictionary.features import (
    COLUMNS,
    ROWS,
    build_slice_grid,
    build_sphere_mask,
)
from radiogui.analysis.methods.dictionary.sparse_features import SparseEncoder, extract_patches
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume
from radiogui.io.template import load_template
from tests.geometry import compute_distances_mm, make_rigid_transform, reorient_image

GRID = Grid.from_spacing((80, 96, 40), 2, (-79, -77, -10))
CENTRE = np.array([30.0, 10, 24])  # on the patient's left


def make_timepoint(lesion_fa, has_roi=True):
    """Return noisy FA of 0.4 with a lesion of radius 16 mm and an ROI of radius 12 mm."""
    fa = np.where(compute_distances_mm(GRID, CENTRE) < 16, lesion_fa, 0.4)
    fa += np.random.default_rng(0).normal(0, 0.02, GRID.shape)
    rois = {RoiKind.CORE: build_sphere_mask(CENTRE, 12)} if has_roi else {}
    return Timepoint({Role.FA: Volume(fa.astype(np.float32), GRID)}, rois, to_template=np.eye(4))


def extract_features(*visits, point=None):
    return METHOD.extract_features(
        MethodInput(visits, point=point, template=load_template()), ExtractionRequest()
    )


def get_measurements(extraction):
    return {item.key: item.value for item in extraction.measurements}


def replace_fa(timepoint, data, grid=GRID):
    return replace(timepoint, volumes={Role.FA: Volume(data, grid)})


@pytest.mark.parametrize("has_roi", [True, False])
def test_extract_measures_fa_per_visit_on_lesion_slice(has_roi):
    actual = extract_features(
        *(make_timepoint(fa, has_roi) for fa in (0.3, 0.2, 0.1)), point=tuple(CENTRE)
    )
    expected = {"fa_earliest": 0.3, "fa_previous": 0.2, "fa_current": 0.1, "fa_opposite": 0.4}
    assert get_measurements(actual) == pytest.approx(expected | {"slice_level_mm": 24}, abs=0.005)
    assert actual.plots[0].traces[0].y == pytest.approx((0.3, 0.2, 0.1), abs=0.005)
    column, row, _ = np.rint(build_slice_grid(24).to_index(CENTRE)).astype(int)
    slices = actual.values.reshape(3, ROWS, COLUMNS)
    assert column > COLUMNS / 2  # the patient's left is shown on the right
    assert slices[:, row, column] == pytest.approx((0.3, 0.2, 0.1), abs=0.05)
    assert not actual.abstention_reason and not slices[:, 0].any()


def test_extract_with_fewer_visits_gives_trailing_columns():
    one_visit = extract_features(make_timepoint(0.1))
    two_visits = extract_features(make_timepoint(0.2), make_timepoint(0.1))
    assert two_visits.names[-len(one_visit.names) :] == one_visit.names
    assert np.array_equal(two_visits.values[-len(one_visit.names) :], one_visit.values)


def test_extract_is_invariant_to_head_pose_and_axis_order():
    original, motion = make_timepoint(0.1), make_rigid_transform((17, -11, 23), (5, -40, 70))
    reoriented = Timepoint(
        {
            Role.FA: reorient_image(
                original.volumes[Role.FA], (1, 2, 0), (False, False, True)
            ).apply_transform(motion)
        },
        {RoiKind.CORE: original.rois[RoiKind.CORE].apply_transform(motion)},
        to_template=np.linalg.inv(motion),
    )
    assert extract_features(reoriented).values == pytest.approx(
        extract_features(original).values, abs=1e-4
    )


def test_extract_with_unregistered_or_partial_scan_measures_and_abstains():
    unregistered = extract_features(
        make_timepoint(0.2), replace(make_timepoint(0.1), to_template=None)
    )
    assert "could not be registered" in unregistered.abstention_reason
    assert get_measurements(unregistered) == pytest.approx({"fa_current": 0.1}, abs=0.005)
    front = make_timepoint(0.1).volumes[Role.FA].crop((slice(0, 80), slice(0, 60), slice(0, 40)))
    assert (
        "covers only"
        in extract_features(
            replace_fa(make_timepoint(0.1), front.data, front.grid)
        ).abstention_reason
    )
    earlier = extract_features(replace(make_timepoint(0.2), to_template=None), make_timepoint(0.1))
    assert len(earlier.names) == ROWS * COLUMNS and "left out" in earlier.caveats[-1]


def test_extract_with_constant_image_or_invalid_point_raises():
    with pytest.raises(RoiError, match="too little brain"):
        extract_features(replace_fa(make_timepoint(0.1), np.full(GRID.shape, 0.3, np.float32)))
    with pytest.raises(RoiError, match="outside the FA image"):
        extract_features(make_timepoint(0.1, False), point=(0, 0, 200))
    with pytest.raises(RoiError, match="outside the brain"):
        extract_features(make_timepoint(0.1, False), point=(76, -70, 24))
    with pytest.raises(RoiError, match="point at it"):
        extract_features(make_timepoint(0.1, False))


def test_extract_with_one_voxel_roi_and_outliers_gives_finite_pixels():
    data = make_timepoint(1.7).volumes[Role.FA].data
    data[20:23] = np.nan
    single_voxel = Mask(np.ones((1, 1, 1), bool), Grid.from_spacing((1, 1, 1), 0.5, CENTRE))
    actual = extract_features(
        replace(replace_fa(make_timepoint(0), data), rois={RoiKind.CORE: single_voxel})
    )
    assert actual.values.min() == 0 and actual.values.max() == 1
    assert get_measurements(actual) == {"slice_level_mm": 24}


def test_illustrate_marks_only_matching_patches_at_their_positions():
    pixels = extract_features(make_timepoint(0.1)).values
    patches, corners = extract_patches(pixels.reshape(1, ROWS, COLUMNS), 13, 4)
    atoms = patches[[300, 500, 700]]
    encoder = SparseEncoder(atoms, 1, (1, ROWS, COLUMNS), 13, 4, ("max",), np.arange(2))

    def list_patches(typical):
        steps = Standardiser(np.array(typical), np.ones(2)), LinearScorer(np.array([-1.0, 2]), 0)
        predictor = Predictor(np.arange(pixels.size), steps, encoder)
        (picture,) = METHOD.illustrate_prediction(predictor, None, pixels)
        assert len(picture.grey) == picture.width * ROWS
        return [([patch.row, patch.column], patch.tone) for patch in picture.patches]

    second, first = (corners[500].tolist(), "second"), (corners[300].tolist(), "first")
    assert list_patches([0.5, 0.5]) == [second, first]
    assert list_patches([0.5, 2]) == [first]


def test_extract_on_real_glioblastoma_matches_mean_fa(gbm_directory):
    fa, t1c = (read_volume(gbm_directory / f"{role}.nii.gz") for role in ("fa", "t1c"))
    core = read_mask(f"{gbm_directory / 'seg.nii.gz'}:1,4", fa.grid)
    matrix = register_to_template(t1c, load_template()).matrix
    actual = extract_features(Timepoint({Role.FA: fa}, {RoiKind.CORE: core}, to_template=matrix))
    assert not actual.abstention_reason and np.isfinite(actual.values).all()
    assert get_measurements(actual)["fa_current"] == pytest.approx(
        fa.data[core.data].mean(), abs=0.005
    )
    assert get_measurements(actual)["fa_opposite"] > get_measurements(actual)["fa_current"]
