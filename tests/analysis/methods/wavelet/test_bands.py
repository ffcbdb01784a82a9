import numpy as np
import pytest
import pywt
from scipy import stats

from radiogui.analysis.methods.wavelet.bands import compute_dual_tree_bands, compute_haar_bands
from radiogui.analysis.methods.wavelet.features import compute_band_statistics, sample_bands
from radiogui.analysis.methods.wavelet.head_mask import segment_head
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume

ROWS, COLUMNS = np.mgrid[:8, :10]
IMAGE = np.sin(ROWS**2 + 3.0 * COLUMNS) + ROWS * COLUMNS / 20
# Block (1, 2) of each band of IMAGE, by the dtcwt package 0.14.0
DTCWT = [
    (0.001470844 + 0.007704024j),
    (-0.004943697 + 0.647124507j),
    (0.555250484 + 0.203951335j),
    (-0.336196432 - 0.516446036j),
    (-0.704085849 - 0.07536004j),
    (-0.004806167 + 0.001217441j),
]


def test_haar_matches_pywavelets():
    approximation, details = pywt.dwt2(IMAGE, "haar")
    assert np.allclose(list(compute_haar_bands(IMAGE).values()), [approximation, *details])


def test_dual_tree_matches_the_dtcwt_package():
    assert [band[1, 2] for band in compute_dual_tree_bands(IMAGE).values()] == pytest.approx(
        DTCWT, abs=1e-8
    )


@pytest.mark.parametrize("degrees", [15, 45, 75, -75, -45, -15])
def test_dual_tree_of_stripes_peaks_in_matching_orientation_band(degrees):
    rows, columns = np.mgrid[:64, :64]
    across = columns * np.sin(np.radians(degrees)) + rows * np.cos(np.radians(degrees))
    bands = compute_dual_tree_bands(np.cos(2.6 * across))
    strongest = max(bands, key=lambda name: np.abs(bands[name]).mean())
    assert strongest == f"dtcwt_{'p' if degrees > 0 else 'm'}{abs(degrees)}"


def test_statistics_match_scipy():
    x = np.random.default_rng(0).gamma(3, size=500)
    entropy = stats.entropy(np.histogram(x, 100)[0], base=2)
    moments = [x.mean(), stats.variation(x, ddof=1), stats.skew(x), stats.kurtosis(x, fisher=False)]
    assert list(compute_band_statistics(x).values()) == pytest.approx([*moments, x @ x, entropy])
    assert compute_band_statistics(np.array([-1.0, 1, -2, 2]))["cv"] == pytest.approx(100)


def test_intensity_scale_ignores_marker_outside_head():
    grid = Grid.from_spacing((60, 60, 4), 3)
    pixels = np.zeros(grid.shape, np.float32)
    pixels[10:50, 10:50] = np.linspace(200, 400, 40)[:, None, None]
    pixels[1:3, 1:3] = 5000
    image = Volume(pixels, grid)
    roi = Mask(np.ones((20, 20, 4), bool), Grid.from_spacing((20, 20, 4), 3, (90, 60, 0)))
    levels = sample_bands(image, roi, segment_head(image), "T1c")["original"]
    assert (levels.min(), levels.max()) == (52, 100)  # 20/39 and all of the way from 200 to 400
