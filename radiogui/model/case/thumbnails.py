"""Render an upright thumbnail of a series."""

import numpy as np

from radiogui.analysis.imaging.slicing import DisplayStack
from radiogui.core.errors import InputError
from radiogui.core.records import Series
from radiogui.model.viewer.window_level import compute_percentile_window


def render_thumbnail(series: Series, size_px: int) -> np.ndarray | None:
    """Return a uint8 (size_px, size_px) image with true aspect ratio; None if unreadable."""
    if series.grid is None:
        return None
    try:
        middle = series.pixels.read_middle_slice()
    except InputError:
        return None
    section = DisplayStack.from_grid(middle.grid, middle.grid.plane).get_slice(0)
    image = section.sample_image(middle)
    low, high = compute_percentile_window(image)
    size_mm = np.array(image.shape) * section.spacing_mm[::-1]
    # Each pixel is the mean of four samples, which is enough to hide aliasing at this size.
    offsets_mm = ((np.arange(2 * size_px) + 0.5) / (2 * size_px) - 0.5) * size_mm.max()
    rows, columns = (
        np.clip(np.floor((offsets_mm / mm + 0.5) * n).astype(int) + 1, 0, n + 1)
        for mm, n in zip(size_mm, image.shape, strict=True)
    )
    samples = np.pad(image, 1, constant_values=low)[np.ix_(rows, columns)]
    grey = np.clip((np.nan_to_num(samples) - low) / (high - low), 0, 1)
    return (255 * grey.reshape(size_px, 2, size_px, 2).mean(axis=(1, 3))).astype(np.uint8)
