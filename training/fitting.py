"""Fit the network to examples."""

import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from training.examples import MOST_VIEWS, STEPS, example_files
from training.moments import OBJECT, UNKNOWN
from training.network import Network, to_arrays

# A batch has this many examples of one view, and one of several.
SINGLE_VIEWS = 15
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.03
# The learning rate rises over this many steps, and falls to 0 over this share of them all.
WARM_UP_STEPS, FALLING_SHARE = 200, 0.7


def loss(log_odds: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and each crop's Dice loss, which gives a small object a large one's weight."""
    known, truth = (labels != UNKNOWN).float(), (labels == OBJECT).float()
    entropy = functional.binary_cross_entropy_with_logits(log_odds, truth, known)
    found = torch.sigmoid(log_odds) * known
    hits, total = (found * truth).sum((1, 2)), (found + truth).sum((1, 2))
    return 3 * entropy + (1 - (2 * hits + 10) / (total + 10)).mean()


class _Optimiser:
    """Muon for the hidden layers, which needs a quarter of AdamW's steps, and AdamW elsewhere."""

    def __init__(self, network: Network, steps: int) -> None:
        def schedule(step: int) -> float:
            return min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)

        self._all = list(network.parameters())
        self._filters = [
            one for one in self._all if one.ndim == 4 and one is not network.head.weight
        ]
        self._matrices = [_as_matrix(one.data) for one in self._filters]
        others = [one for one in self._all if one.ndim < 4 or one is network.head.weight]
        rates = {"lr": LEARNING_RATE, "weight_decay": WEIGHT_DECAY}
        optimisers = (
            torch.optim.Muon(self._matrices, adjust_lr_fn="match_rms_adamw", **rates),
            torch.optim.AdamW(others, fused=True, **rates),
        )
        self._steppers = [*optimisers, *(LambdaLR(one, schedule) for one in optimisers)]

    def reduce(self, error: Tensor) -> None:
        for parameter in self._all:
            parameter.grad = None
        error.backward()
        torch.nn.utils.clip_grad_norm_(self._all, 2.0)
        for matrix, filters in zip(self._matrices, self._filters, strict=True):
            matrix.grad = _as_matrix(filters.grad.contiguous(memory_format=torch.channels_last))
        for stepper in self._steppers:
            stepper.step()


def _as_matrix(filters: Tensor) -> Tensor:
    """A row for each filter. It shares their memory, in which the channels come last."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)


def write_weights(folder: Path, scenes: Sequence[str], steps: int, seed: int, out: Path) -> None:
    """From the examples of these scenes."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    pools = [[np.load(file, "r") for file in example_files(folder, one)] for one in scenes]
    network = Network().to(memory_format=torch.channels_last)
    optimiser = _Optimiser(network, steps)
    is_fast_in_half = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    kind = torch.bfloat16 if is_fast_in_half else torch.float32
    started, recent = time.perf_counter(), deque[float](maxlen=2000)
    for step in range(steps):
        chosen = [pools[random.integers(len(pools))][n] for n in [0] * SINGLE_VIEWS + [1]]
        batch = [pool[random.integers(len(pool))] for pool in chosen]
        features = torch.from_numpy(np.concatenate([one["features"] for one in batch]))
        labels = torch.from_numpy(np.stack([one["labels"] for one in batch]))
        if step % 2:
            features, labels = features.flip(2), labels.flip(2)
        with torch.autocast("cpu", enabled=is_fast_in_half):
            stems = network.stem(features.to(kind).div_(STEPS).permute(0, 3, 1, 2))
            alone, group = stems.split([SINGLE_VIEWS, MOST_VIEWS])
            pooled = torch.cat([alone, group.amax(0, keepdim=True)])
            log_odds = network.decide(pooled.contiguous(memory_format=torch.channels_last))
        error = loss(log_odds[:, 0].float(), labels)
        optimiser.reduce(error)
        recent.append(error.item())
        if (step + 1) % recent.maxlen == 0:
            seconds = time.perf_counter() - started
            print(f"{out.name}, step {step + 1}: loss {np.mean(recent):.3f}, {seconds:.0f} s")
    with out.open("wb") as file:
        np.savez_compressed(file, **to_arrays(network))
