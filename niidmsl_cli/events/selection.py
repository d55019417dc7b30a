"""The part of a camera's records that a question is about."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.index.blocks import Block
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.tracking.records import Change


@dataclass(frozen=True, eq=False)
class Selection:
    first: int = 0  # frames, both included
    last: int = sys.maxsize
    least_area: int = 0
    roi: np.ndarray | None = None  # in which an object's centroid must lie
    hidden: frozenset[int] = frozenset()  # tracks; 0 stands for what has none

    def blocks(self, camera: IndexedCamera) -> Iterator[Block]:
        hidden = np.array(list(self.hidden), int)
        for block in camera.blocks(self.first, self.last):
            seen = block.sightings
            frames = block.frames[self.span(block.frames.frame)]
            if not len(frames):
                continue
            is_kept = (seen.frame >= self.first) & (seen.frame <= self.last)
            is_kept &= (seen.area >= self.least_area) & ~np.isin(seen.track, hidden)
            is_kept &= self._is_inside(seen.cx, seen.cy)
            seen = seen[slice(None) if is_kept.all() else is_kept]
            seen.known = np.minimum(seen.known, frames.frame[-1])
            within = range(self.first, self.last + 1)
            ended = {at: tracks for at, tracks in block.ended.items() if at in within}
            changes = {at: self._kept(news) for at, news in block.changes.items() if at in within}
            yield Block(frames, seen, ended, changes)

    def last_changes(self, camera: IndexedCamera) -> list[Change]:
        """Those that happened in these frames, and became known after them."""
        return self._kept(camera.changes_after(self.last))

    def span(self, numbers: np.ndarray) -> slice:
        return slice(numbers.searchsorted(self.first), numbers.searchsorted(self.last, "right"))

    def _kept(self, changes: Sequence[Change]) -> list[Change]:
        return [
            change
            for change in changes
            for x, y, width, height in [change.box]
            if self.first <= change.since.frame <= self.last
            and change.area >= self.least_area
            and (change.track or 0) not in self.hidden
            and self._is_inside(x + width / 2, y + height / 2)
        ]

    def _is_inside(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray | bool:
        if self.roi is None:
            return True
        pixels = np.rint(np.array([y, x])).astype(int)
        return self.roi.take(np.ravel_multi_index(tuple(pixels), self.roi.shape, "clip")) > 0
