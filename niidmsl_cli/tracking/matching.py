"""Follow the objects of one scene from mask to mask.

Tracks are matched to regions by linear assignment. A region with several tracks on it is divided
between them, and a fragment beside a track joins it.
"""

import math
from collections import defaultdict

import lap
import numpy as np

from niidmsl_cli.imaging.runs import LABEL
from niidmsl_cli.tracking.appearance import describe
from niidmsl_cli.tracking.ellipses import areas_of, divide, find_hosts
from niidmsl_cli.tracking.neighbours import cut_neighbours
from niidmsl_cli.tracking.regions import (
    AREA,
    BOTTOM,
    CX,
    CY,
    LEFT,
    RIGHT,
    TOP,
    XX,
    YY,
    box_of,
    find_regions,
    measure,
)
from niidmsl_cli.tracking.track import (
    PROVEN_SECONDS,
    SLIM_RATIO,
    STILL_PIXELS,
    Detection,
    Track,
    ellipses_of,
    is_upright,
)
from niidmsl_cli.tracking.view import View

MOST_TRACKS = 1000  # at one time; the cost of matching grows with the square of this
MOST_DIVISION = 10_000_000  # pixels times tracks; a flooded mask is not worth dividing
# How long a track is kept without pixels of its own, while moving and at rest. One that is not
# yet believed is kept for no longer than YOUNG_PATIENCE times as long as it has been seen.
PATIENCE, RESTING_PATIENCE, YOUNG_PATIENCE = 2.0, 10.0, 2.0
LONGEST_COAST = 8.0  # times its size: how far a track is carried on without being seen
HIDDEN_SHARE = 0.3  # of its area; with less of a shared region, a track counts as unseen
ENGULFING_RATIO = 12.0  # a region this many times as large as an object only passes over it
HOST_COVER = 0.3  # the share of a track's ellipse that a region must cover to hold it
WITHIN_SHARE = 0.5  # or else the share of the region that must lie in the ellipse
# The cost of a match is the distance in units of the track's reach, plus these.
SIZE_COST = 0.5  # for each factor of e between the areas
LOOKS_COST = 2.0  # for having no colour in common, beyond what the likeliest track pays
UNSEEN_COST = 0.2  # so that a track that is being followed wins over one that was lost
# Being on a region costs at most the first, a leap at least the second, and no match the third.
HOST_COST, LEAP_COST, MOST_COST = 0.9, 1.1, 1.2
# An object that has just vanished may have leapt this many times its size, though no more than
# this share of the frame's diagonal. Blur may hide it meanwhile for this long.
LEAP, LONGEST_LEAP, LEAP_SECONDS = 8.0, 0.1, 0.2
# A fragment lies within this squared Mahalanobis distance of its object's prediction, or has less
# than this share of its area and a gap from it of at most this share of its size.
FRAGMENT_DISTANCE, FRAGMENT_SHARE, FRAGMENT_GAP = 6.0, 0.1, 0.3
FRAGMENT_ROOM = 1.2  # further apart, the pieces may add up to this many times the object
SCATTER_SECONDS = 3.0  # and only for as long as it takes to pass behind something
NEIGHBOUR_SHARE = 0.35  # an upright piece with this share of the other's area is no fragment
SPARE_SHARE = 0.25  # a region must exceed its largest object by this to show that there are others
CARRIED_SECONDS = 3.0  # a track that is this young may be carried by what it touches

type Owners = dict[int, list[Track]]  # by label


