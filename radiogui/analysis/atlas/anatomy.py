"""Locate anatomy in the head through an affine registration to the template."""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import ndimage

from radiogui.analysis.atlas.lobes import BRAIN_REGIONS, BRAINSTEM, CEREBELLUM, find_brain_regions
from radiogui.analysis.imaging.resample import resample_mask, resample_mask_cropped, resample_volume
from radiogui.core.grid import Grid, transform_points
from radiogui.core.method_input import Timepoint
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Alignment
from radiogui.core.volume import Mask, Template, Volume

Side = Literal["left", "right", "midline"]

_MAX_POINTS = 50_000  # sampled from an ROI, to find its side and brain regions
_MIDLINE_MM = 2  # the accuracy of the affine's midline
_MIDLINE_FRACTION = 1 / 3
_SECOND_REGION_FRACTION = 0.3
_ABOVE_VENTRICLES_MM = 30  # in the template; enlarged ventricles would count as white matter
_CLEARANCE_MM = 6  # between normal white matter and any ROI
_MIN_WHITE_MATTER_ML = 2


def register_to_template(
    volume: Volume, template: Template, progress: Progress = ignore_progress
) -> Alignment:
    """Register a head, whole or skull-stripped and of any contrast, affinely to ``template``."""
    from radiogui.analysis.registration.affine import fit_template  # brings in numba

    return fit_template(volume, template, progress)


def resample_brain_mask(template: Template, to_template: np.ndarray, grid: Grid) -> Mask:
    """Resample the template's brain mask onto a patient's ``grid``."""
    return _resample_from_template(template.brain, to_template, grid)


def find_side(mask: Mask, to_template: np.ndarray | None) -> Side:
    """Return the side of the template's midline or, if unregistered, of scanner x = 0."""
    x = _sample_template_points(mask, to_template)[:, 0]
    left_fraction = float(np.mean(x > 0))
    if abs(x.mean()) < _MIDLINE_MM or min(left_fraction, 1 - left_fraction) >= _MIDLINE_FRACTION:
        return "midline"
    return "left" if left_fraction > 0.5 else "right"


def describe_location(mask: Mask, to_template: np.ndarray | None) -> str:
    """Name the one or two brain regions that contain ``mask``; return "" if unregistered."""
    if to_template is None:
        return ""
    fractions = _compute_region_fractions(mask, to_template)
    first, second = sorted(fractions, key=fractions.__getitem__, reverse=True)[:2]
    if fractions[second] < _SECOND_REGION_FRACTION:
        return first
    if first.endswith(" lobe") and second.endswith(" lobe"):
        return f"{first.removesuffix(' lobe')} and {second}s"
    return f"{first} and {second}"


def is_in_cerebellum(mask: Mask, to_template: np.ndarray) -> bool:
    return _compute_region_fractions(mask, to_template)[CEREBELLUM] > 0.5


def segment_contralateral_white_matter(
    timepoint: Timepoint, template: Template, grid: Grid
) -> Mask:
    """Return contralateral deep white matter on ``grid``, excluding a margin around ROIs.

    A midline lesion uses both hemispheres. The mask is empty if the head is not registered. An
    affine admits some cortex and CSF, so summarise its values by the median.
    """
    normal = Mask(np.zeros(grid.shape, bool), grid)
    if timepoint.to_template is None:
        return normal
    rois = sorted(
        (roi for roi in timepoint.rois.values() if roi.voxel_count), key=lambda r: r.volume_ml
    )
    side = find_side(rois[0], timepoint.to_template) if rois else "midline"
    for min_z_mm in (_ABOVE_VENTRICLES_MM, -np.inf):  # a partial scan may omit the top of the head
        deep = _select_deep_white_matter(template, side, min_z_mm)
        normal = _resample_from_template(deep, timepoint.to_template, grid)
        for roi in rois:
            normal = subtract_with_margin(normal, roi)
        if normal.volume_ml >= _MIN_WHITE_MATTER_ML:
            break
    return normal


@lru_cache(6)
def _select_deep_white_matter(template: Template, lesion_side: Side, min_z_mm: float) -> Mask:
    white = Mask(template.white.data > 0.9, template.white.grid).crop_to_content()
    deep = ndimage.binary_erosion(white.data, iterations=2)
    points = white.grid.to_world(np.argwhere(deep))
    x = points[:, 0]
    lateral_mm = {"left": -x, "right": x, "midline": np.abs(x)}[lesion_side]
    cerebral = ~np.isin(
        find_brain_regions(points),
        [BRAIN_REGIONS.index(BRAINSTEM), BRAIN_REGIONS.index(CEREBELLUM)],
    )
    deep[deep.copy()] = cerebral & (lateral_mm > 12) & (points[:, 2] > min_z_mm)
    return Mask(deep, white.grid).crop_to_content()


def _resample_from_template(region: Mask, to_template: np.ndarray, grid: Grid) -> Mask:
    source = Volume(
        region.data.view(np.uint8), region.grid.apply_transform(np.linalg.inv(to_template))
    )
    inside = np.zeros(grid.shape, bool)
    box = grid.compute_bounding_box(source.grid.corners)
    if inside[box].size:
        inside[box] = resample_volume(source, grid.crop(box)).data >= 0.5
    return Mask(inside, grid)


def subtract_with_margin(region: Mask, roi: Mask) -> Mask:
    roi = resample_mask_cropped(roi, region.grid)
    if not roi.voxel_count:
        return region
    box = region.grid.compute_bounding_box(roi.grid.corners, _CLEARANCE_MM)
    if not region.data[box].any():
        return region
    local_roi = resample_mask(roi, region.grid.crop(box))
    remaining = region.data.copy()
    remaining[box] &= (
        ndimage.distance_transform_edt(~local_roi.data, local_roi.grid.spacing_mm) > _CLEARANCE_MM
    )
    return Mask(remaining, region.grid)


def _sample_template_points(mask: Mask, to_template: np.ndarray | None) -> np.ndarray:
    points = mask.sample_points(_MAX_POINTS)
    return points if to_template is None else transform_points(to_template, points)


def _compute_region_fractions(mask: Mask, to_template: np.ndarray) -> dict[str, float]:
    counts = np.bincount(
        find_brain_regions(_sample_template_points(mask, to_template)), minlength=len(BRAIN_REGIONS)
    )
    return dict(zip(BRAIN_REGIONS, counts / counts.sum(), strict=True))
