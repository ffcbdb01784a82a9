"""Prepare an ROI and its pixels in a canonical orientation, whatever that of the files."""

import numpy as np

from radiogui.analysis.imaging.resample import (
    MIN_COVERED_FRACTION,
    compute_covered_fraction,
    find_covered_voxels,
    reorient_to_lps,
    resample_mask_cropped,
    resample_volume,
)
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume

MIN_ROI_VOXELS = 27


def round_spacing_mm(grid: Grid) -> np.ndarray:
    """Return the spacing without NIfTI's float32 noise, which would otherwise break ties."""
    return np.round(grid.spacing_mm, 4)


def prepare_roi(roi: Mask, message_suffix: str = "") -> Mask:
    """Return ``roi`` cropped and in axial order. Raise ``RoiError`` if too small or flat."""
    roi = reorient_to_lps(roi.crop_to_content()) if roi.voxel_count else roi
    if roi.voxel_count < MIN_ROI_VOXELS:
        raise RoiError(
            f"The ROI is too small: it has {roi.voxel_count} voxels{message_suffix}, "
            f"and at least {MIN_ROI_VOXELS} are needed."
        )
    if min(roi.grid.shape) < 2:
        raise RoiError(
            f"The ROI lies in a single slice{message_suffix}, and at least two are needed."
        )
    return roi


def resample_roi_to_image(roi: Mask, volume: Volume, label: str) -> Mask:
    """Resample ``roi`` to the voxels of ``volume``, and apply ``prepare_roi``."""
    roi = prepare_roi(roi)
    require_coverage(roi, volume, label)
    return prepare_roi(resample_mask_cropped(roi, reorient_to_lps(volume).grid), f" on the {label}")


def require_coverage(roi: Mask, volume: Volume, label: str) -> None:
    fraction = compute_covered_fraction(roi, volume.grid)
    if fraction < MIN_COVERED_FRACTION:
        raise RoiError(f"The {label} covers only {fraction:.0%} of the ROI.")


def resample_to_square_pixels(roi: Mask) -> Mask:
    """Resample an axial-order ``roi`` to square pixels, at the finer in-plane spacing."""
    spacing = round_spacing_mm(roi.grid)[:2]
    if spacing.max() < 1.01 * spacing.min():
        return roi
    scale = np.append(spacing.min() / spacing, 1)
    shape = np.ceil(roi.grid.shape / scale - 1e-3).astype(int)
    to_old = np.diag([*scale, 1])
    to_old[:3, 3] = (np.array(roi.grid.shape) - 1 - (shape - 1) * scale) / 2
    return resample_mask_cropped(roi, Grid(tuple(shape), roi.grid.affine @ to_old))


def sample_image(roi: Mask, volume: Volume, label: str) -> np.ndarray:
    """Return ``volume`` on the grid of ``roi``, as float32, with NaN where it has no value.

    Raise ``RoiError`` if too little of ``roi`` has values, or if they are constant.
    """
    require_coverage(roi, volume, label)
    cropped = volume.crop(
        volume.grid.compute_bounding_box(roi.grid.corners, 2 * volume.grid.spacing_mm.max())
    )
    cropped = reorient_to_lps(Volume(np.asarray(cropped.data, np.float32), cropped.grid))
    pixels = np.array(resample_volume(cropped, roi.grid, fill_value=np.nan).data, order="C")
    pixels[np.isinf(pixels)] = np.nan
    values = pixels[roi.data & ~np.isnan(pixels)]
    if values.size < MIN_COVERED_FRACTION * roi.voxel_count:
        raise RoiError(
            f"The {label} has no values (NaN) in "
            f"{1 - values.size / roi.voxel_count:.0%} of the ROI."
        )
    require_non_constant(values, label)
    return pixels


def sample_image_filled(roi: Mask, volume: Volume, label: str) -> np.ndarray:
    """Return `sample_image` with the ROI's mean in place of NaN, for filters that need a full box.

    Raise `RoiError` if `volume` is NaN anywhere in `roi` within its field of view.
    """
    pixels = sample_image(roi, volume, label)
    undefined = np.isnan(pixels)
    if count := np.count_nonzero(undefined & roi.data & find_covered_voxels(volume.grid, roi.grid)):
        raise RoiError(f"The {label} has no values (NaN) in {count} voxels of the ROI.")
    pixels[undefined] = pixels[roi.data & ~undefined].mean()
    return pixels


def require_non_constant(values: np.ndarray, label: str) -> None:
    if np.ptp(values) <= 1e-6 * np.abs(values).max():
        raise RoiError(f"The {label} is constant inside the ROI, so it has no texture to measure.")
