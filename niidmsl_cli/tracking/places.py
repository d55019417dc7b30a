"""The places of one scene at which something is still.

A still region is an object if its outline shows in the frame, and the ghost of one that has gone
if it shows in the background. An object is then watched by its pixels and not by its track, so it
makes no difference that something passes in front of it or that the background absorbs it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.scene.ghosts import SURE_GHOST
from niidmsl_cli.tracking.belief import LARGE_SIZE, may_be_text
from niidmsl_cli.tracking.crops import crop
from niidmsl_cli.tracking.patches import Patch
from niidmsl_cli.tracking.records import Box, Change, Moment, State
from niidmsl_cli.tracking.stillness import Stillness
from niidmsl_cli.tracking.track import Detection, Track
from niidmsl_cli.tracking.vacancies import Vacancies
from niidmsl_cli.tracking.view import View

# Seconds of stillness after which a region is tested for being a ghost, and after which it has
# been left. One that travelled there by itself may only be pausing, and needs PARKED_SECONDS.
GHOST_SECONDS, LEFT_SECONDS, PARKED_SECONDS = 0.2, 3.0, 60.0
LEAST_CELLS = 32  # working pixels; a smaller region has no outline to judge
DISTINCT_OUTLINE = 0.5  # a ghost score, of either sign
RIGID = 0.9  # the likeness that a lifeless thing keeps
SPECK_RATIO = 100  # a region beside something so much larger is a flaw in that one's mask
LOOK_SECONDS = 0.2  # between looks at a place
GHOST_MEMORY = 3.0  # seconds for which a ghost is known after its region was last seen
MOST_WATCHED = 100


@dataclass(eq=False)
class _Place:
    change: Change  # what is to be told of it, or has been
    patch: Patch
    pose: Pose
    track: Track | None
    stopped_at: float
    last_shown: Moment
    is_told: bool = False
    found_at: float = -math.inf  # when a ghost was last found outside the mask

    def box(self, view: View) -> Box:
        x, y, width, height = self.change.box
        dx, dy = view.shift_since(self.pose, x + width / 2, y + height / 2)
        return Box(x + round(dx), y + round(dy), width, height)


class Places:
    """`numbers` gives each place its own."""

    def __init__(self, format: Format, stillness: Stillness, numbers: Iterator[int]) -> None:
        self._format, self._stillness, self._numbers = format, stillness, numbers
        self._watched: list[_Place] = []
        self._vacancies = Vacancies()
        self._looked_at = -math.inf

    def examine(
        self, view: View, detections: Sequence[Detection], patch_of: Callable[[Detection], Patch]
    ) -> Iterator[Change]:
        """Test each region that has stopped for being a ghost, and watch it once it rests."""
        for seen in detections:
            track = seen.track
            still = track.seen_at - track.still_since
            stage = track.still_since, track.is_resting
            if still < GHOST_SECONDS or track.examined == stage or track.is_touching:
                continue
            if seen.area < LEAST_CELLS * view.factor**2:
                continue
            track.examined = stage
            if self._is_flaw(seen, detections):
                continue
            patch = patch_of(seen)
            track.patch = patch if track.is_resting else None
            since, stopped_at = self._stillness.arrival(patch.window, patch.inside)
            state = _state_of(track, patch, track.was_brought(stopped_at, seen.area))
            if not (state and self._is_distinct(seen, patch, view.factor)):
                continue
            if known := self._known(view, patch, state):
                known.track = track
                continue
            place = self._watch(view, patch, state, since, seen.area, track, stopped_at)
            if state == "gone" and track.has_stirred:
                yield self._tell(place, view)

    def find_vacated(self, view: View, now: float) -> Iterator[Change]:
        """Tell of ghosts outside the mask, if they were background for as long as it takes."""
        for runs, since, matched_at in self._vacancies.find(view, now):
            if matched_at < LEFT_SECONDS:
                continue
            patch = Patch(view, runs)
            if may_be_text(patch.box, self._format.height):
                continue
            if known := self._known(view, patch, "gone"):
                known.found_at = now
            elif patch.ghost_score > DISTINCT_OUTLINE and not patch.is_scenery:
                area = int(patch.inside.sum()) * view.factor**2
                yield self._tell(self._watch(view, patch, "gone", since, area, None, now), view)

    def look(self, view: View, now: float, is_last: bool = False) -> Iterator[Change]:
        """Tell of the objects that have stayed long enough, and of those that have gone."""
        if not self._watched or (now - self._looked_at < LOOK_SECONDS and not is_last):
            return
        self._looked_at = now
        for place in list(self._watched):
            if place.change.state == "gone":
                tracked_at = place.track.seen_at if place.track else -math.inf
                if now - max(tracked_at, place.stopped_at, place.found_at) > GHOST_MEMORY:
                    self._watched.remove(place)
            elif (is_shown := place.patch.shows_object(view)) is False:
                if place.is_told:
                    place.change = place.change._replace(state="gone", since=place.last_shown)
                    yield self._tell(place, view)
                self._watched.remove(place)
            elif is_shown:
                place.last_shown = view.moment
                is_parking = place.change.state == "parked" and not is_last
                is_due = now - place.stopped_at >= (PARKED_SECONDS if is_parking else LEFT_SECONDS)
                if is_due and not place.is_told and place.patch.likeness(view) >= RIGID:
                    yield self._tell(place, view)

    def _is_flaw(self, seen: Detection, detections: Sequence[Detection]) -> bool:
        """Damaged pictures are smeared from side to side."""
        return seen.box.width == self._format.width or any(
            one.area > SPECK_RATIO * seen.area and one.box.gap(seen.box) < one.track.size
            for one in detections
        )

    def _is_distinct(self, seen: Detection, patch: Patch, factor: int) -> bool:
        """What was never believed to be an object must be large, or have a clear outline."""
        if seen.track.number is None:
            is_small = seen.area < (LARGE_SIZE * factor) ** 2
            is_faint = abs(patch.ghost_score) < DISTINCT_OUTLINE
            if (is_small and is_faint) or may_be_text(patch.box, self._format.height):
                return False
        return not patch.is_scenery

    def _watch(
        self,
        view: View,
        patch: Patch,
        state: State,
        since: Moment,
        area: int,
        track: Track | None,
        stopped_at: float,
    ) -> _Place:
        separation = view.separation
        picture = separation.background() if state == "gone" else separation.frame.picture()
        jpeg = crop(picture, self._format, patch.box)
        change = Change(next(self._numbers), state, since, patch.box, area, None, jpeg)
        place = _Place(change, patch, view.pose, track, stopped_at, view.moment)
        self._watched = [*self._watched[1 - MOST_WATCHED :], place]
        return place

    def _known(self, view: View, patch: Patch, state: State) -> _Place | None:
        """What has shifted before it was told of is forgotten, and so watched afresh."""
        for place in list(self._watched):
            if place.box(view).share_of(patch.box) > 0.5:
                if place.change.state == "gone":
                    is_same = state == "gone"
                else:
                    is_same = place.is_told or place.patch.likeness(view) >= RIGID
                if is_same:
                    return place
                self._watched.remove(place)
        return None

    def _tell(self, place: _Place, view: View) -> Change:
        place.is_told = True
        number = place.track.number if place.track else None
        return place.change._replace(box=place.box(view), track=number)


def _state_of(track: Track, patch: Patch, was_brought: bool) -> State | None:
    """What a still region will prove to be if it stays. Someone who stands is none of them."""
    if patch.ghost_score > SURE_GHOST and (was_brought or not track.number):
        return "gone"
    if not track.is_resting:
        return None
    if not track.has_stirred:
        return "present" if patch.ghost_score < 0 else None
    if was_brought:
        return "put down"
    return "parked" if track.number and not track.is_slim else None
