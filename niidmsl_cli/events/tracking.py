"""Give each object in the masks a number that it keeps from frame to frame.

Each track is an ellipse with a velocity. Tracks are matched to regions by linear assignment. A
region with several tracks on it is divided between them, and a fragment beside a track joins it.
Times are seconds on the clock of `log.EventLog`.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import lap
import numpy as np

from niidmsl_cli.events.ellipses import areas_of, divide, find_hosts
from niidmsl_cli.events.regions import (
    AREA,
    CX,
    CY,
    RIGHT,
    Box,
    box_of,
    find_regions,
    measure,
)
from niidmsl_cli.imaging.runs import LABEL

MOST_TRACKS = 1000  # at one time; the cost of matching grows with the square of this
MOST_DIVISION = 10_000_000  # pixels times tracks; a flooded mask is not worth dividing
VELOCITY_SECONDS = 0.12  # the time over which velocity is averaged
# How long a track is kept without pixels of its own, while moving and at rest. A new track is
# kept for no longer than YOUNG_PATIENCE times as long as it has been seen.
PATIENCE, RESTING_PATIENCE, YOUNG_PATIENCE = 2.0, 10.0, 2.0
LONGEST_COAST = 8.0  # times its size: how far a track is carried on without being seen
# An object seen alone for this long is no fragment, and may touch others for any time.
PROVEN_SECONDS = 0.6
HIDDEN_SHARE = 0.3  # of its area; with less of a shared region, a track counts as unseen
ENGULFING_RATIO = 12.0  # a region this many times as large as an object only passes over it
HOST_COVER = 0.3  # the share of a track's ellipse that a region must cover to hold it
WITHIN_SHARE = 0.5  # or else the share of the region that must lie in the ellipse
HELD_COVER = 0.93  # of its usual cover; with less, an object that rested in a group is leaving
# The cost of a match is the distance in units of the track's reach, plus these.
SIZE_COST = 0.5  # for each factor of e between the areas
UNSEEN_COST = 0.2  # so that a track that is being followed wins over one that was lost
# Being on a region costs at most the first, a leap at least the second, and no match the third.
HOST_COST, LEAP_COST, MOST_COST = 0.9, 1.1, 1.2
# An object that has just vanished may have leapt this many times its size, though no more than
# this share of the frame's diagonal. Blur may hide it meanwhile for this long.
LEAP, LONGEST_LEAP, LEAP_SECONDS = 8.0, 0.1, 0.2
# A fragment lies within this squared Mahalanobis distance of its object's prediction, or has less
# than this share of its area. The gap between them is at most this share of the object's size.
FRAGMENT_DISTANCE, FRAGMENT_SHARE, FRAGMENT_GAP = 6.0, 0.1, 0.3
# An object has moved once its centre is this far from where it stopped: a share of its size, but
# at least a distance in pixels.
STILL_SHARE, STILL_PIXELS = 0.15, 1.5
REST_SECONDS = 1.0
CARRIER_RATIO = 1.5  # an object this many times as large as another may be carrying it


@dataclass(slots=True, eq=False)
class Track:
    number: int
    x: float
    y: float
    spread: list[float]  # covariance xx, xy, yy when last seen alone
    area: float
    seen_at: float
    still_since: float
    anchor: tuple[float, float]  # where it has been since `still_since`
    origin: tuple[float, float]  # where it appeared, or parted from something larger
    vx: float = 0.0
    vy: float = 0.0
    hits: int = 1
    time_alone: float = 0.0
    time_touching: float = 0.0
    is_touching: bool = False
    is_engulfed: bool = False  # since it was last seen; it is then hidden, and has not leapt
    # The share of its ellipse that is foreground, now and when it last touched no other.
    cover: float = 0.0
    usual_cover: float = 0.0

    @property
    def size(self) -> float:
        return math.sqrt(self.area)

    @property
    def is_resting(self) -> bool:
        return self.seen_at - self.still_since >= REST_SECONDS

    @property
    def is_held(self) -> bool:
        """At rest and still covered, so that whatever touches it must not drag it along."""
        return self.is_resting and self.cover >= HELD_COVER * self.usual_cover

    def follow(self, x: float, y: float, now: float) -> None:
        """Move from the predicted position to the measured one."""
        elapsed = now - self.seen_at
        gain = max(1 - math.exp(-elapsed / VELOCITY_SECONDS), 1 / self.hits) / elapsed
        self.vx += gain * (x - self.x)
        self.vy += gain * (y - self.y)
        self.x, self.y, self.seen_at, self.is_engulfed = x, y, now, False
        self.hits += 1
        if not self.is_at_anchor(x, y):
            self.anchor, self.still_since = (x, y), now
        elif self.is_resting:
            self.vx = self.vy = 0.0

    def is_at_anchor(self, x: float, y: float) -> bool:
        return math.dist((x, y), self.anchor) <= max(STILL_SHARE * self.size, STILL_PIXELS)


class Detection(NamedTuple):
    """One object in one frame. `label` marks its runs."""

    track: Track | None  # None beyond MOST_TRACKS
    label: int
    box: Box
    area: int
    cx: float
    cy: float

    @property
    def number(self) -> int | None:
        return self.track.number if self.track else None


class ObjectTracker:
    def __init__(self, width: int, height: int, least_area: float) -> None:
        self.tracks: list[Track] = []
        self.count = 0
        self._width, self._height = width, height
        self._least_area = least_area
        self._longest_leap = LONGEST_LEAP * math.hypot(width, height)
        self._now = 0.0
        self._interval = 0.0
        self._hidden_since: dict[Track, float] = {}

    def advance(self, now: float) -> list[Track]:
        """Predict where the tracks are at this time. Returns those that have ended."""
        self._interval, self._now = now - self._now, now
        kept, ended = [], []
        for track in self.tracks:
            track.x += track.vx * self._interval
            track.y += track.vy * self._interval
            if self._is_over(track):
                self._hidden_since.pop(track, None)
                ended.append(track)
            else:
                kept.append(track)
        self.tracks = kept
        return ended

    def drop_moving(self) -> list[Track]:
        """End the tracks that cannot be followed across a gap in the footage."""
        ended = [track for track in self.tracks if not track.is_resting]
        self.tracks = [track for track in self.tracks if track.is_resting]
        self._hidden_since.clear()
        return ended

    def update(self, runs: np.ndarray) -> tuple[list[Detection], np.ndarray]:
        """The objects in a mask that is not empty, and its runs labelled by object."""
        runs, regions = find_regions(runs)
        owners = self._match(runs, regions) if self.tracks else {}
        runs, labels = self._join_fragments(runs, regions, owners)
        found: list[tuple[Track | None, int]] = [
            (tracks[0], label) for label, tracks in owners.items() if len(tracks) == 1
        ]
        spare = len(regions)
        if shared := [label for label, tracks in owners.items() if len(tracks) > 1]:
            runs = runs[runs[:, LABEL].argsort(kind="stable")]
            starts = runs[:, LABEL].searchsorted(np.arange(len(regions) + 1, dtype=np.int32))
            is_whole, pieces = np.ones(len(runs), bool), []
            for label in shared:
                own, tracks = slice(starts[label], starts[label + 1]), owners[label]
                is_whole[own] = False
                pieces.append(self._share(runs[own], tracks, spare))
                found += [(track, spare + index) for index, track in enumerate(tracks)]
                spare += len(tracks)
            runs = np.concatenate([runs[is_whole], *pieces])
        found += [(None, label) for label in labels]
        measures = measure(runs, spare)
        detections = []
        for track, label in found:
            row = measures[label].tolist()
            if track is None:
                track = self._start(row)
            elif label < len(regions):
                self._follow_alone(track, row)
            elif row[AREA] < HIDDEN_SHARE * track.area:
                self._hidden_since.setdefault(track, self._now)
            else:
                self._hidden_since.pop(track, None)
            if row[AREA]:
                detections.append(
                    Detection(track, label, box_of(row), int(row[AREA]), *row[CX:][:2])
                )
        detections.sort(key=lambda detection: -detection.area)
        return detections, runs

    def _is_over(self, track: Track) -> bool:
        unseen = self._now - self._interval - self._hidden_since.get(track, track.seen_at)
        if unseen < self._interval / 2:
            return False
        if track.is_resting:
            return unseen > RESTING_PATIENCE and not (track.is_touching and self._was_seen(track))
        has_left = not (0 <= track.x < self._width and 0 <= track.y < self._height)
        has_strayed = math.hypot(track.vx, track.vy) * unseen > LONGEST_COAST * track.size
        return has_left or has_strayed or unseen > min(PATIENCE, YOUNG_PATIENCE * track.time_alone)

    def _was_seen(self, track: Track) -> bool:
        """In the previous frame."""
        return self._now - track.seen_at < 1.5 * self._interval

    def _match(self, runs: np.ndarray, regions: np.ndarray) -> dict[int, list[Track]]:
        """The tracks on each region that has any."""
        labels = self._large_enough(regions)[:MOST_TRACKS]
        if not len(labels):
            return {}
        tracks = self.tracks
        ellipses = _ellipses(tracks)
        hosts, overlaps = find_hosts(runs, len(regions), ellipses)
        covers = overlaps / areas_of(ellipses)
        is_vast = regions[hosts, AREA] >= [ENGULFING_RATIO * track.area for track in tracks]
        # A track that a shadow has swollen for a moment is far larger than its region after it.
        is_within = overlaps >= WITHIN_SHARE * regions[hosts, AREA]
        has_host = (covers >= HOST_COVER) & ~is_vast
        for track, cover, vast in zip(tracks, covers.tolist(), is_vast.tolist(), strict=True):
            track.cover = cover
            track.is_engulfed |= vast and cover > 0
        reach, leap, area, extra = np.array([self._terms(track) for track in tracks]).T[:, :, None]
        areas, xs, ys = regions[labels, AREA : CY + 1].T
        distances = np.hypot(xs - ellipses[:, :1], ys - ellipses[:, 1:2])
        mismatch = SIZE_COST * np.abs(np.log(areas) - np.log(area))
        costs = distances / reach + mismatch
        is_host = (hosts[:, None] == labels) & (has_host | is_within)[:, None]
        np.minimum(costs, HOST_COST, out=costs, where=is_host)
        costs += extra
        if not has_host.all():
            stretch = distances / leap + mismatch
            leaps = LEAP_COST + (MOST_COST - LEAP_COST) * stretch
            np.minimum(costs, leaps, out=costs, where=(stretch < 1) & ~has_host[:, None])
        choices = lap.lapjv(costs, extend_cost=True, cost_limit=MOST_COST, return_cost=False)[0]

        owners: dict[int, list[Track]] = defaultdict(list)
        for track, choice in zip(tracks, choices.tolist(), strict=True):
            if choice >= 0:
                owners[int(labels[choice])].append(track)
        for index in np.flatnonzero((choices < 0) & has_host).tolist():
            if (host := int(hosts[index])) in owners:
                owners[host].append(tracks[index])
        for label, sharing in owners.items():
            if len(sharing) > 1:
                eldest, *others = sorted(sharing, key=lambda track: -track.time_alone * track.area)
                others = [track for track in others if _may_touch(track, eldest)]
                owners[label] = [eldest, *others[: int(MOST_DIVISION / regions[label, AREA])]]
        return owners

    def _large_enough(self, regions: np.ndarray) -> np.ndarray:
        """Labels, from the largest region down."""
        order = (-regions[:, AREA]).argsort(kind="stable")
        return order[regions[order, AREA] >= self._least_area]

    def _terms(self, track: Track) -> tuple[float, float, float, float]:
        """How far from its prediction a track may be, and may have leapt; its area; its penalty."""
        unseen, was_seen = self._now - track.seen_at, self._was_seen(track)
        reach = 2 * math.sqrt(track.spread[0] + track.spread[2]) + STILL_PIXELS
        leap = min(LEAP * track.size, self._longest_leap)
        if not track.is_resting:
            reach += (math.hypot(track.vx, track.vy) + track.size) * unseen
        if track.hits == 1:  # its speed is not known yet
            reach += leap
        may_have_leapt = (was_seen or unseen <= LEAP_SECONDS) and not track.is_engulfed
        leap = leap if may_have_leapt else STILL_PIXELS
        return reach, leap, track.area, 0.0 if was_seen else UNSEEN_COST

    def _join_fragments(
        self, runs: np.ndarray, regions: np.ndarray, owners: dict[int, list[Track]]
    ) -> tuple[np.ndarray, list[int]]:
        """A region that has just broken off an object stays part of it while it is close.

        Returns the runs, and the labels of the regions that are new objects.
        """
        free = [label for label in self._large_enough(regions).tolist() if label not in owners]
        if not (free and owners):
            return runs, free
        owned = [(label, track) for label, tracks in owners.items() for track in tracks]
        hosts = np.array([label for label, _ in owned])
        x, y, xx, xy, yy = _ellipses([track for _, track in owned]).T
        areas = np.array([track.area for _, track in owned])
        parts, wholes = regions[free[:MOST_TRACKS], None], regions[hosts]
        dx, dy = parts[..., CX] - x, parts[..., CY] - y
        distances = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)
        gaps = np.maximum(
            parts[..., :RIGHT] - wholes[:, RIGHT:AREA], wholes[:, :RIGHT] - parts[..., RIGHT:AREA]
        ).max(axis=2)
        belongs = (distances <= FRAGMENT_DISTANCE) | (parts[..., AREA] < FRAGMENT_SHARE * areas)
        distances[~belongs | (gaps > FRAGMENT_GAP * np.sqrt(areas))] = np.inf
        renamed = np.arange(len(regions), dtype=np.int32)
        joins = np.flatnonzero(distances.min(axis=1) < np.inf)
        renamed[np.array(free)[joins]] = hosts[distances[joins].argmin(axis=1)]
        runs[:, LABEL] = renamed[runs[:, LABEL]]
        return runs, [label for label in free if renamed[label] == label]

    def _share(self, runs: np.ndarray, tracks: list[Track], spare: int) -> np.ndarray:
        """Move the tracks on one region, and give their pieces of it the labels from `spare`."""
        ellipses = _ellipses(tracks)
        pieces = divide(runs, ellipses, np.array([track.is_held for track in tracks]))
        pieces[:, LABEL] += spare
        largest = max(track.area for track in tracks)
        for track, (x, y, *spread) in zip(tracks, ellipses.tolist(), strict=True):
            track.spread = spread
            track.follow(x, y, self._now)
            track.is_touching = True
            track.time_touching += self._interval
            if largest > CARRIER_RATIO * track.area:
                track.origin = x, y
        return pieces

    def _follow_alone(self, track: Track, row: list[float]) -> None:
        area, x, y, *spread = row[AREA:]
        if not 1 / CARRIER_RATIO < area / track.area < CARRIER_RATIO and track.hits > 1:
            # Something has joined or left it, so the jump of its centre is not a velocity.
            slack = abs(math.sqrt(area) - track.size)
            jump = math.dist((x, y), (track.x, track.y))
            share = min(1.0, slack / max(jump, 1e-9))
            track.x += share * (x - track.x)
            track.y += share * (y - track.y)
            if area < track.area / CARRIER_RATIO**2:
                track.origin = x, y
        track.area, track.spread, track.usual_cover = area, spread, track.cover
        track.follow(x, y, self._now)
        track.is_touching, track.time_touching = False, 0.0
        track.time_alone += self._interval
        self._hidden_since.pop(track, None)

    def _start(self, row: list[float]) -> Track | None:
        if len(self.tracks) >= MOST_TRACKS:
            return None
        self.count += 1
        area, x, y, *spread = row[AREA:]
        self.tracks.append(
            Track(self.count, x, y, spread, area, self._now, self._now, (x, y), (x, y))
        )
        return self.tracks[-1]


def _may_touch(track: Track, other: Track) -> bool:
    """A young or tiny track that stays joined to another was probably a fragment of it."""
    is_tiny = track.area < FRAGMENT_SHARE * other.area
    is_proven = track.time_alone >= PROVEN_SECONDS and not is_tiny
    return (
        is_proven or track.is_resting or track.time_touching < min(track.time_alone, PROVEN_SECONDS)
    )


def _ellipses(tracks: list[Track]) -> np.ndarray:
    return np.array([(track.x, track.y, *track.spread) for track in tracks])
