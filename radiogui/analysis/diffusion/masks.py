"""Compute brain and tissue masks for a diffusion series."""

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.components import fill_array_holes, select_largest_component
from radiogui.core.volume import Mask, Volume

_WORKING_SPACING_MM = 2.5  # finer pixels are scanner interpolation and add no information
_TISSUE_FRACTION = 0.04  # of the bright tissue at b = 0; muscle lies above it
_BRAIN_FRACTION = 0.45  # of the local mean brain intensity
_SLICE_AXIS = 2  # holes are filled per slice, since a slab leaves ventricles open at its ends
_SHADING_SIGMA_MM = 30
_OPENING_RADIUS_MM = 6  # removes connections from the brain to the scalp or the eyes


def compute_tissue_mask(b0: Volume) -> Mask:
    """Mask everything but air, filling dark regions such as blood and calcium."""
    values = b0.data
    bright = values[values >= values.mean(dtype=float)]
    inside = values > max(_TISSUE_FRACTION * np.percentile(bright, 90), 0)
    return Mask(fill_array_holes(inside, _SLICE_AXIS) & (values > 0), b0.grid)


def compute_brain_mask(b0: Volume, weighted: Volume) -> Mask:
    """Mask the brain from ``b0`` and the mean ``weighted`` image, where scalp and eyes are dark."""
    steps = np.maximum(np.rint(_WORKING_SPACING_MM / b0.grid.spacing_mm), 1).astype(int)
    spacing = b0.grid.spacing_mm * steps
    combined = np.maximum(b0.data, 0) ** 0.3 * np.maximum(weighted.data, 0) ** 0.7
    smooth = ndimage.gaussian_filter(combined, 1.5 / b0.grid.spacing_mm, mode="nearest")
    image = smooth[:: steps[0], :: steps[1], :: steps[2]]
    # Surface coils make the middle of the head dark, so the threshold follows the shading.
    initial_mask = image > _BRAIN_FRACTION * np.median(image[image >= image.mean(dtype=float)])
    local_mean, weight = (
        ndimage.gaussian_filter(array.astype(np.float32), _SHADING_SIGMA_MM / spacing, truncate=2)
        for array in (image * initial_mask, initial_mask)
    )
    threshold = _BRAIN_FRACTION * local_mean / np.maximum(weight, 1e-6)
    bright = fill_array_holes((image > threshold) & (weight > 0.01), _SLICE_AXIS)

    core = select_largest_component(_compute_depth_mm(bright, spacing) > _OPENING_RADIUS_MM)
    if core.any():
        bright &= _compute_depth_mm(~core, spacing) <= _OPENING_RADIUS_MM + _WORKING_SPACING_MM
    bright = fill_array_holes(bright, _SLICE_AXIS)
    if steps.max() > 1:
        bright = ndimage.affine_transform(
            bright.astype(np.float32),
            np.diag(1 / steps),
            0,
            combined.shape,
            order=1,
            mode="nearest",
        )
    return Mask(bright >= 0.5, b0.grid)


def _compute_depth_mm(inside: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    if inside.all():
        return np.full(inside.shape, np.inf)
    return ndimage.distance_transform_edt(inside, spacing_mm)
