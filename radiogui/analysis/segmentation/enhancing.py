"""Segment the contrast-enhancing region of a tumour core."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import average_blocks, resample_mask, resample_volume
from radiogui.analysis.segmentation.morphology import dilate_mask
from radiogui.analysis.segmentation.network_input import estimate_tissue_level
from radiogui.core.errors import InputError
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume

_SURROUND_MM = 20.0
_GAIN_VOXEL_MM = 1.1  # finer voxels do not improve the estimate of the gain
_CROP_MARGIN_MM = 8.0  # covers the smoothing kernel and the blur of a thick T1 slice
_SMOOTHING_MM = 0.5
# Fractions of the brain signal, and of the excess over it of the core's 95th percentile.
_MIN_EXCESS, _PEAK_FRACTION = 0.05, 0.1
_MIN_UPTAKE, _PEAK_UPTAKE_FRACTION = 0.15, 0.15
_MIN_BLOOD_RATIO = 1.2  # T1 signal relative to the brain
_MISREGISTRATION_MM = 1.0
# Signal over the upper quartile of the surrounding brain. Its 95th percentile is at least 1.29 in
# the cores of 14 expert-labelled enhancing tumours, and at most 1.12 in their oedema.
_MIN_PEAK_RATIO = 1.2
_MIN_ENHANCING_FRACTION = 0.05
_SEARCH_MARGIN_MM = 3.0  # for registration error between visits
_NODULE_MM = 3.0  # a bright structure that is thinner is a vessel
_MAX_VESSEL_FRACTION = 0.15  # of a lesion's bright volume


def segment_enhancing_region(core: Mask, volumes: Mapping[Role, Volume]) -> Mask:
    """Return the enhancing voxels of ``core``, possibly none, on its grid.

    Enhancement is T1c minus the registered T1, which excludes blood, bright on both. Without a T1
    it is the T1c signal above that of the surrounding brain.
    """
    if Role.T1C not in volumes:
        raise InputError("The enhancing part is found on a T1c series, and this study has none.")
    if not core.voxel_count:
        return core
    t1c, t1, cropped_core = volumes[Role.T1C], volumes.get(Role.T1), core.crop_to_content()
    region = t1c.crop(t1c.grid.compute_bounding_box(cropped_core.grid.corners, _CROP_MARGIN_MM))
    level = estimate_tissue_level(t1c, cropped_core.centroid)
    if not (region.data.size and level):
        return Mask(np.zeros_like(core.data), core.grid)
    inside = resample_mask(cropped_core, region.grid).data
    post = _smooth_image(np.nan_to_num(region.data / level), region)
    margin = _subtract_threshold(post - 1, inside, _MIN_EXCESS, _PEAK_FRACTION)
    if t1 and (gain := _estimate_t1_gain(cropped_core, t1c, level, t1)):
        pre = gain * _smooth_image(resample_volume(t1, region.grid, fill_value=np.nan).data, region)
        uptake = post - _dilate_blood(pre, region, t1)
        subtracted = _subtract_threshold(uptake, inside, _MIN_UPTAKE, _PEAK_UPTAKE_FRACTION)
        margin = np.where(np.isnan(subtracted), margin, subtracted)
    enhancing = (
        resample_volume(Volume(margin, region.grid), cropped_core.grid, fill_value=-1).data > 0
    )
    return resample_mask(Mask(enhancing & cropped_core.data, cropped_core.grid), core.grid)


def shows_enhancement(core: Mask, volumes: Mapping[Role, Volume]) -> bool:
    """Return whether part of `core` is brighter than white matter on the T1c, and not on the T1.

    `volumes` holds the T1c and optionally the T1, in the frame of `core`.
    """
    bright = _find_bright_voxels(core, volumes[Role.T1C])
    return bool(
        bright
        and bright.volume_ml >= _MIN_ENHANCING_FRACTION * core.volume_ml
        and segment_enhancing_region(core, volumes).voxel_count
        >= _MIN_ENHANCING_FRACTION * core.voxel_count
    )


def is_new_enhancement(core: Mask, t1c: Volume, prior_t1c: Volume) -> bool:
    """Return whether `core` enhances on `t1c`, and only vessels do there on `prior_t1c`.

    All three are in one frame. False if `prior_t1c` does not show the whole region.
    """
    region = dilate_mask(core, _SEARCH_MARGIN_MM)
    if np.isnan(resample_volume(prior_t1c, region.grid, fill_value=np.nan).data[region.data]).any():
        return False
    current, prior = _find_bright_voxels(core, t1c), _find_bright_voxels(region, prior_t1c)
    if not (current and prior and shows_enhancement(core, {Role.T1C: t1c})):
        return False
    nodule = np.ones(np.maximum(np.rint(_NODULE_MM / prior.grid.spacing_mm), 1).astype(int))
    return (
        prior.volume_ml < _MAX_VESSEL_FRACTION * current.volume_ml
        and not ndimage.binary_erosion(prior.data, nodule).any()
    )


def _find_bright_voxels(roi: Mask, t1c: Volume) -> Mask | None:
    """Return the part of `roi` that is brighter than white matter; None with no brain near it."""
    region = t1c.crop(t1c.grid.compute_bounding_box(roi.grid.corners, _SURROUND_MM))
    level = estimate_tissue_level(t1c, roi.centroid)
    if not (region.data.size and level):
        return None
    signal = _smooth_image(region.data / level, region)
    inside = resample_mask(roi, region.grid).data
    brain = signal[~inside & (signal > 0.6) & (signal < 1.5)]
    if not brain.size:
        return None
    return Mask(inside & (signal > _MIN_PEAK_RATIO * np.percentile(brain, 75)), region.grid)


def _estimate_t1_gain(core: Mask, t1c: Volume, level: float, t1: Volume) -> float:
    """Return the factor that scales ``t1`` to ``t1c / level`` in nearby brain; 0 if none."""
    region = t1c.crop(t1c.grid.compute_bounding_box(core.grid.corners, _SURROUND_MM))
    block_shape = np.clip(_GAIN_VOXEL_MM / region.grid.spacing_mm, 1, region.grid.shape).astype(int)
    region = average_blocks(region, block_shape)
    post = _smooth_image(np.nan_to_num(region.data / level), region)
    pre = _smooth_image(resample_volume(t1, region.grid, fill_value=np.nan).data, region)
    brain = ~resample_mask(core, region.grid).data & (post > 0.6) & (post < 1.3) & (pre > 0)
    return float(np.median(post[brain] / pre[brain])) if brain.any() else 0


def _smooth_image(data: np.ndarray, reference: Volume) -> np.ndarray:
    return ndimage.gaussian_filter(
        data, _SMOOTHING_MM / reference.grid.spacing_mm, output=np.float32
    )


def _subtract_threshold(
    signal: np.ndarray, inside: np.ndarray, minimum: float, fraction: float
) -> np.ndarray:
    values = signal[inside & ~np.isnan(signal)]
    return signal - max(minimum, fraction * float(np.percentile(values, 95)) if values.size else 0)


def _dilate_blood(pre: np.ndarray, reference: Volume, t1: Volume) -> np.ndarray:
    """Dilate blood in ``pre``, as a clot's edge blurred by thick slices would seem to enhance."""
    blur_mm = np.abs(reference.grid.direction.T @ t1.grid.affine[:3, :3]).max(axis=1)
    blur_mm = np.maximum(blur_mm - reference.grid.spacing_mm, 0) / 2 + _MISREGISTRATION_MM
    size = 2 * np.rint(blur_mm / reference.grid.spacing_mm).astype(int) + 1
    blood = ndimage.maximum_filter(np.where(pre > _MIN_BLOOD_RATIO, pre, 0), size)
    return np.maximum(pre, blood)
