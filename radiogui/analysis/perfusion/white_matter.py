"""Select the normal-appearing white matter to which a blood volume map is normalised."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from radiogui.analysis.atlas.anatomy import segment_contralateral_white_matter, subtract_with_margin
from radiogui.analysis.imaging.components import fill_array_holes
from radiogui.analysis.imaging.resample import resample_mask
from radiogui.analysis.perfusion.smoothing import smooth_map
from radiogui.core.grid import Grid, Point
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.perfusion import REFERENCE_RADIUS_MM, PerfusionError
from radiogui.core.volume import Mask, Template, Volume

_MIN_AUTOMATIC_ML = 1.0
_MIN_VOXEL_COUNT = 10
_MIN_DEPTH_MM = 14  # below the brain's surface, to exclude cortex
_MIDLINE_MARGIN_MM = 5
_SMOOTHING_MM = 2
_MODE_BIN = 0.02  # in natural logarithms of blood volume
_MODE_BANDWIDTH = 0.08
# Heights relative to the tallest mode. In the template's white matter a lower mode is oedema;
# without the template, grey matter may be the tallest.
_TEMPLATE_MODE_HEIGHT, _DEEP_BRAIN_MODE_HEIGHT = 0.9, 0.5
_MODE_SEARCH_BINS = 8
_MODE_TOLERANCE = 0.2
_MIN_PERFUSED_FRACTION = 0.15  # of the median; CSF and necrosis are lower


def select_white_matter(
    cbv: Volume,
    lesions: Sequence[Mask] = (),
    template: Template | None = None,
    to_template: np.ndarray | None = None,
) -> Mask:
    """Select deep white matter on the grid of ``cbv``, opposite the largest of ``lesions``.

    Candidates come from ``template`` if ``to_template`` places it, or else lie deep in the brain.
    Of those, the voxels near the lowest main mode of ``cbv`` are kept, which excludes grey
    matter, vessels and CSF. Raises `PerfusionError` if less than 1 mL remains.
    """
    measured = find_measured_voxels(cbv)
    largest = max(lesions, key=lambda lesion: lesion.volume_ml, default=None)
    smoothed = smooth_map(cbv, measured, _SMOOTHING_MM)

    def refine_candidates(candidates: Mask, min_height: float) -> Mask:
        for lesion in lesions:
            candidates = subtract_with_margin(candidates, lesion)
        return Mask(_select_lowest_mode(smoothed, candidates.data & measured, min_height), cbv.grid)

    if template and to_template is not None:
        rois = {RoiKind.WHOLE: largest} if largest else {}
        timepoint = Timepoint({}, rois, to_template=to_template)
        region = refine_candidates(
            segment_contralateral_white_matter(timepoint, template, cbv.grid), _TEMPLATE_MODE_HEIGHT
        )
        if region.volume_ml >= _MIN_AUTOMATIC_ML:
            return region
    region = refine_candidates(
        _select_deep_brain(Mask(measured, cbv.grid), largest), _DEEP_BRAIN_MODE_HEIGHT
    )
    if region.volume_ml < _MIN_AUTOMATIC_ML:
        raise PerfusionError("No normal white matter was found on the rCBV map.")
    return region


def build_reference_sphere(cbv: Volume, centre: Point, lesions: Sequence[Mask] = ()) -> Mask:
    """Return the measured voxels of ``cbv`` within `REFERENCE_RADIUS_MM` of ``centre`` (LPS mm).

    Raises `PerfusionError` if most of the sphere is unmeasured, or it overlaps one of ``lesions``.
    """
    grid = cbv.grid
    box = grid.compute_bounding_box(centre, REFERENCE_RADIUS_MM)
    sphere = np.zeros(grid.shape, bool)
    sphere[box] = np.linalg.norm(_list_points(grid.crop(box)) - centre, axis=-1) <= (
        REFERENCE_RADIUS_MM
    )
    region = sphere & find_measured_voxels(cbv)
    if region.sum() < max(_MIN_VOXEL_COUNT, sphere.sum() / 2):
        raise PerfusionError("The reference region lies outside the perfused brain.")
    if any((resample_mask(lesion, grid.crop(box)).data & region[box]).any() for lesion in lesions):
        raise PerfusionError("The reference region overlaps a lesion.")
    return Mask(region, grid)


def normalise_cbv(cbv: Volume, reference: Mask) -> Volume:
    """Divide ``cbv`` by its median in ``reference``, a mask on the same grid.

    Unmeasured voxels become NaN. Raises `PerfusionError` if the reference is not perfused.
    """
    measured = find_measured_voxels(cbv)
    level = float(np.median(cbv.data[reference.data]))
    if not level > _MIN_PERFUSED_FRACTION * np.median(cbv.data[measured]) > 0:
        raise PerfusionError("The reference region has almost no blood volume, as CSF has.")
    return Volume(np.where(measured, cbv.data / np.float32(level), np.float32(np.nan)), cbv.grid)


def find_measured_voxels(cbv: Volume) -> np.ndarray:
    """Flag the voxels of ``cbv`` that have a value. Scanners write 0 where they computed none."""
    return np.isfinite(cbv.data) & (cbv.data != 0)


def _list_points(grid: Grid) -> np.ndarray:
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def _select_deep_brain(measured: Mask, lesion: Mask | None) -> Mask:
    """Select voxels far from the surface, across the brain's mid-plane from ``lesion``."""
    grid = measured.grid
    brain = np.pad(fill_array_holes(measured.data, 2), ((1, 1), (1, 1), (0, 0)))
    depths_mm = ndimage.distance_transform_edt(brain, grid.spacing_mm)[1:-1, 1:-1]
    deep = depths_mm > min(_MIN_DEPTH_MM, depths_mm.max() / 3)
    if lesion and deep.any():
        midline_mm = measured.centroid[0]
        offsets_mm = grid.to_world(np.argwhere(deep))[:, 0] - midline_mm
        side = np.copysign(1, lesion.centroid[0] - midline_mm)
        deep[deep.copy()] = side * offsets_mm < -_MIDLINE_MARGIN_MM
    return Mask(deep, grid)


def _select_lowest_mode(
    values: np.ndarray, candidates: np.ndarray, min_height: float
) -> np.ndarray:
    """Keep the ``candidates`` whose ``values`` lie near the lowest main mode of their logarithm."""
    if not candidates.any() or (median := np.median(values[candidates])) <= 0:
        return np.zeros_like(candidates)
    perfused = candidates & (values > _MIN_PERFUSED_FRACTION * median)
    logarithms = np.log(values[perfused] / median)
    counts, edges = np.histogram(logarithms, np.arange(-2.5, 2.5, _MODE_BIN))
    density = ndimage.gaussian_filter1d(counts.astype(float), _MODE_BANDWIDTH / _MODE_BIN)
    start = int(np.argmax(density >= min_height * density.max()))
    # Grey matter can reduce the mode to a shoulder, so the search for its peak is bounded.
    mode = edges[start + np.argmax(density[start : start + _MODE_SEARCH_BINS])] + _MODE_BIN / 2
    perfused[perfused.copy()] = np.abs(logarithms - mode) <= _MODE_TOLERANCE
    return perfused
