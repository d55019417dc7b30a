"""Many frames' records as columns, so that a day of them is read in a second or two."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from types import SimpleNamespace
from typing import Any

import numpy as np

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.tracking.records import Box, Change, Record, Sighting

type Rows = np.ndarray | slice


class Columns(SimpleNamespace):
    """Arrays of one length."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Rows) -> Columns:
        return Columns(**{name: column[rows] for name, column in vars(self).items()})

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(getattr(self, name).tolist() for name in names), strict=True)


@dataclass(frozen=True)
class Block:
    """Its columns are those of `chunks.py`. A frame's `take` counts the gaps before it."""

    frames: Columns
    sightings: Columns  # by track, and then by frame
    ended: Mapping[int, Sequence[int]]  # by frame
    changes: Mapping[int, Sequence[Change]]  # the same

    @cached_property
    def known_at(self) -> np.ndarray:
        """For each sighting, the position of the frame with which it became known."""
        return self.position_of(self.sightings.known)

    def position_of(self, numbers: np.ndarray) -> np.ndarray:
        """Among the frames. One of an earlier block is taken for the first."""
        return self.frames.frame.searchsorted(numbers)

    def places(self) -> np.ndarray:
        """Each sighting's centroid on its scene, which a moving camera leaves alone: x + iy."""
        seen, poses = self.sightings, self.frames.pose
        centres = seen.cx + 1j * seen.cy
        if (poses == STILL.terms).all():
            return centres
        maps = poses.reshape(-1, 2, 3)[self.position_of(seen.frame)]
        shifted = np.column_stack([seen.cx, seen.cy]) - maps[..., 2]
        return np.linalg.solve(maps[..., :2], shifted[..., None])[..., 0] @ [1, 1j]

    def records(self, chosen: Rows = slice(None)) -> Iterator[Record]:
        """Of the chosen frames, without crops."""
        is_chosen = np.zeros(len(self.frames), bool)
        is_chosen[chosen] = True
        seen = self.sightings[np.flatnonzero(is_chosen[self.known_at])]
        known: dict[int, list[Sighting]] = defaultdict(list)
        boxes = map(Box._make, seen.box.tolist())
        rows = seen.rows("known", "frame", "time", "track", "area", "cx", "cy", "is_moving")
        for (at, frame, time, track, area, cx, cy, moves), box in zip(rows, boxes, strict=True):
            known[at].append(Sighting(frame, time, track, box, area, cx, cy, moves))
        frames = self.frames[chosen]
        is_still = (frames.pose == STILL.terms).all()
        poses = repeat(STILL) if is_still else (Pose(tuple(one)) for one in frames.pose.tolist())
        rows = frames.rows("frame", "time", "scene", "open_frames")
        for (frame, time, scene, open_frames), pose in zip(rows, poses, strict=False):
            news = known.get(frame, []), self.ended.get(frame, []), self.changes.get(frame, [])
            yield Record(frame, time, scene or None, pose, open_frames, *news, [])


def differing(*columns: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before it in any column. The first one does."""
    differs = np.ones(len(columns[0]), bool)
    differs[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return differs


def runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row of each run of equal rows."""
    starts = differing(*columns)
    return np.flatnonzero(starts), np.flatnonzero(np.roll(starts, -1))
