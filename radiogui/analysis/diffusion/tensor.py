"""Compute FA, MD, p, q and colour FA maps from diffusion-weighted images."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from radiogui.analysis.diffusion.masks import compute_brain_mask, compute_tissue_mask
from radiogui.analysis.diffusion.shells import MAX_B0_VALUE, average_volumes, group_shells
from radiogui.analysis.diffusion.voxelwise import find_undefined_voxels, fit_voxelwise
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.volume import DiffusionImage, Mask, SpatialImage, Volume

_NOISE_SAMPLE_VOXELS = 3000


@dataclass(frozen=True, eq=False)
class DiffusionMaps:
    """Maps on the series' grid, zero outside tissue. MD, p and q are in mm²/s.

    FA and MD are NaN where any input signal is not finite.
    """

    fa: Volume
    md: Volume
    p: Volume
    q: Volume
    b0: Volume
    brain: Mask
    colour_fa: SpatialImage  # (..., 3) from 0 to 1: red left-right, green front-back, blue up-down


def compute_diffusion_maps(
    diffusion: DiffusionImage, correct_motion: bool = True, progress: Progress = ignore_progress
) -> DiffusionMaps:
    """Compute all maps. Raises ``InputError`` if the gradients do not determine a tensor."""
    from radiogui.analysis.diffusion.motion import correct_diffusion_motion  # deferred: slow
    from radiogui.analysis.diffusion.tensor_fit import TensorFitter

    diffusion = _drop_trace_volumes(diffusion)
    fitter = TensorFitter(diffusion.b_values, diffusion.directions)  # validates the gradients
    progress(0, "Finding the brain")
    shells = group_shells(diffusion.b_values)
    b0 = average_volumes(diffusion, shells[0])
    brain = compute_brain_mask(b0, average_volumes(diffusion, shells[-1]))
    tissue = Mask(compute_tissue_mask(b0).data | brain.data, b0.grid)
    undefined = find_undefined_voxels(diffusion)
    if correct_motion:
        diffusion = correct_diffusion_motion(
            diffusion, brain, tissue, scale_progress(progress, 0.05, 0.9)
        )
        b0 = average_volumes(diffusion, shells[0])
    sample = np.argwhere(brain.data)[:: 1 + brain.voxel_count // _NOISE_SAMPLE_VOXELS]
    power = fitter.estimate_weight_power(diffusion.data[*sample.T].T)
    fa, md, colour_fa = fit_tensor_maps(diffusion, tissue, scale_progress(progress, 0.9, 1), power)
    fa.data[undefined] = md.data[undefined] = np.nan
    return DiffusionMaps(fa, md, *compute_p_and_q(md, fa), b0, brain, colour_fa)


def fit_tensor_maps(
    diffusion: DiffusionImage,
    mask: Mask,
    progress: Progress = ignore_progress,
    weight_power: float = 2,
) -> tuple[Volume, Volume, SpatialImage]:
    """Fit the tensor inside ``mask`` and return FA, MD and colour FA."""
    from radiogui.analysis.diffusion.tensor_fit import TensorFitter

    fitter, grid = TensorFitter(diffusion.b_values, diffusion.directions), diffusion.grid
    fit = partial(fitter.fit_maps, weight_power=weight_power)
    data = fit_voxelwise(diffusion, mask, fit, 5, progress)
    return Volume(data[..., 0], grid), Volume(data[..., 1], grid), SpatialImage(data[..., 2:], grid)


def compute_p_and_q(md: Volume, fa: Volume) -> tuple[Volume, Volume]:
    """Compute the isotropic (p) and anisotropic (q) magnitudes on the grid of ``md``.

    See Peña et al., Br J Radiol 2006;79:101. Negative MD is clipped to 0, and FA above 1 to 1.
    """
    anisotropy = np.clip(np.nan_to_num(resample_volume(fa, md.grid).data), 0, 1)
    p = np.maximum(np.nan_to_num(md.data, posinf=0), 0) * np.float32(np.sqrt(3))
    return Volume(p, md.grid), Volume(p * anisotropy / np.sqrt(1.5 - anisotropy**2), md.grid)


def _drop_trace_volumes(diffusion: DiffusionImage) -> DiffusionImage:
    """Drop the isotropic volumes that some scanners append, with a b-value but no direction."""
    keep = (diffusion.b_values <= MAX_B0_VALUE) | diffusion.directions.any(axis=1)
    if keep.all():
        return diffusion
    b_values, directions = diffusion.b_values[keep], diffusion.directions[keep]
    return DiffusionImage(diffusion.data[..., keep], diffusion.grid, b_values, directions)
