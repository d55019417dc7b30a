"""What each stage of the default method is worth: the scores with that stage switched off."""

import argparse
import contextlib
import logging
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np

from benchmarks.accuracy import ROOT, find_sequences
from benchmarks.accuracy_objects import measure
from benchmarks.accuracy_tables import markdown
from niidmsl_cli import subtract_background
from niidmsl_cli.masks import noise
from niidmsl_cli.options.settings import Settings
from training.odds import write_odds_weights
from training.scenes import DATA, held_out_weights

SCENE, MASKS = "niidmsl_cli.scene", "niidmsl_cli.masks"
EVERYTHING = "Nothing"
WINDY, BUSY = "real/windy_tree.mp4", ("real/motorway.mp4", "real/suburb.mp4", "real/football.mp4")
# Those of over a thousand frames, which would take two thirds of the time.
LONG = {
    "canoe",
    "highway",
    "office",
    "ForegroundAperture",
    "LightSwitch",
    "MovedObject",
    "TimeOfDay",
}
_weigh_places = noise.PlaceNoise.__init__


def weigh_whole_frame(self: Any, views: Any, counts: np.ndarray, *rest: Any) -> None:
    everywhere = counts.mean(axis=(2, 3), keepdims=True) * np.ones_like(counts)
    _weigh_places(self, views, everywhere, *rest)


def returning(value: Any) -> Callable[..., Any]:
    return lambda *arguments: value


NO_NETWORK, GAUSSIAN = {"weights": "odds"}, {"noise": "gaussian"}
# What to patch, and which settings to give, to switch each stage off.
STAGES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    EVERYTHING: ({}, {}),
    "The network": ({}, NO_NETWORK),
    "The mixture (`--noise gaussian`)": ({}, GAUSSIAN),
    "Weights for each place": ({f"{MASKS}.noise.PlaceNoise.__init__": weigh_whole_frame}, {}),
    "Rank above 1": ({}, {"rank": 1}),
    "Ghost repair in the reference image": (
        {f"{SCENE}.learning.reference._replace_ghosts": returning(None)},
        {},
    ),
    "Adding the mixture's odds": ({f"{MASKS}.decision.MIXTURE_WEIGHT": 0.0}, {}),
    "Adding them for black on a light floor": ({f"{MASKS}.decision.SHADOW_SHARE": 1.0}, {}),
    "A least evidence for each blob": ({f"{MASKS}.blobs.BLOB_EVIDENCE": 0.0}, {}),
    "Dropping blobs with the ground's texture": ({f"{MASKS}.blobs.SHADOW_CORRELATION": 1}, {}),
    "Dropping doubtful blobs where things sway": ({f"{MASKS}.blobs.SWAY_DOUBT": 0}, {}),
    "Small objects at full size": (
        {f"{SCENE}.engine.segmentation.add_small_objects": lambda mask, *rest: mask},
        {},
    ),
    "Outlines at full size": ({f"{MASKS}.outline.TRUST": 0}, {}),
}


def score(stage: str, data: Path, folds: Path) -> tuple[dict[str, float], float, float]:
    """F by sequence, F in the wind, and the mean recall of boxes."""
    cv2.setNumThreads(1)
    logging.disable(logging.WARNING)
    changes, given = STAGES[stage]
    with contextlib.ExitStack() as patches:
        odds = Path(patches.enter_context(tempfile.TemporaryDirectory()), "odds.npz")
        write_odds_weights(odds)
        for target, value in changes.items():
            patches.enter_context(mock.patch(target, value))

        def settings(path: Path) -> dict[str, Any]:
            weights = odds if "weights" in given else held_out_weights(path, folds)
            return given | {"weights": weights, "threads": 1}

        scores = {}
        for path in (one for one in find_sequences(data, None) if one.name not in LONG):
            result = subtract_background(path, truth=path, keep_masks=False, **settings(path))
            if (found := result.cameras[0].scores)["recall"] is not None:
                scores[path.name] = found["f_measure"] or 0.0
        windy, *busy = (
            measure(data / one, Settings(**settings(data / one))) for one in (WINDY, *BUSY)
        )
    return scores, windy.f_measure, np.mean([one.box_recall for one in busy])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--folds", type=Path, default=ROOT / "build/folds")
    parser.add_argument("--jobs", type=int, help="processes; default: one for each core")
    options = parser.parse_args()
    scoring = partial(score, data=options.data, folds=options.folds)
    with ProcessPoolExecutor(options.jobs) as pool:
        results = dict(zip(STAGES, pool.map(scoring, STAGES), strict=True))
    whole = results[EVERYTHING][0]
    rows = [["Switched off", "Mean F", "Largest loss", "F on `windy_tree`", "Box recall"]]
    for stage, (scores, windy, boxes) in results.items():
        worst = min(scores, key=lambda name: scores[name] - whole[name])
        loss = "" if stage == EVERYTHING else f"{worst} {scores[worst] - whole[worst]:+.2f}"
        mean = np.mean(list(scores.values()))
        rows.append([stage, f"{mean:.3f}", loss, f"{windy:.2f}", f"{boxes:.2f}"])
    print(markdown(rows))


if __name__ == "__main__":
    main()
