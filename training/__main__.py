"""Train the decision network and write its weights. The same seed gives the same examples."""

import argparse
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from training.examples import Examples
from training.folds import DATA, FOLDS, SCENES
from training.footage import OBJECT, UNKNOWN, real_clips
from training.network import Network, to_arrays

INVENTED_CLIPS = 800
STEPS, BATCH = 16_000, 16
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.02
# Making an example takes longer than learning from it, so each is used about twice.
FRESH, POOL = 8, 1500
# Each batch has this many examples with several views.
SEVERAL_VIEWS = 2


def gather(data: Path, scenes: list[str], seed: int) -> Examples:
    random = np.random.default_rng(seed)
    real = [clip for name in scenes for clip in real_clips(data, name)]
    return Examples(random, real, INVENTED_CLIPS)


def loss(log_odds: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and each crop's Dice loss, which gives a small object a large one's weight."""
    known, truth = (labels != UNKNOWN).float(), (labels == OBJECT).float()
    entropy = functional.binary_cross_entropy_with_logits(log_odds, truth, known)
    found = torch.sigmoid(log_odds) * known
    hits, total = (found * truth).sum((1, 2)), (found + truth).sum((1, 2))
    return 2 * entropy + (1 - (2 * hits + 10) / (total + 10)).mean()


def train(examples: Examples, steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    is_fast_in_half = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    kind = torch.bfloat16 if is_fast_in_half else torch.float32
    single, several = (deque[tuple[Tensor, Tensor]](maxlen=size) for size in (POOL, POOL // 8))

    def add(pool: deque[tuple[Tensor, Tensor]], views: int) -> None:
        features, labels = map(torch.from_numpy, examples.draw(views))
        pool.append((features.to(kind).permute(0, 2, 3, 1).contiguous(), labels))

    started, recent = time.perf_counter(), deque[float](maxlen=1000)
    for step in range(steps):
        for _ in range(FRESH - 1 if step else POOL // 4):
            add(single, 1)
        add(several, int(random.choice([2, 2, 3, 4])))
        chosen = [single[i] for i in random.integers(len(single), size=BATCH - SEVERAL_VIEWS)]
        chosen += [several[i] for i in random.integers(len(several), size=SEVERAL_VIEWS)]
        features, labels = zip(*chosen, strict=True)
        sizes = [BATCH - SEVERAL_VIEWS, *map(len, features[-SEVERAL_VIEWS:])]
        with torch.autocast("cpu", enabled=is_fast_in_half):
            alone, *groups = network.stem(torch.cat(features).permute(0, 3, 1, 2)).split(sizes)
            pooled = torch.cat([alone, *(group.amax(0, keepdim=True) for group in groups)])
            log_odds = network.decide(pooled.contiguous(memory_format=torch.channels_last))
        error = loss(log_odds[:, 0].float(), torch.stack(labels))
        optimiser.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        recent.append(error.item())
        if (step + 1) % 1000 == 0:
            seconds = time.perf_counter() - started
            print(f"step {step + 1}: loss {np.mean(recent):.3f}, {seconds:.0f} s", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=DATA)
    add("--hold-out", type=int, choices=range(len(FOLDS)), help="a fold of scenes to leave out")
    add("--out", type=Path, help="where the weights go, if not into the package")
    add("--steps", type=int, default=STEPS)
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.hold_out is not None and not options.out:
        parser.error("--hold-out needs --out")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    held_out = () if options.hold_out is None else FOLDS[options.hold_out]
    scenes = [name for name in SCENES if name not in held_out]
    network = train(gather(options.data, scenes, options.seed), options.steps, options.seed)
    with (options.out or SHIPPED_WEIGHTS).open("wb") as file:
        np.savez(file, **to_arrays(network))


if __name__ == "__main__":
    main()
