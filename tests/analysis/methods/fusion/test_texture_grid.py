import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from sklearn.cluster import KMeans

from radiogui.analysis.features.quantisation import Quantiser, quantise_uniform
from radiogui.analysis.features.texture_matrices import RoiVoxelIndex
from radiogui.analysis.features.vallieres import compute_matrix_textures
from radiogui.analysis.methods.fusion.isotropic import resample_cubic, resample_nearest
from radiogui.analysis.methods.fusion.solid_shape import compute_shape_features
from radiogui.analysis.methods.fusion.texture_grid import RATIOS, TextureExtractor, TextureVariant
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask

VALUES = np.random.default_rng(0).normal(size=3000)


def test_equal_probability_quantiser_gives_equal_contiguous_levels():
    assert np.bincount(Quantiser(VALUES).quantise_equal(8))[1:] == pytest.approx([375] * 8, rel=0.1)
    assert Quantiser(np.repeat([0.0, 5, 9], 2)).quantise_equal(64).tolist() == [1, 1, 2, 2, 3, 3]


def test_lloyd_max_matches_k_means_from_equal_bins():
    edges = np.linspace(VALUES.min(), VALUES.max(), 9)
    start = (edges[1:, None] + edges[:-1, None]) / 2
    reference = KMeans(8, init=start, tol=0).fit_predict(VALUES[:, None])
    assert np.array_equal(Quantiser(VALUES).quantise_lloyd(8), reference + 1)


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=2), st.sampled_from([8, 64]))
def test_quantisers_are_monotonic(values, count):
    values = np.sort(values)
    quantiser = Quantiser(values)
    for levels in (
        quantiser.quantise_equal(count),
        quantiser.quantise_lloyd(count),
        quantise_uniform(values, count),
    ):
        assert 1 <= levels[0] <= levels[-1] <= count
        assert np.all(np.diff(levels.astype(int)) >= 0)


def test_uniform_quantiser_rounds_to_nearest_level():
    scaled = (VALUES - VALUES.min()) / np.ptp(VALUES)
    assert np.array_equal(quantise_uniform(VALUES, 32), np.rint(31 * scaled) + 1)


def test_cubic_resampling_matches_pillow_away_from_the_border():
    plane = VALUES[:120].reshape(10, 12).astype(np.float32)
    actual = resample_cubic(plane[..., None], np.array([2, 3, 1]), 1)[..., 0]
    reference = np.array(Image.fromarray(plane).resize((36, 20), Image.Resampling.BICUBIC))
    assert np.allclose(actual[4:-4, 6:-6], reference[4:-4, 6:-6], atol=1e-5)
    assert resample_nearest(np.ones((5, 9, 3), bool), np.ones(3), 2).shape == (
        3,
        5,
        2,
    )  # halves go up


@pytest.mark.parametrize("ratio", RATIOS)
def test_texture_variant_matches_step_by_step_computation(ratio):
    pixels, spacing = VALUES[:2145].reshape(15, 13, 11).copy(), np.array([1.0, 1, 3])
    pixels[7, 7, 5] = 12
    mask = np.linalg.norm(np.indices(pixels.shape) - 6, axis=0) < 7
    variant = TextureVariant(ratio, 2, "lloyd", 16)
    actual = TextureExtractor(pixels, mask, spacing, "T2").compute_textures(2, [variant])[variant]

    mask &= np.abs(pixels - pixels[mask].mean()) <= 3 * pixels[mask].std(ddof=1)
    bands = {
        name: band * 4 * (1 if name in ("aaa", "ddd") else ratio) / (3 * ratio + 1)
        for name, band in pywt.dwtn(pixels, "sym8").items()
    }
    filtered, mask = pywt.idwtn(bands, "sym8")[:15, :13, :11], resample_nearest(mask, spacing, 2)
    values = resample_cubic(filtered, spacing, 2)[mask]
    bins = np.digitize(values, np.histogram_bin_edges(values, 100)[:-1])
    textures = compute_matrix_textures(
        RoiVoxelIndex(mask), Quantiser(values).quantise_lloyd(16), 16
    ).values()
    assert actual == pytest.approx([bins.var(), stats.skew(bins), stats.kurtosis(bins), *textures])


def test_shape_features_of_block_match_geometry():
    block = Mask(np.ones((20, 10, 5), bool), Grid.from_spacing((20, 10, 5), (1, 1, 2)))
    assert compute_shape_features(block) == pytest.approx(
        {
            "volume": 2000,
            "size": np.sqrt(600),
            "solidity": 2000 / (19 * 9 * 9),
            "eccentricity": np.sqrt(1 - 100 / 400),
        }
    )
