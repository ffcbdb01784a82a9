"""Sample each network's inputs, targets and loss weights from simulated heads.

The channel encodings match those of `radiogui.analysis.detection`.
"""

import numpy as np
import torch
from torch import Tensor

from training.networks.cases import (
    BRAIN,
    CORE,
    FLAIR,
    HEAD_CENTRE,
    IMAGES,
    REGIONS,
    T1,
    T1C,
    T2,
    Head,
)
from training.networks.dataset import HEAD_SHAPE
from training.networks.fields import (
    RandomSource,
    blur,
    build_indices,
    resize,
    sample,
    transform_indices,
)

Example = tuple[Tensor, Tensor, Tensor]

BRAIN_SPACING_MM, DETECTION_SPACING_MM = 3.0, 1.5
_MISSING_SEQUENCES = (
    *[[]] * 8,
    *[[T1]] * 3,
    *[[T1, T2]] * 3,
    *[[T2]] * 2,
    *[[T1, T2, FLAIR]] * 2,
    [FLAIR],
    [T1, FLAIR],
    [T2, FLAIR],
)


def sample_detection_example(head: Head, side: int, random: RandomSource) -> Example:
    """Return 4 images and their 4 coverage maps; the targets are `REGIONS`."""
    centre = random.draw_item(head.normal_points)
    if head.lesions and random.draw_boolean(0.7):
        lesion = head.lesions[0] if random.draw_boolean(0.6) else random.draw_item(head.lesions)
        centre = lesion.centre + random.uniform(-0.3, 0.3, 3) * side * DETECTION_SPACING_MM
    matrix = _draw_head_pose(random) * DETECTION_SPACING_MM * np.exp(random.normal(0, 0.08))
    channels = _sample_window(head, centre, matrix, side, random.uniform(0, 2), random)
    images = simulate_acquisition(channels[IMAGES], DETECTION_SPACING_MM, random)
    acquired = _draw_coverage(head, side, random)
    if random.draw_boolean(0.04) and head.available[FLAIR]:  # a study without contrast
        return _encode_without_contrast(images, acquired, channels, random)
    weights = (acquired[T1C] * _emphasise_small_cores(channels[CORE])).expand(4, -1, -1, -1)
    return _encode_detection(images, acquired), channels[REGIONS], weights


def _emphasise_small_cores(core: Tensor) -> Tensor:
    """Return loss weights of 1, and up to 6 in and round a small core, which has few voxels."""
    coarse = torch.nn.functional.avg_pool3d(core[None], 2)
    is_small = (blur(coarse) > 0.01) * (1 - 6 * blur(coarse, 7)).clamp_(min=0)
    return resize(1 + 5 * is_small, core.shape)


def _encode_detection(images: Tensor, acquired: Tensor) -> Tensor:
    flags = acquired.expand_as(images)
    encoded = _compress(images * acquired)
    encoded[FLAIR:] *= flags[FLAIR:]
    return torch.cat([encoded, flags])


def _encode_without_contrast(
    images: Tensor, acquired: Tensor, channels: Tensor, random: RandomSource
) -> Example:
    """Put the T1 in the T1c's channel. Only the whole lesion and the cavity are then learned."""
    images[T1C] = images[T1]
    acquired[T1] = 0
    acquired[FLAIR] = 1
    weights = acquired[T1C] * random.to_channels([1, 0, 0, 1])
    return (
        _encode_detection(images, acquired),
        channels[REGIONS],
        weights.expand_as(channels[REGIONS]),
    )


def sample_brain_example(head: Head, side: int, random: RandomSource) -> Example:
    """Return one image of any sequence at `BRAIN_SPACING_MM`; the target is the brain."""
    matrix = _draw_head_pose(random) * np.exp(random.normal(0.02, 0.1))
    if random.draw_boolean(0.15):
        matrix = _draw_head_pose(random) @ _draw_head_pose(random) @ matrix
    sequence = random.draw_item([s for s in (T1C, T1C, T1C, T1, FLAIR, T2) if head.available[s]])
    source = torch.nn.functional.avg_pool3d(
        torch.stack([head.channels[sequence], head.channels[BRAIN]]), random.draw_item((2, 3))
    )
    centre = HEAD_CENTRE + random.normal(0, 14, 3)
    positions = _build_positions(centre, matrix * BRAIN_SPACING_MM, side, 4, random)
    # The lowest slice is repeated downwards, as a neck.
    positions[..., 0].clamp_(min=-0.98 if random.draw_boolean(0.5) else -2)
    image, target = sample(source, positions).split(1)
    image = simulate_acquisition(image, BRAIN_SPACING_MM, random, bias_scale=1.6)
    image += torch.randn_like(image).abs_() * (0.08 * random.uniform() ** 2)
    if random.draw_boolean(0.4):
        covered = _draw_slab(side, random.draw_item((2, 2, 2, 0, 1)), 0.3, random)
        image, target = image * covered, target * covered
    # As in use: the mean intensity, weighted by intensity, is robust to the amount of air.
    level = image.square().sum() / image.sum() * float(np.exp(random.normal(0, 0.15)))
    return _compress(image / level), target, torch.ones_like(target)


