"""Run the segmenter on small windows of isotropic voxels around a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage, special

from radiogui.analysis.imaging.resample import average_blocks, reorient_to_lps, resample_volume
from radiogui.analysis.segmentation.network_input import (
    SEQUENCES,
    Segmenter,
    encode_input,
    estimate_tissue_level,
)
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume

MIN_SPACING_MM, MAX_SPACING_MM = 0.6, 2.8
_MARGIN_VOXELS = 5
_WINDOW_SIZE_RANGE = (32, 64)  # as in training


@dataclass(frozen=True, eq=False)
class WindowPrediction:
    """The segmenter's input images and output for one window."""

    grid: Grid
    images: np.ndarray  # (3, i, j, k), as passed to `encode_input`
    log_odds: np.ndarray  # (2, i, j, k): the seeded region, and the whole lesion

    @property
    def spacing_mm(self) -> float:
        return float(self.grid.spacing_mm[0])


class WindowPredictor:
    """Predict windows of one visit for one seed, whose ``ends`` (2, 3) are equal for a click."""

    def __init__(
        self, volumes: Mapping[Role, Volume], ends: np.ndarray, segmenter: Segmenter, cavity: bool
    ) -> None:
        self.ends, self._segmenter, self._cavity = ends, segmenter, cavity
        centre = ends.mean(axis=0)
        originals = volumes
        # The prediction must not depend on the order in which a file stores its voxels.
        volumes = {role: reorient_to_lps(volume) for role, volume in originals.items()}
        levels = {
            role: estimate_tissue_level(volumes[role], centre)
            for role in SEQUENCES
            if role in volumes and volumes[role].grid.contains(centre)
        }
        self._sources = {role: (volumes[role], level) for role, level in levels.items() if level}
        primary = next(role for role in SEQUENCES if role in volumes)
        if primary not in self._sources:
            raise RoiError(f"There is no tissue on the {primary.label} at that point.")
        self.grid = originals[primary].grid
        left, _, right = np.linalg.svd(volumes[primary].grid.direction)
        self._axes = left @ right  # orthogonalised, in case the slices are sheared

    @property
    def has_t2_or_flair(self) -> bool:
        return bool(self._sources.keys() - {Role.T1C})

    def fit_window(
        self, points: np.ndarray, voxels_across: int, min_spacing_mm: float = MIN_SPACING_MM
    ) -> Grid:
        """Return a window in which ``points`` span about ``voxels_across``, with a margin."""
        projected = points @ self._axes
        low, high = projected.min(axis=0), projected.max(axis=0)
        spacing_mm = np.clip((high - low).max() / voxels_across, min_spacing_mm, MAX_SPACING_MM)
        shape = np.clip(
            8 * np.ceil(((high - low) / spacing_mm + 2 * _MARGIN_VOXELS) / 8), *_WINDOW_SIZE_RANGE
        )
        affine = np.eye(4)
        affine[:3, :3] = self._axes * spacing_mm
        affine[:3, 3] = self._axes @ ((low + high) / 2 - spacing_mm * (shape - 1) / 2)
        return Grid(tuple(shape), affine)

    def build_cube(self, side_mm: float) -> np.ndarray:
        """Return the corners of a cube of ``side_mm`` centred on the seed."""
        corners = np.array(list(product([-side_mm / 2, side_mm / 2], repeat=3)))
        return self.ends.mean(axis=0) + corners @ self._axes.T

    def predict_window(self, window: Grid) -> WindowPrediction:
        images = np.full((len(SEQUENCES), *window.shape), np.nan, np.float32)
        for role, (volume, level) in self._sources.items():
            fill_value = 0 if role is Role.T1C else np.nan
            images[SEQUENCES.index(role)] = sample_window(volume, window, fill_value) / level
        return WindowPrediction(
            window, images, self._segmenter(self._encode_channels(window, images))
        )

    def average_with_flipped(self, prediction: WindowPrediction) -> WindowPrediction:
        """Average ``prediction`` with that of the flipped input (test-time augmentation)."""
        mirror = np.s_[:, ::-1, ::-1, ::-1]
        flipped = self._segmenter(
            self._encode_channels(prediction.grid, prediction.images)[mirror]
        )[mirror]
        return replace(prediction, log_odds=(prediction.log_odds + flipped) / 2)

    def _encode_channels(self, window: Grid, images: np.ndarray) -> np.ndarray:
        return encode_input(
            images, float(window.spacing_mm[0]), window.to_index(self.ends), self._cavity
        )


def resample_prediction(
    prediction: WindowPrediction, log_odds: np.ndarray, region: np.ndarray, grid: Grid
) -> Mask:
    """Resample ``region`` onto ``grid``, using ``log_odds`` for sub-voxel boundary positions."""
    if not region.any():
        return Mask(np.zeros((0, 0, 0), bool), Grid((0, 0, 0), grid.affine))
    probability = special.expit(log_odds)
    probability = np.where(
        region, np.maximum(probability, 0.5), np.where(probability > 0.5, 0, probability)
    )
    # Model the partial-volume averaging of thick slices.
    spans = np.abs(prediction.grid.inverse @ grid.affine)[:3, :3].max(axis=1)
    excess = np.sqrt(np.maximum(spans**2 - 1, 0) / 12)
    probability = ndimage.gaussian_filter(probability, excess)
    subgrid = grid.crop(
        grid.compute_bounding_box(
            Mask(region, prediction.grid).crop_to_content().grid.corners, prediction.spacing_mm
        )
    )
    resampled = resample_volume(Volume(probability, prediction.grid), subgrid).data
    return Mask(resampled > resampled.max(initial=1e-3) / 2, subgrid).crop_to_content()


def sample_window(volume: Volume, window: Grid, fill_value: float) -> np.ndarray:
    """Resample onto ``window``, block-averaging first so that a thin rim is not aliased."""
    cropped = volume.crop(volume.grid.compute_bounding_box(window.corners, 2))
    if not cropped.data.size:
        return np.full(window.shape, fill_value, np.float32)
    blocks = np.clip(window.spacing_mm[0] / cropped.grid.spacing_mm + 0.1, 1, cropped.grid.shape)
    means = average_blocks(cropped, blocks.astype(int))
    np.nan_to_num(means.data, copy=False, posinf=0, neginf=0)
    return resample_volume(means, window, fill_value=fill_value).data
