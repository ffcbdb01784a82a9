"""A small residual 3D U-Net."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


def _build_layer(input_count: int, output_count: int, kernel_size: int = 3) -> nn.Sequential:
    """Return convolution, normalisation and ReLU. A `kernel_size` of 2 halves the resolution."""
    stride, padding = (2, 0) if kernel_size == 2 else (1, kernel_size // 2)
    convolution = nn.Conv3d(input_count, output_count, kernel_size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(output_count, momentum=0.01), nn.ReLU(True))


class UNet(nn.Module):
    """Map (batch, `input_count`, i, j, k) to logits. `widths` are the channels at each level."""

    def __init__(self, input_count: int, output_count: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        levels = list(pairwise(widths))
        self.stem = _build_layer(input_count, widths[0])
        self.downsample = nn.ModuleList(_build_layer(fine, coarse, 2) for fine, coarse in levels)
        self.encode = nn.ModuleList(
            nn.Sequential(_build_layer(width, width), _build_layer(width, width))
            for width in widths[1:]
        )
        self.project = nn.ModuleList(_build_layer(coarse, fine, 1) for fine, coarse in levels)
        self.decode = nn.ModuleList(_build_layer(width, width) for width in widths[:-1])
        self.head = nn.Conv3d(widths[0], output_count, 1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, channels: Tensor) -> Tensor:
        x, skips = self.stem(channels), []
        for downsample, encode in zip(self.downsample, self.encode, strict=True):
            skips.append(x)
            x = downsample(x)
            x = x + encode(x)
        for project, decode in zip(self.project[::-1], self.decode[::-1], strict=True):
            x = decode(skips.pop() + functional.interpolate(project(x), scale_factor=2.0))
        return self.head(x)
