"""Train the decision network and write its weights. The same seed gives the same examples.

The engine needs a network to make the examples' backgrounds. So the mixture's odds stand in for
one at first, and a network that has learnt from those examples then makes the final ones. That
network sees no footage that is ever scored, so the folds can share its examples and start from it.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

lazy import torch

from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.resources import available_cores
from training.examples import open_examples, write_part
from training.odds import write_odds_weights
from training.scenes import DATA, FOLDS, NEVER_SCORED, ROOT, SCENES
lazy from training.fitting import load_examples, train
lazy from training.network import Network

FIRST_STEPS, STEPS = 8_000, 7_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=DATA)
    add("--build", type=Path, default=ROOT / "build", help="examples found here are used again")
    add("--folds", type=int, nargs="+", choices=range(len(FOLDS)), help="train these instead")
    add("--parts", type=int, default=1, help="of each scene's examples; a part takes 0.5 GB")
    add("--first-steps", type=int, default=FIRST_STEPS, help="of the network that makes examples")
    add("--steps", type=int, default=STEPS)
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=available_cores())
    return parser.parse_args()


def make_examples(scenes: Sequence[str], weights: Path, options: argparse.Namespace) -> Path:
    """A part for each of the scenes, in a folder that is named after the weights."""
    folder = weights.with_name(f"{weights.stem}-{len(scenes)}")
    if not (folder / "done").exists():
        folder.mkdir(exist_ok=True)
        open_examples(folder, len(scenes))
        settings = Settings(weights=weights, seed=options.seed, threads=1)
        write = partial(write_part, options.data, settings, folder)
        with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
            for scene, _ in zip(scenes, pool.map(write, range(len(scenes)), scenes), strict=True):
                print(f"Made examples of {scene} with {weights.name}", flush=True)
        (folder / "done").touch()
    return folder


def main() -> None:
    options = parse_arguments()
    torch.manual_seed(options.seed)
    torch.set_num_threads(options.jobs)
    names = "odds.npz", "first.npz", "first.pt"
    odds, first, state = (options.build / "examples" / name for name in names)
    network = Network()
    if not state.exists():
        odds.parent.mkdir(parents=True, exist_ok=True)
        write_odds_weights(odds)
        scenes = NEVER_SCORED * options.parts
        folder = make_examples(scenes, odds, options)
        train(network, load_examples(folder), range(len(scenes)), options.first_steps, first)
        torch.save(network.state_dict(), state)
    scenes = SCENES * options.parts
    examples = load_examples(make_examples(scenes, first, options))
    (options.build / "folds").mkdir(exist_ok=True)
    for fold in options.folds or [None]:
        out = SHIPPED_WEIGHTS if fold is None else options.build / f"folds/{fold}.npz"
        held_out = () if fold is None else FOLDS[fold]
        network.load_state_dict(torch.load(state))
        parts = [part for part, scene in enumerate(scenes) if scene not in held_out]
        train(network, examples, parts, options.steps, out)


if __name__ == "__main__":
    main()
