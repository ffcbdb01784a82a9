"""Initialise the detector from the seeded segmenter, which has the same architecture."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from training.networks.recipes import RECIPES
from training.networks.unet import UNet

# For each channel of the detector, that of the segmenter; None if it has no counterpart.
_INPUT_CHANNELS = (0, 1, 2, None, None, 3, 4, None)
_OUTPUT_CHANNELS = (1, 0, 0, None)


@torch.no_grad()
def write_initial_checkpoint(segmenter_path: Path, checkpoint_path: Path) -> None:
    """Write a detector checkpoint with the weights of the ONNX file at `segmenter_path`."""
    recipe = RECIPES["detector"]
    network = UNet(recipe.input_count, recipe.output_count, recipe.widths)
    layers = [network.stem]
    for downsample, encode in zip(network.downsample, network.encode, strict=True):
        layers += [downsample, *encode]
    for project, decode in zip(network.project[::-1], network.decode[::-1], strict=True):
        layers += [project, decode]
    *convolutions, (head_kernel, head_bias) = _read_convolutions(segmenter_path)
    for (convolution, norm, _), (kernel, bias) in zip(layers, convolutions, strict=True):
        if convolution is network.stem[0]:
            kernel = _select_channels(kernel.transpose(0, 1), _INPUT_CHANNELS, 0).transpose(0, 1)
        row_norms = kernel.flatten(1).norm(dim=1).clamp(min=1e-4)
        convolution.weight.copy_(kernel / row_norms.view(-1, 1, 1, 1, 1))
        norm.weight.copy_(row_norms)
        norm.bias.copy_(bias)
    network.head.weight.copy_(_select_channels(head_kernel, _OUTPUT_CHANNELS, 0))
    network.head.bias.copy_(_select_channels(head_bias, _OUTPUT_CHANNELS, -5))
    torch.save(
        {"weights": network.state_dict(), "step_count": 1, "elapsed_s": 0.0}, checkpoint_path
    )


def _read_convolutions(path: Path) -> list[tuple[Tensor, Tensor]]:
    """Return the 3D kernel and bias of each convolution in a file of `export.export_onnx`."""
    graph = onnx.load(path).graph
    arrays = {array.name: numpy_helper.to_array(array) for array in graph.initializer}
    arrays |= {n.output[0]: arrays[n.input[0]] for n in graph.node if n.op_type == "Cast"}
    convolutions = []
    for node in (node for node in graph.node if node.op_type == "Conv"):
        planes, bias = (torch.tensor(arrays[name]).float() for name in node.input[1:])
        convolutions.append((torch.stack(planes.chunk(planes.shape[-1], dim=1), dim=2), bias))
    return convolutions


def _select_channels(weights: Tensor, channels: tuple[int | None, ...], default: float) -> Tensor:
    missing = torch.full_like(weights[0], default)
    return torch.stack([missing if channel is None else weights[channel] for channel in channels])
