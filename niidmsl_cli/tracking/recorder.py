"""Measure each of a camera's frames once, into a record."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.crops import crop, place_in_crop
from niidmsl_cli.tracking.identities import Identities
from niidmsl_cli.tracking.intrusion import find_intruder
from niidmsl_cli.tracking.pace import GAP_SECONDS, Pace
from niidmsl_cli.tracking.records import POSE_DECIMALS, Change, Crop, Moment, Record
from niidmsl_cli.tracking.scene_tracker import Findings, SceneTracker
from niidmsl_cli.tracking.view import View

MOST_SCENES = 16  # whose resting objects are remembered
BLIND_FRAMES = 8  # more than a flash lasts, or a new scene needs to start
CROP_AGES = (1.0, 3.0)  # seconds at which a track is pictured too, as one look may mislead


class Observation(NamedTuple):
    """A record with its frame's pixels. Later stages may use it on other threads."""

    separation: Separation
    record: Record
    runs: np.ndarray  # labelled by object
    labels: Sequence[int]  # for each of the record's sightings, the label in its own frame


class _Numbers(Iterator[int]):
    """Counts from 1. Unlike `itertools.count`, it can be pickled."""

    latest = 0

    def __next__(self) -> int:
        self.latest += 1
        return self.latest


class Recorder:
    """Call `add` with each separation in order, then `close`. `factor` gives the working size."""

    def __init__(self, format: Format, settings: Settings, factor: int = 1) -> None:
        self._format, self._settings, self._factor = format, settings, factor
        self._pace = Pace(float(1 / format.rate))
        self._identities, self._place_numbers = Identities(settings.objects), _Numbers()
        self._scenes: dict[int, SceneTracker] = {}  # the latest last
        self._latest: tuple[SceneTracker, View] | None = None  # that showed a scene
        self._was_moving = False  # whether anything moved in that frame
        self._blind = 0  # frames since then
        self._blind_since = Moment(0, 0.0)
        self._crop_times: dict[int, list[float]] = {}  # that each track has yet to reach

    @property
    def tracks(self) -> int:
        return self._identities.count

    def add(self, separation: Separation) -> Observation:
        view, scene = View(separation, self._factor), separation.scene
        self._pace.add(view.moment.time)
        intruders = self._intruders(view, scene)
        tracker = self._enter(scene)
        found, open_frames = Findings(), 0
        if tracker:
            found, self._latest = tracker.add(view, self._pace), (tracker, view)
            open_frames = tracker.open_frames
            self._was_moving = any(one.is_moving for one, _ in found.sightings)
        found.sightings.sort(key=lambda pair: (pair[0].track, pair[0].frame))
        record = Record(
            *view.moment,
            scene,
            self._full_size(view.pose),
            open_frames,
            [sighting for sighting, _ in found.sightings],
            sorted(self._identities.take_ended()),
            intruders + found.changes,
            self._crops(view, found),
        )
        for track in record.ended:
            self._crop_times.pop(track, None)
        return Observation(separation, record, found.runs, [label for _, label in found.sightings])

    def close(self) -> list[Change]:
        """What the end of the footage settles."""
        return self._latest[0].last_changes(self._latest[1]) if self._latest else []

    def _crops(self, view: View, found: Findings) -> list[Crop]:
        format, largest, crops = self._format, dict(found.crops), []
        for (frame, time, track, box, *_), _ in found.sightings:
            if track not in self._crop_times:
                self._crop_times[track] = [time + age for age in CROP_AGES]
            if frame != view.moment.frame:
                continue
            if track in largest:
                crops.append(Crop(track, 0, place_in_crop(format, box), largest[track]))
            elif (times := self._crop_times[track]) and time >= times[0]:
                del times[0]
                jpeg = crop(view.separation.frame.picture(), format, box)
                rank = len(CROP_AGES) - len(times)
                crops.append(Crop(track, rank, place_in_crop(format, box), jpeg))
        return crops

    def _intruders(self, view: View, scene: int | None) -> list[Change]:
        """Looked for once after a scene ends, when a new one shows or none has for a while."""
        if not self._blind:
            self._blind_since = view.moment
        is_new = scene not in self._scenes and self._blind <= BLIND_FRAMES
        is_due = is_new if scene else self._blind == BLIND_FRAMES
        if not (is_due and self._latest) or self._was_moving or self._pace.is_gap:
            return []
        if not (found := find_intruder(self._latest[1], view)):
            return []
        jpeg = crop(view.separation.frame.picture(), self._format, found[0])
        return [
            Change(next(self._place_numbers), "appeared", self._blind_since, *found, None, jpeg)
        ]

    def _enter(self, scene: int | None) -> SceneTracker | None:
        """The tracker of this frame's scene. Nothing that moves is followed across a cut or gap."""
        tracker = self._tracker(scene) if scene else None
        self._blind = 0 if tracker else self._blind + 1
        if self._latest:
            earlier = self._latest[0]
            is_gap = self._pace.is_gap or self._blind * self._pace.tick > GAP_SECONDS
            if is_gap or tracker not in (earlier, None):
                earlier.interrupt()
            elif not tracker:
                earlier.pause()
        return tracker

    def _full_size(self, pose: Pose) -> Pose:
        if pose.is_still:
            return pose
        return Pose.of((pose.matrix * [1, 1, self._factor]).round(POSE_DECIMALS))

    def _tracker(self, scene: int) -> SceneTracker:
        if scene not in self._scenes:
            self._scenes[scene] = SceneTracker(
                self._format, self._settings, self._factor, self._identities, self._place_numbers
            )
        self._scenes[scene] = self._scenes.pop(scene)
        if len(self._scenes) > MOST_SCENES:
            self._scenes.pop(next(iter(self._scenes))).close()
        return self._scenes[scene]
