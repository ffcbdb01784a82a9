import numpy as np
import pytest

from radiogui.analysis.diffusion.tensor import compute_p_and_q
from radiogui.analysis.imaging.resample import intersect_masks
from radiogui.analysis.segmentation.dseg import (
    DsegMap,
    compute_dseg_map,
    compute_spectrum,
    fill_from_seed,
    fill_segments,
)
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import compute_dice, simulate_stroke


def make_dseg(labels):
    return DsegMap(
        Volume(labels, Grid.from_spacing(labels.shape)), np.zeros((17, 3)), np.zeros((16, 2))
    )


def test_dseg_map_recovers_sixteen_clusters_ordered_by_p():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(16), 500).reshape(20, 20, 20)
    centres = 1e-3 * np.array([(1 + n // 4 + n % 4 / 20, 0.2 + n % 4 / 5) for n in range(16)])
    grid = Grid.from_spacing(truth.shape)
    p, q = (Volume(c[truth] + rng.normal(0, 5e-6, truth.shape), grid) for c in centres.T)
    dseg = compute_dseg_map(p, q, Volume(100.0 - truth, grid))
    assert np.array_equal(dseg.labels.data, truth + 1)
    assert dseg.centres == pytest.approx(centres, abs=1e-5)
    assert dseg.colours[1, :2].tolist() == [255, 16]  # the brightest on T2, and the lowest p
    assert compute_spectrum(dseg, Mask(truth < 2, grid))[:3] == pytest.approx([50, 50, 0])


def test_dseg_map_with_empty_maps_raises():
    empty = Volume(np.zeros((4, 4, 4)), Grid.from_spacing((4, 4, 4)))
    with pytest.raises(InputError, match="empty"):
        compute_dseg_map(empty, empty)


def test_fill_segments_adds_seeded_and_omits_deselected_segments():
    labels = np.ones((30, 30, 30), np.uint8)
    labels[5:15, 5:15, 5:15], labels[15:20, 5:15, 5:15], labels[25:, 25:, 25:] = 2, 3, 2
    dseg, seeds = make_dseg(labels), [(10, 10, 10), (17, 10, 10)]
    assert fill_segments(dseg, seeds[:1]).mask.voxel_count == 1000
    assert fill_segments(dseg, seeds).mask.voxel_count == 1500
    assert fill_segments(dseg, seeds, {3}).mask.voxel_count == 500
    assert fill_segments(dseg, seeds, axis=2).mask.voxel_count == 150
    assert fill_segments(dseg, seeds, set()).mask.voxel_count == 0


@pytest.mark.parametrize(("axis", "voxels"), [(None, 8000), (2, 400)])
def test_fill_segments_trims_leak_at_narrow_connection(axis, voxels):
    labels = np.ones((150, 30, 30), np.uint8)
    labels[5:25, 5:25, 5:25] = labels[25:, 14:16, 14:16] = 2
    fill = fill_segments(make_dseg(labels), [(15, 15, 15)], axis=axis)
    assert (fill.trimmed, fill.leaked) == (True, False)
    assert fill.mask.voxel_count == pytest.approx(voxels, rel=0.02)


def test_fill_segments_reports_untrimmable_leak():
    assert fill_segments(make_dseg(np.ones((150, 30, 30), np.uint8)), [(15, 15, 15)]).leaked


def test_dseg_on_real_glioblastoma_matches_published_colours_and_core(gbm_directory):
    tumour = read_tumour(gbm_directory)
    md, fa = (read_volume(gbm_directory / f"{name}.nii.gz") for name in ("md", "fa"))
    dseg = compute_dseg_map(*compute_p_and_q(md, fa), tumour.volumes[Role.T2])
    # Jones et al.: white matter is blue, and CSF pale yellow.
    red, green, blue = np.median(dseg.colours[dseg.labels.data[fa.data > 0.6]], axis=0)
    assert blue > 1.5 * max(red, green)
    red, green, blue = np.median(dseg.colours[dseg.labels.data[md.data > 0.9 * md.data.max()]], 0)
    assert min(red, green) > max(200, blue)
    fill = fill_from_seed(dseg, simulate_stroke(tumour.core))
    assert compute_dice(fill.mask, tumour.core) > 0.7
    assert intersect_masks(fill.mask, tumour.whole).voxel_count > 0.95 * fill.mask.voxel_count
