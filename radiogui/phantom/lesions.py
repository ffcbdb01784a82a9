"""Insert a ring-enhancing mass with oedema into a body."""

from dataclasses import dataclass, replace

import numpy as np

from radiogui.analysis.imaging.components import select_largest_component
from radiogui.core.grid import Box, Point
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask
from radiogui.phantom import tissues as t
from radiogui.phantom.bodies import Body
from radiogui.phantom.fields import (
    build_axes,
    compute_ellipsoid_distance,
    compute_soft_mask,
    generate_noise,
)

_MAX_LOBE_SD = 2.0  # in standard deviations of the surface's noise


@dataclass(frozen=True)
class Mass:
    """The parameters of a lesion. Equal seeds give equal lobes and texture across visits."""

    centre: Point
    radius_mm: float
    stretch: Point = (0.92, 1.15, 0.95)  # of the radius along x, y and z
    lobulation: float = 0.1  # standard deviation of the radius, as a fraction of it
    rim_mm: float = 6
    oedema_mm: float = 12
    mottling: float = 0.08  # standard deviation of the core's signal, as a fraction of it
    grain_mm: float = 3  # the size of that mottling
    rim: t.Tissue = t.ENHANCING
    centre_tissue: t.Tissue = t.NECROSIS
    oedema: t.Tissue = t.OEDEMA
    seed: int = 0


class LesionScene:
    """A body with a mass, on the body's grid. Only the mass's bounding box is recomputed."""

    def __init__(self, body: Body, mass: Mass) -> None:
        self.mass = mass
        radii = mass.radius_mm * np.array(mass.stretch)
        extent = radii * (1 + _MAX_LOBE_SD * mass.lobulation + 1.6 * mass.oedema_mm / radii.min())
        self._box = box = body.grid.compute_bounding_box(
            [mass.centre - extent, mass.centre + extent], 4
        )
        self._grid = body.grid.crop(box)
        axes = build_axes(self._grid)
        offsets = [axis - centre for axis, centre in zip(axes, mass.centre, strict=True)]
        scaled = [axis / mass.radius_mm for axis in offsets]  # lobes scale with the mass
        self.body = replace(body, data=_apply_mass_effect(body, box, mass))
        codes = self.body.data[box]

        lobes = np.clip(generate_noise(scaled, 0.38, mass.seed, 0), -_MAX_LOBE_SD, _MAX_LOBE_SD)
        distance_mm = compute_ellipsoid_distance(axes, mass.centre, radii)
        distance_mm -= mass.lobulation * float(radii.min()) * lobes
        if body.is_head:
            core_domain = codes <= t.IN_FLUID
            oedema_domain = compute_soft_mask(codes - np.float32(t.IN_GREY - 6), 14)
        else:
            core_domain = oedema_domain = (codes > t.IN_MUSCLE - 10) & (codes < t.IN_FAT - 3)
        rim_mm = mass.rim_mm * (
            1 + 0.3 * np.clip(generate_noise(scaled, 0.22, mass.seed, 1), -1.5, 3)
        )
        spread_mm = mass.oedema_mm * (
            1 + 0.3 * np.clip(generate_noise(offsets, 14, mass.seed, 2), -2, 2)
        )
        self._core = compute_soft_mask(distance_mm) * core_domain
        self._centre = compute_soft_mask(distance_mm + rim_mm, 2.5) * core_domain
        # Vasogenic oedema follows white matter and spares the cortex.
        self._oedema = compute_soft_mask(distance_mm - spread_mm, 4) * oedema_domain
        self._mottle = generate_noise(offsets, mass.grain_mm, mass.seed, 3)
        self._shading = 1 + 0.05 * generate_noise(offsets, 7, mass.seed, 4)

    def render_quantity(self, quantity: str) -> np.ndarray:
        """Return the noise-free value of the tissue ``quantity`` in every voxel."""
        mass = self.mass
        values = t.build_lookup_table(self.body.layers, quantity)[self.body.data]
        # Where a tumour is more cellular it enhances more, and holds less water.
        polarity = {"t1": 0.4, "t1c": 1, "fa": 2, "rcbv": 2}.get(quantity, -1)
        mottle = np.exp(polarity * mass.mottling * self._mottle)
        block = values[self._box]
        for fraction, tissue, texture in (
            (self._oedema, mass.oedema, self._shading),
            (self._core, mass.rim, mottle),
            (self._centre, mass.centre_tissue, mottle),
        ):
            block += fraction * (tissue.get_value(quantity) * texture - block)
        return values

    def compute_rois(self) -> dict[RoiKind, Mask]:
        core = select_largest_component(self._core >= 0.5)
        regions = {
            RoiKind.CORE: core,
            RoiKind.ENHANCING: core & (self._centre < 0.5),
            RoiKind.WHOLE: select_largest_component(core | (self._oedema >= 0.5)),
        }
        return {
            kind: Mask(region, self._grid).crop_to_content() for kind, region in regions.items()
        }


def _apply_mass_effect(body: Body, box: Box, mass: Mass) -> np.ndarray:
    """Displace the brain outwards from the centre of ``mass``, leaving the skull fixed."""
    if not body.is_head:
        return body.data
    grid, block = body.grid.crop(box), body.data[box]
    offsets = [axis - centre for axis, centre in zip(build_axes(grid), mass.centre, strict=True)]
    distance = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2 + offsets[2] ** 2)
    limit = mass.radius_mm + 1.6 * mass.oedema_mm
    scale = 1 - 0.55 * np.clip(1 - distance / limit, 0, 1) ** 1.3
    i, j, k = (
        np.rint(centre + offset * scale / float(step)).astype(np.intp).clip(0, n - 1)
        for centre, offset, step, n in zip(
            grid.to_index(mass.centre).tolist(), offsets, grid.spacing_mm, grid.shape, strict=True
        )
    )
    codes = body.data.copy()
    np.copyto(codes[box], block[i, j, k], where=(block < t.IN_FLUID + 1))
    return codes
