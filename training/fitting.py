"""Fit the network to examples."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.device import DEVICE, FLOAT, HAS_BFLOAT16
from training.examples import STEPS, open_examples
from training.moments import OBJECT, UNKNOWN
from training.network import Network, to_arrays
from training.optimiser import Optimiser

# A batch has so many examples of one view, and so many of several.
SINGLE_VIEWS, SEVERAL_VIEWS = 15, 1
STEPS_PER_MESSAGE = 2000


def loss(log_odds: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and each crop's Dice loss, which gives a small object a large one's weight."""
    known, truth = (labels != UNKNOWN).float(), (labels == OBJECT).float()
    entropy = functional.binary_cross_entropy_with_logits(log_odds, truth, known)
    found = torch.sigmoid(log_odds) * known
    hits, total = (found * truth).sum((1, 2)), (found + truth).sum((1, 2))
    return 3 * entropy + (1 - (2 * hits + 10) / (total + 10)).mean()


def load_examples(folder: Path) -> dict[str, Tensor]:
    """A GPU must hold them all. Without one, they are read from their files as they are needed."""
    return {name: torch.from_numpy(one).to(DEVICE) for name, one in open_examples(folder).items()}


def train(
    network: Network, examples: Mapping[str, Tensor], parts: Sequence[int], steps: int, out: Path
) -> None:
    """On these parts of the examples. The product's weights are written to `out`."""
    torch.backends.cudnn.benchmark = True
    network.to(DEVICE, memory_format=torch.channels_last).train()
    optimiser, allowed = Optimiser(network), torch.tensor(parts, device=DEVICE)
    total = torch.zeros((), device=DEVICE)

    def drawn(kind: str, count: int) -> tuple[Tensor, Tensor]:
        """Half of them are mirrored."""
        features, labels = examples[f"{kind}s"], examples[f"{kind}_labels"]
        part = allowed[torch.randint(len(parts), (count,), device=DEVICE)]
        index = torch.randint(labels.shape[1], (count,), device=DEVICE)
        # Whole words are copied many times as fast as bytes.
        words = features.flatten(2).view(torch.int64)[part, index]
        features, labels = (
            words.view(torch.int8).view(-1, *features.shape[-3:]),
            labels[part, index],
        )
        mirrored = count // 2 * len(features) // count
        features[:mirrored] = features[:mirrored].flip(2)
        labels[: count // 2] = labels[: count // 2].flip(2)
        return features, labels

    def step() -> None:
        (singles, labels), (groups, more) = (
            drawn("single", SINGLE_VIEWS),
            drawn("group", SEVERAL_VIEWS),
        )
        features = torch.cat([singles, groups]).to(FLOAT).div_(STEPS).permute(0, 3, 1, 2)
        with torch.autocast(DEVICE.type, FLOAT, HAS_BFLOAT16, cache_enabled=False):
            alone, together = network.stem(features).split([len(singles), len(groups)])
            pooled = torch.cat([alone, together.unflatten(0, (SEVERAL_VIEWS, -1)).amax(1)])
            log_odds = network.decide(pooled.contiguous(memory_format=torch.channels_last))
        error = loss(log_odds[:, 0].float(), torch.cat([labels, more]))
        optimiser.reduce(error)
        total.add_(error.detach())

    run, started = _recorded(step) if DEVICE.type == "cuda" else step, time.perf_counter()
    for done in range(steps):
        optimiser.schedule(done, steps)
        run()
        if (done + 1) % STEPS_PER_MESSAGE == 0:
            mean, seconds = total.item() / STEPS_PER_MESSAGE, time.perf_counter() - started
            print(f"{out.name}, step {done + 1}: loss {mean:.3f}, {seconds:.0f} s", flush=True)
            total.zero_()
    with out.open("wb") as file:
        np.savez_compressed(file, **to_arrays(network.cpu()))


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """As a CUDA graph, since so small a network spends most of its time on launching kernels."""
    aside, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        for _ in range(3):  # the libraries choose their kernels and allocate their memory
            step()
    torch.cuda.current_stream().wait_stream(aside)
    with torch.cuda.graph(graph):
        step()
    return graph.replay
