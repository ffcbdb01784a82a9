"""Compute Zhang's 10,320 textures per image: 43 under each of 240 preprocessing variants."""

from collections.abc import Collection
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pywt

from radiogui.analysis.features.quantisation import Quantiser
from radiogui.analysis.features.region import require_non_constant
from radiogui.analysis.features.texture_matrices import RoiVoxelIndex
from radiogui.analysis.features.vallieres import compute_global_textures, compute_matrix_textures
from radiogui.analysis.methods.fusion.isotropic import resample_cubic, resample_nearest
from radiogui.core.errors import RoiError

RATIOS = (1 / 2, 2 / 3, 1, 3 / 2, 2)
SCALES_MM = (0, 1, 2, 3, 4, 5)  # 0 is the image's own pixel size
QUANTISERS = ("equal", "lloyd")
LEVEL_COUNTS = (8, 16, 32, 64)
_COLLEWET_SDS = 3  # Collewet et al., Magn Reson Imaging 2004;22:81


class TextureVariant(NamedTuple):
    ratio: float
    scale_mm: int
    quantiser: str
    level_count: int

    @property
    def name(self) -> str:
        scale = self.scale_mm or "px"
        return f"r{round(100 * self.ratio):03}_s{scale}_{self.quantiser}_{self.level_count}"


VARIANTS = tuple(
    TextureVariant(*fields) for fields in product(RATIOS, SCALES_MM, QUANTISERS, LEVEL_COUNTS)
)


class TextureExtractor:
    """One image cropped to the ROI, with intensity outliers removed from the mask."""

    def __init__(self, pixels: np.ndarray, mask: np.ndarray, spacing_mm: np.ndarray, label: str):
        values = pixels[mask].astype(float)
        mean, sd = values.mean(), values.std(ddof=1)
        self._mask = mask & (np.abs(pixels - mean) <= _COLLEWET_SDS * sd)
        require_non_constant(pixels[self._mask], label)
        self._pixels, self._spacing_mm = pixels.astype(float), spacing_mm

    @cached_property
    def _outer_bands(self) -> np.ndarray:
        """The image reconstructed from the LLL and HHH bands of its sym8 transform."""
        bands = pywt.dwtn(self._pixels, "sym8", "symmetric")
        image = pywt.idwtn({name: bands[name] for name in ("aaa", "ddd")}, "sym8", "symmetric")
        return image[tuple(slice(n) for n in self._pixels.shape)]

    def compute_textures(
        self, scale_mm: float, variants: Collection[TextureVariant]
    ) -> dict[TextureVariant, list[float]]:
        """Compute the 43 textures of each of ``variants``, on voxels of ``scale_mm``.

        Filtering and resampling are linear, so two resampled images suffice for all five ratios.
        """
        mask = resample_nearest(self._mask, self._spacing_mm, scale_mm)
        if not mask.any():
            raise RoiError(f"The ROI is too thin to be seen in voxels of {scale_mm:g} mm.")
        voxel_index = RoiVoxelIndex(mask)
        all_bands = resample_cubic(self._pixels, self._spacing_mm, scale_mm)[mask]
        ratios = {variant.ratio for variant in variants}
        if ratios != {1}:
            outer = resample_cubic(self._outer_bands, self._spacing_mm, scale_mm)[mask]
        by_variant = {}
        for ratio in ratios:
            # The factor 4 / (3R + 1), common to all bands, does not affect quantisation.
            values = all_bands if ratio == 1 else ratio * all_bands + (1 - ratio) * outer
            quantiser, global_values = Quantiser(values), compute_global_textures(values)
            textures: dict[tuple[str, int], list[float]] = {}
            for variant in (candidate for candidate in variants if candidate.ratio == ratio):
                key = algorithm, count = variant.quantiser, variant.level_count
                if key not in textures:
                    levels = (
                        quantiser.quantise_equal(count)
                        if algorithm == "equal"
                        else quantiser.quantise_lloyd(count)
                    )
                    textures[key] = [
                        *global_values,
                        *compute_matrix_textures(voxel_index, levels, count).values(),
                    ]
                by_variant[variant] = textures[key]
        return by_variant
