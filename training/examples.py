"""Training examples: crops of one scene and of clips invented on it, with things painted on.

They take longer to make than to learn from, so each scene's are kept in a file of their own, from
which every fold takes those that it may.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from niidmsl_cli.masks.network.features import FEATURES, TILE
from niidmsl_cli.options.settings import Settings
from training.crops import SIDE, cut
from training.figures import Library, cutouts, photographs
from training.footage import real_moments
from training.moments import OBJECT, UNKNOWN, Moment
from training.objects import add_objects
from training.scenery import invented_moments
from training.troubles import TROUBLES, gust

# For each scene: examples of one view, groups of several views, and invented clips.
SINGLES, GROUPS, INVENTED_CLIPS = 1500, 50, 30
MOST_VIEWS = 4
# Features are stored in a byte, with this many steps to the unit.
STEPS = 60

Runs = Sequence[Sequence[Moment]]  # each is drawn from equally often


def example_files(folder: Path, scene: str) -> tuple[Path, Path]:
    """Of the single views and of the groups."""
    name = scene.replace("/", "-")
    return folder / f"{name}.single.npy", folder / f"{name}.groups.npy"


def write_examples(data: Path, scene: str, weights: Path, seed: int, folder: Path) -> None:
    """The engine makes their backgrounds with these `weights`."""
    cv2.setNumThreads(1)
    random = np.random.default_rng([seed, zlib.crc32(scene.encode())])
    settings = Settings(weights=weights, threads=1)
    real = [run for run in real_moments(random, data, scene, settings) if run]
    people, *others = (photographs(data / "cutouts" / n) for n in ("person", "vehicle", "animal"))
    library = [people, people, *others, *filter(None, [cutouts(real[0][::3])])]
    backdrop = real[0][0].background
    clips = (invented_moments(random, backdrop, library, settings) for _ in range(INVENTED_CLIPS))
    invented = [clip for clip in clips if clip]
    for file, count, views in zip(
        example_files(folder, scene), (SINGLES, GROUPS), (1, MOST_VIEWS), strict=True
    ):
        kind = [("features", "i1", (views, SIDE, SIDE, FEATURES)), ("labels", "u1", (SIDE, SIDE))]
        examples = np.empty(count, kind)
        for example in examples:
            shown = random.choice([2, 2, 3, 4]) if views > 1 else 1
            features, example["labels"] = draw(random, real, invented, library, shown)
            # The network takes the largest response, so a repeated view changes nothing.
            steps = np.rint(features * STEPS).clip(-127, 127).astype(np.int8)
            example["features"] = steps.transpose(0, 2, 3, 1)[np.arange(views) % shown]
        np.save(file.with_suffix(".partial.npy"), examples)
        file.with_suffix(".partial.npy").replace(file)


def draw(
    random: Generator, real: Runs, invented: Runs, library: Library, views: int
) -> tuple[np.ndarray, np.ndarray]:
    """Features (views, FEATURES, SIDE, SIDE), and labels (SIDE, SIDE)."""
    is_as_filmed = views == 1 and random.random() < 0.5
    crops = []
    for _ in range(views):
        runs = real if random.random() < 0.6 else invented
        run = runs[random.integers(len(runs))]
        crops.append(cut(random, run[random.integers(len(run))], is_empty=views > 1))
    for crop in crops:
        if random.random() < 0.4 and not (crop.labels == OBJECT).any():
            gust(random, crop)
    # Objects do pass in front of wild scenery, but far less often than it passes for them.
    calm = 4 / np.quantile(crops[0].deviation[::4, ::4], 0.8)
    if not is_as_filmed and (views > 1 or random.random() < calm):
        add_objects(random, crops, library)
    has_no_past = random.random() < 0.08  # as the frames of a sample have none
    for crop in crops:
        for trouble, chance in TROUBLES:
            if random.random() < chance * (0.4 if is_as_filmed else 1):
                trouble(random, crop)
        crop.frames = crop.frames[:1] * 3 if has_no_past else crop.frames
    labels = np.max([crop.labels[0] for crop in crops], axis=0)
    labels[np.any([crop.labels[0] == OBJECT for crop in crops], axis=0)] = OBJECT
    features = np.stack([crop.features() for crop in crops])
    if random.random() < 0.4:  # a frame is filled out to whole tiles with zeros
        rows, columns = SIDE - random.integers(TILE, size=2) * (random.random(2) < (0.8, 0.4))
        features[:, :, rows:] = features[:, :, :, columns:] = 0
        labels[rows:] = labels[:, columns:] = UNKNOWN
    return features, labels
