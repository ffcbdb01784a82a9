"""Generate healthy anatomy: a head built around the brain template, and a thigh."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import resample_mask, resample_volume
from radiogui.core.grid import Grid
from radiogui.core.volume import SpatialImage
from radiogui.io.template import load_template
from radiogui.phantom import tissues as t
from radiogui.phantom.fields import (
    Axes,
    build_axes,
    compute_ellipsoid_distance,
    generate_noise,
    upsample_smoothly,
)

TEMPLATE_TO_HEAD = np.diag([0.9375, 0.9375, 0.9, 1])  # the template is larger than most heads
THIGH_CENTRE_MM = (95.0, 0.0, 0.0)  # the left one


@dataclass(frozen=True, eq=False)
class Body(SpatialImage):
    """Tissue codes that index ``layers``, on an axial grid."""

    layers: tuple[t.Tissue, ...] = t.LAYERS
    is_head: bool = True


@cache
def build_head(coarse: bool = False) -> Body:
    """Build a head with voxels of about 1 mm, or about 2 mm if ``coarse``."""
    step = 2 if coarse else 1
    grid = Grid.from_spacing(np.array([184, 232, 176]) // step, step, (-92, -102, -72))
    axes = build_axes(grid)
    from_brain_mm, from_skin_mm = _compute_surface_distances(axes)
    skull = _interpolate_codes(
        from_brain_mm,
        (0.8, t.IN_FLUID),
        (2, t.IN_INNER_TABLE - 2),
        (3, t.IN_INNER_TABLE + 2),
        (5, t.IN_MARROW),
        (6.8, t.IN_OUTER_TABLE - 2),
        (8, t.IN_OUTER_TABLE + 2),
        (9, t.IN_MUSCLE),
    )
    codes = np.where(from_brain_mm < 9, skull, _build_soft_tissue(axes, from_skin_mm, fat_mm=4.5))
    _add_face(codes, grid, from_brain_mm, from_skin_mm)
    t1 = resample_volume(load_template().t1, grid).data
    brain = _interpolate_codes(
        t1 * 255, (95, t.IN_FLUID), (163, t.IN_GREY), (178, t.IN_GREY - 3), (221, 0)
    )
    np.copyto(codes, brain, where=t1 > 0)
    _add_sagittal_sinus(codes, grid, from_brain_mm)
    return Body(codes, grid.apply_transform(TEMPLATE_TO_HEAD))


@cache
def build_thigh(coarse: bool = False) -> Body:
    step = 2 if coarse else 1
    shape, spacing = np.array([160, 160, 128]) // step, np.array([1.25, 1.25, 1.5]) * step
    grid = Grid.from_spacing(shape, spacing, THIGH_CENTRE_MM - shape * spacing / 2)
    axes = x, y, z = build_axes(grid)
    x = x - THIGH_CENTRE_MM[0]
    from_skin_mm = (
        np.hypot(x, y / 1.06) - (76 + z / 11 - (z / 50) ** 2) + generate_noise(axes, 40, 1)
    )
    codes = _build_soft_tissue(axes, from_skin_mm, fat_mm=13)
    femur_mm = np.hypot(x - 8 - z / 14, y + 12 - (z / 32) ** 2) - (z / 70) ** 2
    femur = _interpolate_codes(
        femur_mm, (7, t.IN_MARROW), (9, t.IN_OUTER_TABLE), (13, t.IN_OUTER_TABLE + 1)
    )
    np.copyto(codes, femur, where=femur_mm < 14)
    codes[np.hypot(x + 24, y - 10 + z / 5) < 4] = t.IN_BLOOD
    # A limb's diffusion scan is windowed for muscle, which a head's hardly shows.
    layers = tuple(tissue._replace(b0=260) if tissue is t.MUSCLE else tissue for tissue in t.LAYERS)
    return Body(codes, grid, layers, is_head=False)


def _interpolate_codes(depth: np.ndarray, *stops: tuple[float, int]) -> np.ndarray:
    """Interpolate between (depth, code) ``stops``; a table is faster than ``np.interp``."""
    depths, codes = zip(*stops, strict=True)
    table = np.rint(np.interp(np.linspace(depths[0], depths[-1], 256), depths, codes))
    index = np.clip((depth - depths[0]) * (255 / (depths[-1] - depths[0])), 0, 255)
    return table.astype(np.uint8)[index.astype(np.uint8)]


def _compute_surface_distances(axes: Axes) -> tuple[np.ndarray, np.ndarray]:
    """Return the signed distances in template mm to the smoothed brain surface and to the skin."""
    grid = Grid.from_spacing((66, 81, 63), 3, (-97.5, -108, -72))
    brain = resample_mask(load_template().brain, grid).data
    closed = ndimage.distance_transform_edt(~brain, 3) <= 9
    brain_mm = ndimage.distance_transform_edt(~closed, 3)
    brain_mm -= ndimage.distance_transform_edt(closed, 3)
    brain_mm = ndimage.gaussian_filter(brain_mm + np.where(closed, 10.5, 7.5), 1) - 1.2
    coarse = build_axes(grid)
    parts = (
        brain_mm - 15,
        compute_ellipsoid_distance(coarse, (0, -20, -48), (69, 55, 70)),  # face
        compute_ellipsoid_distance(coarse, (0, -76, -62), (8, 18, 26)),  # nose
        compute_ellipsoid_distance(coarse, (0, 32, -70), (68, 70, 70)),  # neck
    )
    skin_mm = -3 * np.log(sum(np.exp(-part / 3) for part in parts))  # a rounded union
    return upsample_smoothly(brain_mm, grid, axes), upsample_smoothly(skin_mm, grid, axes)


def _build_soft_tissue(axes: Axes, from_skin_mm: np.ndarray, fat_mm: float) -> np.ndarray:
    """Return the codes of muscles separated by fat planes, under fat and skin."""
    muscle = _interpolate_codes(
        np.abs(generate_noise(axes, (13, 15, 45), 2)),
        (0, t.IN_FAT - 9),
        (0.13, t.IN_MUSCLE + 2),
        (2, 150),
    )
    covering = _interpolate_codes(
        from_skin_mm,
        (-fat_mm - 1.5, t.IN_MUSCLE),
        (-fat_mm, t.IN_FAT - 2),
        (-2.2, t.IN_FAT + 2),
        (-1, t.IN_SKIN),
        (0.5, t.IN_AIR),
    )
    return np.maximum(muscle, covering)


def _add_face(
    codes: np.ndarray, grid: Grid, from_brain_mm: np.ndarray, from_skin_mm: np.ndarray
) -> None:
    box = grid.compute_bounding_box([(-56, -80, -72), (56, -8, -18)])
    face, (x, y, z) = codes[box], build_axes(grid.crop(box))
    axes = np.abs(x), y, z
    available = (from_brain_mm[box] > 3) & (from_skin_mm[box] < -2)
    roughness = generate_noise((x, y, z), 5, 3)
    for centre, radii in (((6, -48, -52), (4, 26, 17)), ((27, -46, -70), (15, 18, 13))):
        sinus_mm = compute_ellipsoid_distance(axes, centre, radii) + 0.7 * roughness
        sinus = _interpolate_codes(sinus_mm, (-1, t.IN_OUTER_TABLE), (1, t.IN_MUSCLE))
        np.copyto(face, sinus, where=available & (sinus_mm < 1))
    orbit_mm = compute_ellipsoid_distance(axes, (30, -46, -39), (16, 27, 15))
    orbit = _interpolate_codes(
        orbit_mm, (-2.5, t.IN_FAT), (-1, t.IN_MUSCLE), (1, t.IN_OUTER_TABLE + 8)
    )
    np.copyto(face, orbit, where=available & (orbit_mm < 1))
    eye_mm = compute_ellipsoid_distance(axes, (32, -57, -39), 12)
    eye = _interpolate_codes(eye_mm, (-1.5, t.IN_FLUID), (0.5, t.IN_INNER_TABLE - 3))
    np.copyto(face, eye, where=eye_mm < 0.5)


def _add_sagittal_sinus(codes: np.ndarray, grid: Grid, from_brain_mm: np.ndarray) -> None:
    box = grid.compute_bounding_box([(-5, -75, -15), (5, 120, 100)])
    x, y, z = build_axes(grid.crop(box))
    on_vault = np.hypot(y - 20, z + 15) > 66
    radius_mm = np.minimum((y + 60) / 40, 2.6)
    codes[box][on_vault & (np.hypot(x, from_brain_mm[box] + 0.5) < radius_mm)] = t.IN_BLOOD
