"""Add normal structures that skull-stripped gliomas lack: skull, dura, vessels, gliosis."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.networks.cases import BRAIN, FLAIR, IMAGES, T1, T1C, T2, WHOLE, Case, Head, dequantise
from training.networks.dataset import HEAD_SHAPE
from training.networks.fields import (
    RandomSource,
    blur,
    build_indices,
    resize,
    sample,
    to_fraction,
)

_PROFILE_STEP_MM = 0.25


def add_skull(head: Head, skull: Case | None, random: RandomSource) -> None:
    """Surround the brain with the extracranial tissue of `skull`, or with simulated layers.

    Simulated layers also fill whatever lies beyond the field of view of `skull`.
    """
    tissue = _simulate_layers(head.distance_mm, random)
    if skull is not None:
        real = sample(dequantise(skull.images), _register_surfaces(head, skull, random))
        covered = (real > 0).to(real.dtype)
        covered = resize(blur(covered[:, ::4, ::4, ::4]), HEAD_SHAPE).sub_(0.7).mul_(4).clamp_(0, 1)
        fat = (real[T1] - 1.1).clamp_(min=0)
        real[T1C].add_(fat, alpha=random.uniform(-0.9, 1.2))
        real[T1].add_(fat, alpha=random.uniform(-0.4, 1.2))
        real[FLAIR].add_(fat, alpha=random.uniform(0, 1.5) * random.draw_boolean(0.6))
        real[T2].add_(fat, alpha=random.uniform(-0.3, 0.8))
        gain = np.exp(random.normal(0, 0.15, 4))
        # Mucosa, muscle and venous plexus enhance in patches.
        patches = to_fraction(random.draw_noise(HEAD_SHAPE, random.uniform(3, 9)) - 0.8)
        real[T1C].addcmul_(patches, real[T1C].clamp(max=1), value=random.uniform(0, 1.5))
        tissue.lerp_(real.clamp_(min=0).mul_(random.to_channels(gain)), covered)
    head.channels[IMAGES].addcmul_(tissue, 1 - head.channels[BRAIN])
    if random.draw_boolean(0.75):
        _add_dura(head, random)


def _register_surfaces(head: Head, skull: Case, random: RandomSource) -> Tensor:
    """Return sampling positions that map the brain's surface onto the skull's inner surface.

    Uses demons iterations on the two signed distance maps at 4 mm.
    """
    moving = functional.avg_pool3d(skull.distance_mm[None], 2)[0]
    fixed = functional.avg_pool3d(head.distance_mm[None], 4)[0] - random.uniform(-0.5, 1.5)
    moving_channels = torch.stack([moving, *torch.gradient(moving, spacing=4.0)[::-1]])
    to_unit = 2 / np.array(HEAD_SHAPE[::-1])
    scale = (_measure_extent(skull) / _measure_extent(head))[::-1] * [
        1,
        1,
        random.draw_item((-1, 1)),
    ]
    start = build_indices(fixed.shape, random.device).flip(-1) * random.to_tensor(
        4 * scale * to_unit
    )
    near_surface = torch.exp(-((fixed / 10) ** 2))
    weight = torch.exp(-fixed.abs() / 8)
    total_weight, step = blur(weight[None], 5), random.to_channels(to_unit) * near_surface
    displacement = torch.zeros((3, *fixed.shape), device=random.device)
    for _ in range(7):
        warped = sample(moving_channels, start + displacement.permute(1, 2, 3, 0), "border")
        displacement += (fixed - warped[0]).clamp(-8, 8) * warped[1:] * step
        displacement = blur(displacement * weight, 5) / total_weight
    displacement = resize(blur(displacement, 5), HEAD_SHAPE).permute(1, 2, 3, 0)
    indices = build_indices(HEAD_SHAPE, random.device).flip(-1)
    return torch.addcmul(displacement, indices, random.to_tensor(scale * to_unit))


def _measure_extent(subject: Case | Head) -> np.ndarray:
    return np.ptp(subject.normal_points, axis=0)


def _simulate_layers(distance_mm: Tensor, random: RandomSource) -> Tensor:
    """Return images of meninges, bone and scalp by distance from the brain, above a neck."""
    uniform = random.uniform
    t1_fat = uniform(1.3, 3.8)
    fat = np.array([t1_fat * uniform(0.4, 1.1), uniform(0.3, 2.5), uniform(0.5, 3), t1_fat])
    bone = np.full(4, uniform(0.02, 0.35))
    muscle = np.array([uniform(0.6, 1.2), uniform(0.4, 0.9), uniform(0.3, 0.7), uniform(0.6, 1)])
    layers = [  # thickness in mm, probability, intensities
        (uniform(0, 4), 0.7, [uniform(0.2, 0.6), uniform(0.05, 0.4), uniform(1.5, 3), 0.35]),
        (uniform(1, 4), 0.97, bone),
        (uniform(1, 6), 0.6, uniform(0.3, 1) * fat),
        (uniform(1, 3), 0.8, bone),
        (uniform(1, 8), 0.4, muscle),
        (uniform(2.5, 9), 1, fat),
        (uniform(1, 3), 0.6, np.full(4, uniform(0.6, 1.4))),
        (6, 1, np.full(4, 0.02)),
    ]
    profile = np.vstack(
        [
            np.tile(intensities, (round(thickness_mm / _PROFILE_STEP_MM), 1))
            for thickness_mm, probability, intensities in layers
            if random.draw_boolean(probability)
        ]
    )
    profile = (profile[:-4] + profile[2:-2] + profile[4:]) / 3
    thickness = random.draw_noise(HEAD_SHAPE, 13).mul(uniform(0, 0.25)).exp_()
    steps = thickness.mul_(distance_mm).div_(_PROFILE_STEP_MM).clamp_(0, len(profile) - 1).long()
    tissue = random.to_tensor(profile.T)[:, steps]
    # The skull base, face and neck are a patchwork of air, muscle and fat.
    _, j, k = build_indices(HEAD_SHAPE, random.device).unbind(-1)
    i = build_indices(HEAD_SHAPE, random.device)[:, :1, :1, 0]
    below = to_fraction(uniform(-35, -15) - k[:1, :1] - 0.25 * j[:1, :, :1], 10)
    inside = to_fraction(
        1 - (i / uniform(60, 85)) ** 2 - ((j[:1, :, :1] + 8) / uniform(85, 110)) ** 2, 0.05
    )
    patches = random.draw_noise(HEAD_SHAPE, uniform(2, 7))
    base = random.to_channels(muscle) * to_fraction(patches + uniform(0.5, 1.5), 0.5)
    base.lerp_(random.to_channels(fat), to_fraction(patches - uniform(0.4, 1.5), 0.7))
    tissue.lerp_(base, to_fraction(distance_mm - uniform(2, 7), 2).mul_(below).mul_(inside))
    return tissue.mul_(random.draw_noise(HEAD_SHAPE, 1.5).mul(uniform(0.03, 0.25)).exp_())


def _add_dura(head: Head, random: RandomSource) -> None:
    """Add enhancing dura, venous sinuses and cortical veins just outside the brain."""
    uniform, distance_mm = random.uniform, head.distance_mm
    noise = random.draw_noise(HEAD_SHAPE, uniform(5, 16))
    dura = to_fraction(uniform(0.1, 0.9) + 0.3 * noise - (distance_mm - uniform(1, 2.5)).abs_())
    radius_mm = uniform(1.5, 4.5)
    indices = build_indices(HEAD_SHAPE, random.device)
    sagittal = indices[:, :1, :1, 0].abs() + 20 * (indices[:1, :1, :, 2] < -25)
    across = torch.minimum(random.draw_noise(HEAD_SHAPE, 20).abs().mul_(35), sagittal)
    sinus = to_fraction(radius_mm + 0.6 * noise - torch.hypot(across, distance_mm - radius_mm))
    enhancing = torch.maximum(dura.mul_(uniform(0.2, 1)), sinus).mul_(1 - head.channels[BRAIN])
    head.channels[T1C].lerp_(random.to_tensor(uniform(1.4, 3.3)), enhancing)


def add_vessels(head: Head, random: RandomSource) -> None:
    """Add enhancing tubes, mostly in the sulci, along the common zeros of two smooth fields."""
    sigma = random.draw_item((9, 13, 20))
    first, second = (random.draw_noise(HEAD_SHAPE, sigma) for _ in range(2))
    radius_mm = random.uniform(0.4, 1.3)
    tube = to_fraction(radius_mm - torch.hypot(first, second).mul_(1.4 * sigma))
    superficial = to_fraction(head.distance_mm + random.uniform(6, 25), 8)
    tube.mul_(superficial).mul_(head.channels[BRAIN] - head.channels[WHOLE])
    head.channels[T1C].lerp_(random.to_tensor(random.uniform(1.6, 3.2)), tube)
    head.channels[T2].mul_(1 - 0.5 * tube)


def add_white_matter_hyperintensities(head: Head, random: RandomSource) -> None:
    """Add the small non-enhancing foci of small vessel disease, which are not lesions here."""
    channels = head.channels
    noise = random.draw_noise(HEAD_SHAPE, random.uniform(1.5, 3.5))
    foci = to_fraction(noise - random.uniform(1.9, 3), random.uniform(0.4, 1))
    foci *= to_fraction(-head.distance_mm - 17, 8) * to_fraction(channels[T1] - 0.95, 0.15)
    foci *= 1 - channels[WHOLE]
    strength = random.uniform(0.3, 0.9)
    change = [-0.15 * strength, strength, 1.1 * strength, -0.18 * strength]
    channels[IMAGES].addcmul_(random.to_channels(change), foci)
