"""Sort a stack's frames into volumes on a regular grid, and report missing slices."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from radiogui.analysis.threads import map_parallel
from radiogui.core.grid import Grid
from radiogui.core.records import Series
from radiogui.io import limits
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import gradients
from radiogui.io.dicom.reading.elements import UNDEFINED_LENGTH
from radiogui.io.dicom.reading.frames import DicomFrame
from radiogui.io.dicom.reading.gradients import DiffusionGradient
from radiogui.io.dicom.reading.pixel_decoder import read_stored_values
from radiogui.io.dicom.reading.timing import sort_by_time
from radiogui.io.series import b_values as series_b_values
from radiogui.io.series.pixel_source import StoredPixels

_POSITION_TOLERANCE_MM = 0.02
_GRID_TOLERANCE = 0.1  # of a step; positions are often rounded to 0.1 mm
_MAX_INTERPOLATED_GAP = 4.5  # steps; a wider gap stays blank
_MAX_UPSAMPLING = 8  # an even grid has at most this many slices for each one acquired
_MIN_THREADED_SLICE_PIXELS = 400 * 400
_UNWEIGHTED = DiffusionGradient(0)


@dataclass(frozen=True, eq=False)
class SliceStack:
    """The frames of one or more volumes on a common grid. Implements ``VolumeReader``."""

    grid: Grid
    # By slice index, which is fractional if spacing is uneven.
    volumes: list[dict[float, DicomFrame]]
    b_values: np.ndarray
    directions: np.ndarray  # LPS
    interpolation_reason: str  # why the grid has slices that were not acquired
    dropped_count: int  # incomplete volumes that were left out

    @property
    def frames(self) -> list[DicomFrame]:
        """The frames of the first volume, in slice order."""
        return [self.volumes[0][k] for k in sorted(self.volumes[0])]

    @property
    def first_frames(self) -> list[DicomFrame]:
        """One frame of each volume."""
        return [next(iter(volume.values())) for volume in self.volumes]

    @cached_property
    def inversion_pivot(self) -> float | None:
        """The value from which a MONOCHROME1 image is subtracted so that its air is dark.

        None for other images, and where air is already dark: MONOCHROME1 then only asks for an
        inverted display of true values.
        """
        header = self.first_frames[0].attributes.header
        if header.get_ascii(tags.PHOTOMETRIC_INTERPRETATION) != "MONOCHROME1":
            return None
        frame = self.frames[len(self.volumes[0]) // 2]
        values = np.nan_to_num(frame.mapping.apply(next(read_stored_values([frame]))).astype(float))
        low, high = values.min(), values.max()
        border = np.r_[values[[0, -1]].ravel(), values[:, [0, -1]].ravel()]
        if np.median(border) < low + 0.1 * (high - low):
            return None
        # Writers invert about the range of BitsStored or about the image's own maximum.
        bits = header.get_unsigned(tags.BITS_STORED, 16) - header.get_unsigned(
            tags.PIXEL_REPRESENTATION
        )
        full_scale = frame.mapping.slope * (2**bits - 1) + frame.mapping.intercept
        return float(full_scale if 0.9 * full_scale <= high <= full_scale else high)

    def read_volumes(self, volumes: list[int], slices: range) -> np.ndarray:
        columns, rows, _ = self.grid.shape
        data = np.zeros((len(volumes), len(slices), rows, columns), np.float32)
        files: dict[str, list[tuple[DicomFrame, float, np.ndarray]]] = defaultdict(list)
        for target, volume in zip(data, volumes, strict=True):
            for image, k in zip(target, slices, strict=True):
                for frame, weight in _list_weighted_frames(self.volumes[volume], k):
                    files[frame.file.path].append((frame, weight, image))
        compressed = any(
            contributions[0][0].file.pixel_bytes == UNDEFINED_LENGTH
            for contributions in files.values()
        )
        add_frames = partial(_add_frames, inversion_pivot=self.inversion_pivot)
        # Threads help only with decoding or large copies. Interpolated slices share their files.
        if (
            compressed or rows * columns >= _MIN_THREADED_SLICE_PIXELS
        ) and not self.interpolation_reason:
            map_parallel(add_frames, list(files.values()))
        else:
            for contributions in files.values():
                add_frames(contributions)
        return data.T


def get_slice_stack(series: Series) -> SliceStack | None:
    """Return the stack of ``series``; None unless it is a readable DICOM series."""
    source = series.pixels.source if isinstance(series.pixels, StoredPixels) else None
    return source if isinstance(source, SliceStack) else None


def _add_frames(
    contributions: list[tuple[DicomFrame, float, np.ndarray]], inversion_pivot: float | None
) -> None:
    images = read_stored_values([frame for frame, _, _ in contributions])
    for (frame, weight, target), stored in zip(contributions, images, strict=True):
        values = frame.mapping.apply(stored, inversion_pivot)
        if weight == 1:
            target[...] = values
        else:
            target += values * weight


def _list_weighted_frames(
    volume: dict[float, DicomFrame], k: int
) -> list[tuple[DicomFrame, float]]:
    """Return the frame at slice ``k``, or its two neighbours with interpolation weights."""
    if k in volume:
        return [(volume[k], 1)]
    below = max((index for index in volume if index < k), default=None)
    above = min((index for index in volume if index > k), default=None)
    if below is None or above is None or above - below > _MAX_INTERPOLATED_GAP:
        return []
    weight = (k - below) / (above - below)
    return [(volume[below], 1 - weight), (volume[above], weight)]


def build_slice_stack(frames: list[DicomFrame]) -> SliceStack:
    """Sort ``frames`` into volumes. Raises ``InputError`` if a size limit is exceeded."""
    first = min(frames, key=lambda frame: (frame.position, frame.sort_key))
    steps = first.attributes.steps_mm
    assert steps is not None
    axes = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    normal = np.cross(*axes)
    axes = np.array([*axes, normal / np.linalg.norm(normal)])

    positions = np.array([frame.position for frame in frames])
    order = np.argsort(positions @ axes[2], kind="stable")
    starts = np.flatnonzero(
        np.diff(positions[order] @ axes[2], prepend=-np.inf) > _POSITION_TOLERANCE_MM
    )
    frames_by_slice = [
        sort_by_time([frames[n] for n in members.tolist()])
        for members in np.split(order, starts[1:])
    ]
    slice_positions = np.array([column[0].position for column in frames_by_slice])
    step, indices, interpolation_reason = _fit_slice_grid(slice_positions, axes[2], first)
    affine = np.eye(4)
    affine[:3] = np.transpose([*steps, step, slice_positions[0]])
    grid = Grid((*first.shape[::-1], int(indices[-1]) + 1), affine)
    expected = grid.to_world(np.outer(indices, [0, 0, 1]))
    drift = positions[order] - np.repeat(expected, [len(c) for c in frames_by_slice], axis=0)
    if np.abs(drift @ axes[:2].T).max() > max(grid.spacing_mm[:2].max() / 2, 0.2):
        interpolation_reason = (
            "Its slices are shifted against each other, so they do not form one volume."
        )

    volumes = _group_volumes(frames_by_slice, indices)
    usable = _select_usable_volumes(volumes, len(indices))
    missing_count = sum(len(indices) - len(volume) for _, volume in usable)
    if missing_count and not interpolation_reason:
        interpolation_reason = (
            f"{_format_slice_count(missing_count)} missing; the gap is filled in for viewing only."
        )
    undirected = [gradient for gradient, _ in volumes if not any(gradient.direction)]
    if (
        len(usable) < len(undirected) == len(volumes) > len(set(undirected))
        and not interpolation_reason
    ):
        interpolation_reason = (
            "Slices are missing from some of its volumes, so the rest cannot be matched up."
        )
    limits.check_size((*grid.shape, len(usable)))
    header = first.attributes.header
    rotations = {
        g.axes: gradients.compute_lps_rotation(g.axes, header, axes) for g in {g for g, _ in usable}
    }
    return SliceStack(
        grid,
        [volume for _, volume in usable],
        np.array([gradient.b for gradient, _ in usable], float),
        np.array([gradient.direction @ rotations[gradient.axes] for gradient, _ in usable]),
        interpolation_reason,
        len(volumes) - len(usable),
    )


def _format_slice_count(count: int) -> str:
    return "1 slice is" if count == 1 else f"{count} slices are"


def _fit_slice_grid(
    positions: np.ndarray, normal: np.ndarray, frame: DicomFrame
) -> tuple[np.ndarray, list[float], str]:
    """Return the LPS step between slices, each slice's index, and any spacing problem.

    The step is computed from ``positions`` alone, so gantry tilt makes it differ from ``normal``.
    """
    if len(positions) == 1:
        return (
            normal * (abs(frame.attributes.header.get_number(tags.SLICE_THICKNESS)) or 1),
            [0],
            "",
        )
    offsets_mm = (positions - positions[0]) @ normal
    gaps = np.sort(np.diff(offsets_mm))
    median_gap = gaps[(len(gaps) - 1) // 2]
    indices = np.concatenate([[0], np.cumsum(np.rint(np.diff(offsets_mm) / median_gap))])
    count = indices[-1] + 1
    error = np.abs(offsets_mm / offsets_mm[-1] * indices[-1] - indices).max()
    is_distinct = np.diff(indices).min() > 0
    if error <= _GRID_TOLERANCE and is_distinct and count <= _MAX_UPSAMPLING * len(positions):
        missing = int(count) - len(positions)
        problem = f"{_format_slice_count(missing)} missing; the gap is filled in for viewing only."
        return (
            (positions[-1] - positions[0]) / indices[-1],
            indices.tolist(),
            problem if missing else "",
        )
    last_index = min(round(offsets_mm[-1] / gaps[0]), _MAX_UPSAMPLING * len(positions))
    problem = (
        f"Its slice spacing is uneven, from {gaps[0]:.3g} to {gaps[-1]:.3g} mm; "
        "it is resampled for viewing only."
    )
    return (
        (positions[-1] - positions[0]) / last_index,
        (offsets_mm / offsets_mm[-1] * last_index).round(3).tolist(),
        problem,
    )


def _group_volumes(
    frames_by_slice: list[list[DicomFrame]], indices: list[float]
) -> list[tuple[DiffusionGradient, dict[float, DicomFrame]]]:
    """Group frames into volumes: the nth frame with one gradient at every position."""
    canonical = _cluster_gradients(
        {frame.gradient for slice_frames in frames_by_slice for frame in slice_frames}
    )
    volumes: dict[tuple[DiffusionGradient, int], dict[float, DicomFrame]] = defaultdict(dict)
    for k, slice_frames in zip(indices, frames_by_slice, strict=True):
        counts: Counter[DiffusionGradient] = Counter()
        for frame in slice_frames:
            gradient = canonical[frame.gradient]
            volumes[gradient, counts[gradient]][k] = frame
            counts[gradient] += 1
    ordered = sorted(volumes.items(), key=lambda item: min(f.sort_key for f in item[1].values()))
    return [(gradient, volume) for (gradient, _), volume in ordered]


def _cluster_gradients(
    frame_gradients: set[DiffusionGradient | None],
) -> dict[DiffusionGradient | None, DiffusionGradient]:
    """Map nearly equal gradients to one. Some vary by slice; Toshiba omits them at b = 0."""
    canonical: dict[DiffusionGradient | None, DiffusionGradient] = {None: _UNWEIGHTED}
    known = sorted(filter(None, frame_gradients), key=lambda g: (g.b, g.direction, g.is_trace))
    table = np.array([(g.b, *g.direction) for g in known])
    tolerance = np.array([0, 2e-3, 2e-3, 2e-3])
    for gradient, row in zip(known, table, strict=True):
        tolerance[0] = 0.005 * gradient.b + 0.5
        nearest = known[int(np.argmax((np.abs(table - row) <= tolerance).all(axis=1)))]
        canonical[gradient] = canonical.get(nearest, nearest)
    return canonical


def _select_usable_volumes(
    volumes: list[tuple[DiffusionGradient, dict[float, DicomFrame]]], slice_count: int
) -> list[tuple[DiffusionGradient, dict[float, DicomFrame]]]:
    """Select the complete volumes and, for a b-value with none, its most complete one."""
    shells = series_b_values.compute_nominal_b(
        np.array([gradient.b for gradient, _ in volumes], float)
    )
    sizes = np.array([len(volume) for _, volume in volumes])
    keep = sizes == slice_count
    for shell in set(shells.tolist()) - set(shells[keep].tolist()):
        keep[np.argmax(sizes * (shells == shell))] = True
    return [volume for volume, is_selected in zip(volumes, keep, strict=True) if is_selected]
