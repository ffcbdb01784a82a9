"""D-SEG: 16 segments of the p:q plane, and a flood fill over chosen segments.

After Jones et al., Neuro-Oncology 2015, as Yang et al. 2014 use it. They cluster a whole cohort
at once; here the segments are fitted to the one patient's brain, and numbered by rising p.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import intersect_masks, resample_volume, unite_masks
from radiogui.analysis.segmentation.flood_fill import (
    MAX_FILL_RADIUS_MM,
    FloodFillResult,
    contains_point,
    find_voxel_index,
    flood_fill_range,
)
from radiogui.analysis.segmentation.morphology import find_nearest_voxel, pad_mask
from radiogui.core.errors import InputError
from radiogui.core.grid import Point
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume

SEGMENT_COUNT = 16
_FULL_SCALE_PERCENTILE = 99.99
_MAX_ITERATIONS = 250
_BINS = 512
_SAMPLE_MM, _MIN_FRACTION, _CLICK_RADIUS_MM = 6.0, 0.02, 55.0
_MIN_P_MM2_S = 1e-4  # below any tissue; stored maps' backgrounds are not always zero
_OPENING_RADII_MM = (1.5, 2.5, 3.5, 5.0)  # half-widths of channels through which a fill may leak


@dataclass(frozen=True, eq=False)
class DsegMap:
    labels: Volume  # uint8: 1 to 16 in the brain, 0 outside it
    colours: np.ndarray  # (17, 3) uint8, by label: red, green, blue rank the T2 signal, p and q
    centres: np.ndarray  # (16, 2): the median p and q of labels 1 to 16, in mm²/s


def compute_dseg_map(
    p: Volume, q: Volume, t2: Volume | None = None, brain: Mask | None = None
) -> DsegMap:
    """Cluster the brain's voxels in the p:q plane. ``q`` and ``brain`` are on the grid of ``p``.

    ``t2`` sets only the red channel, which defaults to p.
    """
    inside = np.isfinite(p.data) & np.isfinite(q.data) & (p.data > _MIN_P_MM2_S)
    if brain is not None:
        inside &= brain.data
    if not (q.data[inside] > 0).any():
        raise InputError("The diffusion maps are empty, so D-SEG has nothing to segment.")
    values = np.array([p.data[inside], q.data[inside]])
    full_scale = np.percentile(values, _FULL_SCALE_PERCENTILE, axis=1)
    bins = np.rint(np.clip(values / full_scale[:, None], 0, 1) * (_BINS - 1)).astype(np.intp)
    cell_of_voxel = bins[0] * _BINS + bins[1]
    counts = np.bincount(cell_of_voxel)
    used = np.flatnonzero(counts)
    segment_of_used, centres = _fit_k_medians(np.array(np.divmod(used, _BINS)), counts[used])

    order = np.lexsort(centres.T[::-1])
    label_of_cell = np.zeros(len(counts), np.uint8)
    label_of_cell[used] = np.argsort(order)[segment_of_used] + 1
    labels = np.zeros(p.grid.shape, np.uint8)
    labels[inside] = label_of_cell[cell_of_voxel]
    centres = centres[order] * full_scale / (_BINS - 1)

    signal = centres[:, 0] if t2 is None else _compute_median_signals(Volume(labels, p.grid), t2)
    ranks = np.column_stack([signal, centres]).argsort(axis=0).argsort(axis=0) + 1
    colours = np.vstack([np.zeros(3), np.rint(255 * ranks / SEGMENT_COUNT)]).astype(np.uint8)
    return DsegMap(Volume(labels, p.grid), colours, centres)


def sample_segments(dseg: DsegMap, points: Sequence[Point]) -> frozenset[int]:
    return frozenset(
        int(dseg.labels.data[find_voxel_index(dseg.labels.grid, point)]) for point in points
    ) - {0}


def fill_segments(
    dseg: DsegMap,
    seeds: Sequence[Point],
    segments: Collection[int] | None = None,
    axis: int | None = None,
    max_radius_mm: float = MAX_FILL_RADIUS_MM,
) -> FloodFillResult:
    """Fill the voxels of ``segments`` (default: those under ``seeds``) connected to a seed.

    With an array ``axis``, each seed fills only its own slice. Grey matter and CSF have as low a q
    as tumour core, so a fill may leak. It is then cut by the smallest opening that stops the leak.
    """
    grid = dseg.labels.grid
    selected = list(set(sample_segments(dseg, seeds) if segments is None else segments) - {0})
    inside = [seed for seed in seeds if sample_segments(dseg, [seed]).intersection(selected)]
    if not inside:
        return FloodFillResult(Mask(np.zeros(grid.shape, bool), grid).crop_to_content(), False)
    cropped = dseg.labels.crop(
        grid.compute_bounding_box(inside, max_radius_mm + 2 * grid.spacing_mm.max())
    )
    allowed = Mask(np.isin(np.arange(SEGMENT_COUNT + 1), selected)[cropped.data], cropped.grid)
    fill = _fill_mask(allowed, inside, axis, max_radius_mm)
    if not fill.leaked:
        return fill
    return _fill_with_opening(allowed, inside, axis, max_radius_mm) or fill


def fill_from_seed(dseg: DsegMap, seed: Seed) -> FloodFillResult:
    """Fill the segments along the stroke of ``seed``, or those frequent around its point.

    ``seed.include`` and ``seed.exclude`` add and remove the segments under them. While the fill
    leaks, the least frequent segment is dropped.
    """
    labels = dseg.labels
    if seed.line:
        points = [(x, y, z) for x, y, z in np.linspace(seed.line.start, seed.line.end, 41)[2:-2]]
        samples = np.array([labels.data[find_voxel_index(labels.grid, point)] for point in points])
        max_radius_mm = max(seed.line.length_mm, 2 * _SAMPLE_MM)
    else:
        assert seed.point
        points, max_radius_mm = [seed.point], _CLICK_RADIUS_MM
        samples = labels.data[labels.grid.compute_bounding_box(seed.point, _SAMPLE_MM)].ravel()
    fractions = np.bincount(samples, minlength=1) / max(len(samples), 1)
    common = [int(n) for n in np.argsort(-fractions) if fractions[n] > _MIN_FRACTION]
    required = sample_segments(dseg, [points[len(points) // 2], *seed.include])
    while True:
        segments = required.union(common) - sample_segments(dseg, seed.exclude)
        fill = fill_segments(dseg, [*points, *seed.include], segments, max_radius_mm=max_radius_mm)
        if not (fill.leaked and common):
            return fill
        common.pop()


def compute_spectrum(dseg: DsegMap, region: Mask) -> np.ndarray:
    """Return the percentage of the brain voxels of ``region`` in each of segments 1 to 16."""
    labels = resample_volume(dseg.labels, region.grid, order=0).data[region.data].astype(np.intp)
    counts = np.bincount(labels, minlength=SEGMENT_COUNT + 1)[1:]
    return 100 * counts / max(int(counts.sum()), 1)


def _fill_mask(
    allowed: Mask, seeds: Sequence[Point], axis: int | None, max_radius_mm: float
) -> FloodFillResult:
    image = Volume(allowed.data.astype(np.float32), allowed.grid)
    fills: list[FloodFillResult] = []
    for seed in seeds:
        if not any(contains_point(fill.mask, seed) for fill in fills):
            fills.append(flood_fill_range(image, seed, 1, 1, axis, max_radius_mm))
    return FloodFillResult(
        reduce(unite_masks, (fill.mask for fill in fills)), any(fill.leaked for fill in fills)
    )


def _fill_with_opening(
    allowed: Mask, seeds: Sequence[Point], axis: int | None, max_radius_mm: float
) -> FloodFillResult | None:
    """Fill after opening with the smallest ball that stops the leak; None if none does."""
    grid, spacing_mm = allowed.grid, allowed.grid.spacing_mm.copy()
    if axis is not None:
        spacing_mm[axis] = max_radius_mm  # confines the ball to its slice
    depth_mm = ndimage.distance_transform_edt(allowed.data, spacing_mm)
    for radius_mm in _OPENING_RADII_MM:
        eroded = Mask(depth_mm > radius_mm, grid)
        starts = [
            start
            for seed in seeds
            if (start := find_nearest_voxel(eroded, seed, radius_mm + 1, axis))
        ]
        if starts and not (fill := _fill_mask(eroded, starts, axis, max_radius_mm)).leaked:
            centres = pad_mask(fill.mask, radius_mm + 1)
            dilated = ndimage.distance_transform_edt(~centres.data, spacing_mm) <= radius_mm + 1
            return FloodFillResult(
                intersect_masks(Mask(dilated, centres.grid), allowed), False, trimmed=True
            )
    return None


def _fit_k_medians(cells: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each histogram cell's segment, and the centres, initialised from the quartiles."""
    cuts = [
        np.quantile(row, [0.25, 0.5, 0.75], weights=counts, method="inverted_cdf") for row in cells
    ]
    segments = 4 * np.searchsorted(cuts[0], cells[0]) + np.searchsorted(cuts[1], cells[1])
    centres, points = np.zeros((SEGMENT_COUNT, 2), np.float32), cells.T.astype(np.float32)
    for _ in range(_MAX_ITERATIONS):
        for column, row in enumerate(cells):
            histograms = np.bincount(segments * _BINS + row, counts, SEGMENT_COUNT * _BINS)
            cumulative = histograms.reshape(SEGMENT_COUNT, _BINS).cumsum(axis=1)
            nonempty = cumulative[:, -1] > 0
            centres[nonempty, column] = (cumulative >= cumulative[:, -1:] / 2).argmax(axis=1)[
                nonempty
            ]
        previous, segments = segments, ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(1)
        if np.array_equal(previous, segments):
            break
    return segments, centres


def _compute_median_signals(labels: Volume, t2: Volume) -> np.ndarray:
    index = np.argwhere(labels.data)
    index = index[:: 1 + len(index) // 100_000]
    t2_index = t2.grid.to_index(labels.grid.to_world(index))
    signal = ndimage.map_coordinates(t2.data, t2_index.T, order=0, mode="nearest")
    label = labels.data[tuple(index.T)]
    groups = (signal[(label == n + 1) & ~np.isnan(signal)] for n in range(SEGMENT_COUNT))
    return np.array([np.median(group) if group.size else 0 for group in groups])
