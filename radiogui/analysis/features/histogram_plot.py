"""Plot the distribution of values in one or more regions."""

from collections.abc import Mapping

import numpy as np

from radiogui.core.plots import Plot, Tone, Trace

_TONES: tuple[Tone, ...] = ("patient", "third", "muted")
_BIN_COUNT = 32


def build_histogram_plot(title: str, x_label: str, samples: Mapping[str, np.ndarray]) -> Plot:
    """Plot a line for each of up to three named ``samples``, on shared bins."""
    limits = np.array([np.percentile(values, (0.5, 99.5)) for values in samples.values()])
    edges = np.histogram_bin_edges(limits, _BIN_COUNT)
    if all(np.array_equal(values, np.rint(values)) for values in samples.values()):
        width = np.ceil(edges[1] - edges[0])  # a non-integer width would alias integer values
        edges = np.arange(np.floor(edges[0]) - 0.5, edges[-1] + width, width)
    centres = tuple(((edges[1:] + edges[:-1]) / 2).tolist())
    traces = []
    for (label, values), tone in zip(samples.items(), _TONES, strict=False):
        percent = 100 * np.histogram(values, edges)[0] / values.size
        traces.append(Trace("line", centres, tuple(percent.tolist()), label, tone))
    return Plot(title, x_label, "Voxels (%)", tuple(traces))
