"""Recognise raw dynamic susceptibility contrast (DSC) perfusion among dynamic series."""

from contextlib import suppress

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.perfusion import MIN_VOLUME_COUNT
from radiogui.io.series.contrast_agent import AgentRecord
from radiogui.io.series.pixel_source import VolumeReader
from radiogui.io.series.roles import AcquisitionParameters, is_magnitude_image

_ECHO_RANGE_MS = (12, 120)  # DCE is below; spin-echo DSC reaches 100
_MAX_REPETITION_MS = 3000  # arterial spin labelling is above
_MAX_SAMPLED_VOLUME_COUNT = 300
_MIN_SIGNAL_DROP = 0.05  # activation and drift in functional MRI stay under 0.02


def is_dsc(acquisition: AcquisitionParameters, source: VolumeReader, slice_count: int) -> bool:
    """Return whether a series that has no other role is raw DSC.

    Functional MRI has the same timing. Where neither the name nor the headers state perfusion or
    a contrast agent, the middle slice of ``source`` is searched for a bolus.
    """
    if (
        acquisition.volume_count < MIN_VOLUME_COUNT
        or not is_magnitude_image(acquisition)
        or acquisition.name.has_keyword("other dynamic")
        or "FMRI" in acquisition.image_type
        or acquisition.repetition_ms > _MAX_REPETITION_MS
        or not _ECHO_RANGE_MS[0] <= (acquisition.echo_ms or _ECHO_RANGE_MS[0]) <= _ECHO_RANGE_MS[1]
    ):
        return False
    if (
        acquisition.name.has_keyword("dsc")
        or "PERFUSION" in {*acquisition.image_type, acquisition.stated_contrast}
        or ("EP" in acquisition.sequence and acquisition.agent is AgentRecord.GIVEN)
    ):
        return True
    if acquisition.volume_count <= _MAX_SAMPLED_VOLUME_COUNT:
        with suppress(InputError):  # reported when the series is read
            volumes, middle = list(range(acquisition.volume_count)), slice_count // 2
            return _has_signal_drop(source.read_volumes(volumes, range(middle, middle + 1)))
    return False


def _has_signal_drop(data: np.ndarray) -> bool:
    """Detect three consecutive volumes of ``data`` that are darker than most earlier and later."""
    curve = np.nan_to_num(data).mean(axis=(0, 1, 2), dtype=float)
    maxima = np.lib.stride_tricks.sliding_window_view(curve, 3).max(axis=1)
    index = int(np.argmin(maxima[1:-1])) + 1
    level = min(np.median(curve[:index]), np.median(curve[index + 3 :]))
    return bool(maxima[index] < (1 - _MIN_SIGNAL_DROP) * level)
