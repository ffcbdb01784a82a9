"""Read and write NIfTI files, converting between their RAS frame and LPS."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import IO, cast

import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid, transform_points
from radiogui.core.records import PHANTOM_MANUFACTURER
from radiogui.core.volume import DiffusionImage, Mask, Volume
from radiogui.io import limits
from radiogui.io.atomic_write import write_atomically
from radiogui.io.nifti.sidecars import write_gradients
from radiogui.io.nifti.suffixes import NIFTI_SUFFIXES

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_MM_PER_UNIT = {1: 1000, 3: 0.001}  # by the header's code: metres, microns
_ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # its stubs call it an instance
_SECONDS_PER_UNIT = {8: 1, 16: 0.001}  # by the header's code
_SCANNER_FRAME = 1
_HEADER_TYPES = (nibabel.Nifti1Header, nibabel.Nifti2Header)
# A float32 quaternion near 180 degrees loses about 0.2 mm at the corner of a head image.
_AFFINE_TOLERANCE_MM = 0.5


@dataclass(frozen=True, eq=False)
class NiftiFile:
    """A NIfTI file whose header has been read. Implements ``VolumeReader``."""

    path: Path
    image: nibabel.Nifti1Image
    grid: Grid
    volume_count: int
    geometry_conflict: str = ""  # set when the qform and sform disagree; `grid` is the sform's

    @property
    def synthetic(self) -> bool:
        return self.image.header["descrip"].item() == PHANTOM_MANUFACTURER.encode()

    @property
    def has_orientation(self) -> bool:
        return bool(self.image.header["sform_code"] or self.image.header["qform_code"])

    @property
    def volume_interval_s(self) -> float:
        """The time between volumes; 0 if the header states no unit or no plausible value."""
        header = self.image.header
        interval_s = float(header["pixdim"][4]) * _SECONDS_PER_UNIT.get(
            int(header["xyzt_units"]) & 56, 0
        )
        return interval_s if self.volume_count > 1 and 0.1 < interval_s < 10 else 0

    def read_volumes(self, volumes: list[int], slices: range) -> np.ndarray:
        """Read scaled float32 values as (i, j, `slices`, `volumes`), with infinities as NaN."""
        data = np.empty((*self.grid.shape[:2], len(slices), len(volumes)), np.float32, order="F")
        stored = cast(ArrayProxy, self.image.dataobj)
        shape = (*self.grid.shape, self.volume_count)
        selection = slice(slices.start, slices.stop, slices.step)
        with _open_stream(self.path) as stream, np.errstate(over="ignore"):
            if _read_header(stream).get_data_shape() != stored.shape:  # replaced since it opened
                raise ImageFileError
            spec = (shape, stored.dtype, stored.offset, stored.slope, stored.inter)
            proxy = ArrayProxy(stream, spec, mmap=False)
            for index in np.argsort(volumes).tolist():  # a backward seek restarts gzip
                volume = data[..., index]
                volume[:] = proxy[:, :, selection, int(volumes[index])]
                volume[np.isinf(volume)] = np.nan
            stream.read(1)  # gzip verifies its checksum only past the last voxel
        return data


@contextmanager
def _open_stream(path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, and convert read errors to `InputError`. ISA-L inflates 3x faster than zlib."""
    try:
        with (igzip.open if path.name.lower().endswith(".gz") else open)(path, "rb") as stream:
            yield cast(IO[bytes], stream)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or 'there is no such file'}."
        ) from error
    except (
        ImageFileError,
        HeaderDataError,
        OSError,
        EOFError,
        ValueError,
        OverflowError,
        _ISAL_ERROR,
    ) as error:
        raise InputError(f"{path} is truncated, damaged or not NIfTI.") from error


def _read_header(stream: IO[bytes]) -> nibabel.Nifti1Header:
    """Parse a NIfTI-1 or NIfTI-2 header, with the defaults of the reference library, nifti_clib."""
    block = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    header_type = next((kind for kind in _HEADER_TYPES if kind.may_contain_header(block)), None)
    if header_type is None:
        raise ImageFileError
    header = header_type(block[: header_type.sizeof_hdr], check=False)
    if not header["vox_offset"] >= header.single_vox_offset:
        header["vox_offset"] = header.single_vox_offset
    if not np.isfinite(header["scl_inter"]):
        header["scl_inter"] = 0
    header.check_fix()
    return header


def _compute_corner_distance_mm(first: Grid, second: Grid) -> float:
    """Compute the largest distance between corresponding voxels of two grids of one shape."""
    corners = list(product(*((0, size - 1) for size in first.shape)))
    return float(
        np.linalg.norm(transform_points(first.affine - second.affine, corners), axis=1).max()
    )


def _read_grids(header: nibabel.Nifti1Header) -> list[Grid]:
    """Return the usable grids that `header` states, in LPS mm, the sform's before the qform's."""
    affines = [header.get_best_affine()]
    if header["sform_code"] and header["qform_code"]:
        encoded = header.copy()
        with suppress(ValueError, HeaderDataError), np.errstate(all="ignore"):  # an invalid form
            qform = header.get_qform()
            affines.append(qform)
            encoded.set_qform(affines[0])
            # A qform cannot hold shear, so the nearest one to a sheared sform is no conflict.
            if np.allclose(encoded.get_qform(), qform, atol=1e-3):
                affines.pop()
    scale = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1)
    affines = [np.diag([scale, scale, scale, 1]) @ _RAS_TO_LPS @ affine for affine in affines]
    i, j, k = (*header.get_data_shape(), 1, 1)[:3]
    return [
        Grid((i, j, k), affine)
        for affine in affines
        if np.isfinite(affine).all() and abs(np.linalg.det(affine)) >= 1e-12
    ]


