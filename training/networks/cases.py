"""Prepared cases in device memory, and the simulated head that is built from them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.networks.dataset import HEAD_SHAPE, MAX_INTENSITY

T1C, FLAIR, T2, T1, WHOLE, CORE, ENHANCING, CAVITY, BRAIN = range(9)
IMAGES, REGIONS = slice(T1C, WHOLE), slice(WHOLE, BRAIN)
HEAD_CENTRE = (np.array(HEAD_SHAPE) - 1) / 2


class Case:
    """One file of `dataset.write_case`."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self.name = path.stem
        with np.load(path) as arrays:
            images = arrays["images"]
            self.available = images[:, ::8, ::8, ::8].any(axis=(1, 2, 3))
            self.images = torch.from_numpy(images).to(device)
            self.labels = torch.from_numpy(arrays["labels"]).to(device)
            self.distance_mm = torch.from_numpy(arrays["distance_mm"]).to(device).float()
            self.normal_points = arrays["normal_points"]
            self.normal_depths_mm = arrays["normal_depths_mm"]
            self.lesion_box = arrays["lesion_box"]
            self.has_core = bool(arrays["has_core"])
            self.enhancing_fraction = float(arrays["enhancing_fraction"])
        self.has_skull = self.labels.shape == HEAD_SHAPE
        self.offset = (np.array(HEAD_SHAPE) - self.labels.shape) // 2


def dequantise(images: Tensor) -> Tensor:
    return images.float().square_().mul_(MAX_INTENSITY / 255**2)


@dataclass(frozen=True)
class Lesion:
    """The position of one lesion in voxel indices. `region` is the channel that defines it."""

    centre: np.ndarray
    diameter_mm: float
    region: int = CORE


@dataclass
class Head:
    """A simulated head at 1 mm: four images, then the fraction of each voxel in five regions."""

    channels: Tensor
    distance_mm: Tensor
    available: np.ndarray
    normal_points: np.ndarray
    normal_depths_mm: np.ndarray
    lesions: list[Lesion] = field(default_factory=list)

    def get_block(self, centre: np.ndarray, radius_mm: float) -> tuple[Tensor, Tensor, np.ndarray]:
        """Return views of `channels` and `distance_mm` round `centre`, and the views' centre."""
        low = np.maximum(centre - radius_mm, 0).astype(int)
        high = np.minimum(centre + radius_mm + 2, HEAD_SHAPE).astype(int)
        box = tuple(map(slice, low.tolist(), high.tolist()))
        return self.channels[:, *box], self.distance_mm[box], (low + high - 1) / 2
