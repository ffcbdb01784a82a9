"""Extract the displayed slices of a series, identically for the screen and the report.

The patient's left is on the right, anterior or superior is up, and the nose points left. A series
is only re-indexed, never resampled, so an oblique one is shown in its acquired plane.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from radiogui.analysis.imaging.contours import trace_contour
from radiogui.analysis.imaging.resample import reorder_axes, resample_volume
from radiogui.core.grid import Grid, Plane
from radiogui.core.volume import Mask, SpatialImage, Volume

# LPS directions of screen right, screen down and the next slice.
_DISPLAY_AXES = {
    Plane.AXIAL: np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
    Plane.CORONAL: np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    Plane.SAGITTAL: np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]]),
}
_ORIENTATION_LETTERS = ("RL", "AP", "IS")
_OBLIQUE_THRESHOLD = np.sin(np.radians(20))
_THIN_SLICE_MM = 2.0


@dataclass(frozen=True, eq=False)
class SlicePlane:
    """One displayed slice. ``grid`` is indexed (column, row, 0), and is one slice thick.

    Pixel coordinates are (x, y) from the top left, integer at pixel centres.
    """

    grid: Grid

    @property
    def spacing_mm(self) -> np.ndarray:
        """The width and height of a pixel."""
        return self.grid.spacing_mm[:2]

    @cached_property
    def edge_labels(self) -> tuple[str, str, str, str]:
        """The orientation letters at the left, top, right and bottom; two if steeply oblique."""
        right, down = self.grid.direction.T[:2]
        return (
            _format_direction(-right),
            _format_direction(-down),
            _format_direction(right),
            _format_direction(down),
        )

    def to_pixel(self, points: ArrayLike) -> np.ndarray:
        return self.grid.to_index(points)[..., :2]

    def to_world(self, pixels: ArrayLike) -> np.ndarray:
        return np.asarray(pixels, float) @ self.grid.affine[:3, :2].T + self.grid.affine[:3, 3]

    def contains_points(self, points: ArrayLike) -> bool:
        """Return whether all ``points`` lie within the thickness of this slice."""
        return bool(np.all(np.abs(self.grid.to_index(points)[..., 2]) <= 0.5 + 1e-6))

    def subdivide_pixels(self, spacing_mm: float) -> SlicePlane:
        """Return the same field of view with pixels split to about ``spacing_mm``."""
        splits = np.maximum(np.rint(self.spacing_mm / spacing_mm), 1)
        return SlicePlane(subdivide_grid(self.grid, (*splits, 1)))

    def crop_around(self, points: ArrayLike, margin_mm: float = 0) -> SlicePlane:
        """Crop to the projection of ``points`` plus ``margin_mm``. The result may be empty."""
        columns, rows, _ = self.grid.compute_bounding_box(points, margin_mm)
        return SlicePlane(self.grid.crop((columns, rows, slice(0, 1))))

    def sample_image(self, image: SpatialImage, fill_value: float = 0) -> np.ndarray:
        """Sample ``image`` as (rows, columns). Volumes are interpolated; masks are not."""
        aligned = match_axes(image, self.grid)
        if aligned is not None:
            return resample_volume(aligned, self.grid, fill_value=fill_value).data[:, :, 0].T
        if isinstance(image, Volume) and image.data.ndim == 3:
            return resample_volume(image, self.grid, fill_value=fill_value).data[:, :, 0].T
        return self._sample_nearest(image, fill_value)

    def sample_mask(self, mask: Mask) -> tuple[SlicePlane, np.ndarray]:
        """Return this slice cropped to ``mask``, at the mask's resolution, and the mask on it."""
        cropped = self.crop_around(mask.grid.corners)
        if match_axes(mask, self.grid) is None:
            cropped = cropped.subdivide_pixels(max(float(mask.grid.spacing_mm.min()), 0.5))
        return cropped, cropped.sample_image(mask)

    def trace_outline(self, mask: Mask) -> np.ndarray:
        """Return the boundary of ``mask`` as segments (n, 2 ends, xy) in pixel coordinates."""
        cropped, inside = self.sample_mask(mask)
        return self.to_pixel(cropped.to_world(trace_contour(inside)))

    def _sample_nearest(self, image: SpatialImage, fill_value: float) -> np.ndarray:
        columns, rows, _ = self.grid.shape
        to_source = (image.grid.inverse @ self.grid.affine).astype(np.float32)
        x, y = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
        index = [np.rint(a * x + (b * y + d)).astype(np.intp) for a, b, _, d in to_source[:3]]
        inside = np.logical_and.reduce(
            [
                (indices >= 0) & (indices < n)
                for indices, n in zip(index, image.grid.shape, strict=True)
            ]
        )
        values = np.full((rows, columns, *image.data.shape[3:]), fill_value, image.data.dtype)
        values[inside] = image.data[tuple(indices[inside] for indices in index)]
        return values


