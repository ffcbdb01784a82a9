"""Build image pyramids and sample points for registration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.kernels import compute_block_means, convolve_separable
from radiogui.analysis.imaging.resample import reorient_to_lps
from radiogui.core.grid import Grid, transform_points
from radiogui.core.volume import Mask, Volume

_SIGNAL_FRACTION = 0.22  # of typical tissue; air and its noise lie below
_TRUNCATE_SIGMAS = 2.5
_THICK_SLICE_MM = 3.1
_SLICE_SMOOTHING = (0.06, 0.88, 0.06)  # damps the spline's ringing on aliased edges
_CROWN_DEPTH_MM = 80
_CRANIUM_DEPTH_MM = 135  # down from the vertex


@dataclass(frozen=True, eq=False)
class PyramidLevel(Volume):
    """A finite, C-ordered float32 volume whose axes are closest to L, P and S."""

    @cached_property
    def intensity_range(self) -> tuple[float, float]:
        """The background and typical tissue intensities, both robust to bright fat."""
        values = self.data.ravel()[:: self.data.size // 20_000 | 1]
        bright = values[values >= values.mean(dtype=float)]
        return float(np.percentile(values, 0.5)), float(np.median(bright))

    def apply_blur(self, sigma_mm: float) -> PyramidLevel:
        kernels = []
        for sigma in sigma_mm / self.grid.spacing_mm:
            radius = int(_TRUNCATE_SIGMAS * sigma + 0.5)
            gaussian = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
            kernels.append((gaussian / gaussian.sum()).astype(np.float32))
        return PyramidLevel(convolve_separable(self.data, *kernels), self.grid)

    def upsample_slices(self, voxel_mm: float) -> PyramidLevel:
        """Interpolate thick slices by a cubic spline, to a spacing of at most `voxel_mm`.

        Linear interpolation blurs most midway between slices. That biases the metric, by up to
        0.7 mm at 6.5 mm, between two images whose slices are parallel.
        """
        axis = int(self.grid.spacing_mm.argmax())
        slice_mm, slice_count = self.grid.spacing_mm[axis], self.grid.shape[axis]
        if slice_mm < _THICK_SLICE_MM or slice_count == 1:
            return self
        factor = int(np.ceil(slice_mm / voxel_mm))
        smoothing = ndimage.convolve1d(np.eye(slice_count, dtype=np.float32), _SLICE_SMOOTHING)
        zoom = (factor * (slice_count - 1) + 1) / slice_count
        weights = ndimage.zoom(smoothing, (1, zoom), order=3, mode="mirror")
        data = np.moveaxis(np.tensordot(self.data, weights, (axis, 0)), -1, axis)
        affine = self.grid.affine.copy()
        affine[:, axis] /= factor
        return PyramidLevel(np.ascontiguousarray(data), Grid(data.shape, affine))

    def contains_points(self, points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Return which ``points`` ``matrix`` maps inside the outer voxel centres or only slice."""
        half = (np.array(self.grid.shape) - 1) / 2
        index = np.abs(transform_points(self.grid.inverse @ matrix, points) - half)
        inside = index <= np.maximum(half, 0.5)
        return inside[:, 0] & inside[:, 1] & inside[:, 2]