def simulate_acquisition(
    images: Tensor, spacing_mm: float, random: RandomSource, bias_scale: float = 1
) -> Tensor:
    """Return `images` with another scanner's contrast, bias field, noise and slice thickness."""
    uniform, count, side = random.uniform, len(images), images.shape[-1]
    images = images.clamp(min=0) ** random.to_channels(np.exp(random.normal(-0.03, 0.2, count)))
    knot_count = 2 + round(side * spacing_mm / 70)
    knots = random.normal(0, 1, (1, *[knot_count] * 3)) + random.normal(
        0, 0.6, (count, *[knot_count] * 3)
    )
    bias = knots * uniform(0, 0.13) * bias_scale * min(side * spacing_mm / 100, 1)
    bias += random.normal(0, 0.05, (count, 1, 1, 1))
    images *= resize(random.to_tensor(np.exp(bias)), images.shape[1:])
    if random.draw_boolean(0.5):  # sharpen or blur
        images.lerp_(blur(images), random.to_channels(uniform(-1, 0.7, count)))
    noise_levels = 0.1 * uniform(size=count) ** 2 / max(spacing_mm, 1) ** 0.5
    images += torch.randn_like(images) * random.to_channels(noise_levels) * (images > 0.005)
    is_thick_protocol = random.draw_boolean(0.3)
    main_axis = random.draw_item((2, 2, 2, 2, 1, 0))
    for channel, image in enumerate(images):
        if is_thick_protocol or (channel and random.draw_boolean(0.25)):
            axis = main_axis if random.draw_boolean(0.85) else int(random.integers(3))
            thickness = max(uniform(2.5, 7) / spacing_mm, 1)
            matrix = random.to_tensor(_build_slice_matrix(side, thickness, uniform()))
            image.copy_((image.movedim(axis, -1) @ matrix.T).movedim(-1, axis))
        if channel and spacing_mm < 1.6 and random.draw_boolean(0.15):  # misregistration
            image.copy_(image.roll(random.draw_item((-1, 1)), int(random.integers(3))))
    return images.clamp_(min=0)


def _build_slice_matrix(size: int, thickness: float, phase: float) -> np.ndarray:
    """Return the matrix that averages voxels into slices and interpolates them back."""
    voxels = np.arange(size)
    centres = np.arange(-phase * thickness, size + thickness, thickness)
    distance = np.abs(centres.clip(0, size - 1)[:, None] - voxels)
    profile = np.clip(thickness / 2 + 0.5 - distance, 0, 1)
    interpolation = np.maximum(1 - np.abs(voxels[:, None] - centres) / thickness, 0)
    return interpolation @ (profile / profile.sum(axis=1, keepdims=True))


def _draw_coverage(head: Head, side: int, random: RandomSource) -> Tensor:
    """Return 1 where each sequence was acquired, as (4, 1, 1, side)."""
    available = head.available.astype(float)
    available[random.draw_item(_MISSING_SEQUENCES)] = 0
    acquired = random.to_channels(available).repeat(1, 1, 1, side)
    if random.draw_boolean(0.12):
        acquired[int(random.integers(2)) :] *= _draw_slab(side, 2, 0.25, random)
    return acquired


def _draw_slab(side: int, axis: int, max_fraction: float, random: RandomSource) -> Tensor:
    """Return a field of view that lacks up to `max_fraction` of `side` at each end of `axis`."""
    low, high = random.uniform(-0.1, max_fraction, 2) * side
    covered = (np.arange(side) >= low) & (np.arange(side) < side - high)
    return random.to_tensor(covered).view([side if other == axis else 1 for other in range(3)])


def _draw_head_pose(random: RandomSource) -> np.ndarray:
    """Return a rotation of about 15 degrees with some shear and stretch, mirrored at random."""
    x, y, z = random.normal(0, [0.2, 0.11, 0.11])
    left, _, right = np.linalg.svd(np.array([[1, -z, y], [z, 1, -x], [-y, x, 1]]))
    return (left @ right + random.normal(0, 0.04, (3, 3))) * [random.draw_item((-1, 1)), 1, 1]


def _build_positions(
    centre: np.ndarray, matrix: np.ndarray, side: int, warp_mm: float, random: RandomSource
) -> Tensor:
    """Return positions for `sample`: an affine map about `centre`, and an elastic deformation."""
    to_unit = 2 / np.array(HEAD_SHAPE)
    positions = transform_indices(
        build_indices((side,) * 3, random.device),
        random.to_tensor((matrix * to_unit[:, None])[::-1]),
        random.to_tensor(((centre - HEAD_CENTRE) * to_unit)[::-1]),
    )
    if warp_mm:
        for axis, scale in enumerate(to_unit[::-1]):
            positions[..., axis].add_(
                random.draw_noise((side,) * 3, side / 8), alpha=warp_mm * scale
            )
    return positions


def _sample_window(
    head: Head,
    centre: np.ndarray,
    matrix: np.ndarray,
    side: int,
    warp_mm: float,
    random: RandomSource,
) -> Tensor:
    positions = _build_positions(centre, matrix, side, warp_mm, random)
    return sample(head.channels[:BRAIN], positions)


def _compress(images: Tensor) -> Tensor:
    return images.clamp(0, 8).mul_(0.8).add_(0.2).log_().mul_(2)
