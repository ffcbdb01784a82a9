"""Compute the maps of a raw DSC series, as in Welker et al., AJNR 2015;36:E41."""

import numpy as np

from radiogui.analysis.diffusion.masks import compute_brain_mask
from radiogui.analysis.perfusion.bolus import find_bolus
from radiogui.analysis.perfusion.leakage import compute_cbv, compute_reference_curve, fit_first_pass
from radiogui.analysis.perfusion.motion import estimate_motion, sample_brain
from radiogui.analysis.perfusion.smoothing import smooth_map
from radiogui.core.grid import transform_points
from radiogui.core.perfusion import MIN_VOLUME_COUNT, Bolus, DscAnalysis, PerfusionError
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.volume import Mask, Volume

_MIN_BRAIN_ML = 20
_MIN_SLICE_COUNT = 5  # for motion to be estimated
_CROP_MARGIN_MM = 12
_MAX_DISPLACEMENT_MM = 10
_MIN_BASELINE_FRACTION = 0.3  # of the brain's median; blood products and air cause lower signal
_RESIDUAL_SMOOTHING_MM = (2, 2, 0)  # within the slice
_MIN_RELATIVE_SIGNAL = 0.02  # keeps the logarithm finite
_MIN_RECOVERY_DROP = 0.02  # without a bolus in the voxel, its signal recovery is undefined


def analyse_dsc(
    series: Volume,
    volume_interval_s: float = 0,
    progress: Progress = ignore_progress,
    correct_motion: bool = True,
) -> DscAnalysis:
    """Correct ``series`` (i, j, k, volume) for motion and leakage, and compute its maps.

    ``volume_interval_s`` is 0 if unknown. The echo time is not needed, since it cancels in rCBV.
    Raises `PerfusionError` if there is no brain, no usable bolus, or too much motion.
    """
    volume_count = series.data.shape[3] if series.data.ndim == 4 else 1
    if volume_count < MIN_VOLUME_COUNT:
        raise PerfusionError(
            f"DSC perfusion needs at least {MIN_VOLUME_COUNT} volumes; "
            f"this series has {volume_count}."
        )
    brain = _segment_brain(series)
    box = series.grid.compute_bounding_box(brain.crop_to_content().grid.corners, _CROP_MARGIN_MM)
    series, brain = series.crop(box), brain.crop(box)

    transforms = [np.eye(4)] * volume_count
    if correct_motion and min(series.grid.shape) >= _MIN_SLICE_COUNT:
        transforms = estimate_motion(series, brain, scale_progress(progress, 0, 0.5))
    points = brain.sample_points(500)
    displacement_mm = max(
        float(np.linalg.norm(transform_points(matrix, points) - points, axis=1).mean())
        for matrix in transforms
    )
    signals = sample_brain(series, brain, transforms, scale_progress(progress, 0.5, 0.9))
    bolus = find_bolus(signals.mean(axis=1, dtype=float), volume_interval_s)
    if displacement_mm > _MAX_DISPLACEMENT_MM:
        raise PerfusionError(
            f"The head moved by {displacement_mm:.0f} mm during the DSC series; "
            f"at most {_MAX_DISPLACEMENT_MM} mm can be corrected."
        )

    baseline = signals[bolus.steady_state_index : bolus.arrival_index].mean(axis=0)
    valid = baseline > _MIN_BASELINE_FRACTION * np.median(baseline)
    valid &= _find_covered_voxels(brain, transforms)
    signals = signals.compress(valid, axis=1)
    signals /= baseline[valid]
    np.maximum(signals, _MIN_RELATIVE_SIGNAL, out=signals)
    curves = np.log(signals)
    curves *= -1
    reference = compute_reference_curve(curves, bolus)
    first_pass = fit_first_pass(curves, reference, bolus, displacement_mm > 0)

    voxel_indices = np.flatnonzero(brain.data.T)[valid]

    def build_map(values: np.ndarray) -> Volume:
        data = np.full((*values.shape[:-1], brain.data.size), np.nan, np.float32)
        data[..., voxel_indices] = values
        return Volume(data.reshape(*values.shape[:-1], *brain.grid.shape[::-1]).T, brain.grid)

    # Only the part of CBV that depends on the curve's shape is smoothed, so edges stay sharp.
    residual = build_map(compute_cbv(curves, reference, bolus) - first_pass)
    smoothed = smooth_map(residual, np.isfinite(residual.data), _RESIDUAL_SMOOTHING_MM)
    return DscAnalysis(
        Volume(build_map(first_pass).data + smoothed, brain.grid),
        build_map(compute_recovery_percent(signals, bolus)),
        build_map(signals),
        bolus,
        displacement_mm,
        volume_interval_s,
    )


def compute_recovery_percent(signals: np.ndarray, bolus: Bolus) -> np.ndarray:
    """Return (S_post - S_min) / (S0 - S_min) in percent; NaN where the signal does not fall.

    ``signals`` (volume, ...) are relative to the baseline S0, and not corrected for leakage.
    """
    reach = int(np.ceil(bolus.width_volumes))
    minimum = signals[bolus.arrival_index : bolus.peak_index + reach + 1].min(axis=0)
    drop = np.where(1 - minimum >= _MIN_RECOVERY_DROP, 1 - minimum, np.nan)
    return 100 * (signals[bolus.recovery_index :].mean(axis=0) - minimum) / drop


def _segment_brain(series: Volume) -> Mask:
    first = Volume(np.nan_to_num(series.data[..., 0], posinf=0, neginf=0), series.grid)
    brain = compute_brain_mask(first, first) if first.data.max() > 0 else None
    if brain is None or brain.volume_ml < _MIN_BRAIN_ML:
        raise PerfusionError("The first volume of the DSC series shows no brain.")
    return brain


def _find_covered_voxels(brain: Mask, transforms: list[np.ndarray]) -> np.ndarray:
    """Flag the voxels of ``brain.data.T`` that stay within the slab in every volume."""
    grid = brain.grid
    indices = np.argwhere(brain.data.T)[:, ::-1].astype(np.float32)
    rows = np.array([(grid.inverse @ matrix @ grid.affine)[2] for matrix in transforms], np.float32)
    half_depth = (grid.shape[2] - 1) / 2
    covered = np.ones(len(indices), bool)
    reach = np.abs(np.c_[grid.to_index(grid.corners), np.ones(8)] @ (rows - rows[0]).T).max()
    near_edge = np.abs(indices[:, 2] - half_depth) > half_depth - reach
    slice_positions = indices[near_edge] @ rows[:, :3].T + rows[:, 3]
    covered[near_edge] = np.abs(slice_positions - half_depth).max(axis=1) <= half_depth + 0.5
    return covered