class Matcher:
    def __init__(self, width: int, height: int, least_area: float) -> None:
        self.tracks: list[Track] = []
        self.now = 0.0
        self._frame = [0.0, 0.0, float(width), float(height)]
        self._least_area = least_area
        self._longest_leap = LONGEST_LEAP * math.hypot(width, height)
        self._interval = 0.0

    def advance(self, interval: float) -> list[Track]:
        """Predict where the tracks are so much later. Returns those that are lost."""
        self._interval = interval
        self.now += interval
        for track in self.tracks:
            track.x += track.vx * interval
            track.y += track.vy * interval
        return self.drop([track for track in self.tracks if self._is_lost(track)])

    def drop(self, tracks: list[Track]) -> list[Track]:
        if dropped := set(tracks):
            self.tracks = [track for track in self.tracks if track not in dropped]
        return tracks

    def is_in_view(self, track: Track) -> bool:
        return 0 <= track.x < self._frame[RIGHT] and 0 <= track.y < self._frame[BOTTOM]

    def update(self, runs: np.ndarray, view: View) -> tuple[list[Detection], np.ndarray]:
        """The objects in a mask that is not empty, and its runs labelled by object."""
        runs, regions = cut_neighbours(*find_regions(runs), view.factor)
        labels = (-regions[:, AREA]).argsort(kind="stable")
        labels = labels[regions[labels, AREA] >= self._least_area][:MOST_TRACKS]
        looks = describe(runs, regions, view.pixels, view.factor)
        owners = self._match(runs, regions, labels, looks) if self.tracks and len(labels) else {}
        new = self._join_fragments(runs, regions, labels.tolist(), owners)
        if len(new) + len(owners) < len(labels):
            regions = measure(runs, len(regions))
            looks = describe(runs, regions, view.pixels, view.factor)

        detections, pieces, spare = [], [], len(regions)
        for label, tracks in owners.items():
            row = regions[label].tolist()
            if len(tracks) == 1:
                detections.append(self._follow_alone(tracks[0], label, row, looks[label], view))
                continue
            is_own = runs[:, LABEL] == label
            found, divided = self._share(runs[is_own], tracks, row, spare, view)
            runs, spare = runs[~is_own], spare + len(tracks)
            detections += found
            pieces.append(divided)
        for label in new[: MOST_TRACKS - len(self.tracks)]:
            row = regions[label].tolist()
            self.tracks.append(track := Track.start(row, looks[label].copy(), self.now))
            detections.append(_detection(track, label, row))
        return detections, np.concatenate([runs, *pieces]) if pieces else runs

    def _is_lost(self, track: Track) -> bool:
        unseen = self.now - self._interval - (track.hidden_since or track.seen_at)
        if unseen < self._interval / 2:
            return False
        if track.is_resting and track.number:
            return unseen > RESTING_PATIENCE and not (track.is_touching and self._was_seen(track))
        has_strayed = math.hypot(track.vx, track.vy) * unseen > LONGEST_COAST * track.size
        patience = PATIENCE if track.number else min(PATIENCE, YOUNG_PATIENCE * track.time_alone)
        has_left = not self.is_in_view(track) or (track.is_at_edge and unseen > LEAP_SECONDS)
        return has_left or has_strayed or unseen > patience

    def _was_seen(self, track: Track) -> bool:
        """In the previous frame."""
        return self.now - track.seen_at < 1.5 * self._interval

    def _match(
        self, runs: np.ndarray, regions: np.ndarray, labels: np.ndarray, looks: np.ndarray
    ) -> Owners:
        """The tracks on each region that has any."""
        tracks = self.tracks
        ellipses = ellipses_of(tracks)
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
        if len(tracks) > 1:
            likeness = np.array([track.looks for track in tracks]) @ looks[labels].T
            best = likeness.max(axis=0, where=costs < MOST_COST, initial=0)
            costs += LOOKS_COST * np.maximum(best - likeness, 0)
        if not has_host.all():
            stretch = distances / leap + mismatch
            leaps = LEAP_COST + (MOST_COST - LEAP_COST) * stretch
            np.minimum(costs, leaps, out=costs, where=(stretch < 1) & ~has_host[:, None])
        choices = lap.lapjv(costs, extend_cost=True, cost_limit=MOST_COST, return_cost=False)[0]

        owners: Owners = defaultdict(list)
        for track, choice in zip(tracks, choices.tolist(), strict=True):
            if choice >= 0:
                owners[int(labels[choice])].append(track)
        for index in np.flatnonzero((choices < 0) & has_host).tolist():
            if (host := int(hosts[index])) in owners:
                owners[host].append(tracks[index])
        for label, sharing in owners.items():
            if len(sharing) > 1:
                eldest, *others = sorted(sharing, key=_seniority, reverse=True)
                others = [track for track in others if _may_touch(track, eldest)]
                owners[label] = [eldest, *others[: int(MOST_DIVISION / regions[label, AREA])]]
        return owners

    def _terms(self, track: Track) -> tuple[float, float, float, float]:
        """How far from its prediction a track may be, and may have leapt; its area; its penalty."""
        unseen, was_seen = self.now - track.seen_at, self._was_seen(track)
        reach = 2 * math.sqrt(track.spread[0] + track.spread[2]) + STILL_PIXELS
        leap = min(LEAP * track.size, self._longest_leap)
        if not track.is_resting:
            reach += (math.hypot(track.vx, track.vy) + track.size) * unseen
        if track.hits == 1:  # its speed is not known yet
            reach += leap
        may_have_leapt = (was_seen or unseen <= LEAP_SECONDS) and not track.is_engulfed
        leap = leap if may_have_leapt else STILL_PIXELS
        return reach, leap, track.area, 0.0 if was_seen and track.number else UNSEEN_COST

    def _join_fragments(
        self, runs: np.ndarray, regions: np.ndarray, labels: list[int], owners: Owners
    ) -> list[int]:
        """Relabel each region that is a piece of an object. Returns those that are new objects."""
        free = [label for label in labels if label not in owners]
        if not (free and owners):
            return free
        owned = [(label, track) for label, tracks in owners.items() for track in tracks]
        hosts = np.array([label for label, _ in owned])
        x, y, xx, xy, yy = ellipses_of([track for _, track in owned]).T
        areas = np.array([track.area for _, track in owned])
        rooms = np.array([sum(track.area for track in owners[label]) for label, _ in owned])
        parts, wholes = regions[free, None], regions[hosts]
        dx, dy = parts[..., CX] - x, parts[..., CY] - y
        distances = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)
        gaps = np.maximum(
            parts[..., :RIGHT] - wholes[:, RIGHT:AREA], wholes[:, :RIGHT] - parts[..., RIGHT:AREA]
        ).max(axis=2)
        is_close, is_inside = gaps <= FRAGMENT_GAP * np.sqrt(areas), distances <= FRAGMENT_DISTANCE
        has_room = parts[..., AREA] + wholes[:, AREA] <= FRAGMENT_ROOM * rooms
        has_room &= [
            track.is_proven and track.time_scattered < SCATTER_SECONDS for _, track in owned
        ]
        is_tiny = parts[..., AREA] < FRAGMENT_SHARE * areas
        # Two upright things side by side, where there was one wide thing, are neighbours.
        is_beside = is_upright(parts[..., XX], parts[..., YY]) & (yy < SLIM_RATIO**2 * xx)
        is_beside &= is_upright(wholes[:, XX], wholes[:, YY]) & (np.abs(dx) > np.abs(dy))
        is_beside &= parts[..., AREA] > NEIGHBOUR_SHARE * wholes[:, AREA]
        belongs = is_inside & (is_close | has_room) & ~is_beside | is_tiny & is_close
        for index in np.flatnonzero((is_inside & ~belongs & ~is_tiny).any(axis=0)).tolist():
            owned[index][1].split_at = self.now
        for index in np.flatnonzero((belongs & ~is_close).any(axis=0)).tolist():
            owned[index][1].scattered_at = self.now
        distances[~belongs] = np.inf
        renamed = np.arange(len(regions), dtype=np.int32)
        joins = np.flatnonzero(distances.min(axis=1) < np.inf)
        renamed[np.array(free)[joins]] = hosts[distances[joins].argmin(axis=1)]
        runs[:, LABEL] = renamed[runs[:, LABEL]]
        return [label for label in free if renamed[label] == label]

    def _share(
        self, runs: np.ndarray, tracks: list[Track], row: list[float], spare: int, view: View
    ) -> tuple[list[Detection], np.ndarray]:
        """Move the tracks on one region, and give their pieces of it the labels from `spare`."""
        ellipses, looks = ellipses_of(tracks), np.array([track.looks for track in tracks])
        held = np.array([track.is_held for track in tracks])
        turns = np.array([track.may_turn for track in tracks])
        pieces = divide(runs, ellipses, held, turns, looks, view.pixels, view.factor)
        rows = measure(pieces, len(tracks)).tolist()
        pieces[:, LABEL] += spare
        total = sum(track.area for track in tracks)
        largest, detections = max(track.area for track in tracks), []
        for index, (x, y, *spread) in enumerate(ellipses.tolist()):
            track, piece = tracks[index], rows[index]
            track.spread = spread
            track.follow(x, y, self.now, track.anchor if held[index] else (x, y))
            track.is_touching = True
            track.time_touching += self._interval
            if self.now - track.born_at < CARRIED_SECONDS:
                track.part_from(total, self.now)
            track.fit_within(row, row[AREA] / total, self._interval)
            is_hidden = piece[AREA] < HIDDEN_SHARE * track.area or (
                index > 0 and row[AREA] < (1 + SPARE_SHARE) * largest and not track.is_resting
            )
            track.hidden_since = (track.hidden_since or self.now) if is_hidden else None
            if piece[AREA]:
                found = _detection(track, spare + index, piece)
                detections.append(found._replace(box=track.box_within(row)))
        return detections, pieces

    def _follow_alone(
        self, track: Track, label: int, row: list[float], looks: np.ndarray, view: View
    ) -> Detection:
        track.is_at_edge = any(
            row[side] == self._frame[side] for side in (LEFT, TOP, RIGHT, BOTTOM)
        )
        found = _detection(track, label, row)
        if track.follow_alone(row, looks, self.now, self._interval, view):
            return found._replace(box=track.box_within(self._frame))
        return found


def _detection(track: Track, label: int, row: list[float]) -> Detection:
    return Detection(track, label, box_of(row), int(row[AREA]), row[CX], row[CY])


def _seniority(track: Track) -> tuple[bool, float]:
    return track.number is not None, track.time_alone * track.area


def _may_touch(track: Track, other: Track) -> bool:
    """A young or tiny track that stays joined to another was probably a fragment of it."""
    is_proven = track.is_proven and track.area >= FRAGMENT_SHARE * other.area
    if track.number and (is_proven or track.is_resting):
        return True
    return track.time_touching < min(track.time_alone, PROVEN_SECONDS)
