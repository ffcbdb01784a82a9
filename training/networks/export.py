"""Export a trained network as an ONNX graph of 2D convolutions over a batch of slices.

ONNX Runtime has fast CPU kernels for 2D convolutions only, so value 3D one is written as the sum
of one 2D convolution per plane of its kernel.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from training.networks.unet import UNet

_END = np.iinfo(np.int64).max


class _Graph:
    """Tensors are (slices, channels, rows, columns), and are referred to by name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add(self, operation: str, *inputs: str | np.ndarray | list, **attributes: object) -> str:
        names = [
            value if isinstance(value, str) else self._add_initializer(value) for value in inputs
        ]
        self.nodes.append(helper.make_node(operation, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def add_layer(self, x: str, layer: nn.Sequential) -> str:
        return self.add("Relu", self.convolve(x, fuse_conv_bn_eval(layer[0], layer[1])))

    def convolve(self, x: str, convolution: nn.Conv3d) -> str:
        kernel, bias = (p.detach().contiguous().numpy() for p in convolution.parameters())
        size, stride, pad = kernel.shape[2], convolution.stride[0], convolution.padding[0]
        if pad:
            x = self.add("Pad", x, [pad, 0, 0, 0] * 2)
        planes = [
            self.add("Slice", x, [n], [n + 1 - size or _END], [0], [stride]) for n in range(size)
        ]
        stacked = np.concatenate([kernel[:, :, n] for n in range(size)], axis=1)
        weights = self.add("Cast", stacked.astype(np.float16), to=TensorProto.FLOAT)
        x = self.add("Concat", *planes, axis=1) if size > 1 else x
        return self.add("Conv", x, weights, bias, strides=[stride] * 2, pads=[pad] * 4)

    def upsample(self, x: str) -> str:
        scales = np.array([2, 1, 2, 2], np.float32)
        return self.add(
            "Resize",
            x,
            "",
            scales,
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )

    def _add_initializer(self, values: np.ndarray | list) -> str:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        self.initializers.append(numpy_helper.from_array(array, f"a{len(self.initializers)}"))
        return self.initializers[-1].name


def export_onnx(network: UNet) -> bytes:
    graph = _Graph()
    x, skips = graph.add_layer("slices", network.stem), []
    for downsample, (first, second) in zip(network.downsample, network.encode, strict=True):
        skips.append(x)
        x = graph.add_layer(x, downsample)
        x = graph.add("Add", x, graph.add_layer(graph.add_layer(x, first), second))
    for project, decode in zip(network.project[::-1], network.decode[::-1], strict=True):
        x = graph.add("Add", skips.pop(), graph.upsample(graph.add_layer(x, project)))
        x = graph.add_layer(x, decode)
    channel_counts = {
        "slices": network.stem[0].in_channels,
        graph.convolve(x, network.head): network.head.out_channels,
    }
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["i", channels, "j", "k"])]
        for name, channels in channel_counts.items()
    )
    body = helper.make_graph(graph.nodes, "unet", inputs, outputs, graph.initializers)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
