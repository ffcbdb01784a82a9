"""Simulate the skull, vessels, bias field and thick slices that the labelled scans lack.

``images`` has shape (3, i, j, k): T1c, FLAIR and T2, each divided by its tissue level. It is
modified in place.
"""

from functools import cache

import numpy as np
from scipy import fft, ndimage

_NOISE_SIDE_VOXELS = 128


@cache
def _generate_noise_field(sigma_voxels: float) -> np.ndarray:
    white = np.random.default_rng(round(10 * sigma_voxels)).standard_normal(
        (_NOISE_SIDE_VOXELS,) * 3
    )
    smooth = fft.ifftn(ndimage.fourier_gaussian(fft.fftn(white), sigma_voxels)).real
    return ((smooth - smooth.mean()) / smooth.std()).astype(np.float32)


def sample_noise(
    shape: tuple[int, ...], sigma_voxels: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a smooth random field of unit variance. Do not modify it: it may view a cache."""
    field = _generate_noise_field(
        min((0, 1, 1.5, 2.5, 4, 6, 9, 14), key=lambda s: abs(s - sigma_voxels))
    )
    if max(shape) > _NOISE_SIDE_VOXELS:
        return np.pad(field, [(0, max(n - _NOISE_SIDE_VOXELS, 0)) for n in shape], "wrap")[
            tuple(map(slice, shape))
        ]
    starts = [rng.integers(_NOISE_SIDE_VOXELS - n + 1) for n in shape]
    return field[tuple(slice(start, start + n) for start, n in zip(starts, shape, strict=True))]


def compute_occupancy(values: np.ndarray) -> np.ndarray:
    """Convert signed depths in a region, in voxels, to partial-volume fractions from 0 to 1."""
    return np.clip(values + 0.5, 0, 1)


def blend_signals(images: np.ndarray, fraction: np.ndarray, signals: list) -> None:
    """Interpolate each of ``images`` towards its entry in ``signals`` by ``fraction``."""
    for image, signal in zip(images, signals, strict=True):
        image += fraction * (signal - image)


def add_head(
    images: np.ndarray, brain_distance_mm: np.ndarray, spacing_mm: float, rng: np.random.Generator
) -> None:
    """Add meninges, bone and scalp to a skull-stripped brain, layered by ``brain_distance_mm``."""
    uniform, shape = rng.uniform, brain_distance_mm.shape
    fat = [uniform(1.2, 3.8), uniform(0.3, 2.5), uniform(0.5, 3)]
    bone = [uniform(0.02, 0.35)] * 3
    layers = [  # (thickness_mm, probability, signals)
        (uniform(0, 3), 0.7, [uniform(0.15, 0.6), uniform(0.05, 0.4), uniform(1.5, 3)]),  # CSF
        (uniform(0.5, 2), 0.5, [uniform(0.8, 2.4), uniform(0.3, 1.3), uniform(0.3, 1)]),  # dura
        (uniform(1, 4), 0.95, bone),
        (uniform(1, 5), 0.6, [uniform(0.4, 1) * signal for signal in fat]),  # marrow
        (uniform(1, 3), 0.8, bone),
        (uniform(1, 8), 0.4, [uniform(0.5, 1.1), uniform(0.4, 0.9), uniform(0.3, 0.7)]),  # muscle
        (uniform(2.5, 9), 1, fat),
        (uniform(1, 3), 0.6, [uniform(0.6, 1.4)] * 3),  # skin
    ]
    step_mm = 0.25
    profile = np.vstack(
        [
            np.tile(signals, (round(thickness_mm / step_mm), 1))
            for thickness_mm, probability, signals in layers
            if uniform() < probability
        ]
        + [np.full((24, 3), 0.03)]
    ).astype(np.float32)
    profile = ndimage.uniform_filter1d(profile, round(max(spacing_mm, 1) / step_mm), axis=0)
    thickness_scale = np.exp(uniform(0, 0.3) * sample_noise(shape, 10 / spacing_mm, rng))
    profile_indices = np.clip(
        brain_distance_mm * thickness_scale / step_mm, 0, len(profile) - 1
    ).astype(np.intp)
    head = profile.T.take(profile_indices, axis=1)
    if uniform() < 0.4:  # the skull base and face: a random mixture of fat, muscle and air
        patch = sample_noise(shape, uniform(2, 6) / spacing_mm, rng)
        skull_base = compute_occupancy(
            (brain_distance_mm - uniform(3, 9)) / spacing_mm
        ) * compute_occupancy(3 * sample_noise(shape, 14, rng) + uniform(0, 4))
        blend_signals(
            head,
            skull_base,
            [
                0.75 * compute_occupancy(2 * patch + 2) + f * compute_occupancy(2 * patch - 1.5) / 2
                for f in fat
            ],
        )
    head *= np.exp(uniform(0, 0.25) * sample_noise(shape, 1.5 / spacing_mm, rng))
    images += head * compute_occupancy((brain_distance_mm - uniform(0, 0.5)) / spacing_mm)


def add_vessels(
    images: np.ndarray, allowed_fraction: np.ndarray, spacing_mm: float, rng: np.random.Generator
) -> None:
    """Add enhancing vessels along the curves where two smooth random fields are both zero."""
    sigma = min(14, 14 / spacing_mm)
    field_a, field_b = (sample_noise(allowed_fraction.shape, sigma, rng) for _ in range(2))
    distance = np.sqrt(field_a * field_a + field_b * field_b) * sigma * 1.4
    radius = rng.uniform(0.5, 2.2) / spacing_mm
    tube = compute_occupancy(radius - distance) * min(1, 1.5 * radius) * allowed_fraction
    blend_signals(images[::2], tube, [rng.uniform(1.5, 3.2), 0.4])


def add_bias(
    images: np.ndarray, centre: np.ndarray, spacing_mm: float, rng: np.random.Generator
) -> None:
    """Apply a random bias field, typically 15% at 5 cm from the voxel index ``centre``."""
    for image in images:
        for axis, n in enumerate(image.shape):
            x = (np.arange(n, dtype=np.float32) - float(centre[axis])) * spacing_mm / 50
            x = 2 * np.tanh(x / 2)
            gain = np.exp(rng.normal(0, 0.09) * x + rng.normal(0, 0.03) * x * x)
            image *= gain.reshape([-1 if a == axis else 1 for a in range(3)])


def simulate_thick_slices(
    image: np.ndarray, axis: int, thickness: float, phase: float
) -> np.ndarray:
    """Average ``image`` into slices of ``thickness`` voxels and interpolate back to its grid.

    ``phase`` offsets the slices along ``axis`` by a fraction of ``thickness``.
    """
    voxels = np.arange(image.shape[axis])
    centres = np.arange(-phase * thickness, len(voxels) + thickness, thickness)
    distances = np.abs(centres[:, None] - voxels)
    slice_weights = (
        compute_occupancy(thickness / 2 - np.abs(centres.clip(0, voxels[-1])[:, None] - voxels))
        + 1e-9
    )
    matrix = np.maximum(1 - distances.T / thickness, 0) @ (
        slice_weights / slice_weights.sum(axis=1)[:, None]
    )
    return np.moveaxis(np.tensordot(matrix.astype(np.float32), image, (1, axis)), 0, axis)
