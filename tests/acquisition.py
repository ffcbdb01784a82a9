"""Simulate a second scan of a real head, so that the motion between the two is known exactly."""

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import average_blocks, resample_volume
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume


def simulate_t2_contrast(t1: Volume) -> Volume:
    """Map `t1` to bright fluid and fat and dark white matter, with 30% coil shading."""
    values = ndimage.gaussian_filter(t1.data, 0.6)
    values /= np.percentile(values[::2, ::2, ::2], 99)
    values = np.interp(values, (0.06, 0.15, 0.35, 0.55, 1), (0, 1, 0.55, 0.35, 0.7))
    values *= np.linspace(0.7, 1.3, values.shape[1])[:, None]
    return Volume(values.astype(np.float32), t1.grid)


def simulate_scan(head: Volume, motion: np.ndarray, spacing_mm: tuple[float, ...]) -> Volume:
    """Scan `head`, moved by the 4 x 4 `motion`, with a box slice profile and 4% Rician noise.

    `spacing_mm` is along L, P and S. The field of view is that of the unmoved head.
    """
    sample_counts = np.rint(spacing_mm).astype(int)
    sample_mm = spacing_mm / sample_counts
    shape = (np.ptp(head.grid.corners, axis=0) // spacing_mm).astype(int) * sample_counts
    grid = Grid.from_spacing(shape, sample_mm, head.grid.centre - sample_mm * (shape - 1) / 2)
    scan = average_blocks(resample_volume(head.apply_transform(motion), grid), sample_counts)
    noise = np.random.default_rng(0).standard_normal((2, *scan.grid.shape), np.float32)
    noise *= 0.04 * scan.data[scan.data > scan.data.mean()].mean()
    return Volume(np.hypot(scan.data + noise[0], noise[1]), scan.grid)