@dataclass(frozen=True, eq=False)
class DisplayStack:
    """The unresampled grid of a series, indexed (column, row, slice) in display order."""

    grid: Grid
    plane: Plane

    @classmethod
    def from_grid(cls, grid: Grid, plane: Plane | None = None) -> DisplayStack:
        """Build the stack closest to ``plane``, by default ``choose_default_plane(grid)``."""
        plane = plane or choose_default_plane(grid)
        cosines = _DISPLAY_AXES[plane] @ grid.direction
        # The acquired slices belong to exactly one plane, even at 45 degrees.
        orders = [o for o in permutations(range(3)) if (o[2] == 2) == (plane is grid.plane)]
        order = max(orders, key=lambda o: np.abs(cosines[range(3), o]).sum())
        transform = np.zeros((4, 4))
        transform[3, 3] = 1
        for display_axis, axis in enumerate(order):
            flipped = cosines[display_axis, axis] < 0
            transform[axis, display_axis] = -1 if flipped else 1
            transform[axis, 3] = grid.shape[axis] - 1 if flipped else 0
        columns, rows, slices = (grid.shape[axis] for axis in order)
        return cls(Grid((columns, rows, slices), grid.affine @ transform), plane)

    def __len__(self) -> int:
        return self.grid.shape[2]

    def find_slice_index(self, point: ArrayLike) -> int:
        """Return the index of the slice that contains ``point``, or of the nearest slice."""
        return min(max(round(float(self.grid.to_index(point)[2])), 0), len(self) - 1)

    def get_slice(self, index: int) -> SlicePlane:
        columns, rows, _ = self.grid.shape
        return SlicePlane(
            self.grid.crop((slice(0, columns), slice(0, rows), slice(index, index + 1)))
        )

    def get_slice_at(self, point: ArrayLike) -> SlicePlane:
        return self.get_slice(self.find_slice_index(point))

    def project_to_slice(self, point: ArrayLike, index: int) -> np.ndarray:
        """Move ``point`` along the slice axis to the centre of slice ``index``."""
        column, row, _ = self.grid.to_index(point)
        return self.grid.to_world((column, row, min(max(index, 0), len(self) - 1)))


def choose_default_plane(grid: Grid) -> Plane:
    """Return axial for a 3D acquisition, which is sharp in any plane; else the acquired plane."""
    thin = grid.spacing_mm.max() < _THIN_SLICE_MM
    slab_mm = grid.shape[2] * grid.spacing_mm[2]
    return Plane.AXIAL if thin and slab_mm > 100 else grid.plane


def match_axes(image: SpatialImage, reference: Grid) -> Volume | None:
    """Return a view of ``image`` with the axes of ``reference``; None if it needs resampling."""
    steps = np.rint((image.grid.inverse @ reference.affine)[:3, :3])
    if image.data.ndim != 3 or not np.array_equal(np.abs(steps).sum(axis=0), np.ones(3)):
        return None
    order = np.abs(steps).argmax(axis=0)
    if len(set(order)) != 3:
        return None
    reordered_image = reorder_axes(
        Volume(image.data, image.grid), order, steps[order, range(3)] < 0
    )
    return reordered_image if reference.find_offset(reordered_image.grid) is not None else None


def subdivide_grid(grid: Grid, splits: ArrayLike) -> Grid:
    """Return the same field of view with each voxel split ``splits`` times along each axis."""
    factors = np.asarray(splits, float)
    transform = np.diag([*(1 / factors), 1])
    transform[:3, 3] = (1 / factors - 1) / 2
    return Grid(tuple(np.array(grid.shape) * factors), grid.affine @ transform)


def _format_direction(direction: np.ndarray) -> str:
    first, second, _ = np.argsort(-np.abs(direction))
    axes = (first, second) if abs(direction[second]) > _OBLIQUE_THRESHOLD else (first,)
    return "".join(_ORIENTATION_LETTERS[axis][int(direction[axis] > 0)] for axis in axes)


def find_normal_axis(grid: Grid, slice_grid: Grid) -> int:
    """Return the array axis of ``grid`` that is closest to the normal of ``slice_grid``."""
    return int(np.abs(slice_grid.direction[:, 2] @ grid.direction).argmax())
