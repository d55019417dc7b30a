"""Muon for the hidden layers, where it learns several times as fast as AdamW, and AdamW elsewhere.

PyTorch's own Muon takes no filters, and its steps cannot be recorded as a CUDA graph.
"""

import torch
from torch import Tensor

from training.device import DEVICE, FLOAT
from training.network import Network

LEARNING_RATE, WEIGHT_DECAY, MOMENTUM = 4e-3, 0.02, 0.95
# The learning rate rises over this many steps, and falls to 0 over this share of them all.
WARM_UP_STEPS, FALLING_SHARE = 200, 0.7


class Optimiser:
    def __init__(self, network: Network) -> None:
        self._all = list(network.parameters())
        self._rate = torch.zeros((), device=DEVICE)
        hidden = (one for one in self._all if one.ndim == 4 and one is not network.head.weight)
        self._momenta = {one: torch.zeros_like(one) for one in hidden}
        self._adam = torch.optim.AdamW(
            [one for one in self._all if one not in self._momenta],
            self._rate,
            weight_decay=WEIGHT_DECAY,
            fused=True,
            capturable=DEVICE.type == "cuda",
        )

    def schedule(self, step: int, steps: int) -> None:
        share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)
        self._rate.fill_(LEARNING_RATE * share)

    def reduce(self, error: Tensor) -> None:
        for parameter in self._all:
            parameter.grad = None
        error.backward()
        torch.nn.utils.clip_grad_norm_(self._all, 2.0)
        self._adam.step()
        with torch.no_grad():
            for filters, momentum in self._momenta.items():
                momentum.lerp_(filters.grad, 1 - MOMENTUM)
                matrix = filters.grad.lerp(momentum, MOMENTUM).flatten(1)
                # This scale gives the steps the size that AdamW's have.
                step = _orthogonal(matrix).reshape(filters.shape) * (0.2 * max(matrix.shape) ** 0.5)
                filters -= self._rate * (step + WEIGHT_DECAY * filters)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, by Newton-Schulz iteration. It must be wide."""
    result = (matrix / (matrix.norm() + 1e-7)).to(FLOAT)
    for _ in range(5):
        gram = result @ result.T
        update = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        result = torch.addmm(result, update, result, beta=3.4445)
    return result.float()
