"""Define arrays with a voxel grid. Threads share them, so they are never modified."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radiogui.core.grid import Box, Grid

_OTHER_AXES = ((1, 2), (0, 2), (0, 1))


@dataclass(frozen=True, eq=False)
class SpatialImage:
    """An array whose first three axes lie on `grid`, in any memory order."""

    data: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.data.shape[:3] != self.grid.shape:
            raise ValueError(f"An array of {self.data.shape} is not on a {self.grid.shape} grid")

    def apply_transform(self, matrix: np.ndarray) -> Self:
        """Return a copy transformed by the 4 x 4 ``matrix``, without resampling."""
        return replace(self, grid=self.grid.apply_transform(matrix))

    def crop(self, box: Box) -> Self:
        return replace(self, data=self.data[box], grid=self.grid.crop(box))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the voxel values, shape and affine."""
        hasher = hashlib.sha256(np.ascontiguousarray(self.data).data)
        hasher.update(repr(self.data.shape).encode() + self.grid.affine.tobytes())
        return hasher.hexdigest()


@dataclass(frozen=True, eq=False)
class Volume(SpatialImage):
    """An image in physical units: scanner values, ADC and MD in mm²/s, FA from 0 to 1."""

    def __repr__(self) -> str:
        return f"<Volume {self.data.dtype}, shape={self.grid.shape}>"


@dataclass(frozen=True, eq=False)
class Mask(SpatialImage):
    """A boolean region. Its grid is often a bounding box rather than a whole series."""

    def __repr__(self) -> str:
        return f"<Mask {self.volume_ml:.2f} mL, shape={self.grid.shape}>"

    @cached_property
    def voxel_count(self) -> int:
        return int(np.count_nonzero(self.data))

    @property
    def volume_ml(self) -> float:
        return self.voxel_count * self.grid.voxel_ml

    @property
    def points(self) -> np.ndarray:
        """The centres (n, 3) of the region's voxels."""
        return self.grid.to_world(np.argwhere(self.data))

    def sample_points(self, max_count: int) -> np.ndarray:
        """Return at most ``max_count`` of ``points``, evenly subsampled."""
        voxels = np.flatnonzero(self.data)[:: 1 + self.voxel_count // max_count]
        return self.grid.to_world(np.column_stack(np.unravel_index(voxels, self.grid.shape)))

    @property
    def centroid(self) -> np.ndarray:
        counts = (np.count_nonzero(self.data, axis=axes) for axes in _OTHER_AXES)
        return self.grid.to_world(
            [profile @ np.arange(len(profile)) / self.voxel_count for profile in counts]
        )

    @property
    def largest_slice_centre(self) -> np.ndarray:
        """The centroid of the region within the slice that holds most of it."""
        k = int(self.data.sum(axis=(0, 1)).argmax())
        return self.grid.to_world((*np.argwhere(self.data[:, :, k]).mean(axis=0), k))

    def crop_to_content(self) -> Mask:
        """Return a copy cropped to the bounding box; an empty mask gives shape (0, 0, 0)."""
        occupied = [np.flatnonzero(self.data.any(axis=axes)) for axes in _OTHER_AXES]
        i, j, k = (
            slice(indices[0], indices[-1] + 1) if indices.size else slice(0, 0)
            for indices in occupied
        )
        return Mask(self.data[i, j, k].copy(), self.grid.crop((i, j, k)))


@dataclass(frozen=True, eq=False)
class DiffusionImage(SpatialImage):
    """Diffusion-weighted volumes along the fourth axis.

    `b_values` are in s/mm². `directions` (n, 3) are unit vectors in LPS, whatever the grid's
    orientation, and zero for a b = 0 or trace-weighted volume.
    """

    b_values: np.ndarray
    directions: np.ndarray

    def apply_transform(self, matrix: np.ndarray) -> Self:
        return replace(
            super().apply_transform(matrix), directions=self.directions @ matrix[:3, :3].T
        )


@dataclass(frozen=True, eq=False)
class Template:
    """An average head in standard space, with midline x = 0 and tissue maps from 0 to 1."""

    t1: Volume
    grey: Volume
    white: Volume
    brain: Mask
