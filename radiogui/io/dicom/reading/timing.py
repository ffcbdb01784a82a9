"""Order the volumes of a dynamic series in time, and find their interval and any gap."""

import numpy as np

from radiogui.core.perfusion import MIN_VOLUME_COUNT
from radiogui.io.dicom.reading.frames import DicomFrame

_DAY_S = 24 * 3600
_MIN_VOLUME_TR_MS = 300  # a shorter repetition time is that of a 3D sequence, not of a volume
_MAX_GAP_INTERVALS = 1.6
_TIME_POINT, _ACQUISITION_NUMBER, _TRIGGER_TIME = range(3)  # indices in `DicomFrame.sort_key`


def sort_by_time(frames: list[DicomFrame]) -> list[DicomFrame]:
    """Sort the ``frames`` of one slice position.

    In a dynamic series whose counters and trigger times do not tell the frames apart, the
    acquisition time takes precedence over InstanceNumber, which archives reassign.
    """
    frames = sorted(frames, key=lambda frame: (frame.sort_key, frame.file.uid))
    if (
        len(frames) < MIN_VOLUME_COUNT
        or any(frame.gradient and frame.gradient.b for frame in frames)
        or len({frame.sort_key[: _TRIGGER_TIME + 1] for frame in frames}) == len(frames)
    ):
        return frames
    order = np.argsort(_list_clock_times_s(frames), kind="stable").tolist()
    return [
        frames[index]._replace(sort_key=(rank, *frames[index].sort_key[1:]))
        for rank, index in enumerate(order)
    ]


def compute_volume_interval_s(frames: list[DicomFrame], repetition_ms: float) -> float:
    """Return the time between ``frames``, one of each volume; 0 if it is unknown."""
    times_s = _list_times_s(frames)
    if times_s[-1] > times_s[0]:
        return float(times_s[-1] - times_s[0]) / (len(frames) - 1)
    return repetition_ms / 1000 if repetition_ms >= _MIN_VOLUME_TR_MS else 0


def describe_time_gaps(frames: list[DicomFrame]) -> str:
    """Return a problem if a volume is missing between ``frames``, one of each volume; else ""."""
    counters = [
        *([frame.sort_key[key] for frame in frames] for key in (_TIME_POINT, _ACQUISITION_NUMBER)),
        _list_times_s(frames),
    ]
    if all(frame.tile is not None for frame in frames):  # a mosaic has one file per volume
        counters.append([frame.file.number for frame in frames])
    for counter in counters:
        steps = np.diff(np.asarray(counter, float))[1:]  # scanners may pause after the first volume
        if steps.size and steps.min() > 0:
            # A clock of whole seconds makes the steps alternate, so the upper quartile is used.
            gap_count = np.count_nonzero(steps > _MAX_GAP_INTERVALS * np.percentile(steps, 75))
            if gap_count:
                gaps = "1 gap" if gap_count == 1 else f"{gap_count} gaps"
                return f"The series is incomplete: missing volumes leave {gaps} in time."
    return ""


def _list_times_s(frames: list[DicomFrame]) -> np.ndarray:
    """List the acquisition times or, where those are constant as at GE, the trigger times."""
    times_s = _list_clock_times_s(frames)
    if np.ptp(times_s):
        return times_s
    return np.array([frame.sort_key[_TRIGGER_TIME] for frame in frames], float) / 1000


def _list_clock_times_s(frames: list[DicomFrame]) -> np.ndarray:
    """List the acquisition times relative to the first of ``frames``, allowing for midnight."""
    times_s = np.array([frame.time_s for frame in frames])
    return (times_s - times_s[0] + _DAY_S / 2) % _DAY_S - _DAY_S / 2
