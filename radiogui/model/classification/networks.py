"""List, download and install the weights of the pretrained networks."""

from dataclasses import dataclass
from pathlib import Path

from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.networks import pretrained


@dataclass(frozen=True)
class WeightsStatus:
    name: str
    title: str
    installed: bool
    source: str  # the download source; "" if they can only be installed from a directory


def list_weights() -> list[WeightsStatus]:
    return [
        WeightsStatus(
            name,
            design.title,
            bool(pretrained.find_installed_networks([name])),
            design.repository
            and f"{design.repository} on Hugging Face ({design.size_bytes / 1e6:.0f} MB)",
        )
        for name, design in pretrained.NETWORK_SPECS.items()
    ]


def fetch_weights(progress: Progress = ignore_progress) -> None:
    """Download the published weights that are not installed. Requires the user's consent."""
    for weights in list_weights():
        if weights.source and not weights.installed:
            pretrained.download_weights(weights.name, progress)


def install_weights(directory: Path, progress: Progress = ignore_progress) -> None:
    pretrained.install_weights(directory, progress)
