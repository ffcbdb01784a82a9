"""Load the bundled brain extraction and lesion detection networks."""

from pathlib import Path

from radiogui.analysis.detection.lesions import DetectionNetworks
from radiogui.io.directories import get_resource_path
from radiogui.io.networks.segmenter import load_segmenter, load_unet

BUNDLED_DIRECTORY = get_resource_path()


def load_detection_networks(directory: Path = BUNDLED_DIRECTORY) -> DetectionNetworks:
    """Return the networks in ``brain.onnx`` and ``detector.onnx``, and the segmenter.

    The first two are not cached, because a session keeps its working memory of about 800 MB.
    """
    return DetectionNetworks(
        load_unet(directory / "brain.onnx"),
        load_unet(directory / "detector.onnx"),
        load_segmenter(),
    )
