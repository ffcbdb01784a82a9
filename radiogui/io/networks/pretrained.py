"""Install, locate and run pretrained networks.

Weights are safetensors, which hold arrays and no code. Only ``download_weights`` downloads.
"""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from radiogui.analysis.methods.interface import Network
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.atomic_write import write_atomically
from radiogui.io.directories import get_user_directory


@dataclass(frozen=True)
class NetworkSpec:
    title: str
    input_size: int  # width and height, in pixels
    mean: tuple[float, ...]  # of each colour in its training images
    sd: tuple[float, ...]
    signature_tensor: str  # a tensor that only its weights have
    repository: str = ""  # on Hugging Face, if the weights are published there
    sha256: str = ""
    size_bytes: int = 0


NETWORK_SPECS = {
    "inception": NetworkSpec(
        "Inception v3",
        299,
        (0.5, 0.5, 0.5),
        (0.5, 0.5, 0.5),
        "Mixed_7c.branch_pool.conv.weight",
        "timm/inception_v3.tv_in1k",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
        95533832,
    ),
    "alexnet": NetworkSpec(
        "AlexNet", 227, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), "classifier.4.weight"
    ),
}
_FINGERPRINT_LENGTH = 8  # hexadecimal digits of the SHA-256 in an installed file's name


def find_installed_networks(names: Iterable[str]) -> dict[str, Network]:
    """Return the networks among ``names`` that have weights; each loads on its first call.

    A network without one published file has the file's fingerprint in its key, as in
    ``alexnet_3fa9c1d2``. So do its feature names, which ties a classifier to its training weights.
    """
    return {
        name if NETWORK_SPECS[name].sha256 else file.stem: partial(_run_network, name, file)
        for name in names
        for file in sorted(get_user_directory("networks").glob(f"{name}_*.safetensors"))
    }


def download_weights(name: str, progress: Progress = ignore_progress) -> None:
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils import httpx

    spec = NETWORK_SPECS[name]
    url = hf_hub_url(spec.repository, "model.safetensors")
    with write_atomically(_get_weights_path(name, spec.sha256)) as temporary_path:
        try:
            request = get_session().stream("GET", url, follow_redirects=True, timeout=30)
            with request as response, temporary_path.open("wb") as file:
                for chunk in response.raise_for_status().iter_bytes(1 << 20):
                    if file.tell() > spec.size_bytes:
                        break
                    progress(file.tell() / spec.size_bytes, f"Fetching {spec.title}")
                    file.write(chunk)
        except httpx.HTTPError as error:
            raise InputError(
                f"The weights of {spec.title} could not be fetched ({error!s:.120}); "
                f"copy model.safetensors from {spec.repository} to a directory and choose that."
            ) from error
        if _hash_file(temporary_path) != spec.sha256:
            raise InputError(f"What was fetched is not the published weights of {spec.title}.")
    _load_network(name, _get_weights_path(name, spec.sha256), spec.sha256[:_FINGERPRINT_LENGTH])


def install_weights(source_path: Path, progress: Progress = ignore_progress) -> list[str]:
    """Install the weights in the file or directory ``source_path``; return the network names."""
    files = [source_path] if source_path.is_file() else sorted(source_path.glob("*.safetensors"))
    matches = [(name, file) for file in files if (name := _identify_network(file))]
    if not matches:
        raise InputError(f"{source_path} holds no .safetensors file of Inception v3 or AlexNet.")
    for n, (name, file) in enumerate(matches):
        spec, digest = NETWORK_SPECS[name], _hash_file(file)
        progress(n / len(matches), f"Checking {spec.title}")
        if spec.sha256 and digest != spec.sha256:
            raise InputError(f"{file} is not the published file of {spec.repository}.")
        if not np.isfinite(
            _run_network(name, file, np.zeros((1, 3, 8, 8), np.float32), digest)
        ).all():
            raise InputError(f"{file} does not hold usable weights of {spec.title}.")
        with write_atomically(_get_weights_path(name, digest)) as temporary_path:
            shutil.copyfile(file, temporary_path)
    return [name for name, _ in matches]


def _get_weights_path(name: str, digest: str) -> Path:
    return get_user_directory("networks") / f"{name}_{digest[:_FINGERPRINT_LENGTH]}.safetensors"


def _hash_file(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _identify_network(file: Path) -> str:
    try:
        with safe_open(file, "numpy") as tensors:
            tensor_names = tensors.keys()
    except SafetensorError as error:
        raise InputError(f"{file} is damaged, or is not a safetensors file.") from error
    return next(
        (name for name, spec in NETWORK_SPECS.items() if spec.signature_tensor in tensor_names), ""
    )


def _run_network(name: str, file: Path, images: np.ndarray, digest: str = "") -> np.ndarray:
    from PIL import Image

    spec = NETWORK_SPECS[name]
    size, bicubic = (spec.input_size, spec.input_size), Image.Resampling.BICUBIC
    resized = np.array([[Image.fromarray(c).resize(size, bicubic) for c in rgb] for rgb in images])
    mean, sd = np.array([spec.mean, spec.sd], np.float32)[:, :, None, None]
    network = _load_network(name, file, digest or file.stem[-_FINGERPRINT_LENGTH:])
    return network((resized.clip(0, 1) - mean) / sd)


@lru_cache(len(NETWORK_SPECS))
def _load_network(name: str, file: Path, fingerprint: str) -> Network:
    from radiogui.io.networks import graphs
    from radiogui.io.networks.onnx_runtime import open_session

    spec = NETWORK_SPECS[name]
    if not _hash_file(file).startswith(fingerprint):
        raise InputError(f"The weights of {spec.title} are damaged: install them again.")
    try:
        with safe_open(file, "numpy") as tensors:
            graph = graphs.OnnxGraphBuilder(tensors.get_tensor)
            builders = {"inception": graphs.build_inception, "alexnet": graphs.build_alexnet}
            builders[name](graph, "images")
        model = get_user_directory("networks") / f"{graph.digest}.onnx"
        if not model.exists():  # cached: importing onnx blocks all threads for 0.5 s
            with write_atomically(model) as temporary_path:
                temporary_path.write_bytes(graph.serialise_model(spec.input_size))
    except (SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"{file} does not hold the layers of {spec.title}.") from error
    session = open_session(model, f"delete it, or install the weights of {spec.title} again")
    return lambda images: session.run(None, graph.constants | {"images": images})[0]
