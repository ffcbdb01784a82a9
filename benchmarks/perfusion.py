"""Time raw DSC to corrected rCBV, beside the same steps in NumPy with SimpleITK for motion."""

import numpy as np
import SimpleITK as sitk

from benchmarks.timing import BenchmarkResult, make_timed, time_interleaved
from radiogui.analysis.imaging.resample import compute_occupancy, resample_volume
from radiogui.analysis.perfusion.dsc import analyse_dsc
from radiogui.analysis.perfusion.white_matter import normalise_cbv, select_white_matter
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Volume
from radiogui.io.template import load_template
from radiogui.phantom.bodies import TEMPLATE_TO_HEAD, build_head
from radiogui.phantom.dsc import Compartment, DscProtocol, simulate_dsc
from radiogui.phantom.lesions import LesionScene, Mass

GRID = Grid.from_spacing((128, 128, 20), (1.8, 1.8, 5), (-114.3, -100, -25))
PROTOCOL = DscProtocol(volume_count=100, motion_mm=3)
BUDGET_S = 3


def _register_with_simpleitk(series: Volume) -> np.ndarray:
    """Return the motion-corrected series as (volume, k, j, i)."""
    images = [sitk.GetImageFromArray(volume) for volume in series.data.T]
    for image in images:
        image.SetSpacing(series.grid.spacing_mm.tolist())
    fixed = images[0]
    transform = sitk.Euler3DTransform()
    transform.SetCenter((np.array(series.grid.shape) * series.grid.spacing_mm / 2).tolist())
    corrected = [series.data.T[0]]
    for moving in images[1:]:
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsCorrelation()
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(0.03, 1)
        method.MetricUseFixedImageGradientFilterOff()
        method.MetricUseMovingImageGradientFilterOff()
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(0.5, 0.03, 30, 0.5, 1e-8)
        method.SetOptimizerScales([3600] * 3 + [1] * 3)
        method.SetInitialTransform(transform)  # in place, so each volume starts from the last
        method.Execute(fixed, moving)
        corrected.append(sitk.GetArrayFromImage(sitk.Resample(moving, fixed, transform)))
    return np.array(corrected)


def _compute_baseline_cbv(series: Volume) -> Volume:
    """Compute CBV by Boxerman's fit, with the true baseline volumes given."""
    data = _register_with_simpleitk(series)
    baseline = data[3:15].mean(axis=0)
    brain = baseline > 0.2 * np.percentile(baseline, 98)
    curves = -np.log(np.maximum(data[15:, brain], 1) / baseline[brain])
    reference = curves.mean(axis=1)
    integral = np.cumsum(reference)
    k2 = (np.linalg.pinv(np.column_stack([reference, -integral])) @ curves)[1]
    cbv = np.full(brain.shape, np.nan, np.float32)
    cbv[brain] = curves.sum(axis=0) + k2 * integral.sum()
    return Volume(cbv.T, series.grid)


def run() -> list[BenchmarkResult]:
    scene = LesionScene(build_head(), Mass((29.0, -8.0, 29.0), 20, rim_mm=10))
    baseline, truth = (
        resample_volume(Volume(scene.render_quantity(quantity), scene.body.grid), GRID)
        for quantity in ("b0", "rcbv")
    )
    rois = scene.compute_rois()
    rim = compute_occupancy(rois[RoiKind.ENHANCING], GRID).data
    compartments = [Compartment(truth.data, leakage=-2 * rim)]
    series = simulate_dsc(baseline, compartments, PROTOCOL, np.random.default_rng(0))
    errors = {}

    def normalise_map(name: str, cbv: Volume) -> None:
        to_template = np.linalg.inv(TEMPLATE_TO_HEAD)
        reference = select_white_matter(cbv, [rois[RoiKind.WHOLE]], load_template(), to_template)
        rcbv = resample_volume(normalise_cbv(cbv, reference), GRID).data
        errors[name] = np.nanmean(rcbv[rim > 0.75]) / truth.data[rim > 0.75].mean() - 1

    ours_s, peer_s = time_interleaved(
        make_timed(
            lambda: normalise_map("ours", analyse_dsc(series, PROTOCOL.volume_interval_s).cbv)
        ),
        make_timed(lambda: normalise_map("peer", _compute_baseline_cbv(series))),
        repeats=3,
    )
    assert abs(errors["ours"]) < 0.1, errors
    job = "Raw DSC to corrected rCBV, 128 x 128 x 20 x 100"
    agreement = f"rCBV error {errors['ours']:+.1%}; the baseline's {errors['peer']:+.1%}"
    return [
        BenchmarkResult(job, ours_s, "NumPy and SimpleITK", peer_s, 2, agreement),
        BenchmarkResult(job, ours_s, "budget", BUDGET_S, 1),
    ]
