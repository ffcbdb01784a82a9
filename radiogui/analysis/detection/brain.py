"""Extract the brain from a T1c, T1, T2 or FLAIR image, with or without a skull."""

import numpy as np
from scipy import ndimage

from radiogui.analysis.detection.encoding import Network, build_isotropic_grid, compress_intensities
from radiogui.analysis.imaging.components import fill_array_holes, select_largest_component
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.segmentation.network_window import sample_window
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume

_SPACING_MM = 3.0
_MARGIN_MM = 9.0
_MIN_BRAIN_ML = 100.0
_BACKGROUND_LOGIT = -8.0


def predict_brain_logits(volume: Volume, network: Network) -> Volume:
    """Return logits on a 3 mm grid that are positive in one connected region, the brain.

    Raise `InputError` if that region is under 100 mL.
    """
    corners = volume.grid.corners
    outward = np.sign(corners - volume.grid.centre)
    grid = build_isotropic_grid(volume, corners + _MARGIN_MM * outward, _SPACING_MM, 8)
    image = sample_window(volume, grid, 0).clip(0)
    logits = np.full(grid.shape, _BACKGROUND_LOGIT, np.float32)
    if image.any():
        image /= image.max()
        level = np.square(image).sum() / image.sum()  # unlike a mean, independent of the air
        logits = network(compress_intensities(image / level)[None])[0]
    brain = fill_array_holes(select_largest_component(logits > 0))
    if Mask(brain, grid).volume_ml < _MIN_BRAIN_ML:
        raise InputError("No brain was found in the image.")
    logits[~brain & (logits > 0)] = _BACKGROUND_LOGIT
    logits[ndimage.binary_erosion(brain) | (brain & (logits <= 0))] = -_BACKGROUND_LOGIT
    return Volume(logits, grid)


def extract_brain(volume: Volume, network: Network) -> Mask:
    """Return the brain mask on the grid of `volume`, which must show a head and not a limb."""
    return threshold_brain_logits(predict_brain_logits(volume, network), volume.grid)


def threshold_brain_logits(logits: Volume, grid: Grid) -> Mask:
    """Return the brain mask on `grid`, from the result of `predict_brain_logits`."""
    return Mask(resample_volume(logits, grid, fill_value=_BACKGROUND_LOGIT).data > 0, grid)
