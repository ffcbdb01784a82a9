"""Find the steady state, the baseline and the first pass in a whole-brain signal curve."""

import numpy as np
from scipy import ndimage

from radiogui.core.perfusion import Bolus, PerfusionError

_MIN_SIGNAL_DROP = 0.05  # a standard dose gives 0.15 to 0.4 with gradient echo, 0.1 with spin echo
_MIN_CONTRAST_TO_NOISE = 8
_MIN_BASELINE_COUNT = 3
_MIN_TAIL_COUNT = 5
_RECOVERY_COUNT = 10
_MAX_TAIL_FRACTION = 0.75  # of the peak drop
_MAX_WIDTH_S = 30  # a first pass at 3 to 5 mL/s is 6 to 15 s wide
_STEADY_STATE_TOLERANCE = 0.005  # of the baseline
_ARRIVAL_FRACTION = 0.03  # of the peak drop


def find_bolus(curve: np.ndarray, volume_interval_s: float = 0) -> Bolus:
    """Locate the bolus in ``curve``, the mean brain signal of each volume.

    ``volume_interval_s`` is 0 if unknown. Raises `PerfusionError` with the cause if there is no
    bolus, or if it is too weak, early, late or slow to integrate.
    """
    count = len(curve)
    filtered = ndimage.median_filter(curve, 3, mode="mirror")  # removes single corrupt volumes
    peak_index = int(np.argmin(filtered + 1e-3 * curve))
    level = _estimate_baseline(filtered, peak_index)
    drop = 1 - curve / level
    peak_drop = float(drop[peak_index])
    noise = 1.4826 * float(np.median(np.abs(np.diff(drop, 2)))) / np.sqrt(6)
    if 1 - filtered[peak_index] / level < max(_MIN_SIGNAL_DROP, _MIN_CONTRAST_TO_NOISE * noise):
        if np.median(curve[-_MIN_TAIL_COUNT:]) > level / (1 - _MIN_SIGNAL_DROP):
            raise _build_error("the signal rises, so the series is T1-weighted or began too late")
        raise _build_error(
            f"the brain's signal falls by only {max(peak_drop, 0):.1%}, which suggests a failed "
            "or extravasated injection"
        )

    above_onset = drop[:peak_index] > max(_ARRIVAL_FRACTION * peak_drop, 3 * noise)
    # One more volume is excluded, since arteries and late slices lead the whole-brain curve.
    arrival_index = int(np.flatnonzero(~above_onset).max(initial=0))
    unsteady = np.abs(drop[:arrival_index]) > max(_STEADY_STATE_TOLERANCE, 3 * noise)
    steady_state_index = int(np.argmin(np.append(unsteady, False)))
    if arrival_index - steady_state_index < _MIN_BASELINE_COUNT:
        raise _build_error(
            f"it arrives before {_MIN_BASELINE_COUNT} baseline volumes have been acquired"
        )

    tail_drop = float(np.median(drop[-_MIN_TAIL_COUNT:]))
    if tail_drop > _MAX_TAIL_FRACTION * peak_drop:
        raise _build_error("the signal has not recovered by the end of the series")
    half_height = (peak_drop + max(tail_drop, 0)) / 2
    first_pass = ndimage.label(1 - filtered / level >= min(half_height, drop[peak_index]))[0]
    width = int(np.count_nonzero(first_pass == first_pass[peak_index]))
    end_index = peak_index + int(np.ceil(1.5 * width))
    if width * volume_interval_s > _MAX_WIDTH_S:
        raise _build_error(
            f"its first pass lasts {width * volume_interval_s:.0f} s, so the injection was too slow"
        )
    if count - end_index < _MIN_TAIL_COUNT:
        raise _build_error("the series ends too soon after the first pass to correct for leakage")
    recovery_index = max(end_index, count - _RECOVERY_COUNT)
    return Bolus(steady_state_index, arrival_index, peak_index, recovery_index, width, peak_drop)


def _estimate_baseline(curve: np.ndarray, peak_index: int) -> float:
    """Return the median of ``curve`` before it has made a fifth of its fall to ``peak_index``."""
    before = curve[: peak_index + 1]
    level = float(np.percentile(before, 75))
    return float(np.median(before[before >= level - 0.2 * (level - curve[peak_index])]))


def _build_error(cause: str) -> PerfusionError:
    return PerfusionError(f"The DSC series has no usable bolus: {cause}.")
