"""A part numbers its scenes from 1 and has its own origin for each. This gives the job's."""

from collections.abc import Mapping, Sequence

import numpy as np

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.scene.recognition import Thumbnail, Verdict, compare
from niidmsl_cli.tracking.records import POSE_DECIMALS, Record

MOST_REMEMBERED = 32


class Scenes:
    def __init__(self) -> None:
        self.count = 0
        self.numbers: dict[int, int] = {}  # by the present part's own
        self._origins: dict[int, Pose] = {}  # the same: from the job's scene to the part's
        self._pictures: Mapping[int, Thumbnail] = {}  # the same
        self._known: dict[int, Thumbnail] = {}  # the latest last
        self._poses: dict[int, Pose] = {}
        self._latest: Record | None = None  # that showed a scene

    def begin(self, run_in: Sequence[Record], pictures: Mapping[int, Thumbnail]) -> None:
        self.numbers, self._origins, self._pictures = {}, {}, pictures
        latest = self._latest
        for record in run_in:
            if latest and latest.scene and record.scene and record.frame == latest.frame:
                self._link(record.scene, record.pose, latest.scene)

    def translate(self, record: Record) -> Record:
        if not (own := record.scene):
            return record
        if own not in self.numbers:
            self._link(own, record.pose, self._recognise(own))
        pose = record.pose
        if not (origin := self._origins[own]).is_still:
            pose = _rounded(pose.after(origin).matrix)
        self._poses[self.numbers[own]] = pose
        self._latest = record._replace(scene=self.numbers[own], pose=pose)
        return self._latest

    def unmoved(self) -> dict[int, int]:
        """Those of `numbers` in which the part has the job's origin."""
        return {own: job for own, job in self.numbers.items() if self._origins[own].is_still}

    def _link(self, own: int, pose: Pose, number: int) -> None:
        """The camera is taken to point where it last did in that scene."""
        before = self._poses.get(number, pose)
        self.numbers[own] = number
        self._origins[own] = (
            STILL if before == pose else _rounded(np.linalg.solve(pose.matrix, before.matrix))
        )
        if own in self._pictures:
            self._known.pop(number, None)
            self._known[number] = self._pictures[own]
        if len(self._known) > MOST_REMEMBERED:
            del self._known[next(iter(self._known))]

    def _recognise(self, own: int) -> int:
        """A scene that an earlier part has shown, or else a new one."""
        alike = [
            (found.changed, number)
            for number, known in self._known.items()
            if own in self._pictures and number not in self.numbers.values()
            if (found := compare(known, self._pictures[own])).verdict is Verdict.SAME
        ]
        self.count += not alike
        return min(alike)[1] if alike else self.count


def _rounded(matrix: np.ndarray) -> Pose:
    return Pose.of(matrix.round(POSE_DECIMALS))
