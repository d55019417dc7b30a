"""The decision network: a small U-Net that takes any number of views of the same pixels."""

import io
import warnings
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from niidmsl_cli.masks.evidence import FEATURES

# Channels at a half, a quarter, an eighth and a sixteenth of the size. The runtime works on
# blocks of 16 channels, so fewer would cost as much.
WIDTHS = (16, 16, 32, 32)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = _layer(FEATURES, WIDTHS[0], 2, 2)
        self.downs = nn.ModuleList(
            nn.Sequential(_layer(a, b, 3, 2), _layer(b, b)) for a, b in steps
        )
        self.narrowings = nn.ModuleList(
            nn.Identity() if a == b else nn.Conv2d(b, a, 1) for a, b in reversed(steps)
        )
        self.ups = nn.ModuleList(_layer(a, a) for a, _ in reversed(steps))
        self.head = nn.Conv2d(WIDTHS[0], 4, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Log odds (1, 1, h, w) from one frame's views (views, FEATURES, h, w)."""
        return self.decide(self.stem(features).amax(dim=0, keepdim=True))

    def decide(self, pooled: Tensor) -> Tensor:
        """Log odds from the stem's output, at its largest over the views."""
        skips = []
        for down in self.downs:
            skips.append(pooled)
            pooled = down(pooled)
        for narrow, up, skip in zip(self.narrowings, self.ups, reversed(skips), strict=True):
            pooled = up(functional.interpolate(narrow(pooled), scale_factor=2.0) + skip)
        return functional.pixel_shuffle(self.head(pooled), 2)


def to_onnx(network: Network) -> bytes:
    file, sides = io.BytesIO(), {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):  # this exporter needs no further packages
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, FEATURES, 32, 32),),
            file,
            dynamo=False,
            opset_version=13,
            input_names=["features"],
            output_names=["log_odds"],
            dynamic_axes={"features": {0: "views", **sides}, "log_odds": sides},
        )
    return file.getvalue()
