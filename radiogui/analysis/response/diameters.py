"""Measure a lesion's longest in-plane diameter, and the longest diameter perpendicular to it.

Both are chords that stay inside the outline, so neither crosses a cavity, a cyst or the gap of a
crescent. The outline runs midway between pixel centres: ten pixels of 1 mm measure 10 mm.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from radiogui.analysis.imaging.resample import reorder_axes
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, Plane
from radiogui.core.volume import Mask

_ANGLES = np.radians(np.arange(180))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_NORMALS = _DIRECTIONS[:, ::-1] * (-1, 1)
_LINES_PER_PIXEL = 3
_MAX_LINES = 200
_TIE_PIXELS = 0.25  # among chords this near the longest, the pair with the largest product wins
_MIN_HOLE_MM2 = 4  # a smaller hole is a segmentation artefact, not a cyst
_THICK_SLICE_MM = 2
MAX_EDGES = 8000  # per component and slice; a 10 cm lesion in 0.25 mm pixels has 1,600
_LINE_OFFSET = 0.0137  # of the pitch: no line then passes exactly through a corner
_EIGHT_CONNECTED = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class _SliceComponent:
    """One connected component of a slice, in mm along two perpendicular in-plane axes."""

    pixels: np.ndarray
    corner: np.ndarray  # the slice index of `pixels[0, 0]`
    to_mm: np.ndarray  # (2, 2), from slice indices to in-plane mm
    origin: np.ndarray
    axes: np.ndarray  # (2, 3)

    @cached_property
    def width_mm(self) -> float:
        """An upper bound on chord length, from the row ends, which is faster than contouring."""
        rows, last = np.arange(len(self.pixels)), self.pixels.shape[1] - 1
        columns = np.r_[self.pixels.argmax(axis=1), last - self.pixels[:, ::-1].argmax(axis=1)]
        steps = _DIRECTIONS[::5] @ self.to_mm
        spans = np.ptp(steps @ [np.r_[rows, rows], columns], axis=1) + np.abs(steps).max(axis=1)
        return float(spans.max() / np.cos(np.radians(2.5)))

    @property
    def edges(self) -> np.ndarray:
        """The contour segments in mm, of shape (n, 2 ends, 2)."""
        loops = find_contours(np.pad(self.pixels, 1), 0.5, fully_connected="high")
        edges = np.vstack([np.stack([loop[:-1], loop[1:]], axis=1) for loop in loops])
        if len(edges) > MAX_EDGES:
            raise RoiError("The ROI is too speckled to have diameters; fill its holes first.")
        return (edges - 1 + self.corner) @ self.to_mm.T

    def to_world_line(self, ends: np.ndarray) -> Line:
        return Line.from_endpoints(self.origin + ends @ self.axes)


def find_slice_axis(grid: Grid, plane: Plane) -> int:
    """Return the array axis normal to thick slices, or else closest to the normal of ``plane``."""
    _, middle, thickest = np.sort(grid.spacing_mm)
    if thickest > max(_THICK_SLICE_MM, 1.5 * middle):
        return int(np.argmax(grid.spacing_mm))
    if plane is grid.plane:
        return 2
    return int(np.argmax(np.abs(grid.direction[list(Plane).index(plane)])))


def measure_mask_diameters(mask: Mask, plane: Plane = Plane.AXIAL) -> Diameters:
    """Measure the diameters on the slices of the mask's own grid, without interpolation."""
    mask = mask.crop_to_content()
    if not mask.voxel_count:
        raise RoiError("An empty ROI has no diameters.")
    axis = find_slice_axis(mask.grid, plane)
    mask = _canonicalise_axes(mask, axis)
    pixel_mm = float(mask.grid.spacing_mm[:2].min())
    tie_mm, longest_mm = _TIE_PIXELS * pixel_mm, 0.0
    chords = []
    for component in sorted(
        _iter_components(mask), key=lambda component: -round(component.width_mm, 9)
    ):
        if component.width_mm < longest_mm - tie_mm:
            break
        pitch_mm = max(pixel_mm / _LINES_PER_PIXEL, component.width_mm / _MAX_LINES)
        lengths, ends = _find_longest_chords(component.edges, pitch_mm)
        longest_mm = max(longest_mm, lengths.max())
        chords.append((component, lengths, ends))

    lengths = np.array([lengths for _, lengths, _ in chords])
    products = lengths * np.roll(lengths, 90, axis=1) * (lengths >= longest_mm - tie_mm)
    best, angle = np.unravel_index(np.argmax(products), products.shape)
    component, _, ends = chords[best]
    pair = component.to_world_line(ends[angle]), component.to_world_line(ends[angle - 90])
    return Diameters(*sorted(pair, key=lambda line: -line.length_mm))


def _canonicalise_axes(mask: Mask, axis: int) -> Mask:
    """Move ``axis`` last and orient the axes, so that ties do not depend on storage order."""
    direction = mask.grid.direction
    nearest = np.abs(direction).argmax(axis=0)
    order = [*sorted({0, 1, 2} - {axis}, key=nearest.__getitem__), axis]
    return reorder_axes(mask, order, direction[nearest[order], order] < 0)


def _iter_components(mask: Mask) -> Iterator[_SliceComponent]:
    axes, to_mm = np.linalg.qr(mask.grid.affine[:3, :2])
    min_hole_pixels = _MIN_HOLE_MM2 / abs(np.linalg.det(to_mm))
    for k, section in enumerate(np.moveaxis(mask.data, 2, 0)):
        origin = mask.grid.to_world((0, 0, k))
        outside, _ = ndimage.label(~np.pad(section, 1))
        small = np.bincount(outside.ravel()) < min_hole_pixels
        small[0], small[outside[0, 0]] = True, False
        labels, _ = ndimage.label(small[outside], _EIGHT_CONNECTED)
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            corner = np.array([side.start - 1 for side in box])  # less the padding
            yield _SliceComponent(labels[box] == label, corner, to_mm, origin, axes.T)


def _find_longest_chords(edges: np.ndarray, pitch_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the longest chord's length (180,) and ends (180, 2, 2) for each whole degree.

    Parallel lines alternately enter and leave a closed outline, so sorted crossings pair up.
    """
    across = np.einsum("ac,nec->ean", _NORMALS, edges).reshape(2, -1) / pitch_mm + _LINE_OFFSET
    along = np.einsum("ac,nec->ean", _DIRECTIONS, edges).reshape(2, -1)
    first = np.ceil(across.min(axis=0)).astype(int)
    counts = np.ceil(across.max(axis=0)).astype(int) - first
    crossed = np.repeat(np.arange(len(counts)), counts)
    line = first[crossed] + np.arange(len(crossed)) - np.repeat(np.cumsum(counts) - counts, counts)
    (a, b), (p, q) = across[:, crossed], along[:, crossed]
    position = p + (q - p) * (line - a) / (b - a)
    angle = crossed // len(edges)

    order = np.argsort((angle * (np.ptp(line) + 1) + line) * (np.ptp(position) + 1) + position)
    enter, leave = order[::2], order[1::2]
    spans = position[leave] - position[enter]
    starts = np.searchsorted(angle[enter], np.arange(len(_ANGLES)))
    best = starts + np.array([np.argmax(group) for group in np.split(spans, starts[1:])])
    offsets = (line[enter[best]] - _LINE_OFFSET)[:, None] * pitch_mm * _NORMALS
    ends = [
        offsets + position[crossing[best]][:, None] * _DIRECTIONS for crossing in (enter, leave)
    ]
    return spans[best], np.stack(ends, axis=1)
