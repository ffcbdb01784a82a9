"""Read the expert-labelled tumours and simulate a reader's strokes and clicks on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from radiogui.analysis.segmentation.network_input import SEQUENCES
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume

_NECROSIS, _ENHANCING = 1, 4  # BraTS labels


@dataclass(frozen=True)
class Tumour:
    """A skull-stripped scan and its masks, all on one grid of 1 mm voxels."""

    name: str
    volumes: dict[Role, Volume]
    core: Mask
    whole: Mask
    enhancing: Mask | None


def read_tumour(directory: Path) -> Tumour:
    """Read a patient's sequences and either BraTS labels or core and whole-lesion masks."""
    files = {role: directory / f"{role}.nii.gz" for role in SEQUENCES}
    volumes = {role: read_volume(file) for role, file in files.items() if file.exists()}
    grid = volumes[Role.T1C].grid
    if not (directory / "seg.nii.gz").exists():
        core, whole = (read_volume(directory / f"{n}.nii.gz").data > 0 for n in ("core", "whole"))
        return Tumour(directory.name, volumes, Mask(core, grid), Mask(whole | core, grid), None)
    labels = read_volume(directory / "seg.nii.gz").data
    regions = (labels == _NECROSIS) | (labels == _ENHANCING), labels > 0, labels == _ENHANCING
    return Tumour(directory.name, volumes, *(Mask(region, grid) for region in regions))


def compute_brain_distance_mm(t1c: np.ndarray) -> np.ndarray:
    """Return the signed distance from a skull-stripped brain's surface, positive outside.

    ``t1c`` has 1 mm voxels; the distance is computed at 2 mm and interpolated.
    """
    brain = ndimage.binary_fill_holes(t1c[::2, ::2, ::2] > 0)
    outside, inside = (ndimage.distance_transform_edt(region) for region in (~brain, brain))
    coarse = np.where(brain, 1 - 2 * inside, 2 * outside - 1).astype(np.float32)
    return ndimage.affine_transform(coarse, [0.5] * 3, 0, t1c.shape, order=1, mode="nearest")


def find_largest_component(region: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(region)
    return labels == 1 + np.bincount(labels.ravel())[1:].argmax()


def compute_stroke_endpoints(
    region: np.ndarray, axis: int, rng: np.random.Generator | None
) -> np.ndarray:
    """Return the endpoints (2, 3), in voxels, of a stroke on a slice perpendicular to ``axis``.

    If ``rng`` is None, the stroke is the longest diameter of the largest slice. Otherwise the slice
    is sampled with a bias towards large areas, 40% of strokes have a random direction, and the
    endpoints have Gaussian error of about 6% of the stroke's length.
    """
    areas = region.sum(axis=tuple({0, 1, 2} - {axis})).astype(float)
    slice_index = (
        areas.argmax() if rng is None else rng.choice(len(areas), p=areas**6 / (areas**6).sum())
    )
    points = np.argwhere(find_largest_component(region.take(slice_index, axis)))
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    directions = np.array([np.cos(angles), np.sin(angles)])
    projections = points @ directions
    angle_index = np.ptp(projections, axis=0).argmax()
    if rng is not None and rng.random() < 0.4:
        angle_index = rng.integers(len(angles))
        offsets = np.abs((points - points.mean(axis=0)) @ directions[:, (angle_index + 18) % 36])
        points = points[offsets <= offsets.min() + 1]
    positions = points @ directions[:, angle_index]
    endpoints = points[[positions.argmin(), positions.argmax()]] + np.outer(
        [-0.3, 0.3], directions[:, angle_index]
    )
    if rng is not None:
        endpoints += rng.normal(
            0, rng.uniform(0, 0.12) * np.linalg.norm(endpoints[1] - endpoints[0]), (2, 2)
        )
    return np.insert(endpoints, axis, slice_index, axis=1)


def sample_click_voxels(region: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample voxel indices (count, 3) in ``region``, with probability increasing with depth."""
    depth = ndimage.distance_transform_edt(region)[region] ** 1.5
    return rng.choice(np.argwhere(region), count, p=depth / depth.sum()).astype(float)
