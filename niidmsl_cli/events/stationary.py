"""Objects that are left behind or taken away.

A region that stays still is an object if its outline shows in the frame, and the ghost of one that
has gone if its outline shows in the background. An object that stays is watched by its pixels and
not by its track, so whatever passes in front of it changes nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.events.regions import Box
from niidmsl_cli.events.stillness import Stillness
from niidmsl_cli.events.tracking import Detection, Track
from niidmsl_cli.events.types import Event, Kind, Moment
from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.planes import to_planes
from niidmsl_cli.imaging.runs import LABEL
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.recognition import Thumbnail, Verdict, compare
from niidmsl_cli.scene.types import Separation

# Seconds of stillness after which a region is tested for being a ghost, and after which it has
# been left. One that travelled there by itself may only be pausing, and needs PARKED_SECONDS.
GHOST_SECONDS, LEFT_SECONDS, PARKED_SECONDS = 0.2, 3.0, 60.0
TRAVEL = 1.5  # times its own size
LEAST_CELLS = 32  # working pixels; a smaller region has no outline to judge
MARGIN = 3  # working pixels around a region
CLOSER = 0.5  # a place shows the object, or the ground, if it is this much closer to that one
LEAST_COVER = 0.3  # the share of a watched object that is foreground while anything is there
LOOK_SECONDS = 0.2  # between looks at the watched objects
FORGET_SECONDS = 10.0  # without foreground: it has been absorbed into the background
MOST_WATCHED = 100


@dataclass(eq=False)
class _Place:
    """A still region, with how the frame and the background looked there."""

    detection: Detection
    window: tuple[slice, slice]  # at the working size
    inside: np.ndarray
    appearance: np.ndarray
    ground: np.ndarray
    last_shown: Moment
    overview: Thumbnail  # of the whole frame at that moment
    covered_at: float
    thumbnail: bytes = b""
    is_gone: bool = False

    def ghost_score(self) -> float:
        """Above 0 if the region's outline is the background's, and below if it is the frame's."""
        pictures = (one.transpose(2, 0, 1).copy() for one in (self.appearance, self.ground))
        blobs = ghosts.judge(self.inside.view(np.uint8), *map(ghosts.edges, pictures))
        return float(blobs.ghost[blobs.area.argmax()])

    def distances(self, pixels: np.ndarray) -> tuple[float, float]:
        """From the object and from the ground, allowing for a change of exposure."""
        seen, around = pixels[self.window].astype(np.float32), ~self.inside
        seen *= (self.appearance[around].sum() + 1) / (seen[around].sum() + 1)
        to_object, to_ground = (
            float(np.abs(seen - image)[self.inside].mean())
            for image in (self.appearance, self.ground)
        )
        return to_object, to_ground


