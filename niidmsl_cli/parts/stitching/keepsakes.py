"""Watching an object that has become background, and so is unknown to the later parts.

The part that finds it at rest keeps its pixels. Looking at a few later frames tells when it goes.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.media.source import Source
from niidmsl_cli.tracking.patches import MARGIN, Patch
from niidmsl_cli.tracking.recorder import Observation
from niidmsl_cli.tracking.records import Record
from niidmsl_cli.tracking.view import View

KEEPSAKES_FILE = "places.npz"

# A frame at working size, by its number, if it can be read.
type Look = Callable[[int], np.ndarray | None]


class Keepsake(NamedTuple):
    """A window at working size, whose layers are the frame's, the background's and the mask."""

    top: int
    left: int
    layers: np.ndarray


class Keepsakes:
    """A sink that keeps one for each place that an object is told to be at."""

    def __init__(self, path: Path, factor: int) -> None:
        self._path, self._factor, self._kept = path, factor, dict[str, np.ndarray]()

    def add(self, observation: Observation) -> None:
        for change in observation.record.changes:
            if change.state in ("gone", "appeared"):
                continue
            view, (x, y, width, height) = View(observation.separation, self._factor), change.box
            top, left = max(y // self._factor, 0), max(x // self._factor, 0)
            bottom, right = -(-(y + height) // self._factor), -(-(x + width) // self._factor)
            mask = np.zeros_like(observation.separation.coarse_mask)
            mask[top:bottom, left:right] = observation.separation.coarse_mask[
                top:bottom, left:right
            ]
            if mask.any():
                top, left = max(top - MARGIN, 0), max(left - MARGIN, 0)
                window = np.s_[top : bottom + MARGIN + 1, left : right + MARGIN + 1]
                layers = np.dstack([image[window] for image in (view.pixels, view.ground, mask)])
                self._kept[f"{change.place} {top} {left}"] = layers

    def close(self) -> None:
        np.savez_compressed(self._path, allow_pickle=False, **self._kept)


def read_keepsakes(path: Path) -> dict[int, Keepsake]:
    with np.load(path, allow_pickle=False) as kept:
        named = ((map(int, name.split()), layers) for name, layers in kept.items())
        return {place: Keepsake(top, left, layers) for (place, top, left), layers in named}


class Watcher:
    def __init__(self, source: Source, factor: int) -> None:
        self._source, self._factor = source, factor
        self._look: Look = lru_cache(maxsize=2)(self._read)

    def departure(self, keepsake: Keepsake, pose: Pose, records: Sequence[Record]) -> int | None:
        """The position of the first of these frames that shows the ground, if the last one does."""
        if not records or (canvas := self._look(records[-1].frame)) is None:
            return None
        (rows, columns, _), channels = keepsake.layers.shape, canvas.shape[2]
        layers = np.zeros((*canvas.shape[:2], 2 * channels + 1), np.uint8)
        layers[keepsake.top :, keepsake.left :][:rows, :columns] = keepsake.layers
        pixels, ground, mask = np.dsplit(layers, [channels, 2 * channels])
        runs = find_runs(np.ascontiguousarray(mask[..., 0]))
        patch = Patch(self._view(pixels, ground, pose), runs)

        def has_gone(record: Record) -> bool:
            if (seen := self._look(record.frame)) is None:
                return False
            return patch.shows_object(self._view(seen, seen, record.pose)) is False

        return bisect_left(records, True, key=has_gone) if has_gone(records[-1]) else None

    def _view(self, pixels: np.ndarray, ground: np.ndarray, pose: Pose) -> View:
        return _Glance(pixels, ground, Pose.of(pose.matrix / [1, 1, self._factor]))

    def _read(self, number: int) -> np.ndarray | None:
        with closing(self._source.read(self._source.numbers.searchsorted([number]))) as frames:
            frame = next(frames, None)
        return np.require(frame.shown(self._factor), requirements=["C", "W"]) if frame else None


class _Glance(View):
    """All in working pixels, with no separation behind it."""

    def __init__(self, pixels: np.ndarray, ground: np.ndarray, pose: Pose) -> None:
        self.pixels, self.ground, self.pose, self.factor = pixels, ground, pose, 1
