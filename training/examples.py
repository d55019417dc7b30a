"""Training examples: crops of one scene and of clips invented on it, with things painted on.

They take longer to make than to learn from, so they are stored. Each part of the store is of one
scene, and a fold takes the parts that it may.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.format import open_memmap
from numpy.random import Generator

from niidmsl_cli.masks.network.features import FEATURES, TILE
from niidmsl_cli.options.settings import Settings
from training.crops import SIDE, cut
from training.figures import Library, cutouts, photographs
from training.footage import real_moments
from training.moments import OBJECT, UNKNOWN, Moment
from training.objects import add_lone_shadow, add_objects
from training.scenery import invented_moments
from training.troubles import TROUBLES, gust

# A part has so many examples of one view, groups of several views, and invented clips.
SINGLES, GROUPS, INVENTED_CLIPS = 1700, 50, 28
MOST_VIEWS = 4
# Features are stored in a byte, with this many steps to the unit.
STEPS = 60

Runs = Sequence[Sequence[Moment]]  # each is drawn from equally often


def open_examples(folder: Path, parts: int = 0) -> dict[str, np.ndarray]:
    """Arrays on disk, with one entry for each part. A number of `parts` creates them."""
    shapes = {
        "singles": (SINGLES, SIDE, SIDE, FEATURES),
        "single_labels": (SINGLES, SIDE, SIDE),
        "groups": (GROUPS, MOST_VIEWS, SIDE, SIDE, FEATURES),
        "group_labels": (GROUPS, SIDE, SIDE),
    }
    return {
        name: open_memmap(folder / f"{name}.npy", "w+" if parts else "r+", "i1", (parts, *shape))
        for name, shape in shapes.items()
    }


def write_part(data: Path, settings: Settings, folder: Path, part: int, scene: str) -> None:
    """The engine makes the examples' backgrounds with these `settings`."""
    cv2.setNumThreads(1)
    random = np.random.default_rng([settings.seed, part])
    real = [run for run in real_moments(random, data, scene, settings) if run]
    people, *others = (photographs(data / "cutouts" / n) for n in ("person", "vehicle", "animal"))
    library = [people, people, *others, *filter(None, [cutouts(real[0][::3])])]
    backdrop = real[0][0].background
    clips = (invented_moments(random, backdrop, library, settings) for _ in range(INVENTED_CLIPS))
    invented = [clip for clip in clips if clip]

    def example(views: int) -> tuple[np.ndarray, np.ndarray]:
        features, labels = draw(random, real, invented, library, views)
        steps = np.rint(features * STEPS).clip(-127, 127).astype(np.int8)
        return steps.transpose(0, 2, 3, 1), labels

    stored = {name: array[part] for name, array in open_examples(folder).items()}
    for index in range(SINGLES):
        (stored["singles"][index],), stored["single_labels"][index] = example(1)
    for index in range(GROUPS):
        views, stored["group_labels"][index] = example(random.choice([2, 2, 3, 4]))
        # The network takes the largest response, so a repeated view changes nothing.
        stored["groups"][index] = views[np.arange(MOST_VIEWS) % len(views)]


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
        if not is_as_filmed and random.random() < 0.1:
            add_lone_shadow(random, crop, library)
    # Objects do pass in front of wild scenery, but far less often than it passes for them.
    calm = 4 / np.quantile(crops[0].deviation[::4, ::4], 0.8)
    if not is_as_filmed and (views > 1 or random.random() < calm):
        add_objects(random, crops, library)
    has_no_past = random.random() < 0.08  # as the frames of a sample have none
    for crop in crops:
        for trouble, chance in TROUBLES:
            if random.random() < chance * (0.4 if is_as_filmed else 1):
                trouble(random, crop)
        if has_no_past:
            crop.frames, crop.sway[:] = crop.frames[:1] * 3, 0
    labels = np.max([crop.labels[0] for crop in crops], axis=0)
    labels[np.any([crop.labels[0] == OBJECT for crop in crops], axis=0)] = OBJECT
    features = np.stack([crop.features() for crop in crops])
    if random.random() < 0.4:  # a frame is filled out to whole tiles with zeros
        rows, columns = SIDE - random.integers(TILE, size=2) * (random.random(2) < (0.8, 0.4))
        features[:, :, rows:] = features[:, :, :, columns:] = 0
        labels[rows:] = labels[:, columns:] = UNKNOWN
    return features, labels
