"""Carry what is known of the places where something is still from one part into the next.

A part takes whatever is still at its start to be `present`, and may not notice when something that
is in its background goes. The earlier parts know how those things came to be there.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.parts.stitching.keepsakes import Keepsake, Watcher
from niidmsl_cli.parts.stitching.tracks import LEAST_OVERLAP, overlap
from niidmsl_cli.tracking.pace import Pace
from niidmsl_cli.tracking.places import MOST_WATCHED, PARKED_SECONDS
from niidmsl_cli.tracking.records import Change, Moment, Record

# News in this last share of the run-in may have come too late for the part before.
LATE_SHARE = 0.25
SAME_SECONDS = 3.0  # within which two parts date one change
RECENT_CHANGES = 32


class _Place(NamedTuple):
    scene: int | None
    change: Change
    keepsake: tuple[Keepsake, Pose] | None = None

    def holds(self, scene: int | None, change: Change) -> bool:
        return scene == self.scene and overlap(self.change.box, change.box) > LEAST_OVERLAP


class Places:
    def __init__(self, period: float, watcher: Watcher) -> None:
        self._watcher, self._keepsakes = watcher, dict[int, Keepsake]()
        self._departures: dict[int, list[tuple[int, Moment]]] = {}  # places and times, by frame
        self._parked_after = PARKED_SECONDS * period / Pace(period).tick
        self._count = 0
        self._known: dict[int, _Place] = {}  # those that were told of and have not gone
        self._recent: deque[_Place] = deque(maxlen=RECENT_CHANGES)
        self._stopped: list[_Place] = []  # at the join, but not yet for long enough to be parked
        self._parking: dict[int, _Place] = {}  # those that this part sees too, by its own number
        self._numbers: dict[int, int | None] = {}  # the same; None for what is not to be told
        self._late: list[Change] = []
        self._away: set[int | None] = set()  # the earlier scenes that the run-in did not show
        self._earlier_scenes = 0
        self._scene: int | None = None
        self._pose = STILL

    def begin(
        self,
        run_in: Sequence[Record],
        scenes: Mapping[int, int],
        count: int,
        keepsakes: dict[int, Keepsake],
    ) -> None:
        """`scenes` are the job's numbers for those of the run-in, and it has had `count`."""
        self._numbers, self._parking, self._late = {}, {}, []
        self._keepsakes = keepsakes
        self._earlier_scenes, self._away = count, {*range(1, count + 1)} - {*scenes.values()}
        for position, record in enumerate(run_in):
            for change in record.changes:
                if change.state == "appeared":
                    continue
                if position >= (1 - LATE_SHARE) * len(run_in):
                    self._late.append(change)
                elif change.state == "gone":
                    self._parking.pop(change.place, None)
                else:
                    self._adopt(scenes.get(record.scene or 0), change)

    def look_ahead(self, records: Sequence[Record]) -> None:
        """Find when the objects go that the run-in has not shown. Scenes are the job's."""
        for number, place in self._known.items():
            if place.keepsake and number not in self._numbers.values():
                shown = [record for record in records if record.scene == place.scene]
                if (position := self._watcher.departure(*place.keepsake, shown)) is not None:
                    since = Moment(*shown[max(position - 1, 0)][:2])
                    self._departures.setdefault(shown[position].frame, []).append((number, since))

    def translate(self, record: Record, tracks: Mapping[int, int]) -> Record:
        """Its scene is already the job's."""
        if record.scene:
            self._scene, self._pose = record.scene, record.pose
        news, self._late = [*self._late, *record.changes], []
        changes = [told for change in news for told in self._news(change, tracks)]
        for number, since in self._departures.pop(record.frame, ()):
            if place := self._known.get(number):
                changes.append(self._remove(place, place.change._replace(since=since)))
        for own, (scene, change, _) in list(self._parking.items()):
            if record.time - change.since.time >= self._parked_after:
                del self._parking[own]
                changes.append(self._tell(own, scene, change))
        return record._replace(changes=changes)

    def end(self, changes: Sequence[Change], tracks: Mapping[int, int]) -> None:
        """`changes` are those that the part's end settled, although the footage goes on."""
        parked = [_renumbered(one, tracks) for one in changes if one.state == "parked"]
        self._stopped = [*self._parking.values(), *(_Place(self._scene, one) for one in parked)]

    def close(self, changes: Sequence[Change], tracks: Mapping[int, int]) -> list[Change]:
        settled = [told for change in changes for told in self._news(change, tracks)]
        return settled + [self._tell(own, *place[:2]) for own, place in self._parking.items()]

    def _adopt(self, scene: int | None, change: Change) -> bool:
        """Whether the earlier parts know this object."""
        self._numbers[change.place] = number = self._find(scene, change)
        if number and (keepsake := self._keepsake(change.place)):  # in a more recent light
            self._known[number] = self._known[number]._replace(keepsake=keepsake)
        stopped = next((one for one in self._stopped if one.holds(scene, change)), None)
        if stopped and not number:
            self._stopped.remove(stopped)
            self._parking[change.place] = stopped
        return bool(number or stopped)

    def _news(self, change: Change, tracks: Mapping[int, int]) -> Iterator[Change]:
        own, scene, change = change.place, self._scene, _renumbered(change, tracks)
        if change.state == "present" and (scene or 0) <= self._earlier_scenes:
            if not self._adopt(scene, change) and scene in self._away:
                yield self._tell(own, scene, change._replace(state="put down"))
        elif repeated := self._repeated(scene, change):
            self._numbers[own] = repeated
        elif change.state != "gone":
            yield self._tell(own, scene, change)
        elif own in self._numbers:
            self._parking.pop(own, None)
            if (number := self._numbers.pop(own)) in self._known:
                yield self._remove(self._known[number or 0], change)
        elif number := self._find(scene, change):
            yield self._remove(self._known[number], change)
        else:
            yield self._tell(own, scene, change)

    def _keepsake(self, own: int) -> tuple[Keepsake, Pose] | None:
        return (self._keepsakes[own], self._pose) if own in self._keepsakes else None

    def _find(self, scene: int | None, change: Change) -> int | None:
        found = (
            number for number, one in reversed(self._known.items()) if one.holds(scene, change)
        )
        return next(found, None)

    def _repeated(self, scene: int | None, change: Change) -> int | None:
        """The place at which the same has been told already, and dated no earlier."""
        for one in self._recent:
            is_then = change.since.time - one.change.since.time < SAME_SECONDS
            is_alike = (one.change.state == "gone") == (change.state == "gone")
            if is_then and is_alike and one.holds(scene, change):
                return one.change.place
        return None

    def _tell(self, own: int, scene: int | None, change: Change) -> Change:
        self._count += 1
        place = _Place(scene, change._replace(place=self._count), self._keepsake(own))
        if change.state != "appeared":
            self._recent.append(place)
        if change.state not in ("gone", "appeared"):
            self._numbers[own], self._known[self._count] = self._count, place
            if len(self._known) > MOST_WATCHED:
                del self._known[next(iter(self._known))]
        return place.change

    def _remove(self, place: _Place, news: Change) -> Change:
        del self._known[place.change.place]
        gone = place.change._replace(state="gone", since=news.since, box=news.box)
        self._recent.append(place._replace(change=gone))
        return gone


def _renumbered(change: Change, tracks: Mapping[int, int]) -> Change:
    return change._replace(track=tracks.get(change.track or 0))
