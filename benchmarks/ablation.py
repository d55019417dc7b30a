"""What each stage of the default method is worth: the mean F with that stage switched off."""

import argparse
import contextlib
import io
import json
import sys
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
from benchmarks.accuracy_tables import markdown
from niidmsl_cli.cli.main import run
from niidmsl_cli.masks import noise
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.features import FEATURES, TILE, UNIT, write_features
from niidmsl_cli.media.listing import VIDEO_SUFFIXES, list_files
from training.folds import DATA, held_out_weights

SCENE, MASKS = "niidmsl_cli.scene", "niidmsl_cli.masks"
EVERYTHING = "Nothing"
_weigh_places = noise.PlaceNoise.__init__


def blurred_odds(_: Any, views: list[Evidence], tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mixture's own odds of an object, averaged over the channels and 5x5 pixels."""
    height, width = (-(-side // TILE) * TILE for side in views[0].residual.shape)
    features = np.full((height, FEATURES, width), -UNIT, np.int16)
    write_features(views[0], tiles, features, np.zeros((height, width), np.int16))
    log_odds = 20 * (cv2.blur(np.maximum(features[:, 1], -UNIT // 2), (5, 5)) - 0.15 * UNIT)
    return log_odds.astype(np.int16), np.zeros((height, width), np.int16)


def weigh_whole_frame(self: Any, views: Any, counts: np.ndarray, *rest: Any) -> None:
    everywhere = counts.mean(axis=(2, 3), keepdims=True) * np.ones_like(counts)
    _weigh_places(self, views, everywhere, *rest)


def returning(value: Any) -> Callable[..., Any]:
    return lambda *arguments: value


NO_NETWORK = {f"{MASKS}.network.unet.Network.evaluate": blurred_odds}
FRAME_WIDE = {f"{MASKS}.noise.PlaceNoise.__init__": weigh_whole_frame}
GAUSSIAN = ["--noise", "gaussian"]
# What to patch, and which options to give, to switch each stage off.
STAGES: dict[str, tuple[dict[str, Any], list[str]]] = {
    EVERYTHING: ({}, []),
    "The network": (NO_NETWORK, []),
    "The mixture (`--noise gaussian`)": ({}, GAUSSIAN),
    "Weights for each place": (FRAME_WIDE, []),
    "The network and the mixture": (NO_NETWORK, GAUSSIAN),
    "Rank above 1": ({}, ["--rank", "1"]),
    "Ghost repair in the reference image": (
        {f"{SCENE}.learning.reference._replace_ghosts": returning(None)},
        [],
    ),
}


def f_measure(footage: Path, truth: Path, flags: list[str]) -> float | None:
    printed = io.StringIO()
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(printed):
        words = ["rgb", footage, "--truth", truth, "-o", out, "--write", "none", "--json", "-q"]
        with contextlib.redirect_stderr(io.StringIO()):
            if run([*map(str, words), "--threads", "1", *flags]):
                sys.exit(f"{footage} failed")
    scores = json.loads(printed.getvalue())["cameras"][0]["scores"]
    return None if scores["recall"] is None else scores["f_measure"] or 0.0


def score(stage: str, sequences: list[Path], folds: Path) -> dict[str, float]:
    """F by sequence."""
    cv2.setNumThreads(1)
    (changes, flags), scores = STAGES[stage], {}
    for path in sequences:
        weights = ["--weights", str(held_out_weights(path, folds) or "auto")]
        videos = [path / name for name in list_files(path, VIDEO_SUFFIXES)]
        with contextlib.ExitStack() as patches:
            for target, value in changes.items():
                patches.enter_context(mock.patch(target, value))
            if (
                found := f_measure(videos[0] if videos else path, path, flags + weights)
            ) is not None:
                scores[path.name] = found
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--folds", type=Path, default=ROOT / "build/folds")
    options = parser.parse_args()
    scoring = partial(score, sequences=find_sequences(options.data, None), folds=options.folds)
    with ProcessPoolExecutor() as pool:
        results = dict(zip(STAGES, pool.map(scoring, STAGES), strict=True))
    whole = results[EVERYTHING]
    rows = [["Switched off", "Mean F", "Largest loss"]]
    for stage, scores in results.items():
        worst = min(scores, key=lambda name: scores[name] - whole[name])
        loss = "" if stage == EVERYTHING else f"{worst} {scores[worst] - whole[worst]:+.2f}"
        rows.append([stage, f"{np.mean(list(scores.values())):.3f}", loss])
    print(markdown(rows))


if __name__ == "__main__":
    main()
