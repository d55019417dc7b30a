"""What each stage of the default method is worth: the mean F with that stage switched off."""

import argparse
import contextlib
import io
import json
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np

from benchmarks.accuracy import ROOT, find_sequences
from benchmarks.accuracy_tables import markdown
from niidmsl_cli.cli.main import run
from niidmsl_cli.masks import noise, rules
from niidmsl_cli.media.listing import VIDEO_SUFFIXES, list_files

SCENE = "niidmsl_cli.scene"
SAMPLES = ROOT / "sample_videos"
EVERYTHING = "Nothing"
_per_pixel_noise = noise.NoiseSurvey.noise


def without(**changes: float) -> dict[str, Any]:
    return {"niidmsl_cli.masks.rules.RULES": rules.RULES._replace(**changes)}


def one_noise_level(survey: noise.NoiseSurvey, prior_variance: float) -> np.ndarray:
    planes = _per_pixel_noise(survey, prior_variance)
    return np.median(planes, axis=(1, 2), keepdims=True) * np.ones_like(planes)


def enlarged_mask(coarse: np.ndarray, contrast: Any, picture: Any, *rest: Any) -> np.ndarray:
    height, width = picture[0].shape
    return (cv2.resize(coarse, None, fx=rest[-1], fy=rest[-1]) > 127)[:height, :width] * np.uint8(
        255
    )


def returning(value: Any) -> Callable[..., Any]:
    return lambda *arguments: value


# What to patch to switch each stage off.
STAGES: dict[str, dict[str, Any]] = {
    EVERYTHING: {},
    "Agreement in texture": {f"{SCENE}.plate.TEXTURE_WEIGHT": 0},
    "Ghost repair": {f"{SCENE}.plate._replace_ghosts": returning(None)},
    "States of the light": {f"{SCENE}.lighting.STATE_REACH": np.inf},
    "Novel colours": {f"{SCENE}.sketch.SWAY_SHARE": 0, f"{SCENE}.sketch.LEAST_SWAY": 0},
    "Second round": {f"{SCENE}.learning.ROUNDS": 1},
    "Rank above 1": {f"{SCENE}.subspace.GENEROUS_RANK": 1},
    "Shake": {
        f"{SCENE}.shake.survey": returning((False, False)),
        f"{SCENE}.shake.Landmarks.motion": lambda *arguments, **options: None,
    },
    "Noise per pixel": {"niidmsl_cli.masks.noise.NoiseSurvey.noise": one_noise_level},
    "Shading and jitter floors": without(shading_floor=0.0, jitter_floor=0.0),
    "Texture evidence": without(texture_weight=0.0),
    "Unrest and glare": without(unrest_weight=0.0, glare_weight=0.0),
    "Halos": without(halo_share=0.0),
    "Shade": without(deep_shade=1.0),
    "Neighbours' votes": without(outline_price=0.0),
    "The previous mask": without(persistence=0.0),
    "Seeds": without(seed=1.0, seed_mass=0.0, seed_density=0.0),
    "Outlines at full size": {f"{SCENE}.separation.refine": enlarged_mask},
}


def f_measure(footage: Path, truth: Path) -> float | None:
    printed = io.StringIO()
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(printed):
        words = ["rgb", footage, "--truth", truth, "-o", out, "--write", "none", "--json", "-q"]
        with contextlib.redirect_stderr(io.StringIO()):
            if run([*map(str, words), "--threads", "1"]):
                sys.exit(f"{footage} failed")
    scores = json.loads(printed.getvalue())["cameras"][0]["scores"]
    return None if scores["recall"] is None else scores["f_measure"] or 0.0


def score(stage: str, sequences: list[Path]) -> tuple[dict[str, float], float]:
    """F by real sequence, and the mean over the sample videos."""
    cv2.setNumThreads(1)
    with contextlib.ExitStack() as patches:
        for target, value in STAGES[stage].items():
            patches.enter_context(mock.patch(target, value))
        real = {}
        for path in sequences:
            videos = [path / name for name in list_files(path, VIDEO_SUFFIXES)]
            if (found := f_measure(videos[0] if videos else path, path)) is not None:
                real[path.name] = found
        truths = sorted(SAMPLES.glob("truth/*.mkv"))
        samples = [f_measure(SAMPLES / f"{truth.stem}.mp4", truth) or 0 for truth in truths]
    return real, float(np.mean(samples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    sequences = find_sequences(parser.parse_args().data, None)
    with ProcessPoolExecutor() as pool:
        results = dict(zip(STAGES, pool.map(score, STAGES, [sequences] * len(STAGES)), strict=True))
    whole = results[EVERYTHING][0]
    rows = [["Switched off", "Real sequences", "Sample videos", "Largest loss"]]
    for stage, (real, samples) in results.items():
        worst = min(real, key=lambda name: real[name] - whole[name])
        loss = f"{worst} {real[worst] - whole[worst]:+.2f}" if STAGES[stage] else ""
        rows.append([stage, f"{np.mean(list(real.values())):.3f}", f"{samples:.3f}", loss])
    print(markdown(rows))


if __name__ == "__main__":
    main()
