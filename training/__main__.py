"""Train the decision network and write its weights. The same seed gives the same examples.

The engine needs a network to make the examples' backgrounds. So the mixture's odds stand in for
one at first, and a network that has learnt from those examples then makes the final ones. That
network sees no footage that is ever scored, so the folds can share its examples.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from niidmsl_cli.runtime.resources import available_cores
from training.examples import example_files, write_examples
from training.fitting import write_weights
from training.odds import write_odds_weights
from training.scenes import DATA, FOLDS, NEVER_SCORED, ROOT, SCENES

FIRST_STEPS, STEPS = 2_000, 14_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=DATA)
    add("--build", type=Path, default=ROOT / "build", help="examples found here are used again")
    add("--folds", action="store_true", help="train the folds' weights too")
    add("--steps", type=int, default=STEPS)
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=available_cores())
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    examples, folds = options.build / "examples", options.build / "folds"
    odds, first = examples / "odds.npz", examples / "first.npz"
    targets = {SHIPPED_WEIGHTS: ()}
    if options.folds:
        targets |= {folds / f"{number}.npz": fold for number, fold in enumerate(FOLDS)}
        folds.mkdir(parents=True, exist_ok=True)

    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:

        def gather(scenes: tuple[str, ...], weights: Path) -> Path:
            folder = weights.with_suffix("")
            folder.mkdir(parents=True, exist_ok=True)
            making = {
                scene: pool.submit(
                    write_examples, options.data, scene, weights, options.seed, folder
                )
                for scene in scenes
                if not example_files(folder, scene)[-1].exists()
            }
            for scene, work in making.items():
                work.result()
                print(f"Made the examples of {scene} with {weights.name}", flush=True)
            return folder

        if not first.exists():
            examples.mkdir(parents=True, exist_ok=True)
            write_odds_weights(odds)
            write_weights(
                gather(NEVER_SCORED, odds), NEVER_SCORED, FIRST_STEPS, options.seed, first
            )
        folder = gather(SCENES, first)
        fits = [
            pool.submit(
                write_weights,
                folder,
                [scene for scene in SCENES if scene not in held_out],
                options.steps,
                options.seed,
                out,
            )
            for out, held_out in targets.items()
        ]
        for fit in fits:
            fit.result()


if __name__ == "__main__":
    main()