class StationaryObjects:
    def __init__(
        self, format: Format, factor: int, thumbnail: Callable[[Picture, Box], bytes]
    ) -> None:
        self._format, self._factor = format, factor
        self._thumbnail = thumbnail
        self._watched: list[_Place] = []
        self._looked_at = -math.inf
        # For each track, the start of the stop in which it was last tested for each thing.
        self._ghost_tested: dict[Track, float] = {}
        self._left_tested: dict[Track, float] = {}

    def forget(self, tracks: Sequence[Track]) -> None:
        for track in tracks:
            self._ghost_tested.pop(track, None)
            self._left_tested.pop(track, None)

    def holds(self, detection: Detection) -> bool:
        """Whether this is an object, or a ghost, that is known already."""
        return any(_is_same_place(place.detection.box, detection.box) for place in self._watched)

    def examine(
        self,
        separation: Separation,
        detections: Sequence[Detection],
        runs: np.ndarray,
        stillness: Stillness,
        is_last: bool = False,
    ) -> Iterator[Event]:
        """Test the objects that have been still for long enough, once in each stop."""
        for detection in detections:
            track = detection.track
            if track is None or track.is_touching:
                continue
            still = track.seen_at - track.still_since
            if still < GHOST_SECONDS or detection.area < LEAST_CELLS * self._factor**2:
                continue
            has_travelled = math.dist(track.origin, track.anchor) > TRAVEL * track.size
            has_stayed = still >= (
                PARKED_SECONDS if has_travelled and not is_last else LEFT_SECONDS
            )
            tested = self._left_tested if has_stayed else self._ghost_tested
            if tested.get(track) == track.still_since:
                continue
            tested[track] = track.still_since
            if self.holds(detection):
                continue
            place = self._place(separation, detection, runs, track.seen_at)
            ghost, arrival = place.ghost_score(), stillness.arrival(place.window, place.inside)
            kind: Kind
            if ghost > ghosts.SURE_GHOST:
                place.is_gone = True
                kind, picture = "removed", separation.background()
            elif has_stayed and ghost < 0:
                kind, picture = "left", separation.frame.picture()
            else:
                continue
            place.thumbnail = self._thumbnail(picture, detection.box)
            self._watched = [*self._watched[1 - MOST_WATCHED :], place]
            if arrival:
                yield _event(kind, place, arrival, separation)

    def look(self, separation: Separation, now: float, is_last: bool = False) -> Iterator[Event]:
        """Report the watched objects that have gone."""
        if not self._watched or (now - self._looked_at < LOOK_SECONDS and not is_last):
            return
        self._looked_at = now
        frame = separation.frame
        pixels = frame.shown(self._factor)
        overview = _overview(pixels)
        for place in list(self._watched):
            is_covered = (
                separation.coarse_mask[place.window][place.inside].mean() > 255 * LEAST_COVER
            )
            if is_covered:
                place.covered_at = now
            if not place.is_gone:
                to_object, to_ground = place.distances(pixels)
                if to_object < CLOSER * to_ground:
                    place.last_shown = Moment(frame.number, frame.time)
                    place.overview = overview
                elif to_ground < CLOSER * to_object and _is_same_view(place.overview, overview):
                    place.is_gone = True
                    yield _event("removed", place, place.last_shown, separation)
            if now - place.covered_at > (LOOK_SECONDS if place.is_gone else FORGET_SECONDS):
                self._watched.remove(place)

    def _place(
        self, separation: Separation, detection: Detection, runs: np.ndarray, now: float
    ) -> _Place:
        factor, frame = self._factor, separation.frame
        x, y, width, height = detection.box
        top, left = max(0, y // factor - MARGIN), max(0, x // factor - MARGIN)
        window = np.s_[
            top : (y + height) // factor + MARGIN + 1, left : (x + width) // factor + MARGIN + 1
        ]
        pixels = frame.shown(factor)
        appearance = pixels[window].astype(np.float32)
        ground = appearance - separation.difference().transpose(1, 2, 0)[window]
        inside = np.zeros(appearance.shape[:2], bool)
        for row, start, stop, _ in runs[runs[:, LABEL] == detection.label].tolist():
            inside[
                row // factor - top, start // factor - left : (stop - 1) // factor - left + 1
            ] = 1
        moment = Moment(frame.number, frame.time)
        return _Place(detection, window, inside, appearance, ground, moment, _overview(pixels), now)


def _overview(pixels: np.ndarray) -> Thumbnail:
    return Thumbnail(to_planes(pixels, Format(*pixels.shape[1::-1])))


def _is_same_view(before: Thumbnail, after: Thumbnail) -> bool:
    """A card or a cut hides an object without removing it."""
    return compare(before, after).verdict is not Verdict.OTHER


def _is_same_place(known: Box, box: Box) -> bool:
    """Whether most of `box` lies within `known`."""
    across = min(known.x + known.width, box.x + box.width) - max(known.x, box.x)
    down = min(known.y + known.height, box.y + box.height) - max(known.y, box.y)
    return across > 0 and across * down > box.width * box.height / 2


def _event(kind: Kind, place: _Place, start: Moment, separation: Separation) -> Event:
    frame, detection = separation.frame, place.detection
    return Event(
        0,
        *start,
        end_frame=frame.number,
        end_time=frame.time,
        peak_frame=frame.number if kind == "left" else start.frame,
        peak_area=detection.area,
        kind=kind,
        box=detection.box,
        track=detection.number,
        thumbnail=place.thumbnail,
    )
