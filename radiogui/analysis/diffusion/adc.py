"""Fit an ADC map to a diffusion series without a tensor model."""

import numpy as np

from radiogui.analysis.diffusion.masks import compute_tissue_mask
from radiogui.analysis.diffusion.shells import average_volumes, group_shells
from radiogui.analysis.diffusion.voxelwise import find_undefined_voxels, fit_voxelwise
from radiogui.core.errors import InputError
from radiogui.core.volume import DiffusionImage, Volume

_MIN_B_RANGE = 100  # s/mm²; noise dominates a slope over a smaller range


def compute_adc_map(diffusion: DiffusionImage) -> Volume:
    """Fit the mono-exponential ADC in mm²/s to all b-values, weighted by the squared signal.

    The directions of one b-value are first combined by their geometric mean, which is the trace.
    The result is NaN where any input signal is not finite.
    """
    shells = group_shells(diffusion.b_values)
    b = np.array([[diffusion.b_values[group].mean()] for group in shells], np.float32)
    if np.ptp(b) < _MIN_B_RANGE:
        raise InputError("An ADC needs two different b-values, and this series has only one.")
    repeats = np.array([[len(group)] for group in shells], np.float32)

    def fit_adc(log_signals: np.ndarray) -> np.ndarray:
        logs = np.array([log_signals[group].mean(axis=0) for group in shells])
        weights = repeats * np.exp(2 * np.maximum(logs, -6))
        offsets = b - np.average(np.broadcast_to(b, logs.shape), 0, weights)
        logs -= np.average(logs, 0, weights)
        slope = (weights * offsets * logs).sum(axis=0) / (weights * offsets**2).sum(axis=0)
        return np.maximum(-slope, 0)[None]

    tissue = compute_tissue_mask(average_volumes(diffusion, shells[0]))
    adc = fit_voxelwise(diffusion, tissue, fit_adc, 1)[..., 0]
    adc[find_undefined_voxels(diffusion)] = np.nan
    return Volume(adc, diffusion.grid)
