"""Tensor operations shared by the simulations. None synchronises with the GPU."""

from functools import cache, lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

Shape = tuple[int, ...]

_NOISE_SIGMAS = (0.7, 1, 1.5, 2.2, 3.2, 4.5, 6.5, 9, 13, 20)
_NOISE_SIDE = 160


class RandomSource:
    """Draw scalars on the host, and random fields on `device`."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.generator, self.device = np.random.default_rng(seed), device
        self.uniform, self.normal = self.generator.uniform, self.generator.normal
        self.integers = self.generator.integers

    def draw_boolean(self, probability: float) -> bool:
        return self.generator.random() < probability

    def draw_log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def draw_item(self, items):
        return items[self.integers(len(items))]

    def draw_direction(self) -> np.ndarray:
        vector = self.normal(size=3)
        return vector / np.linalg.norm(vector)

    def draw_rotation(self) -> np.ndarray:
        """Return a uniformly distributed orthogonal matrix, which may include a reflection."""
        q, r = np.linalg.qr(self.normal(size=(3, 3)))
        return q * np.sign(np.diag(r))

    def draw_noise(self, shape: Shape, sigma_voxels: float) -> Tensor:
        """Return a read-only Gaussian field of unit variance, at most 240 voxels a side."""
        sigma = min(_NOISE_SIGMAS, key=lambda candidate: abs(np.log(candidate / sigma_voxels)))
        table = _build_noise_table(sigma, self.device)
        starts = self.integers(np.subtract(table.shape, shape) + 1).tolist()
        return table[tuple(slice(i, i + n) for i, n in zip(starts, shape, strict=True))]

    def to_tensor(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.device, non_blocking=True)

    def to_channels(self, values: ArrayLike) -> Tensor:
        """Return one value per channel, shaped to broadcast over (channel, i, j, k)."""
        return self.to_tensor(values).view(-1, 1, 1, 1)


@cache
def _build_noise_table(sigma_voxels: float, device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(round(10 * sigma_voxels))
    white = torch.randn((_NOISE_SIDE,) * 3, generator=generator).to(device)
    gain = torch.exp(
        -2 * (np.pi * sigma_voxels * torch.fft.fftfreq(_NOISE_SIDE, device=device)) ** 2
    )
    spectrum = torch.fft.rfftn(white) * gain[:, None, None] * gain[:, None]
    smooth = torch.fft.irfftn(spectrum * gain[: _NOISE_SIDE // 2 + 1])
    return ((smooth - smooth.mean()) / smooth.std()).repeat(2, 2, 2)[:272, :320, :272].contiguous()


def to_fraction(depth: Tensor, width: float = 1) -> Tensor:
    """Return the partial volume of a region, from the signed depth within it."""
    return functional.hardsigmoid(depth * (6 / width))


@lru_cache(maxsize=8)
def build_indices(shape: Shape, device: torch.device) -> Tensor:
    """Return the voxel indices (i, j, k, 3) relative to the array's centre."""
    axes = [torch.arange(n, device=device) - (n - 1) / 2 for n in shape]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)


def transform_indices(indices: Tensor, matrix: Tensor, offset: Tensor) -> Tensor:
    """Return `matrix @ index + offset` for `indices` (..., 3)."""
    result = torch.addcmul(offset, indices[..., :1], matrix[:, 0])
    return result.addcmul_(indices[..., 1:2], matrix[:, 1]).addcmul_(indices[..., 2:], matrix[:, 2])


def sample(channels: Tensor, positions: Tensor, padding: str = "zeros") -> Tensor:
    """Interpolate (channel, i, j, k) at `positions` (..., 3), as (k, j, i) from -1 to 1."""
    return functional.grid_sample(channels[None], positions[None], "bilinear", padding, False)[0]


def resize(channels: Tensor, shape: Shape) -> Tensor:
    return functional.interpolate(channels[None], shape, mode="trilinear")[0]


def blur(channels: Tensor, size: int = 3) -> Tensor:
    """Apply a box filter of odd `size` to (channel, i, j, k)."""
    return functional.avg_pool3d(channels, size, 1, size // 2, count_include_pad=False)
