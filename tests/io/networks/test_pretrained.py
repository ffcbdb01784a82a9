import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from radiogui.analysis.methods.fusion.deep_features import build_rgb_slab, compute_deep_features
from radiogui.core.errors import Cancelled, InputError
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Mask
from radiogui.io.networks.pretrained import (
    NETWORK_SPECS,
    download_weights,
    find_installed_networks,
    install_weights,
)
from tests.cancellation import make_cancelling_progress

# Every 256th feature of `make_image(299)` by timm 1.0.27, and their sum
INCEPTION = [0.796759, 0.415442, 0.328828, 2.252957, 0, 0, 0, 0.150714]
INCEPTION_SUM = 685.892
# Every 512th fc7 feature of `make_image(227)` by torchvision 0.26, with generated weights
ALEXNET = [-0.226678, -5.116397, 0.436175, -3.830354, 2.145677, -2.713119, 2.465379, 4.045937]
ALEXNET_LAYERS = {
    "features.0": (64, 3, 11, 11),
    "features.3": (192, 64, 5, 5),
    "features.6": (384, 192, 3, 3),
    "features.8": (256, 384, 3, 3),
    "features.10": (256, 256, 3, 3),
    "classifier.1": (4096, 9216),
    "classifier.4": (4096, 4096),
}


def make_image(side):
    y, x = np.mgrid[:side, :side] / side
    colours = [
        0.5 + 0.5 * np.sin(9 * x * c + 17 * y * y) * np.cos(23 * x * y + c) for c in (1, 2, 3)
    ]
    return np.array([colours], np.float32)


def generate_alexnet_weights():
    rng, weights = np.random.default_rng(0), {}
    for layer, shape in ALEXNET_LAYERS.items():
        gain = np.float32(np.sqrt(24 / np.prod(shape[1:])))
        weights[f"{layer}.weight"] = (rng.random(shape, np.float32) - 0.5) * gain
        weights[f"{layer}.bias"] = (rng.random(shape[0], np.float32) - 0.5) * 0.1
    return weights


@pytest.fixture
def mock_hub_file(tmp_path, monkeypatch):
    """Serve a mock model hub on loopback, and yield the path of the file it serves."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/model"
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: address)
    yield tmp_path / "model"
    server.shutdown()
    server.server_close()


def test_fetched_inception_matches_timm():
    assert not find_installed_networks(NETWORK_SPECS)
    try:
        download_weights("inception")
    except InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs to download the Inception v3 weights")
    features = find_installed_networks(NETWORK_SPECS)["inception"](make_image(299))[0]
    assert features[::256] == pytest.approx(INCEPTION, abs=1e-4)
    assert features.sum() == pytest.approx(INCEPTION_SUM, abs=0.01)


def test_installed_alexnet_matches_torchvision_and_has_versioned_name(tmp_path):
    save_file(generate_alexnet_weights(), tmp_path / "anything.safetensors")
    assert install_weights(tmp_path) == ["alexnet"]
    ((name, network),) = find_installed_networks(NETWORK_SPECS).items()
    assert name.startswith("alexnet_")
    assert network(make_image(227))[0, ::512] == pytest.approx(ALEXNET, abs=1e-3)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        ("something.else", "holds no"),
        (NETWORK_SPECS["inception"].signature_tensor, "not the published file"),
        (NETWORK_SPECS["alexnet"].signature_tensor, "does not hold the layers"),
    ],
)
def test_install_with_unknown_weights_raises(tmp_path, tensor, message):
    save_file({tensor: np.ones(3, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        install_weights(tmp_path)
    assert not find_installed_networks(NETWORK_SPECS)


def test_failed_corrupt_or_cancelled_download_leaves_no_file(mock_hub_file, home):
    with pytest.raises(InputError, match="could not be fetched"):
        download_weights("inception")
    mock_hub_file.write_bytes(b"<html>Please sign in</html>")
    with pytest.raises(InputError, match="not the published weights"):
        download_weights("inception")
    with pytest.raises(Cancelled):
        download_weights("inception", make_cancelling_progress(0))
    assert not list((home / "networks").iterdir())


def test_network_with_corrupt_weights_raises(home):
    assert not find_installed_networks(NETWORK_SPECS)
    name = f"inception_{NETWORK_SPECS['inception'].sha256[:8]}.safetensors"
    (home / "networks" / name).write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        find_installed_networks(NETWORK_SPECS)["inception"](make_image(8))


def test_deep_features_use_largest_slice_and_its_neighbours():
    pixels = np.broadcast_to(np.arange(6.0), (4, 5, 6))
    mask = np.zeros(pixels.shape, bool)
    mask[0, 0], mask[:, :, 4] = True, True
    assert np.array_equal(
        build_rgb_slab(pixels, mask), np.ones((3, 5, 4)) * [[[0]], [[0.5]], [[1]]]
    )
    networks = {"net": lambda images: images.mean(axis=(2, 3))}
    images, roi = {Role.T1: pixels, Role.T2: pixels}, Mask(mask, Grid.from_spacing(mask.shape))
    actual = compute_deep_features(images, roi, networks, ["t2.net_0001"])
    assert actual == {"t2.net_0000": 0, "t2.net_0001": 0.5, "t2.net_0002": 1}
