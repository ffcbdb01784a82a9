"""Simulate MR images of a scene, with thick slices, coil shading and noise."""

from functools import cached_property

import numpy as np

from radiogui.analysis.imaging.resample import average_blocks, compute_occupancy
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.phantom.dsc import Compartment, DscProtocol, simulate_dsc
from radiogui.phantom.fields import build_axes, generate_noise
from radiogui.phantom.lesions import LesionScene

_GOLDEN_RATIO = (1 + 5**0.5) / 2
# Six axes of an icosahedron, and six of its dual that lie between them.
_VERTICES = [np.roll((0, s, _GOLDEN_RATIO), n) for s in (1, -1) for n in range(3)]
_VERTICES += [np.roll((s / _GOLDEN_RATIO, 0, _GOLDEN_RATIO), n) for s in (1, -1) for n in range(3)]
DIRECTIONS = np.array(_VERTICES) / np.linalg.norm(_VERTICES, axis=1, keepdims=True)

_THICK_BLOCK, _EPI_BLOCK = (1, 1, 4), (2, 2, 4)  # series voxel size, in body voxels
_NOISE_SD = {Role.T1C: 13, Role.T1: 11, Role.T2: 12, Role.FLAIR: 13}
_DIFFUSION_NOISE_SD = 7
_MIN_B0_SIGNAL = 70  # below this b = 0 signal the scanner leaves its maps at zero


class ScannerSimulator:
    """Simulate the images of one visit deterministically, in the body's frame."""

    def __init__(self, scene: LesionScene, *seed: int) -> None:
        self._scene, self._seed = scene, seed
        self.b_value = 1000.0 if scene.body.is_head else 500.0

    def simulate_volume(self, role: Role) -> Volume:
        """Simulate any ``role`` except DTI, in physical units."""
        rng = self._create_rng(role)
        if role in _NOISE_SD:
            image = self._render_downsampled(
                role.value, (1, 1, 1) if role is Role.T1C else _THICK_BLOCK
            )
            shading = 1 + 0.02 * generate_noise(build_axes(image.grid), 90, *self._seed)
            return Volume(_add_rician_noise(image.data * shading, _NOISE_SD[role], rng), image.grid)
        b0, grid = self._b0.data, self._b0.grid
        if role is Role.DSC:
            rcbv = self._render_downsampled("rcbv", _EPI_BLOCK).data
            enhancing = compute_occupancy(self._scene.compute_rois()[RoiKind.ENHANCING], grid).data
            tissue = Compartment(rcbv, leakage=-1.5 * enhancing)
            return simulate_dsc(self._b0, [tissue], DscProtocol(40, arrival_s=15), rng)
        if role is Role.DWI:
            weighted = b0 * np.exp(-self.b_value * self._adc)
            return Volume(_add_rician_noise(weighted, _DIFFUSION_NOISE_SD, rng), grid)
        if role is Role.ADC:
            values, noise_sd = self._adc, 3e-5
        elif role is Role.FA:
            values, noise_sd = self._fa, 0.025
        else:
            values, noise_sd = self._render_downsampled("rcbv", _EPI_BLOCK).data, 0.15
        values = np.abs(values + noise_sd * rng.standard_normal(grid.shape, np.float32))
        return Volume(values * (b0 > _MIN_B0_SIGNAL), grid)

    def simulate_diffusion(self) -> DiffusionImage:
        """Simulate one b = 0 volume and twelve directions from a cylindrical tensor per voxel."""
        b0, grid, rng = self._b0.data, self._b0.grid, self._create_rng(Role.DTI)
        # The axial minus the radial eigenvalue of a tensor with this MD and FA.
        excess = 3 * self._adc * self._fa / np.sqrt(3 - 2 * self._fa**2)
        fibres = compute_fibre_directions(grid)
        signals = [b0] + [
            b0 * np.exp(-self.b_value * (self._adc + excess * ((fibres @ direction) ** 2 - 1 / 3)))
            for direction in DIRECTIONS.astype(np.float32)
        ]
        data = np.stack([_add_rician_noise(signal, _DIFFUSION_NOISE_SD, rng) for signal in signals])
        b_values = np.array([0] + [self.b_value] * len(DIRECTIONS))
        directions = np.vstack([np.zeros(3), DIRECTIONS])
        return DiffusionImage(np.moveaxis(data, 0, -1), grid, b_values, directions)

    @cached_property
    def _b0(self) -> Volume:
        return self._render_downsampled("b0", _EPI_BLOCK)

    @cached_property
    def _adc(self) -> np.ndarray:
        return self._render_downsampled("adc", _EPI_BLOCK).data

    @cached_property
    def _fa(self) -> np.ndarray:
        fa = self._render_downsampled("fa", _EPI_BLOCK)
        x, y, z = build_axes(fa.grid)
        # Deep tracts are more coherent than the fibres under the cortex.
        deep = np.exp(-((x / 36) ** 2) - ((y - 18) / 60) ** 2 - ((z - 10) / 45) ** 2)
        return np.minimum(fa.data * (1 + 1.8 * deep * np.maximum(fa.data - 0.2, 0) / 0.7), 0.9)

    def _create_rng(self, role: Role) -> np.random.Generator:
        return np.random.default_rng([*self._seed, list(Role).index(role)])

    def _render_downsampled(self, quantity: str, block: tuple[int, int, int]) -> Volume:
        values, grid = self._scene.render_quantity(quantity), self._scene.body.grid
        if grid.spacing_mm[0] > 1.5:  # a coarse body, whose slices would otherwise be 7 mm
            block = (block[0] // 2 or 1, block[1] // 2 or 1, block[2] // 2 or 1)
        return average_blocks(Volume(values, grid), np.array(block))


def compute_fibre_directions(grid: Grid) -> np.ndarray:
    """Return unit vectors (i, j, k, 3): callosal along x, central along z, others along y."""
    x, y, z = build_axes(grid)
    lateral = 6 * np.exp(-((x / 12) ** 2)) * (z > -8) + np.exp(-(((np.abs(x) - 60) / 14) ** 2))
    vertical = 1.6 * np.exp(-(((y - 18) / 28) ** 2) - (x / 32) ** 4)
    fibres = np.stack(np.broadcast_arrays(lateral, np.float32(0.5), vertical), axis=-1)
    return fibres / np.linalg.norm(fibres, axis=-1, keepdims=True)


def _add_rician_noise(signal: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Approximate Rician noise with one draw per voxel, plus the other channel's mean power."""
    noisy = rng.standard_normal(signal.shape, np.float32)
    noisy *= sigma
    noisy += signal
    noisy *= noisy
    noisy += sigma**2
    return np.sqrt(noisy, out=noisy)
