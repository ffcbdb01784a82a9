"""Compute Zhang's deep features: pretrained network outputs on the largest slice."""

from collections.abc import Collection, Mapping

import numpy as np

from radiogui.analysis.methods.interface import Network
from radiogui.core.records import Role
from radiogui.core.volume import Mask


def compute_deep_features(
    images: Mapping[Role, np.ndarray],
    roi: Mask,
    networks: Mapping[str, Network],
    required_features: Collection[str] | None = None,
) -> dict[str, float]:
    """Compute features named like ``t1c.inception_0017``.

    ``images`` must be on the grid of ``roi``, which is cropped and in axial order.
    """
    prefixes = (
        None
        if required_features is None
        else {name.rpartition("_")[0] for name in required_features}
    )
    features: dict[str, float] = {}
    for name, network in networks.items():
        for role, pixels in images.items():
            prefix = f"{role.value}.{name}"
            if prefixes is None or prefix in prefixes:
                values = network(build_rgb_slab(pixels, roi.data)[None])[0].tolist()
                features |= {f"{prefix}_{n:04}": value for n, value in enumerate(values)}
    return features


def build_rgb_slab(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Stack the largest axial slice (green) with those below (red) and above (blue).

    The result is (3, row, column), in radiological orientation, scaled from 0 to 1.
    """
    largest = np.argmax(mask.sum(axis=(0, 1)))
    slab = pixels.take(largest + np.arange(-1, 2), axis=2, mode="clip").T
    return np.ascontiguousarray((slab - slab.min()) / (np.ptp(slab) or 1), np.float32)