def open_nifti(path: Path) -> NiftiFile:
    """Read the header of `path`. The caller must report the result's `geometry_conflict`."""
    with _open_stream(path) as stream:
        header = _read_header(stream)
        shape = header.get_data_shape()
        if min(shape, default=0) < 1:
            raise ImageFileError
        grids = _read_grids(header)
        is_nifti2 = isinstance(header, nibabel.Nifti2Header)
        image_type = nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image
        image = image_type(ArrayProxy(path, header, mmap=False), None, header)
    limits.check_size(shape)
    if header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} holds colours or complex numbers, not an image's values.")
    if not grids:
        raise InputError(f"{path} has no usable voxel size or orientation.")
    conflict = ""
    if (distance_mm := _compute_corner_distance_mm(grids[0], grids[-1])) > _AFFINE_TOLERANCE_MM:
        mirrored = np.linalg.det(grids[0].affine @ grids[-1].affine) < 0
        conflict = (
            f"Its qform and sform disagree by up to {distance_mm:.1f} mm, so its position is "
            f"ambiguous{' and left and right may be swapped' if mirrored else ''}."
        )
    return NiftiFile(path, image, grids[0], int(np.prod(shape[3:])), conflict)


def open_unambiguous_nifti(path: Path, reference: Grid | None = None) -> NiftiFile:
    """Open `path`, such as a mask, on the one grid that it can have.

    Of a qform and sform that disagree, the one that equals `reference` is used. Raises
    `InputError` if neither does.
    """
    file = open_nifti(path)
    if not file.geometry_conflict:
        return file
    for grid in _read_grids(file.image.header):
        if (
            reference is not None
            and grid.shape == reference.shape
            and _compute_corner_distance_mm(grid, reference) <= _AFFINE_TOLERANCE_MM
        ):
            return replace(file, grid=reference, geometry_conflict="")
    raise InputError(
        f"Cannot use {path}. {file.geometry_conflict} Save it again with one orientation."
    )


def read_volume(path: Path) -> Volume:
    """Read the single 3D image in `path` as float32, with non-finite voxels as NaN."""
    file = open_unambiguous_nifti(path)
    if file.volume_count > 1:
        raise InputError(f"{path} holds {file.volume_count} volumes, where one is needed.")
    return Volume(file.read_volumes([0], range(file.grid.shape[2]))[..., 0], file.grid)


def write_volume(
    spatial_image: Volume | Mask | DiffusionImage,
    path: Path,
    synthetic: bool = False,
    volume_interval_s: float = 0,
) -> None:
    """Write ``spatial_image`` as NIfTI; diffusion adds FSL's ``.bval`` and any ``.bvec``."""
    if not path.name.lower().endswith(NIFTI_SUFFIXES):
        raise InputError(f"{path} must end in .nii or .nii.gz.")
    if not spatial_image.data.size:  # a cropped empty mask; NIfTI has no image of no voxels
        spatial_image = Mask(np.zeros((1, 1, 1), bool), Grid((1, 1, 1), spatial_image.grid.affine))
    affine = _RAS_TO_LPS @ spatial_image.grid.affine
    data = (
        spatial_image.data[..., 0] if spatial_image.data.shape[3:] == (1,) else spatial_image.data
    )
    image = nibabel.Nifti1Image(_narrow_dtype(data), affine)
    image.header.set_xyzt_units("mm", "sec" if volume_interval_s else None)
    image.header["pixdim"][4] = volume_interval_s or 1
    image.set_sform(affine, _SCANNER_FRAME)
    direction = spatial_image.grid.direction
    if np.allclose(direction.T @ direction, np.eye(3), atol=1e-3):  # a qform cannot hold shear
        image.set_qform(affine, _SCANNER_FRAME)
    image.header["descrip"] = PHANTOM_MANUFACTURER if synthetic else ""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as raw:
        if path.name.lower().endswith(".gz"):  # ISA-L writes it several times faster than zlib
            with igzip.IGzipFile("", "wb", 1, raw, mtime=0) as zipped:
                image.to_stream(zipped)
        else:
            image.to_stream(raw)
    if isinstance(spatial_image, DiffusionImage):
        write_gradients(spatial_image, path)


def _narrow_dtype(data: np.ndarray) -> np.ndarray:
    """Convert ``data`` for storage: integral floats become int16, halving size and time."""
    if data.dtype.kind != "f":
        return data.astype(
            np.uint8 if data.dtype == bool else np.int32 if data.itemsize > 4 else data.dtype
        )
    integers = np.empty_like(data, np.int16)
    for k in range(data.shape[2]):  # a slice at a time stays in the processor's cache
        with np.errstate(invalid="ignore"):
            integers[:, :, k] = data[:, :, k]
        if not np.array_equal(integers[:, :, k], data[:, :, k]):
            return data.astype(np.float32, copy=False)
    return integers
