"""Measure diffusion in a lesion's rim and centre and in white matter, on the ADC grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from radiogui.analysis.atlas.anatomy import segment_contralateral_white_matter
from radiogui.analysis.features.region import prepare_roi, require_coverage, require_non_constant
from radiogui.analysis.imaging.resample import compute_occupancy, resample_volume, subtract_masks
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.analysis.segmentation.network_input import estimate_tissue_level
from radiogui.core.errors import RoiError
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Template, Volume

_MIN_VOXEL_COVERAGE = 0.75  # limits partial-volume effects
_MIN_VOXELS = 10
_MIN_PURE_FRACTION = 0.25  # of the rim's volume
_MIN_THICKNESS_MM = 2.0  # an ADC stored on finer voxels than this was interpolated to them
_BLOOD_T1_RATIO = 1.2  # on the unenhanced T1, over normal white matter
_TISSUE_MM2_S = (0.3e-3, 2.2e-3)  # excludes air and CSF
_CLEARANCE_MM, _MIN_BRAIN_ML = 10, 20
_WHITE_PERCENTILE = 15  # biased low, so that a high-b ADC is never accepted as b = 1000


@dataclass(frozen=True, eq=False)
class RimDiffusion:
    """Each array holds a region's voxel values, ADC in mm²/s; it is empty if there are none."""

    rim_adc: np.ndarray
    centre_adc: np.ndarray
    white_adc: np.ndarray
    rim_fa: np.ndarray
    centre_fa: np.ndarray
    white_fa: np.ndarray
    rim_ml: float
    enhancement_known: bool  # if not, the rim is the core's outer part
    too_thin: bool
    t1_bright_fraction: float | None  # of the rim; None without a T1


def measure_rim(visit: Timepoint, template: Template | None) -> RimDiffusion:
    core, adc = prepare_roi(visit.rois[RoiKind.CORE]), visit.volumes[Role.ADC]
    require_coverage(core, adc, Role.ADC.label)
    rim = visit.rois.get(RoiKind.ENHANCING)
    if rim is None and Role.T1C in visit.volumes:
        rim = segment_enhancing_region(core, visit.volumes)
    enhancement_known, rim = rim is not None, _extract_outer_shell(core) if rim is None else rim

    box = adc.grid.compute_bounding_box(core.grid.corners)
    cropped = adc.crop(box)
    valid = cropped.data > 0  # scanners write zero where the fit failed
    in_core = valid & (compute_occupancy(core, cropped.grid).data > 0)
    if not in_core.any():
        raise RoiError("The ADC has no values inside the ROI.")
    require_non_constant(cropped.data[in_core], Role.ADC.label)

    in_rim, in_centre = (
        compute_occupancy(region, cropped.grid).data * valid
        for region in (rim, subtract_masks(core, rim))
    )
    pure = in_rim >= _MIN_VOXEL_COVERAGE
    too_thin = (
        pure.sum() < max(_MIN_VOXELS, _MIN_PURE_FRACTION * rim.volume_ml / cropped.grid.voxel_ml)
        or _estimate_thickness_mm(rim) < _MIN_THICKNESS_MM
    )
    rim_voxels = Mask(in_rim >= 0.5 if too_thin else pure, cropped.grid)
    centre = Mask(
        (in_centre >= _MIN_VOXEL_COVERAGE)
        & ((in_centre >= _MIN_VOXEL_COVERAGE).sum() >= _MIN_VOXELS),
        cropped.grid,
    )
    white = Mask(np.zeros_like(pure), cropped.grid)
    if template:
        white = segment_contralateral_white_matter(visit, template, adc.grid)
    regions = [region.crop_to_content() for region in (rim_voxels, centre, white)]
    rim_adc, centre_adc, white_adc = (_sample_positive_values(adc, region) for region in regions)
    fa, t1 = visit.volumes.get(Role.FA), visit.find_screening_volume(Role.T1)
    rim_fa, centre_fa, white_fa = (
        np.minimum(_sample_positive_values(fa, region), 1) for region in regions
    )
    return RimDiffusion(
        *(rim_adc, centre_adc, white_adc),
        *(rim_fa, centre_fa, white_fa),
        rim.volume_ml,
        enhancement_known,
        bool(too_thin),
        # A derived rim excludes T1-bright voxels, so also test the core's outer shell.
        _compute_bright_fraction(
            t1, [rim.crop_to_content(), _extract_outer_shell(core)], regions[2]
        ),
    )


def estimate_white_matter_adc(visit: Timepoint) -> float | None:
    """Estimate white matter ADC (mm²/s) without a template, as a low tissue percentile."""
    adc = visit.volumes[Role.ADC]
    tissue = (adc.data > _TISSUE_MM2_S[0]) & (adc.data < _TISSUE_MM2_S[1])
    for roi in visit.rois.values():
        tissue[adc.grid.compute_bounding_box(roi.crop_to_content().grid.corners, _CLEARANCE_MM)] = (
            False
        )
    if tissue.sum() * adc.grid.voxel_ml < _MIN_BRAIN_ML:
        return None
    return float(np.percentile(adc.data[tissue], _WHITE_PERCENTILE))


def _sample_positive_values(volume: Volume | None, region: Mask) -> np.ndarray:
    if volume is None or not region.voxel_count:
        return np.empty(0)
    values = resample_volume(volume, region.grid).data[region.data].astype(float)
    return values[np.isfinite(values) & (values > 0)]


def _extract_outer_shell(core: Mask) -> Mask:
    """Return the voxels in the outer half of the depth of ``core``."""
    padded = np.pad(core.data, 1)
    depth = ndimage.distance_transform_edt(padded, core.grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    return Mask(core.data & (depth <= max(depth.max() / 2, depth[core.data].min())), core.grid)


def _estimate_thickness_mm(region: Mask) -> float:
    """Estimate 2 x volume / surface, taking the surface as 2/3 of the exposed face area."""
    padded = np.pad(region.data, 1)
    faces = np.array([np.count_nonzero(np.diff(padded, axis=axis)) for axis in range(3)])
    return float(3 * region.voxel_count / (faces / region.grid.spacing_mm).sum())


def _compute_bright_fraction(t1: Volume | None, rims: list[Mask], white: Mask) -> float | None:
    samples = [values for rim in rims if (values := _sample_positive_values(t1, rim)).size]
    if t1 is None or not samples:
        return None
    normal = _sample_positive_values(t1, white)
    level = np.median(normal) if normal.size else estimate_tissue_level(t1, rims[-1].centroid)
    return max(float(np.mean(values > _BLOOD_T1_RATIO * level)) for values in samples)
