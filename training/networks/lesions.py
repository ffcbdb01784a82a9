"""Insert metastases, non-enhancing masses and resection cavities into a head."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.networks.cases import (
    BRAIN,
    CAVITY,
    CORE,
    ENHANCING,
    IMAGES,
    T1,
    T1C,
    WHOLE,
    Case,
    Head,
    Lesion,
    dequantise,
)
from training.networks.dataset import Label
from training.networks.fields import (
    RandomSource,
    Shape,
    build_indices,
    sample,
    to_fraction,
    transform_indices,
)


def choose_position(head: Head, diameter_mm: float, random: RandomSource) -> np.ndarray | None:
    """Return a point in normal brain clear of other lesions, or None if 20 draws find none."""
    for index in random.integers(len(head.normal_points), size=20):
        point = head.normal_points[index] + random.uniform(-1, 1, 3)
        if head.normal_depths_mm[index] > 0.3 * diameter_mm and all(
            np.linalg.norm(point - lesion.centre) > 0.55 * (diameter_mm + lesion.diameter_mm) + 4
            for lesion in head.lesions
        ):
            return point
    return None


def add_metastasis(
    head: Head, centre: np.ndarray, diameter_mm: float, random: RandomSource
) -> None:
    """Add a solid, necrotic or cystic enhancing lesion, with or without oedema."""
    uniform, radius = random.uniform, diameter_mm / 2
    reach_mm = _draw_oedema_reach(diameter_mm, random)
    block, _, block_centre = head.get_block(centre, 1.3 * radius + 1.7 * reach_mm + 3)
    shape, images = block.shape[1:], block[IMAGES]
    depth = _draw_blob(shape, centre - block_centre, radius, random)
    if diameter_mm > 10 and random.draw_boolean(0.25):  # a second lobe
        offset = centre - block_centre + 0.6 * radius * random.draw_direction()
        depth = torch.maximum(
            depth - 0.15 * radius, _draw_blob(shape, offset, 0.6 * radius, random)
        )
    _add_oedema(block, depth, reach_mm, random)
    core = to_fraction(depth) * block[BRAIN]
    texture = random.draw_noise(shape, uniform(0.8, 3)).mul(uniform(0.02, 0.2)).exp_()
    t1 = uniform(1.1, 1.6) if random.draw_boolean(0.08) else uniform(0.65, 1.0)
    t1c = max(random.draw_log_uniform(1.35, 3.0), t1 + 0.4)
    tumour = random.to_channels([t1c, uniform(0.95, 1.8), uniform(0.85, 1.9), t1])
    tumour = tumour * texture ** random.to_channels([1, 0.6, 0.8, 0.3])
    enhancing = core
    if random.draw_boolean(np.interp(diameter_mm, [5, 10, 25], [0, 0.4, 0.75])):
        is_cystic = random.draw_boolean(0.4)
        wall_mm = uniform(1, 2.5) if is_cystic else max(radius * uniform(0.15, 0.55), 1.2)
        irregularity = random.draw_noise(shape, uniform(1.5, 3 + radius / 3))
        wall = irregularity.mul(uniform(0.1, 0.45 if is_cystic else 0.7)).exp_().mul_(wall_mm)
        necrosis = to_fraction(depth - wall.clamp_(min=0.9), 1 if is_cystic else uniform(1, 3))
        t1 = uniform(0.35, 0.85)
        fluid = [t1 + uniform(0, 0.3), uniform(0.5, 2.1), uniform(1.3, 3.2), t1]
        tumour.lerp_(random.to_channels(fluid) * texture ** (0.2 if is_cystic else 0.8), necrosis)
        enhancing = core * (1 - necrosis)
    tumour += _draw_scanner_noise(shape, random)
    images.lerp_(tumour, to_fraction(depth, uniform(1, 2.2)) * block[BRAIN])
    _merge_regions(block, core, enhancing)
    head.lesions.append(Lesion(centre, diameter_mm))


def add_shrunk_tumour(
    head: Head, donor: Case, centre: np.ndarray, diameter_mm: float, random: RandomSource
) -> None:
    """Add the core of `donor`, rotated and scaled to `diameter_mm`, with simulated oedema."""
    low, high = donor.lesion_box - donor.offset
    scale = float((high - low).max() / diameter_mm)
    box = tuple(slice(max(int(a) - 4, 0), int(b) + 5) for a, b in zip(low, high, strict=True))
    labels = donor.labels[box][None]
    masks = torch.cat([labels >= Label.CORE, labels == Label.ENHANCING, labels > 0])
    source = torch.cat([dequantise(donor.images[:, *box]), masks.float()])
    if (factor := min(int(0.8 * scale), *source.shape[1:])) > 1:
        source = functional.avg_pool3d(source, factor)
    else:
        factor = 1
    reach_mm = _draw_oedema_reach(diameter_mm, random)
    block, _, block_centre = head.get_block(centre, 0.7 * diameter_mm + 1.7 * reach_mm + 3)
    shape = block.shape[1:]
    matrix = random.draw_rotation() * (2 * scale / factor) / np.array(source.shape[:0:-1])[:, None]
    positions = transform_indices(
        build_indices(shape, random.device),
        random.to_tensor(matrix),
        random.to_tensor(matrix @ (block_centre - centre)),
    )
    warped = sample(source, positions)
    images = warped[:4] / warped[6].clamp(min=0.05)
    # Averaging a thin rim with its necrosis lowers the contrast, which a small lesion retains.
    gain = random.uniform(0.8, 1.3) + (0.4 if scale > 3 else 0)
    images[T1C] += (images[T1C] - images[T1]).clamp_(min=0) * (gain - 1) * warped[4]
    depth = _draw_blob(shape, centre - block_centre, 0.4 * diameter_mm, random)
    _add_oedema(block, depth, reach_mm, random)
    block[IMAGES].lerp_(images, (1.6 * warped[4]).clamp_(max=1) * block[BRAIN])
    _merge_regions(block, warped[4] * block[BRAIN], warped[5] * block[BRAIN])
    head.lesions.append(Lesion(centre, diameter_mm))


def add_non_enhancing_mass(
    head: Head, centre: np.ndarray, diameter_mm: float, random: RandomSource
) -> None:
    """Add a mass that is dark on T1c and bright on FLAIR and T2. It has no core."""
    uniform = random.uniform
    block, _, block_centre = head.get_block(centre, 0.7 * diameter_mm + 3)
    shape = block.shape[1:]
    depth = _draw_blob(shape, centre - block_centre, diameter_mm / 2, random)
    depth += random.draw_noise(shape, uniform(2, 5)) * uniform(0.3, 2)
    tissue = block[BRAIN] * (1 - block[WHOLE]) * to_fraction(block[T1] - 0.5, 0.3).clamp_(min=0.4)
    t1 = uniform(0.55, 0.88)
    mass = random.to_channels(
        [t1 + uniform(-0.03, 0.08), uniform(1.35, 2.2), uniform(1.5, 2.7), t1]
    )
    texture = random.draw_noise(shape, uniform(1.5, 5)) * uniform(0.02, 0.12)
    mass = mass * (1 + texture * random.to_channels([-0.7, uniform(-1, 1), 1, -0.7]))
    mass += _draw_scanner_noise(shape, random)
    block[IMAGES].lerp_(mass, to_fraction(depth, uniform(2, 8)) * tissue * uniform(0.8, 1))
    block[WHOLE] += to_fraction(depth + 0.5) * block[BRAIN] * (1 - block[WHOLE])
    head.lesions.append(Lesion(centre, diameter_mm, WHOLE))


def add_cavity(head: Head, centre: np.ndarray, diameter_mm: float, random: RandomSource) -> None:
    """Resect whatever lies at `centre`, usually with a tract to the surface and a craniotomy.

    Tumour outside the cavity remains as residual tumour. A thin lining is not tumour.
    """
    uniform, radius = random.uniform, diameter_mm / 2
    block, distance_mm, block_centre = head.get_block(centre, 1.3 * radius + 24)
    shape, images, offset = block.shape[1:], block[IMAGES], centre - block_centre
    depth = _draw_blob(shape, offset, radius, random)
    depth += random.draw_noise(shape, uniform(2, 5)) * uniform(0, 1.2)
    depth -= random.draw_noise(shape, radius / 2.5).abs() * (radius * uniform(0, 0.35))
    outward = centre - np.array(head.distance_mm.shape) / 2 + random.normal(0, 6, 3)
    outward /= np.linalg.norm(outward)
    if random.draw_boolean(0.7):
        tract = _draw_blob(shape, offset + outward * radius, radius * uniform(0.4, 0.8), random)
        depth = torch.maximum(depth, tract)
    _add_oedema(block, depth, uniform(1, 12) * random.draw_boolean(0.75), random)
    noise = random.draw_noise(shape, uniform(3, 8))
    if random.draw_boolean(0.6):
        lining = to_fraction(depth + uniform(0.5, 1.6)) * to_fraction(noise + uniform(-1, 1.2))
        lining *= block[BRAIN] * (1 - block[CORE]) * uniform(0.4, 1)
        images[T1C].lerp_(random.to_tensor(uniform(1.2, 2.2)), lining)
    t1 = uniform(0.2, 0.6)
    flair = uniform(0.1, 0.5) if random.draw_boolean(0.65) else uniform(0.6, 2)
    content = random.to_channels([t1, flair, uniform(2.1, 3.6), t1]) * (
        1 + uniform(0, 0.05) * noise
    )
    if random.draw_boolean(0.25):  # blood products, or air
        t1 = uniform(0.9, 1.8)
        debris = (
            [t1, uniform(0.8, 2), uniform(0.5, 2), t1] if random.draw_boolean(0.7) else [0.05] * 4
        )
        amount = to_fraction(random.draw_noise(shape, uniform(3, 9)) - uniform(0.3, 1.3), 0.4)
        content.lerp_(random.to_channels(debris), amount)
    cavity = to_fraction(depth) * block[BRAIN]
    images.lerp_(content + _draw_scanner_noise(shape, random), cavity)
    block[WHOLE:CAVITY] *= 1 - cavity
    block[CAVITY] = torch.maximum(block[CAVITY], cavity)
    if random.draw_boolean(0.6):  # thickened dura beneath the bone flap
        flap = to_fraction(depth + 18, 6) * (1 - block[BRAIN]) * (images[T1C] > 0)
        flap *= to_fraction(uniform(2, 5) - distance_mm)
        images[T1C].lerp_(random.to_tensor(uniform(1.3, 2.6)), flap)
    head.lesions.append(Lesion(centre, diameter_mm, CAVITY))


def _draw_oedema_reach(diameter_mm: float, random: RandomSource) -> float:
    if random.draw_boolean(np.interp(diameter_mm, [4, 10, 25], [0.3, 0.65, 0.9])):
        return random.uniform(1, min(1.3 * diameter_mm, 22))
    return 0.0


def _add_oedema(block: Tensor, depth: Tensor, reach_mm: float, random: RandomSource) -> None:
    """Add vasogenic oedema within about `reach_mm`. It prefers white matter and spares CSF."""
    if not reach_mm:
        return
    uniform, images = random.uniform, block[IMAGES]
    noise = random.draw_noise(depth.shape, uniform(2.5, 7)).clamp(-2, 2) * uniform(0.05, 0.25)
    white_matter = to_fraction(images[T1] - uniform(0.9, 1), 0.25)
    extent = depth + reach_mm * (0.35 + 0.7 * white_matter + noise)
    tissue = block[BRAIN] * (1 - block[WHOLE]) * (1 - block[CAVITY])
    tissue *= to_fraction(images[T1] - 0.6, 0.2) * to_fraction(1.6 - images[T1C], 0.3)
    t1 = uniform(0.7, 0.95)
    oedema = random.to_channels([t1, uniform(1.4, 2.2), uniform(1.45, 2.4), t1])
    oedema = oedema * images.clamp(min=0.05) ** uniform(0.3, 0.7) * (1 + 0.25 * noise)
    images.lerp_(oedema, to_fraction(extent, uniform(1.5, 5)) * tissue * uniform(0.75, 1))
    block[WHOLE] += to_fraction(extent) * tissue


def _draw_scanner_noise(shape: Shape, random: RandomSource) -> Tensor:
    """Return noise for the four images, so that smoothness does not identify inserted tissue."""
    return torch.stack([random.draw_noise(shape, 0.7) for _ in range(4)]) * random.uniform(
        0.01, 0.06
    )


def _merge_regions(block: Tensor, core: Tensor, enhancing: Tensor) -> None:
    block[WHOLE : CORE + 1].clamp_(min=core)
    block[ENHANCING].mul_(1 - core).add_(enhancing)
    block[CAVITY] *= 1 - core


def _draw_blob(shape: Shape, offset: np.ndarray, radius: float, random: RandomSource) -> Tensor:
    """Return the signed depth in a lobulated ellipsoid at `offset` from the array's centre."""
    matrix = random.draw_rotation() / np.array([1, *random.uniform(0.65, 1, 2)])[:, None]
    positions = transform_indices(
        build_indices(shape, random.device),
        random.to_tensor(matrix),
        random.to_tensor(-matrix @ offset),
    )
    lobes = random.draw_noise(shape, radius * random.uniform(0.25, 0.6))
    return lobes * (radius * random.uniform(0, 0.14)) + radius - positions.norm(dim=-1)
