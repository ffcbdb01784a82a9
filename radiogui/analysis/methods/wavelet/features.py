"""Compute Wu's features: six ROI statistics of a sequence and of ten wavelet bands."""

import math

import numpy as np

from radiogui.analysis.features.region import sample_image_filled
from radiogui.analysis.features.statistics import (
    compute_bounded_ratio,
    compute_entropy_bits,
    compute_histogram,
    compute_moments,
)
from radiogui.analysis.imaging.resample import find_centres_inside, resample_mask
from radiogui.analysis.methods.wavelet import head_mask as heads
from radiogui.analysis.methods.wavelet.bands import (
    MARGIN_PIXELS,
    compute_dual_tree_bands,
    compute_haar_bands,
    split_polyphase,
)
from radiogui.core.errors import RoiError
from radiogui.core.volume import Mask, Volume

LEVEL_COUNT = 100
BANDS = (
    "original",
    *(f"haar_{part}" for part in "ahvd"),
    *(f"dtcwt_{angle}" for angle in ("p15", "p45", "p75", "m75", "m45", "m15")),
)
STATISTICS = ("mean", "cv", "skewness", "kurtosis", "energy", "entropy")
_MIN_BLOCKS = 8


def sample_bands(volume: Volume, roi: Mask, head: Mask, label: str) -> dict[str, np.ndarray]:
    """Return the values in ``roi`` of the image and of each band, pooled over slices.

    ``roi`` is cropped and in axial order, with square pixels. The 2 x 2 blocks start at its corner,
    and a margin makes the result equal to that of transforming whole slices.
    """
    columns, rows, slices = roi.grid.shape
    column_range, row_range = (
        slice(-MARGIN_PIXELS, n + n % 2 + MARGIN_PIXELS) for n in (columns, rows)
    )
    roi = resample_mask(roi, roi.grid.crop((column_range, row_range, slice(0, slices))))
    image = normalise_intensities(volume, roi, head, label).swapaxes(0, 1)
    mask = roi.data.swapaxes(0, 1)
    band_mask = np.sum(split_polyphase(mask), axis=0) >= 2
    if band_mask.sum() < _MIN_BLOCKS:
        raise RoiError("The ROI is too thin for wavelet features.")
    bands = compute_haar_bands(image) | {
        name: np.abs(band) for name, band in compute_dual_tree_bands(image).items()
    }
    return {"original": image[mask]} | {name: band[band_mask] for name, band in bands.items()}


def normalise_intensities(volume: Volume, roi: Mask, head: Mask, label: str) -> np.ndarray:
    """Sample ``volume`` on the ROI's grid as levels 1 to 100 in ``head``, and 0 outside."""
    pixels = sample_image_filled(roi, volume, label).astype(float)
    low, high = heads.compute_head_range(head, volume)
    low, high = min(low, pixels[roi.data].min()), max(high, pixels[roi.data].max())
    levels = np.clip(np.floor((pixels - low) * LEVEL_COUNT / (high - low)) + 1, 1, LEVEL_COUNT)
    return levels * (find_centres_inside(head, roi.grid) | roi.data)


def compute_band_statistics(values: np.ndarray) -> dict[str, float]:
    mean, variance, skewness, kurtosis = compute_moments(values)
    sd = math.sqrt(variance * values.size / (values.size - 1))
    return {
        "mean": mean,
        "cv": compute_bounded_ratio(sd, mean) if sd else 0.0,
        "skewness": skewness,
        "kurtosis": kurtosis,
        "energy": float(values @ values),
        "entropy": float(compute_entropy_bits(compute_histogram(values, LEVEL_COUNT) / values.size))
        if sd
        else 0.0,
    }
