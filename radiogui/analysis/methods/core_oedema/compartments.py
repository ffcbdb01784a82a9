"""Resample a lesion's core, enhancing region and oedema to one 1 mm grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from radiogui.analysis.features.region import prepare_roi, sample_image
from radiogui.analysis.imaging.resample import resample_mask
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask

_MIN_VOXELS = 100
_MAX_WHOLE_ML = 1500  # a whole brain


@dataclass(frozen=True, eq=False)
class Compartments:
    grid: Grid
    core: np.ndarray
    oedema: np.ndarray
    enhancing: np.ndarray | None  # None with neither an ROI for it nor a T1c
    t2: np.ndarray  # NaN where the image has no value, as is `t1c`
    t1c: np.ndarray | None

    def extract_centre(self) -> Mask:
        """Return the non-enhancing core eroded by 2 mm or, if unknown, the core by 5 mm."""
        inner, depth = (self.core, 5) if self.enhancing is None else (self.core > self.enhancing, 2)
        return Mask(ndimage.binary_erosion(inner, iterations=depth), self.grid)


def build_compartments(timepoint: Timepoint) -> Compartments:
    whole = prepare_roi(timepoint.rois[RoiKind.WHOLE])
    if whole.volume_ml > _MAX_WHOLE_ML:
        raise RoiError(f"The whole ROI is {whole.volume_ml:.0f} mL, which is larger than a brain.")
    grid = _build_millimetre_grid(whole.grid)
    core = resample_mask(prepare_roi(timepoint.rois[RoiKind.CORE]), grid).data
    oedema = resample_mask(whole, grid).data > core
    if core.sum() < _MIN_VOXELS:
        raise RoiError(f"The core ROI is too small to measure: under {_MIN_VOXELS / 1000} mL.")
    if oedema.sum() < _MIN_VOXELS:
        raise RoiError(
            "The whole ROI adds no oedema to the core, and this method compares the two."
        )
    lesion = Mask(core | oedema, grid)
    t2 = sample_image(lesion, timepoint.volumes[Role.T2], "T2")
    t1c = enhancing = None
    if Role.T1C in timepoint.volumes:
        t1c = sample_image(lesion, timepoint.volumes[Role.T1C], "T1c")
    if RoiKind.ENHANCING in timepoint.rois:
        enhancing = core & resample_mask(timepoint.rois[RoiKind.ENHANCING], grid).data
    elif t1c is not None:
        enhancing = segment_enhancing_region(Mask(core, grid), timepoint.volumes).data
    if enhancing is not None and enhancing.sum() < _MIN_VOXELS:
        enhancing = None
    return Compartments(grid, core, oedema, enhancing, t2, t1c)


def _build_millimetre_grid(grid: Grid) -> Grid:
    """Build a 1 mm grid with the centre and axes of ``grid``, padded by one voxel."""
    shape = np.rint(grid.shape * grid.spacing_mm).astype(int) + 2
    affine = np.eye(4)
    affine[:3, :3] = grid.direction
    affine[:3, 3] = grid.centre - grid.direction @ ((shape - 1) / 2)
    return Grid(tuple(shape), affine)
