"""Give believed tracks their numbers, and an object that was lost its own number again."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from niidmsl_cli.tracking.matching import PATIENCE
from niidmsl_cli.tracking.track import Track

LOST_SECONDS = 10.0  # for which an object that vanished within the view may come back
# It does so within this many times its size, and this many more for each second.
RETURN_REACH, RETURN_SPEED = 2.0, 0.5
LEAST_LIKENESS, MOST_AREA_RATIO = 0.75, 2.5
# With a known count, an object this many times as large as a numbered one takes its number.
USURPING_RATIO = 2.0


class Identities:
    """With a `limit`, that many objects are in view throughout, so no number ever ends."""

    def __init__(self, limit: int | None) -> None:
        self.count = 0
        self._limit = limit
        self._lost: dict[Track, float] = {}  # each with the time for which it has been lost
        self._ended: list[int] = []

    def lose(self, tracks: Iterable[Track], may_return: bool) -> None:
        for track in tracks:
            if track.number and (self._limit or (may_return and not track.is_at_edge)):
                self._lost[track] = 0.0
            elif track.number:
                self._ended.append(track.number)

    def forget(self) -> None:
        """Nothing that is lost can be recognised after a cut or a gap."""
        lost, self._lost = self._lost, {}
        self.lose(lost, may_return=False)

    def advance(self, interval: float) -> None:
        for track in list(self._lost):
            self._lost[track] += interval
            if self._lost[track] > LOST_SECONDS and not self._limit:
                del self._lost[track]
                self.lose([track], may_return=False)

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def name(self, track: Track, present: Sequence[Track]) -> Track | None:
        """Number a track, if a number is to be had. Returns the track that had it before."""
        unseen = [one for one in present if one.number and one.seen_at < track.born_at]
        earlier = [one for one in (*self._lost, *unseen) if _may_be(one, track)]
        if not earlier and self.count == self._limit:
            numbered = [one for one in present if one.number]
            earlier = [*self._lost, *(one for one in numbered if one.is_missing(track.seen_at))]
            earlier = earlier or [one for one in numbered if USURPING_RATIO * one.area < track.area]
        if earlier:
            before = min(earlier, key=lambda one: math.dist(one.last_seen, track.origin))
            self._lost.pop(before, None)
            track.number, before.number = before.number, None
            return before
        if self.count != self._limit:
            track.number = self.count = self.count + 1
        return None


def _may_be(lost: Track, new: Track) -> bool:
    absence = max(new.born_at - lost.seen_at, 0)
    reach = (RETURN_REACH + RETURN_SPEED * absence) * max(lost.size, new.size)
    reach += math.hypot(lost.vx, lost.vy) * min(absence, PATIENCE)
    likeness = lost.looks @ new.looks / np.linalg.norm(lost.looks) / np.linalg.norm(new.looks)
    return bool(
        not lost.is_at_edge
        and math.dist(lost.last_seen, new.origin) <= reach
        and 1 / MOST_AREA_RATIO < new.area / lost.area < MOST_AREA_RATIO
        and likeness >= LEAST_LIKENESS
    )
