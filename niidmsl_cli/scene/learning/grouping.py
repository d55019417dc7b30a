"""Sort a sample's frames into scenes."""

from itertools import combinations, product

import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.planes import shrunk_roi, to_grey, to_planes
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.scene.recognition import Thumbnail, Verdict, compare, is_card
from niidmsl_cli.scene.smears import first_smeared_row
from niidmsl_cli.scene.types import CameraSample

# A scene with fewer frames in the sample is left to be learnt when it comes.
LEAST_FRAMES = 4
# A camera remembers this many scenes, or fewer if its frames have more than this many pixels. That
# keeps a 1080p job under 1 GB.
MOST_SCENES, MOST_LARGE_SCENES, LARGE_PIXELS = 12, 8, 1_000_000


def most_scenes(format: Format) -> int:
    return MOST_LARGE_SCENES if format.width * format.height > LARGE_PIXELS else MOST_SCENES


def scene_columns(sample: CameraSample) -> list[np.ndarray]:
    """For each scene, commonest first, its columns. Cards, pans and smears are in none."""
    columns, format = np.flatnonzero(sample.present), sample.format
    if sample.empty and len(columns) < LEAST_FRAMES:
        return [sample.present]
    columns = _unsmeared(sample, columns)
    thumbnails = [Thumbnail(to_planes(sample.pixels[column], format)) for column in columns]
    region = shrunk_roi(sample.roi, sample.factor)

    def are_alike(first: int, second: int) -> bool:
        return any(
            compare(thumbnails[first], thumbnails[second], part).verdict is Verdict.SAME
            for part in ([None] if region is None else [None, region])
        )

    # One link is enough, because a crowd may leave each frame little in common with most others.
    cuts = [index for index in range(1, len(columns)) if not are_alike(index - 1, index)]
    runs = np.split(np.arange(len(columns)), cuts)
    labels = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    examples = [run[spread(len(run), LEAST_FRAMES)] for run in runs]
    for one, other in combinations(examples, 2):
        if labels[one[0]] != labels[other[0]] and any(are_alike(*p) for p in product(one, other)):
            labels[labels == labels[other[0]]] = labels[one[0]]

    groups = sorted((columns[labels == label] for label in np.unique(labels)), key=len)[::-1]
    groups = [group for group in groups if len(group) >= min(LEAST_FRAMES, len(columns) / 2)]
    filmed = [g for g in groups if not is_card(format.display(sample.pixels[g[len(g) // 2]]))]
    commonest = (filmed or groups)[: most_scenes(format)]
    chosen = [group for group in commonest if not _roams(sample, group)]
    return [np.isin(np.arange(len(sample.present)), group) for group in chosen]


def _unsmeared(sample: CameraSample, columns: np.ndarray) -> np.ndarray:
    """A smear is so smooth that what it hides would pass for a ghost."""
    greys = [to_grey(sample.pixels[column], sample.format) for column in columns]
    some = spread(len(greys), registration.SURVEYED_FRAMES)
    usual = registration.median([greys[index] for index in some]).astype(np.float32)
    return columns[[first_smeared_row(grey, usual) == len(grey) for grey in greys]]


def _roams(sample: CameraSample, columns: np.ndarray) -> bool:
    some = columns[spread(len(columns), registration.SURVEYED_FRAMES)]
    return registration.roams([to_grey(sample.pixels[column], sample.format) for column in some])
