"""Simulate the kinds of lesion that the labelled gliomas lack."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.spatial.transform import Rotation

from training.segmenter.simulation import blend_signals, compute_occupancy, sample_noise


class SimulatedLesionKind(StrEnum):
    SOLID = "solid"  # a small metastasis
    RING = "ring"  # necrotic, with a wall of uneven thickness
    NON_ENHANCING = "non-enhancing"  # hypointense on T1c, with at most focal enhancement
    THIN_RIM = "thin rim"  # a cavity or cyst, segmented with its rim
    NODULE = "nodule"  # recurrence on a cavity's wall, segmented without the cavity
    CAVITY = "cavity"  # the fluid alone, with or without a rim


DIAMETERS_MM = {
    SimulatedLesionKind.SOLID: (4, 35),
    SimulatedLesionKind.RING: (9, 65),
    SimulatedLesionKind.NON_ENHANCING: (20, 70),
    SimulatedLesionKind.THIN_RIM: (15, 60),
    SimulatedLesionKind.NODULE: (8, 22),
    SimulatedLesionKind.CAVITY: (12, 65),
}


@dataclass(frozen=True)
class SimulatedLesion:
    """The fraction of each voxel inside the target region and inside the whole lesion."""

    region: np.ndarray
    whole: np.ndarray


def insert_lesion(
    images: np.ndarray,
    brain: np.ndarray,
    kind: SimulatedLesionKind,
    centre: np.ndarray,
    diameter_mm: float,
    spacing_mm: float,
    rng: np.random.Generator,
) -> SimulatedLesion:
    """Add a lesion of ``kind`` to ``images`` in place, at the voxel index ``centre``.

    ``brain`` is the brain's fraction of each voxel, and limits the lesion's extent.
    """
    uniform, shape = rng.uniform, brain.shape
    radius = diameter_mm / 2 / spacing_mm
    depth = _sample_ellipsoid_depth(shape, centre, radius, rng)
    region = compute_occupancy(depth) * brain

    oedema_width = uniform(0, 25) / spacing_mm * (uniform() < 0.8)
    irregularity = 1 + uniform(0.1, 0.6) * sample_noise(shape, uniform(3, 8) / spacing_mm, rng)
    oedema = (
        compute_occupancy(
            (depth + oedema_width * irregularity) / max(1, uniform(1, 4) / spacing_mm)
        )
        * brain
        * (oedema_width > 0)
    )
    oedema *= compute_occupancy((images[0] - 0.55) * 5)  # oedema spares CSF
    heterogeneity = 1 + uniform(0, 0.08) * sample_noise(shape, 3 / spacing_mm, rng)
    blend_signals(
        images,
        oedema * uniform(0.7, 1),
        [
            uniform(0.75, 1) * np.abs(images[0]) ** 0.5,
            uniform(1.4, 2.2) * heterogeneity,
            uniform(1.5, 2.4) * heterogeneity,
        ],
    )

    texture = np.exp(uniform(0, 0.2) * sample_noise(shape, uniform(1, 4) / spacing_mm, rng))
    tumour = [
        uniform(1.35, 3) * texture,
        uniform(1, 2) * texture**0.5,
        uniform(1, 2) * texture**0.5,
    ]
    fluid = [
        uniform(0.15, 0.8),
        uniform(0.1, 0.5) if uniform() < 0.6 else uniform(0.8, 2.2),
        uniform(2, 3.5),
    ]
    variation = sample_noise(shape, uniform(2.5, 8) / spacing_mm, rng)
    rim = uniform(0.8, 2.5) / spacing_mm * np.exp(uniform(0, 0.4) * variation)
    if kind is SimulatedLesionKind.NON_ENHANCING:
        patch = compute_occupancy(variation - uniform(0.5, 3))
        tumour = [
            uniform(0.55, 0.85) * heterogeneity + patch * uniform(0.4, 1.2),
            *(uniform(1.4, 2.6, 2)[:, None, None, None] * heterogeneity),
        ]
        oedema *= compute_occupancy((depth + oedema_width * irregularity / 2) / 2)
    if kind is SimulatedLesionKind.NODULE:
        cavity_radius, direction = (
            uniform(10, 22) / spacing_mm,
            Rotation.random(rng=rng).apply([1, 0, 0]),
        )
        cavity = _sample_ellipsoid_depth(
            shape,
            centre + direction * (0.85 * cavity_radius + uniform(0, 0.6) * radius),
            cavity_radius,
            rng,
        )
        blend_signals(images, compute_occupancy(cavity + rim) * brain * uniform(0, 0.8), tumour)
        blend_signals(images, compute_occupancy(cavity) * brain, fluid)
        oedema *= 1 - compute_occupancy(cavity)
    if kind is SimulatedLesionKind.CAVITY:
        rim_fraction = compute_occupancy(uniform(-0.5, 3) + variation) * (uniform() < 0.7)
        blend_signals(images, compute_occupancy(depth + rim) * brain * rim_fraction, tumour)
        fluid[0] = uniform(0.8, 1.8) if uniform() < 0.1 else fluid[0]  # blood
        blend_signals(images, region, [signal * heterogeneity for signal in fluid])
    else:
        blur = (
            max(1, uniform(2, 6) / spacing_mm) if kind is SimulatedLesionKind.NON_ENHANCING else 1
        )
        blend_signals(images, compute_occupancy(depth / blur) * brain, tumour)
    if kind is SimulatedLesionKind.THIN_RIM:
        blend_signals(
            images,
            compute_occupancy(depth - rim) * brain,
            [signal * heterogeneity for signal in fluid],
        )
    if kind is SimulatedLesionKind.RING:
        wall = np.maximum(
            radius * uniform(0.12, 0.5) * np.exp(uniform(0, 0.6) * variation), 1.2 / spacing_mm
        )
        necrosis = [
            uniform(0.35, 1) * heterogeneity,
            uniform(0.6, 2) * heterogeneity,
            uniform(1.4, 3) * heterogeneity,
        ]
        blend_signals(images, compute_occupancy(depth - wall) * brain, necrosis)
    return SimulatedLesion(region, np.maximum(region, oedema))


def extend_oedema(
    images: np.ndarray,
    core: np.ndarray,
    whole: np.ndarray,
    brain: np.ndarray,
    spacing_mm: float,
    rng: np.random.Generator,
) -> None:
    """Enlarge the oedema in ``images`` and ``whole`` in place, to randomise its extent."""
    oedema = (whole > 0.9) & (core < 0.1)
    if not oedema.any():
        return
    centre, radius = rng.choice(np.argwhere(oedema)), rng.uniform(15, 40) / spacing_mm
    irregularity = rng.uniform(0.1, 0.3) * radius * sample_noise(core.shape, 6 / spacing_mm, rng)
    depth = (_sample_ellipsoid_depth(core.shape, centre, radius, rng) + irregularity) / rng.uniform(
        1, 3
    )
    added_oedema = (
        compute_occupancy(depth) * brain * (1 - whole) * compute_occupancy((images[0] - 0.65) * 5)
    )
    signals = [image[oedema].mean() * np.abs(image) ** 0.4 for image in images]
    blend_signals(images, added_oedema * rng.uniform(0.7, 1), signals)
    whole += added_oedema


def _sample_ellipsoid_depth(
    shape: tuple[int, ...], centre: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the approximate signed depth, in voxels, inside a random lobulated ellipsoid."""
    axes = Rotation.random(rng=rng).as_matrix() / [[1], *rng.uniform(0.62, 1, (2, 1))]
    i, j, k = np.ix_(
        *(np.arange(n, dtype=np.float32) - float(c) for n, c in zip(shape, centre, strict=True))
    )
    distance = np.sqrt(sum((a * i + b * j + c * k) ** 2 for a, b, c in axes.astype(np.float32)))
    lobes = rng.uniform(0, 0.16) * sample_noise(shape, radius * rng.uniform(0.25, 0.6), rng)
    return radius * (1 + lobes) - distance
