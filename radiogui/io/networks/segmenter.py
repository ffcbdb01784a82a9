"""Load the bundled one-stroke segmenter, an ONNX graph that holds weights and no code."""

from functools import cache
from pathlib import Path

import numpy as np

from radiogui.analysis.segmentation.network_input import Segmenter
from radiogui.io.directories import get_resource_path

BUNDLED_MODEL_PATH = get_resource_path("segmenter.onnx")


@cache
def load_segmenter(path: Path = BUNDLED_MODEL_PATH) -> Segmenter:
    """Return the segmenter at ``path``, which is read once."""
    return load_unet(path)


def load_unet(path: Path) -> Segmenter:
    """Return a thread-safe function that runs the U-Net at ``path``; it releases the GIL."""
    from radiogui.io.networks.onnx_runtime import open_session  # the manual tools do without it

    session = open_session(path, "install radiogui again")

    def run_unet(channels: np.ndarray) -> np.ndarray:
        slices = np.ascontiguousarray(channels.swapaxes(0, 1))
        return session.run(None, {"slices": slices})[0].swapaxes(0, 1)

    return run_unet
