"""Build small DSC phantoms whose blood volume is known exactly."""

import numpy as np

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.phantom.dsc import Compartment, DscProtocol, simulate_dsc
from radiogui.phantom.fields import build_axes, generate_noise

GRID = Grid.from_spacing((56, 64, 14), (2.5, 2.5, 5), (-68.75, -78.75, -32.5))
LESION_CENTRE = (28, -12, 2.5)
WHITE_MATTER_POINT = (-28.0, -12.0, 2.5)
CORTEX_POINT = (-57.0, 0.0, 2.5)
CORTEX_RCBV = 2.2
POINTS = GRID.to_world(np.moveaxis(np.indices(GRID.shape), 0, -1))
_RADIUS = np.linalg.norm(POINTS / (64, 74, 70), axis=-1)
BRAIN = _RADIUS < 1
_CORTEX = BRAIN & (_RADIUS > 0.78)
VENTRICLE = np.linalg.norm((POINTS - (0, 10, 0)) / (10, 24, 14), axis=-1) < 1


def build_sphere(radius_mm, centre=LESION_CENTRE):
    return Mask(np.linalg.norm(POINTS - centre, axis=-1) <= radius_mm, GRID)


LESION = build_sphere(15)


def build_rcbv(lesion_rcbv):
    regions = [LESION.data, VENTRICLE, _CORTEX, BRAIN]
    return Volume(np.select(regions, [lesion_rcbv, 0.02, CORTEX_RCBV, 1]).astype("f4"), GRID)


def build_baseline():
    tissue = np.select([LESION.data, VENTRICLE, _CORTEX, BRAIN], [700, 1100, 580, 450])
    return Volume(
        (tissue * (1 + 0.08 * generate_noise(build_axes(GRID), 12, 0))).astype("f4"), GRID
    )


def build_series(lesion_rcbv=3, leakage=0, transit_time_s=4, seed=0, baseline=None, **protocol):
    rcbv = build_rcbv(lesion_rcbv).data
    compartments = [
        Compartment(rcbv * ~LESION.data),
        Compartment(rcbv * LESION.data, transit_time_s, 0.5, leakage * LESION.data),
    ]
    random = np.random.default_rng(seed)
    return simulate_dsc(baseline or build_baseline(), compartments, DscProtocol(**protocol), random)


def write_visit(directory, **options):
    """Write a DSC series, a T1c in the same frame and `core.nii.gz` to `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    t1c = np.where(LESION.data, 1500, 1400 - build_baseline().data) * BRAIN
    write_volume(Volume(t1c.astype("f4"), GRID), directory / "t1c.nii")
    write_volume(build_series(**options), directory / "dsc.nii", volume_interval_s=1.5)
    write_volume(LESION, directory / "core.nii.gz")
    return directory
