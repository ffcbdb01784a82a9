"""Define voxel geometry. World coordinates are DICOM LPS, in millimetres."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

Point = tuple[float, float, float]
Box = tuple[slice, slice, slice]

_TOLERANCE_VOXELS = 1e-3  # NIfTI keeps geometry in float32


class Plane(StrEnum):
    """An anatomical plane. Members are ordered by their normal's LPS axis."""

    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"


def transform_points(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply a 4 x 4 affine to points of shape (..., 3)."""
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


def to_point(values: ArrayLike) -> Point:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel grid whose ``affine`` maps the index (i, j, k, 1) to the voxel's centre.

    In a grid read from a file, k indexes the acquired slices.
    """

    shape: tuple[int, int, int]
    affine: np.ndarray

    def __post_init__(self) -> None:
        affine = np.array(self.affine, float)
        affine.setflags(write=False)
        object.__setattr__(self, "affine", affine)
        object.__setattr__(self, "shape", tuple(int(n) for n in self.shape))

    @classmethod
    def from_spacing(
        cls, shape: ArrayLike, spacing_mm: ArrayLike = 1, origin: ArrayLike = 0
    ) -> Grid:
        """Build an axial grid whose axes point left, posterior and superior."""
        affine = np.diag([*np.broadcast_to(spacing_mm, 3), 1.0])
        affine[:3, 3] = origin
        return cls(tuple(np.asarray(shape)), affine)

    @classmethod
    def from_points(
        cls, points: ArrayLike, spacing_mm: ArrayLike = 1, margin_mm: float = 0
    ) -> Grid:
        """Build the smallest axial grid that contains ``points`` plus ``margin_mm``."""
        coordinates = np.reshape(points, (-1, 3))
        low, high = coordinates.min(axis=0) - margin_mm, coordinates.max(axis=0) + margin_mm
        return cls.from_spacing(np.ceil((high - low) / spacing_mm - 1e-6) + 1, spacing_mm, low)

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.affine)

    @cached_property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def direction(self) -> np.ndarray:
        """Unit vectors of the three array axes, as columns."""
        return self.affine[:3, :3] / self.spacing_mm

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def plane(self) -> Plane:
        """The anatomical plane nearest to that of the slices."""
        normal = np.cross(self.affine[:3, 0], self.affine[:3, 1])
        return list(Plane)[int(np.argmax(np.abs(normal)))]

    @property
    def centre(self) -> np.ndarray:
        return self.to_world((np.array(self.shape) - 1) / 2)

    @property
    def corners(self) -> np.ndarray:
        """The eight outer corners of the block of voxels."""
        return self.to_world(list(product(*[(-0.5, n - 0.5) for n in self.shape])))

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        return transform_points(self.affine, indices)

    def to_index(self, points: ArrayLike) -> np.ndarray:
        """Convert world ``points`` to continuous voxel indices."""
        return transform_points(self.inverse, points)

    def contains(self, point: ArrayLike) -> bool:
        index = np.rint(self.to_index(point))
        return bool(np.all((index >= 0) & (index < self.shape)))

    def apply_transform(self, matrix: np.ndarray) -> Grid:
        """Return this grid transformed to another frame by the 4 x 4 ``matrix``."""
        return Grid(self.shape, matrix @ self.affine)

    def crop(self, box: Box) -> Grid:
        """Return the grid of ``array[box]``. ``box`` may extend outside this grid."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world([extent.start for extent in box])
        i, j, k = (extent.stop - extent.start for extent in box)
        return Grid((i, j, k), affine)

    def compute_bounding_box(self, points: ArrayLike, margin_mm: float = 0) -> Box:
        """Return the box that covers ``points`` plus ``margin_mm``, clipped and possibly empty."""
        index = self.to_index(np.reshape(points, (-1, 3)))
        margin = margin_mm / self.spacing_mm
        low = np.clip(np.floor(index.min(axis=0) - margin + 0.501), 0, self.shape)
        high = np.clip(np.floor(index.max(axis=0) + margin + 0.499) + 1, low, self.shape)
        i, j, k = (slice(int(a), int(b)) for a, b in zip(low, high, strict=True))
        return i, j, k

    def cover_points(self, points: ArrayLike) -> Grid:
        """Return this grid cropped or extended to the voxels that cover ``points``."""
        index = self.to_index(points)
        low, high = np.floor(index.min(axis=0)).astype(int), np.ceil(index.max(axis=0)).astype(int)
        i, j, k = (slice(a, b + 1) for a, b in zip(low, high, strict=True))
        return self.crop((i, j, k))

    def find_offset(self, other: Grid) -> np.ndarray | None:
        """Return this grid's origin as an index in ``other``, or None if not voxel-aligned."""
        start = other.to_index(self.affine[:3, 3])
        drift = (other.inverse @ self.affine)[:3, :3] - np.eye(3)
        error = np.abs(start - np.rint(start)) + np.abs(drift) @ np.maximum(self.shape, 1)
        return np.rint(start).astype(int) if error.max() < _TOLERANCE_VOXELS else None

    def matches(self, other: Grid) -> bool:
        offset = self.find_offset(other)
        return self.shape == other.shape and offset is not None and not offset.any()
