"""Integrate relaxation-rate curves to blood volume, with correction for contrast leakage.

The model is that of Boxerman et al., AJNR 2006;27:859, with K2 of either sign. It departs from
theirs in one respect: the intravascular term may be a delayed or dispersed copy of the reference
curve. Without that, a transit time that differs from the brain's mean is taken for leakage.
"""

import numpy as np
from scipy import signal

from radiogui.core.perfusion import Bolus

_DISPERSION_WIDTHS = (0.5, 1.5)  # time constants, in widths of the first pass
_MAX_REFERENCE_DEVIATION = 2  # of a voxel's K2, in robust standard deviations


def compute_reference_curve(curves: np.ndarray, bolus: Bolus) -> np.ndarray:
    """Return the mean of those ``curves`` (volume, voxel) that show no leakage.

    ``curves`` hold the change in relaxation rate, in any unit.
    """
    leakage = _compute_leakage_weights(curves.mean(axis=1, dtype=float), bolus) @ curves
    deviation = np.abs(leakage - np.median(leakage))
    intact = deviation <= _MAX_REFERENCE_DEVIATION * 1.4826 * np.median(deviation)
    return (curves @ intact.astype(curves.dtype)).astype(float) / np.count_nonzero(intact)


def compute_cbv(curves: np.ndarray, reference: np.ndarray, bolus: Bolus) -> np.ndarray:
    """Return the leakage-corrected integral of each of ``curves`` (volume, voxel).

    ``reference`` is the curve of non-enhancing brain. The unit is that of ``curves`` x volumes.
    The fit and the integral are both linear, so they are applied as one weight per volume.
    """
    integrated = np.arange(len(reference)) >= bolus.arrival_index
    leakage_area = _integrate(reference * integrated).sum()
    weights = integrated + leakage_area * _compute_leakage_weights(reference, bolus)
    return weights.astype(curves.dtype) @ curves


def fit_first_pass(
    curves: np.ndarray, reference: np.ndarray, bolus: Bolus, has_motion: bool
) -> np.ndarray:
    """Return what `compute_cbv` would if each of ``curves`` had the shape of ``reference``.

    This has far less variance, but depends on the transit time. With ``has_motion``, the fit
    allows for the step that interpolation leaves in a curve when the head moves at the injection.
    """
    indices = np.arange(len(reference))
    reference = reference * (indices >= bolus.arrival_index)
    step = has_motion & (indices >= (bolus.arrival_index + bolus.peak_index) / 2)
    design = np.column_stack([reference, _integrate(reference), step])
    return (reference.sum() * np.linalg.pinv(design)[0]).astype(curves.dtype) @ curves


def _compute_leakage_weights(reference: np.ndarray, bolus: Bolus) -> np.ndarray:
    """Return the weights whose dot product with a curve is its least-squares K2."""
    reference = np.where(np.arange(len(reference)) >= bolus.arrival_index, reference, 0)
    decays = np.exp(-1 / (bolus.width_volumes * np.array(_DISPERSION_WIDTHS)))
    design = np.column_stack(
        [
            -_integrate(reference),
            reference,
            np.gradient(reference),
            *(signal.lfilter([1 - decay], [1, -decay], reference) for decay in decays),
        ]
    )
    design[: bolus.steady_state_index] = 0
    return np.linalg.pinv(design)[0].astype(np.float32)


def _integrate(curve: np.ndarray) -> np.ndarray:
    """Return the running trapezoidal integral of ``curve``, which starts at 0."""
    return np.cumsum(curve) - curve / 2
