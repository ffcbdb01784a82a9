"""Interpolate a volume linearly on a whole grid.

SciPy takes 11 times as long. ``SimpleITK.Resample`` takes twice as long, and copying a 512 x 512 x
300 volume into it holds the GIL for 280 ms, which blocks the GUI thread.
"""

import numba
import numpy as np
from numba import float32, float64, int64, uint64

from radiogui.analysis.threads import map_parallel

_SAMPLES_PER_JOB = 2**20


def sample_trilinear(
    data: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...], steps: np.ndarray
) -> np.ndarray:
    """Return a float32 array of ``shape``, each voxel the mean of ``steps`` samples per axis.

    ``to_source`` maps its indices to those of ``data``, whose edge values are replicated.
    """
    source = np.lib.stride_tricks.as_strided(data.astype(np.float32, copy=False), writeable=False)
    # Put the axis with the longest stride in the source outermost, for cache locality.
    order = np.argsort(-(np.abs(source.strides) @ np.abs(to_source[:3, :3])), kind="stable")
    matrix = np.ascontiguousarray(to_source[:3, [*order, 3]])
    out, steps = np.empty(np.take(shape, order), np.float32), steps[order].astype(np.int64)
    rows = max(1, _SAMPLES_PER_JOB * len(out) // max(out.size * int(steps.prod()), 1))
    map_parallel(
        lambda first: _fill_slab(source, matrix, steps, first, out[first : first + rows]),
        range(0, len(out), rows),
    )
    return out.transpose(np.argsort(order))


@numba.njit(inline="always")
def _bracket(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    clamped = min(max(position, 0.0), size - 1.0)
    first = int(clamped)
    return uint64(first), uint64(min(first + 1, size - 1)), clamped - first


@numba.njit(
    numba.void(
        numba.types.Array(float32, 3, "A", readonly=True),
        float64[:, ::1],
        int64[::1],
        int64,
        float32[:, :, ::1],
    ),
    cache=True,
    nogil=True,
)
def _fill_slab(
    data: np.ndarray, m: np.ndarray, steps: np.ndarray, first: int, out: np.ndarray
) -> None:
    steps_x, steps_y, steps_z = steps[0], steps[1], steps[2]
    row = np.empty(out.shape[2] * steps_z)
    for a in range(out.shape[0]):
        for b in range(out.shape[1]):
            row[:] = 0
            for line in range(steps_x * steps_y):
                x = first + a + (line // steps_y + 0.5) / steps_x - 0.5
                y = b + (line % steps_y + 0.5) / steps_y - 0.5
                for n in range(row.size):
                    z = (n + 0.5) * (1 / steps_z) - 0.5
                    i, p, u = _bracket(
                        m[0, 0] * x + m[0, 1] * y + m[0, 3] + m[0, 2] * z, data.shape[0]
                    )
                    j, q, v = _bracket(
                        m[1, 0] * x + m[1, 1] * y + m[1, 3] + m[1, 2] * z, data.shape[1]
                    )
                    k, r, w = _bracket(
                        m[2, 0] * x + m[2, 1] * y + m[2, 3] + m[2, 2] * z, data.shape[2]
                    )
                    near = (1 - v) * ((1 - w) * data[i, j, k] + w * data[i, j, r])
                    near += v * ((1 - w) * data[i, q, k] + w * data[i, q, r])
                    far = (1 - v) * ((1 - w) * data[p, j, k] + w * data[p, j, r])
                    far += v * ((1 - w) * data[p, q, k] + w * data[p, q, r])
                    row[n] += (1 - u) * near + u * far
            for c in range(out.shape[2]):
                total = 0.0
                for n in range(c * steps_z, (c + 1) * steps_z):
                    total += row[n]
                out[a, b, c] = total / (steps_x * steps_y * steps_z)
