"""Each track as the boxes that the synopsis shows of it, one for each of its frames."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.paths import Trajectory
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.index.blocks import runs

LEAST_SECONDS, MOST_SECONDS = 1.0, 20.0  # shorter tracks are slowed down, and longer ones sped up
FRAME, BOX, CORNER = 0, slice(1, 5), slice(5, 7)  # the last is the box's on its scene


@dataclass
class Tube:
    path: Trajectory
    rows: np.ndarray
    start: int = 0  # its first frame in the synopsis

    @property
    def end(self) -> int:
        return self.start + len(self.rows)


def find_tubes(answer: Answer, rate: float, step: int) -> list[Tube]:
    """In the order of their starts. Every `step`th sighting is shown, and rests are left out."""
    moving, firsts = defaultdict[int, list[np.ndarray]](list), dict[int, np.ndarray]()
    for block in answer.question.selection.blocks(answer.camera):
        seen, places = block.sightings, block.places()
        corners = seen.box[:, :2] + np.column_stack([places.real - seen.cx, places.imag - seen.cy])
        rows = np.column_stack([seen.frame, seen.box, corners.round()]).astype(np.int32)
        for first, last in zip(*runs(seen.track), strict=True):
            track, own = int(seen.track[first]), slice(first, last + 1)
            firsts.setdefault(track, rows[first : first + 1].copy())
            moving[track].append(rows[own][seen.is_moving[own]][::step].copy())
    tubes = []
    for path in sorted(answer.paths, key=lambda path: (path.start, path.track)):
        rows = np.vstack(moving.pop(path.track))
        rows = (
            rows[spread(len(rows), int(MOST_SECONDS * rate))] if len(rows) else firsts[path.track]
        )
        tubes.append(
            Tube(path, rows.repeat(np.ceil(LEAST_SECONDS * rate / len(rows)).astype(int), 0))
        )
    return tubes
