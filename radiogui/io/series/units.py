"""Estimate the stored scale of ADC and FA maps, whose headers omit or misstate it."""

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.records import Role
from radiogui.io.series.pixel_content import compute_quantile

# Factors to true units, each with the range in which the typical true value must then lie.
# Brain has an ADC of 0.7 to 1.2 and free water of 3, in 10⁻³ mm²/s. The rarer the factor, the
# closer to brain the result must be, since some power of ten would always fit a wide range.
_TISSUE_ADC_MM2_S, _BRAIN_ADC_MM2_S = (0.25e-3, 3.3e-3), (0.6e-3, 1.5e-3)
_ADC_SCALES = {
    1: _TISSUE_ADC_MM2_S,
    1e-3: _TISSUE_ADC_MM2_S,
    1e-6: _TISSUE_ADC_MM2_S,
    1e6: _TISSUE_ADC_MM2_S,
} | dict.fromkeys((1e-4, 1e-7, 1e-9, 1e3), _BRAIN_ADC_MM2_S)
# The brightest FA of a slice. 8-bit and 12-bit pictures of FA fit none of these.
_FA_SCALES = {1: (0, 1.5), 1e-2: (0.5, 1.01), 1e-3: (0.3, 1.3), 1e-4: (0.42, 1.3)}
MAP_ROLES = (Role.ADC, Role.FA)


def estimate_scale(role: Role, sample: np.ndarray) -> float | None:
    """Return the factor to physical units, from the central slice ``sample``; None if unknown."""
    values = sample[np.isfinite(sample) & (sample > 0)]
    if not values.size:
        return None
    peak = compute_quantile(values, 0.995)
    if role is Role.FA:
        return next(
            (factor for factor, (low, high) in _FA_SCALES.items() if low < peak * factor <= high),
            None,
        )
    # The middle holds tissue even where the air around it is full of noise.
    middle = sample[tuple(slice(n // 4, n - n // 4) for n in sample.shape)]
    tissue = middle[middle > peak / 50]
    if tissue.size < 16:
        tissue = values[values > peak / 50]
    median = compute_quantile(tissue, 0.5)
    return next(
        (factor for factor, (low, high) in _ADC_SCALES.items() if low <= median * factor <= high),
        None,
    )


def describe_unknown_scale(role: Role) -> str:
    return f"The scale of its values cannot be told: they fit no unit of {role.label}."


def apply_scale(data: np.ndarray, role: Role, scale: float | None) -> np.ndarray:
    """Multiply ``data`` by ``scale`` in place, and clip noisy FA to the range 0 to 1."""
    if scale is None:
        raise InputError(f"This series cannot be read as {role.label}: its values fit no unit.")
    data *= np.float32(scale)
    return np.clip(data, 0, 1, out=data) if role is Role.FA else data
