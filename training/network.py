"""The decision network: a small U-Net that takes any number of views of the same pixels."""

import numpy as np
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from niidmsl_cli.masks.network.convolution import LARGEST
from niidmsl_cli.masks.network.features import FEATURES, UNIT

# Channels at a half, a quarter, an eighth and a sixteenth of the size. The product works on blocks
# of 16 channels. For its cost, width gains most at the smaller sizes.
WIDTHS = (16, 32, 48, 64)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.Hardtanh(0, LARGEST / UNIT))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = WIDTHS
        self.stem = _layer(FEATURES, half, 2, 2)
        self.downs = nn.ModuleList(
            [
                nn.Sequential(_layer(half, quarter, 3, 2)),
                nn.Sequential(_layer(quarter, eighth, 3, 2), _layer(eighth, eighth)),
                nn.Sequential(_layer(eighth, sixteenth, 3, 2), _layer(sixteenth, eighth)),
            ]
        )
        self.ups = nn.ModuleList(
            [_layer(eighth, quarter), _layer(quarter, half), _layer(half, half)]
        )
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
        for up, skip in zip(self.ups, reversed(skips), strict=True):
            pooled = up(functional.interpolate(pooled, scale_factor=2.0) + skip)
        return functional.pixel_shuffle(self.head(pooled), 2)


def to_arrays(network: Network) -> dict[str, np.ndarray]:
    """The weights as `niidmsl_cli.masks.network` names them, with the norms folded in."""
    layers: dict[str, nn.Module] = {"stem": network.eval().stem, "head": network.head}
    for level, down in enumerate(network.downs):
        layers |= dict(zip((f"down{level}", f"down{level}b"), down, strict=False))
    layers |= {f"up{level}": up for level, up in enumerate(network.ups)}
    return {
        f"{name}.{kind}": values.detach().contiguous().numpy()
        for name, layer in layers.items()
        for kind, values in _folded(layer).named_parameters()
    }


def _folded(layer: nn.Module) -> nn.Module:
    return fuse_conv_bn_eval(layer[0], layer[1]) if isinstance(layer, nn.Sequential) else layer
