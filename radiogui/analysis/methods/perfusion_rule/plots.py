"""Describe the plots of `perfusion-rule`."""

import numpy as np

from radiogui.analysis.perfusion.lesion import RCBV_UNIT, LesionPerfusion, compute_mean_curve
from radiogui.core.perfusion import HIGH_RCBV, LOW_RCBV, DscAnalysis
from radiogui.core.plots import Plot, Tone, Trace
from radiogui.core.volume import Mask

_BIN_RCBV = 0.25


def build_time_curve_plot(dsc: DscAnalysis, lesion: Mask, white_matter: Mask) -> Plot:
    """Plot the mean signal of ``lesion`` and of ``white_matter``, from the steady state on."""
    start = dsc.bolus.steady_state_index
    times = np.arange(start, dsc.relative_signal.data.shape[3]) * (dsc.volume_interval_s or 1)

    def build_trace(voxels: Mask, label: str, tone: Tone) -> Trace:
        percent = 100 * compute_mean_curve(dsc, voxels)[start:]
        return Trace("line", tuple(times.tolist()), tuple(percent.tolist()), label, tone)

    return Plot(
        "Signal during the bolus",
        "Time (s)" if dsc.volume_interval_s else "Volume",
        "% of baseline",
        (
            build_trace(white_matter, "Normal white matter", "muted"),
            build_trace(lesion, "Lesion", "patient"),
        ),
        caption="Corrected for motion, not for leakage.",
    )


def build_distribution_plot(lesion: LesionPerfusion) -> Plot:
    """Plot the histogram of the lesion's rCBV, with its mean and the indeterminate range."""
    values = lesion.values
    maximum = max(float(np.percentile(values, 99)), 2 * HIGH_RCBV)
    edges = np.arange(0, maximum + _BIN_RCBV, _BIN_RCBV)
    percent = 100 * np.histogram(values.clip(0, maximum), edges)[0] / values.size
    centres = edges[:-1] + _BIN_RCBV / 2
    return Plot(
        "Where this patient lies: rCBV",
        f"rCBV ({RCBV_UNIT})",
        "% of volume",
        (
            Trace("vband", (LOW_RCBV, HIGH_RCBV), (), "Indeterminate", "muted"),
            Trace("line", tuple(centres.tolist()), tuple(percent.tolist()), "Lesion", "third"),
            Trace("vline", (float(values.mean()),), (), "Mean", "patient"),
        ),
        caption="A mean left of the band leans to treatment effect, and right of it to tumour.",
    )
