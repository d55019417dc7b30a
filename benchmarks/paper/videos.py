"""Foreground by the paper's protocol: `--paper`, then the best threshold (Tables IV-X)."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.paper.tables import comparison, table
from niidmsl_cli import subtract_background
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import NOISE_KINDS
from niidmsl_cli.scoring import open_truth

# First and last frame, rank, and the paper's F and seconds.
WALLFLOWER = {
    "Bootstrap": (0, 299, 1, 0.73, 12.62),
    "Camouflage": (0, 299, 3, 0.74, 44.41),
    "ForegroundAperture": (190, 489, 1, 0.96, 42.61),
    "LightSwitch": (1566, 1865, 3, 0.68, 31.71),
    "TimeOfDay": (1551, 1850, 3, 0.76, 47.08),
    "WavingTrees": (0, 286, 5, 0.91, 48.02),
}
# Rank and the paper's F.
I2R = {
    "Campus": (3, 0.72),
    "Escalator": (1, 0.75),
    "Fountain": (3, 0.83),
    "Curtain": (5, 0.90),
    "Hall": (3, 0.75),
    "Lobby": (1, 0.92),
    "ShoppingMall": (1, 0.84),
    "WaterSurface": (5, 0.84),
}
I2R_FRAMES = 300
# The paper's F for each camera.
SCENES = {"pets": (0.75, 0.88, 0.87), "lab": (0.84, 0.80, 0.79)}
SCENE_RANK, SCENE_STEP, SCENE_FRAMES = 3, 5, 200

Reports = Mapping[str, Mapping[str, Any]]  # by noise model


def _reports(footage: Any, truth: Any, **settings: Any) -> Reports:
    return {
        noise: subtract_background(
            footage, truth=truth, keep_masks=False, paper=True, noise=noise, **settings
        ).report
        for noise in NOISE_KINDS
    }


def _best_f(reports: Reports, camera: int = 0) -> dict[str, float]:
    return {
        noise: report["cameras"][camera]["scores"]["best_threshold_f_measure"]
        for noise, report in reports.items()
    }


def _footage(folder: Path) -> Path:
    """A sequence's video if it has one, else its images."""
    videos = (path for path in sorted(folder.iterdir()) if path.suffix in (".mp4", ".mkv", ".avi"))
    return next(videos, folder)


def _busiest_span(footage: Path, truth: Path, length: int) -> dict[str, int]:
    """The `length` frames in a row that hold the most annotated ones."""
    with open_source(footage) as source:
        numbers, format = source.numbers, source.format
    annotated = np.array(sorted(open_truth(truth, numbers, format.width, format.height).numbers))
    held = np.searchsorted(annotated, annotated + length) - np.arange(len(annotated))
    start = max(numbers[0], min(annotated[held.argmax()], numbers[-1] - length + 1))
    return {"start": int(start), "end": int(min(start + length - 1, numbers[-1]))}


def wallflower(root: Path) -> Iterator[str]:
    scores, seconds = {}, {}
    for name, (start, end, rank, _, _) in WALLFLOWER.items():
        reports = _reports(_footage(root / name), root / name, rank=rank, start=start, end=end)
        scores[name] = _best_f(reports)
        seconds[name] = {noise: report["timings"]["fit"] for noise, report in reports.items()}
    published = {name: facts[3] for name, facts in WALLFLOWER.items()}
    yield comparison("Wallflower F", scores, published, ".3f", higher_wins=True, mean=True)
    published = {name: facts[4] for name, facts in WALLFLOWER.items()}
    yield comparison("Wallflower, seconds to fit", seconds, published, ".2f", mean=True)


def i2r(root: Path) -> Iterator[str]:
    scores = {}
    for name, (rank, _) in I2R.items():
        if (folder := root / name).is_dir():
            span = _busiest_span(_footage(folder), folder, I2R_FRAMES)
            scores[name] = _best_f(_reports(_footage(folder), folder, rank=rank, **span))
    if not scores:
        raise SystemExit(f"{root} holds none of the folders {', '.join(I2R)}")
    published = {name: facts[1] for name, facts in I2R.items()}
    yield comparison("I2R F", scores, published, ".3f", higher_wins=True, mean=True)


def scene(
    title: str, cameras: Sequence[Path], truths: Sequence[Path], published: Sequence[float] = ()
) -> Iterator[str]:
    """Without truth, only the variances."""
    length = SCENE_STEP * SCENE_FRAMES
    span = _busiest_span(cameras[0], truths[0], length) if truths else {"end": length - 1}
    reports = _reports(list(cameras), list(truths), rank=SCENE_RANK, step=SCENE_STEP, **span)
    if truths:
        scores = {f"View {index + 1}": _best_f(reports, index) for index in range(len(cameras))}
        figures = dict(zip(scores, published, strict=False))
        yield comparison(f"{title}, F", scores, figures, ".3f", higher_wins=True, mean=True)

    views = reports["hdp"]["model"]["views"]
    variances = {part["shared"]: part["variance"] for view in views for part in view["components"]}
    shared = sorted(variances)
    rows = []
    for index, view in enumerate(views):
        weights = {part["shared"]: f"{part['weight']:.1%}" for part in view["components"]}
        rows.append([f"View {index + 1}", *(weights.get(k, "-") for k in shared)])
    header = ["Variance", *(f"{variances[k] / 255**2:.1e}" for k in shared)]
    yield table(f"{title}, weights of the shared components (pixels in 0-1)", header, rows)
