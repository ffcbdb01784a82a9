"""Write a NIfTI visit from the brain template, so that its anatomy is known."""

import numpy as np

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.io.template import load_template
from tests.geometry import compute_distances_mm


def write_visit(directory, balls, shift_mm=0):
    """Write the 2 mm template, shifted left by ``shift_mm``, and return the mask's path.

    ``balls`` holds the (centre, radius_mm) of each lesion, in the template's frame.
    """
    t1 = load_template().t1
    grid = Grid.from_spacing(t1.data[::2, ::2, ::2].shape, 2, t1.grid.affine[:3, 3])
    core = np.any(
        [compute_distances_mm(grid, centre) < radius_mm for centre, radius_mm in balls], axis=0
    )
    grid = Grid.from_spacing(grid.shape, 2, grid.affine[:3, 3] + (shift_mm, 0, 0))
    directory.mkdir(parents=True)
    write_volume(Volume(t1.data[::2, ::2, ::2] + core, grid), directory / "t1c.nii")
    mask = directory.parent.parent / f"{directory.name}.nii"
    write_volume(Mask(core, grid), mask)
    return mask
