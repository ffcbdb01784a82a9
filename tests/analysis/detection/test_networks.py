"""The bundled networks on real scans that had no part in their training."""

import numpy as np
import pytest

from radiogui.analysis.detection.brain import extract_brain
from radiogui.analysis.detection.lesions import detect_lesions
from radiogui.analysis.imaging.resample import average_blocks
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.catalogue import open_path
from radiogui.io.networks.detector import load_detection_networks
from radiogui.io.nifti.image_file import read_volume
from tests.geometry import make_ball_mask, reorient_image
from training.segmenter.validation import compute_dice


def compute_brain(volume):
    return extract_brain(volume, load_detection_networks().brain)


@pytest.fixture(scope="module")
def normal_head(unpack_dataset):
    (series,) = (
        open_path(unpack_dataset("philips_t1_3d_1mm") / "dicom").patients[0].visits[0].series
    )
    return series.pixels.read_volume(Role.T1)


@pytest.mark.parametrize("sequence", ["t1c", "flair", "t2"])
def test_brain_mask_of_any_sequence_matches_published_skull_stripping(gbm_directory, sequence):
    volume = average_blocks(read_volume(gbm_directory / f"{sequence}.nii.gz"), np.array([2, 2, 5]))
    expected = Mask(volume.data > 0.25 * np.median(volume.data[volume.data > 0]), volume.grid)
    assert compute_dice(compute_brain(volume), expected) > 0.93


def test_brain_mask_of_whole_head_has_adult_volume_in_any_voxel_order(normal_head):
    brain = compute_brain(normal_head)
    assert 1100 < brain.volume_ml < 1800
    assert (
        compute_dice(compute_brain(reorient_image(normal_head, (2, 0, 1), (1, 0, 1))), brain) > 0.98
    )


@pytest.mark.parametrize("value", [0, np.nan, -5])
def test_detect_lesions_in_blank_image_raises(value):
    blank = Volume(np.full((40, 40, 20), value, np.float32), Grid.from_spacing((40, 40, 20), 4))
    with pytest.raises(InputError, match="No brain"):
        detect_lesions({Role.T1C: blank}, load_detection_networks())


def test_detect_lesions_finds_planted_metastases_in_whole_head_and_nothing_else(normal_head):
    brain = compute_brain(normal_head)
    level, data = np.median(normal_head.data[brain.data]), normal_head.data.copy()
    planted = []
    for offset_mm, radius_mm in (((32, 20, 22), 11), ((-28, -25, 25), 6)):
        centre = brain.centroid + offset_mm
        box = normal_head.grid.compute_bounding_box(centre, radius_mm + 1)
        planted.append(make_ball_mask(normal_head.grid.crop(box), centre, radius_mm))
        noise = np.random.default_rng(0).normal(1, 0.06, planted[-1].voxel_count)
        data[box][planted[-1].data] = 2 * level * noise
    volumes = {Role.T1C: Volume(data, normal_head.grid)}
    lesions = detect_lesions(volumes, load_detection_networks()).lesions
    assert len(lesions) == len(planted)
    for lesion, expected in zip(lesions, planted, strict=True):
        assert compute_dice(lesion.masks[RoiKind.CORE], expected) > 0.7
