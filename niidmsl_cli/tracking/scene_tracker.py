"""Everything that is known of the objects in one scene. Its clock runs only while it shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.pose import STILL
from niidmsl_cli.imaging.runs import LABEL, NO_RUNS, area_of
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.belief import CLEAR_SECONDS, Candidate, Entry
from niidmsl_cli.tracking.bodies import bodies
from niidmsl_cli.tracking.clutter import Clutter
from niidmsl_cli.tracking.crops import crop
from niidmsl_cli.tracking.identities import Identities
from niidmsl_cli.tracking.matching import Matcher
from niidmsl_cli.tracking.pace import Pace
from niidmsl_cli.tracking.patches import Patch
from niidmsl_cli.tracking.places import Places
from niidmsl_cli.tracking.records import POSITION_DECIMALS, Box, Change, Moment, Sighting
from niidmsl_cli.tracking.stillness import Stillness
from niidmsl_cli.tracking.track import Detection, Track
from niidmsl_cli.tracking.view import View

# The default least area, in pixels and in pixels per megapixel. Clean-up has already removed
# noise from the masks, so it is small enough for a 3x3 insect up to 1080p.
LEAST_AREA = 4
BUSY_SHARE = 0.1  # an object moves while more of its pixels than this have changed recently
SPARSE_SECONDS = 0.5  # frames this far apart are judged one by one
CROP_GROWTH = 1.5  # a track is pictured again when it has grown by this ratio
SPARE_REGIONS = 3  # for each object of a known count, so that its pieces are kept


@dataclass
class Findings:
    """What one frame has added. Each sighting comes with the label of its runs in its frame."""

    sightings: list[tuple[Sighting, int]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    crops: list[tuple[int, bytes]] = field(default_factory=list)
    runs: np.ndarray = field(default_factory=lambda: NO_RUNS)


class SceneTracker:
    def __init__(
        self,
        format: Format,
        settings: Settings,
        factor: int,
        identities: Identities,
        place_numbers: Iterator[int],
    ) -> None:
        self._format, self._settings, self._identities = format, settings, identities
        self._frame = Box(0, 0, format.width, format.height)
        megapixels = max(1.0, format.width * format.height / 1e6)
        self._least_area = settings.min_area or LEAST_AREA * megapixels
        self._matcher = Matcher(format.width, format.height, self._least_area)
        self._stillness = Stillness(format, factor)
        self._places = Places(format, self._stillness, place_numbers)
        self._clutter = Clutter(format.width, format.height, factor)
        self._candidates: dict[Track, Candidate] = {}
        self._pose = STILL
        self._frames = 0
        self._is_sparse = False

    @property
    def open_frames(self) -> int:
        """How many of the latest frames may still gain sightings."""
        firsts = (candidate.backlog[0].position for candidate in self._candidates.values())
        return self._frames + 1 - min(firsts, default=self._frames + 1)

    def add(self, view: View, pace: Pace) -> Findings:
        self._advance(view, pace.tick)
        self._is_sparse = pace.interval >= SPARSE_SECONDS
        found, runs, now = Findings(), view.separation.runs, self._matcher.now
        found.changes += self._places.look(view, now)
        found.changes += self._places.find_vacated(view, now)
        if not len(runs) or area_of(runs) < self._least_area:
            return found
        if count := self._settings.objects:
            runs = bodies(runs, SPARE_REGIONS * count)
        detections, runs = self._matcher.update(runs, view)
        detections.sort(key=lambda one: -one.area)
        found.runs, patches = runs, dict[int, Patch]()

        def patch_of(one: Detection) -> Patch:
            if one.label not in patches:
                patches[one.label] = Patch(view, runs[runs[:, LABEL] == one.label])
            return patches[one.label]

        is_busy = (self._stillness.update(view, runs, now) > BUSY_SHARE).tolist()
        for one in detections:
            if is_busy[one.label] and not _is_passive(one.track, view):
                one.track.still_since = now
        believed = [one for one in detections if one.track.number]
        for one in detections:
            track = one.track
            if track.number:
                self._report(found, view.moment, one, not track.is_resting)
            elif self._is_credible(one, believed, patch_of, view, pace):
                self._believe(track, found)
                believed += [one] * bool(track.number)
        self._picture(found, view, believed)
        found.changes += self._places.examine(view, detections, patch_of)
        return found

    def pause(self) -> None:
        """A frame shows nothing, so those before it gain no more sightings."""
        self._candidates.clear()

    def interrupt(self) -> None:
        """End what cannot be followed across a gap or a cut."""
        self.pause()
        ending = [
            one for one in self._matcher.tracks if self._settings.objects or not one.is_resting
        ]
        self._identities.lose(self._matcher.drop(ending), may_return=False)
        self._identities.forget()

    def close(self) -> None:
        self._identities.lose(self._matcher.drop(self._matcher.tracks), may_return=False)

    def last_changes(self, view: View) -> list[Change]:
        return list(self._places.look(view, self._matcher.now, is_last=True))

    def _advance(self, view: View, tick: float) -> None:
        interval = tick if self._frames else 0.0
        self._frames += 1
        if view.pose != self._pose:
            for track in self._matcher.tracks:
                track.shift(*view.shift_since(self._pose, track.x, track.y))
            self._pose = view.pose
        self._identities.advance(interval)
        for track in self._matcher.advance(interval):
            if self._candidates.pop(track, None):
                self._clutter.add(track, self._matcher.now)
            self._identities.lose([track], self._matcher.is_in_view(track))
        for track, candidate in list(self._candidates.items()):
            if not candidate.expire(self._frames):
                del self._candidates[track]

    def _is_credible(
        self,
        seen: Detection,
        believed: Sequence[Detection],
        patch_of: Callable[[Detection], Patch],
        view: View,
        pace: Pace,
    ) -> bool:
        track = seen.track
        if track not in self._candidates:
            self._candidates[track] = Candidate(
                seen, self._frame, view.factor, pace.tick, self._clutter
            )
        candidate = self._candidates[track]
        candidate.backlog.append(Entry(self._frames, view.moment, seen, not track.is_resting))
        if self._settings.min_duration < CLEAR_SECONDS:  # the user is after what is that brief
            return len(candidate.backlog) * pace.tick >= self._settings.min_duration
        is_credible = candidate.is_credible(seen, believed, patch_of, pace.tick, self._is_sparse)
        return is_credible and (self._may_move(track) or track.is_resting)

    def _may_move(self, track: Track) -> bool:
        """What was there from the start must be seen to move, unless it may be seen only once."""
        return track.has_stirred or self._is_sparse

    def _believe(self, track: Track, found: Findings) -> None:
        before = self._identities.name(track, self._matcher.tracks)
        if before:
            self._matcher.drop([before])
            track.reported, track.pictured_area = before.reported, before.pictured_area
        if track.number:
            for _, moment, seen, is_moving in self._candidates.pop(track).backlog:
                if moment.frame > track.reported:
                    self._report(found, moment, seen, is_moving)

    def _report(self, found: Findings, moment: Moment, seen: Detection, is_moving: bool) -> None:
        track = seen.track
        assert track.number
        track.reported = moment.frame
        cx, cy = round(seen.cx, POSITION_DECIMALS), round(seen.cy, POSITION_DECIMALS)
        is_moving = is_moving and self._may_move(track)
        sighting = Sighting(*moment, track.number, seen.box, seen.area, cx, cy, is_moving)
        found.sightings.append((sighting, seen.label))

    def _picture(self, found: Findings, view: View, believed: Sequence[Detection]) -> None:
        for track, _, box, area, *_ in believed:
            if track.number and area > CROP_GROWTH * track.pictured_area:
                track.pictured_area = area
                jpeg = crop(view.separation.frame.picture(), self._format, box)
                found.crops.append((track.number, jpeg))


def _is_passive(track: Track, view: View) -> bool:
    """What changes on a resting object may be the light, or whoever passes in front."""
    return track.is_resting and (track.is_touching or track.is_pinned(view))