class ImagePyramid:
    """Three resolution levels, the finest with voxels of about ``voxel_mm``."""

    def __init__(self, volume: Volume, voxel_mm: float) -> None:
        self.voxel_mm = voxel_mm
        self.fine = downsample_volume(volume, voxel_mm)
        halved = downsample_volume(self.fine, 2 * voxel_mm)
        self.middle = halved.apply_blur(voxel_mm)
        self.coarse = downsample_volume(halved, 3 * voxel_mm).apply_blur(2.5 * voxel_mm)
        self.tissue = threshold_tissue(halved)

    @property
    def is_blank(self) -> bool:
        flat = any(
            np.ptp(level.intensity_range) <= 0 for level in (self.fine, self.middle, self.coarse)
        )
        return flat or not self.tissue.voxel_count

    @cached_property
    def rigid_region(self) -> Mask:
        """The cranium of a head, as the jaw and neck move independently; else all tissue."""
        voxels = np.argwhere(self.tissue.data)
        heights = self.tissue.grid.to_world(voxels)[:, 2]
        depths = np.percentile(heights, 99.9) - heights
        areas = np.histogram(depths, np.arange(0, _CRANIUM_DEPTH_MM + 1, 15))[0]
        if areas[0] > 0.6 * areas.max():  # no cranial vault: a limb that leaves the field of view
            return self.tissue
        upper = self.tissue.data.copy()
        upper[tuple(voxels[depths > _CRANIUM_DEPTH_MM].T)] = False
        return Mask(upper, self.tissue.grid)

    @cached_property
    def interior(self) -> Mask:
        """The eroded ``rigid_region``, or all of it if erosion leaves a quarter or less."""
        region = self.rigid_region
        inner = ndimage.binary_erosion(self.tissue.data, border_value=1) & region.data
        return Mask(inner, region.grid) if inner.sum() > region.voxel_count / 4 else region

    @cached_property
    def crown_centre(self) -> np.ndarray:
        """The centroid of the top of a head, which is independent of neck coverage."""
        points = sample_points(self.tissue, 2000)
        return points[points[:, 2] > np.percentile(points[:, 2], 99) - _CROWN_DEPTH_MM].mean(axis=0)


def downsample_volume(volume: Volume, voxel_mm: float) -> PyramidLevel:
    """Average blocks of voxels to a spacing of about ``voxel_mm``."""
    # Taking the axes in memory order spares a transposed copy of a large image.
    order = np.argsort(np.abs(volume.data.strides), kind="stable")[::-1]
    data = np.ascontiguousarray(volume.data.transpose(order), np.float32).view()
    data.setflags(write=False)  # one compiled signature, whether or not the source is writable
    affine = volume.grid.affine[:, [*order, 3]]
    factors = np.floor(voxel_mm / volume.grid.spacing_mm[order] + 0.4)
    factors = np.clip(factors, 1, np.maximum(np.array(data.shape) // 4, 1)).astype(int)
    # Discard the same remainder voxels whichever way the file orients its axes.
    is_flipped = affine[np.abs(affine[:3, :3]).argmax(axis=0), range(3)] < 0
    start = data.shape % factors * is_flipped
    means = np.empty(data.shape // factors, np.float32)
    compute_block_means(data, factors, start, means)
    blocks = Grid.from_spacing(means.shape, factors, start + (factors - 1) / 2)
    reoriented = reorient_to_lps(Volume(means, blocks.apply_transform(affine)))
    return PyramidLevel(np.ascontiguousarray(reoriented.data), reoriented.grid)


def threshold_tissue(level: PyramidLevel) -> Mask:
    """Mask tissue, excluding air and the zero background of a skull-stripped brain."""
    low, high = level.intensity_range
    if low < 0 and np.mean(level.data == 0) > 0.2:  # z-scored: the background lies mid-range
        return Mask(level.data != 0, level.grid)
    return Mask(level.data > low + _SIGNAL_FRACTION * (high - low), level.grid)


def sample_points(region: Mask, count: int) -> np.ndarray:
    """Sample ``count`` points evenly and deterministically from ``region``, in memory order.

    They are jittered off the voxel centres, since interpolation would otherwise bias the metric at
    transforms that align the two grids.
    """
    voxels = np.flatnonzero(region.data)
    rng = np.random.default_rng(0)
    samples = ((np.arange(count) + rng.random(count)) * (voxels.size / count)).astype(int)
    index = np.column_stack(np.unravel_index(voxels[samples], region.grid.shape))
    return region.grid.to_world(index + rng.random((count, 3)) - 0.5)
