"""Build Inception v3 and AlexNet as ONNX graphs, up to the layer that Zhang et al. use.

Weight names follow torchvision and timm. Each graph maps normalised ``images`` (n, 3, size, size)
to features (n, d).
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_BATCH_NORM_EPSILON = 1e-3
_OPSET, _IR_VERSION = 17, 8


class OnnxGraphBuilder:
    """Build an ONNX graph. Each ``add_*`` method returns the name of its layer's output."""

    def __init__(self, weights: Callable[[str], np.ndarray]) -> None:
        self.constants: dict[str, np.ndarray] = {}
        self._weights = weights
        self._nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        output = f"layer{len(self._nodes)}"
        names = [x if isinstance(x, str) else f"{output}.{n}" for n, x in enumerate(inputs)]
        for name, x in zip(names, inputs, strict=True):
            if isinstance(x, np.ndarray):
                self.constants[name] = np.ascontiguousarray(x, np.float32)
        self._nodes.append((operator, names, output, attributes))
        return output

    def add_conv(self, x: str, name: str, stride: int = 1, pad: int | None = None) -> str:
        """Add a convolution and ReLU, with batch norm folded in. The default padding is "same"."""
        if name.startswith("features."):  # AlexNet has no batch norm
            kernel, bias = self._weights(f"{name}.weight"), self._weights(f"{name}.bias")
        else:
            scale, shift, mean, variance = (
                self._weights(f"{name}.bn.{part}")
                for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = scale / np.sqrt(variance + _BATCH_NORM_EPSILON)
            kernel = self._weights(f"{name}.conv.weight") * gain[:, None, None, None]
            bias = shift - mean * gain
        pads = [side // 2 if pad is None else pad for side in kernel.shape[2:]] * 2
        return self.add_node(
            "Relu", self.add_node("Conv", x, kernel, bias, pads=pads, strides=[stride] * 2)
        )

    def add_dense(self, x: str, name: str) -> str:
        weight, bias = self._weights(f"{name}.weight"), self._weights(f"{name}.bias")
        return self.add_node("Gemm", x, weight, bias, transB=1)

    def add_max_pool(self, x: str) -> str:
        return self.add_node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])

    def add_average_pool(self, x: str) -> str:
        return self.add_node(
            "AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1
        )

    def add_concat(self, *branches: str) -> str:
        return self.add_node("Concat", *branches, axis=1)

    @property
    def digest(self) -> str:
        """A hash of the layers and their shapes, independent of the weights."""
        shapes = [array.shape for array in self.constants.values()]
        return hashlib.sha256(repr((self._nodes, shapes)).encode()).hexdigest()[:16]

    def serialise_model(self, input_size: int) -> bytes:
        """Serialise the graph without weights; ``constants`` become additional inputs.

        The runtime would repack embedded weights while holding the GIL, which blocks the GUI.
        """
        from onnx import TensorProto, helper

        nodes = [
            helper.make_node(op, ins, [out], **attributes)
            for op, ins, out, attributes in self._nodes
        ]
        shapes: dict[str, Sequence[int | str]] = {k: x.shape for k, x in self.constants.items()}
        shapes |= {"images": ["n", 3, input_size, input_size], nodes[-1].output[0]: ["n", "d"]}
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in shapes.items()
        )
        graph = helper.make_graph(nodes, "network", inputs, [output])
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()


def build_alexnet(graph: OnnxGraphBuilder, x: str) -> str:
    """Add AlexNet up to fc7, before its ReLU: 4,096 features."""
    x = graph.add_max_pool(graph.add_conv(x, "features.0", stride=4, pad=2))
    x = graph.add_max_pool(graph.add_conv(x, "features.3"))
    for layer in (6, 8, 10):
        x = graph.add_conv(x, f"features.{layer}")
    x = graph.add_dense(graph.add_node("Flatten", graph.add_max_pool(x)), "classifier.1")
    return graph.add_dense(graph.add_node("Relu", x), "classifier.4")


def build_inception(graph: OnnxGraphBuilder, x: str) -> str:
    """Add Inception v3 (Szegedy et al. 2016) up to the average pool: 2,048 features."""
    x = graph.add_conv(graph.add_conv(x, "Conv2d_1a_3x3", 2, 0), "Conv2d_2a_3x3", pad=0)
    x = graph.add_max_pool(graph.add_conv(x, "Conv2d_2b_3x3"))
    x = graph.add_max_pool(
        graph.add_conv(graph.add_conv(x, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", pad=0)
    )

    def add_branch(x: str, name: str, depth: int = 0, downsample: bool = False) -> str:
        layers = [f"{name}_{n}" for n in range(1, depth + 1)] or [name]
        for layer in layers:
            stride, pad = (2, 0) if downsample and layer == layers[-1] else (1, None)
            x = graph.add_conv(x, layer, stride, pad)
        return x

    def add_mixed_block(x: str, block: str, *middle: str) -> str:
        pooled = add_branch(graph.add_average_pool(x), f"{block}_pool")
        return graph.add_concat(add_branch(x, f"{block}1x1"), *middle, pooled)

    def list_block_prefixes(*names: str) -> list[str]:
        return [f"Mixed_{name}.branch" for name in names]

    for block in list_block_prefixes("5b", "5c", "5d"):
        x = add_mixed_block(
            x, block, add_branch(x, f"{block}5x5", 2), add_branch(x, f"{block}3x3dbl", 3)
        )
    single = add_branch(x, "Mixed_6a.branch3x3", downsample=True)
    x = graph.add_concat(
        single, add_branch(x, "Mixed_6a.branch3x3dbl", 3, True), graph.add_max_pool(x)
    )
    for block in list_block_prefixes("6b", "6c", "6d", "6e"):
        x = add_mixed_block(
            x, block, add_branch(x, f"{block}7x7", 3), add_branch(x, f"{block}7x7dbl", 5)
        )
    single = add_branch(x, "Mixed_7a.branch3x3", 2, True)
    x = graph.add_concat(
        single, add_branch(x, "Mixed_7a.branch7x7x3", 4, True), graph.add_max_pool(x)
    )
    for block in list_block_prefixes("7b", "7c"):
        single, double = add_branch(x, f"{block}3x3", 1), add_branch(x, f"{block}3x3dbl", 2)
        forks = [add_branch(single, f"{block}3x3_2{side}") for side in "ab"]
        forks += [add_branch(double, f"{block}3x3dbl_3{side}") for side in "ab"]
        x = add_mixed_block(x, block, *forks)
    return graph.add_node("Flatten", graph.add_node("GlobalAveragePool", x))
