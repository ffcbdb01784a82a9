"""Load a series' volumes in physical units from any ``VolumeReader``."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.io.series import b_values as series_b_values
from radiogui.io.series import units
from radiogui.io.series.roles import AcquisitionParameters

_SAMPLE_SPACING_MM = 2


class VolumeReader(Protocol):
    def read_volumes(self, volumes: list[int], slices: range) -> np.ndarray:
        """Return a new float32 array (i, j, slices, volumes) of rescaled values."""


@dataclass(frozen=True, eq=False)
class StoredPixels:
    """The lazily read pixels of a series. Implements ``core.records.Pixels``."""

    source: VolumeReader
    grid: Grid
    role: Role  # as recognised
    b_values: np.ndarray  # one per volume; zeros if the series is not diffusion-weighted
    directions: np.ndarray
    acquisition: AcquisitionParameters
    interpolation_reason: str = ""  # why some voxels on the grid were never acquired
    owner: object = None  # keeps an unpacked zip on disk for as long as it may be read
    needs_decoder: bool = False  # each slice costs milliseconds to read

    def read_volume(self, role: Role) -> Volume:
        return Volume(self._read_display_image(role, range(self.grid.shape[2])), self.grid)

    def read_middle_slice(self) -> Volume:
        columns, rows, slices = self.grid.shape
        k = slices // 2
        grid = self.grid.crop((slice(0, columns), slice(0, rows), slice(k, k + 1)))
        return Volume(self._read_display_image(self.role, range(k, k + 1)), grid)

    def read_sample(self, slice_count: int) -> Volume:
        """Read about ``slice_count`` evenly spaced slices of volume 0, decimated, with NaN at 0."""
        depth = self.grid.shape[2]
        step = max(depth // slice_count, 1)
        slices = range(step // 2, depth, step)
        i, j = np.maximum((_SAMPLE_SPACING_MM + 0.1) // self.grid.spacing_mm[:2], 1).astype(int)
        data = np.nan_to_num(self.source.read_volumes([0], slices)[::i, ::j, :, 0])
        indexing = np.diag([i, j, step, 1])
        indexing[2, 3] = slices.start
        return Volume(data, Grid(data.shape, self.grid.affine @ indexing))

    def read_acquired(self, role: Role) -> Volume:
        data = self._read_all_volumes()
        if role in units.MAP_ROLES:
            data = units.apply_scale(data, role, self.detect_scale(role))
        return Volume(data if data.shape[3] > 1 else data[..., 0], self.grid)

    def read_diffusion(self) -> DiffusionImage:
        if not (self.b_values > series_b_values.MAX_UNWEIGHTED_B).any():
            raise InputError("This series has no b-values, so it cannot be read as diffusion.")
        return DiffusionImage(self._read_all_volumes(), self.grid, self.b_values, self.directions)

    def detect_scale(self, role: Role) -> float | None:
        """Return the factor that converts a map to the units of ``role``; None if unknown."""
        slice_count = self.grid.shape[2]
        sample = self.source.read_volumes([0], range(slice_count // 2, slice_count // 2 + 1))
        scale = units.estimate_scale(role, sample[..., 0, 0])
        if scale is None:  # the middle slice may miss the anatomy
            scale = units.estimate_scale(
                role, self.source.read_volumes([0], range(slice_count))[..., 0]
            )
        return scale

    def _read_all_volumes(self) -> np.ndarray:
        if self.interpolation_reason:
            raise InputError(self.interpolation_reason)
        return self.source.read_volumes(list(range(len(self.b_values))), range(self.grid.shape[2]))

    def _read_display_image(self, role: Role, slices: range) -> np.ndarray:
        volume_indices = series_b_values.select_display_volumes(role, self.b_values)
        data = series_b_values.average_volumes(
            self.source.read_volumes(volume_indices, slices), role
        )
        if role not in units.MAP_ROLES:
            return data
        scale = self.detect_scale(role)
        # A recognised map in unknown units already has a problem message, and stays viewable.
        if scale is None and role is self.role:
            return data
        return units.apply_scale(data, role, scale)


@dataclass(frozen=True)
class UnavailablePixels:
    """The ``Pixels`` of a listed but unreadable series. Every method raises ``InputError``."""

    reason: str

    def read_volume(self, role: Role) -> Volume:
        raise InputError(self.reason)

    def read_acquired(self, role: Role) -> Volume:
        raise InputError(self.reason)

    def read_diffusion(self) -> DiffusionImage:
        raise InputError(self.reason)

    def read_middle_slice(self) -> Volume:
        raise InputError(self.reason)
