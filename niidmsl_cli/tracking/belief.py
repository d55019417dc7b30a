"""Whether a new track is an object, judged by how it behaves.

An object either travels steadily, or keeps its shape and has an outline of its own. Leaves, spray,
glints, moths and the digits of a clock do neither for long.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from niidmsl_cli.scene.ghosts import SURE_GHOST
from niidmsl_cli.tracking.clutter import Clutter
from niidmsl_cli.tracking.patches import Patch
from niidmsl_cli.tracking.records import Box, Moment
from niidmsl_cli.tracking.track import Detection, Track

# An object is conspicuous if it has this size in working pixels, and moves by no more than this
# many times its size in a second. It is believed sooner. A faster one needs this sharpness, which
# an insect close to the lens lacks, and must move by less than its size in a frame.
LARGE_SIZE, MOST_SPEED, IN_FOCUS = 12, 10.0, 12.0
# Seconds for which a track must travel, if it is conspicuous and if it is not.
TRAVEL_SECONDS, SMALL_TRAVEL_SECONDS = 0.2, 0.5
# Seconds for which it must keep its shape instead: if it is conspicuous and its outline is clear,
# and if only one of these holds. The outlines are ghost scores.
CLEAR_SECONDS, CALM_SECONDS = 0.1, 1.0
CLEAR_OUTLINE, FAINT_OUTLINE = -0.6, -0.15
# These times are at least this share of what it has spent moving to no purpose, up to a limit.
DOUBT_SHARE, LONGEST_DOUBT = 0.3, 2.0
# It travels by its own size, but by at least and at most this many working pixels.
LEAST_TRAVEL, MOST_TRAVEL = 3, 10
# In clutter, what is smaller than this needs a clear outline, or to go further than a bough swings.
CLUTTER_SIZE, CLUTTER_TRAVEL = 2 * LARGE_SIZE, 30
# One that wanders must get this many times its size away, without a leap in this many seconds.
WANDER, WANDER_SECONDS = 2.0, 1.0
STRAIGHTNESS = 0.75  # the least share of its path by which a traveller advances
# The most that a traveller's area changes in a frame, and a calm object's in all.
STEADY_RATIO, CALM_RATIO = 1.6, 1.2
STEADY_SHARE = 0.8  # of a traveller's frames
JUDGE_SECONDS, LONGEST_WAIT = 0.2, 1.0  # between tests of an outline, as a track grows old
BACKLOG_SECONDS = 3.0  # how far back a track is reported once it is believed
# Cameras burn their text into this share of the frame's height, at the top or the bottom.
TEXT_BAND = 0.12
# A tail or a speck stays within this many sizes of an object that is this many times as large, for
# this share of its life.
PART_REACH, PART_RATIO, PART_SHARE = 2.5, 6.0, 0.7
THIN_RATIO = 2.0  # or else that has this many times both its area and its breadth
# A large figure, whose height over its width is within these and that fills this much of its box,
# may be someone further away. It must be this close.
FIGURE_RATIOS, FIGURE_FILL, FIGURE_REACH = (1.5, 4.5), 0.45, 0.5
# A reflection or a shadow stays this close to an object, with this share of its sharpness.
ECHO_REACH, ECHO_SHARPNESS = 1.0, 0.45


class Entry(NamedTuple):
    position: int  # among the frames of its scene
    moment: Moment
    seen: Detection
    is_moving: bool


class _Leg:
    """A stretch of steady, straight travel."""

    def __init__(self, start: Detection) -> None:
        self.start, self.since, self.latest = start, start.track.seen_at, start
        self._step: tuple[float, float] | None = None
        self._path, self._steady = 0.0, 0

    def goes_on(self, seen: Detection, frame: Box, factor: int, tick: float) -> bool:
        before, self.latest = self.latest, seen
        last_step, step = self._step, (seen.cx - before.cx, seen.cy - before.cy)
        self._step, self._path = step, self._path + math.hypot(*step)
        is_cut_off = not (frame.surrounds(seen.box) and frame.surrounds(before.box))
        is_alike = 1 / STEADY_RATIO < seen.area / before.area < STEADY_RATIO
        self._steady += is_alike or (is_cut_off and seen.box.gap(before.box) < 0)
        advance = math.hypot(seen.cx - self.start.cx, seen.cy - self.start.cy)
        return (
            self._steady >= STEADY_SHARE * round((seen.track.seen_at - self.since) / tick)
            and advance + factor >= STRAIGHTNESS * self._path
            and math.dist(step, last_step or step)
            <= max(math.sqrt(seen.area), math.hypot(*step)) + factor
        )


class Candidate:
    """A track that is not believed yet, with its latest detections."""

    def __init__(
        self, first: Detection, frame: Box, factor: int, tick: float, clutter: Clutter
    ) -> None:
        self._clutter = clutter
        self.backlog: deque[Entry] = deque()
        self._frame, self._factor, self._most_frames = frame, factor, BACKLOG_SECONDS / tick
        self._hosts: dict[Track, int] = {}  # the frames that it has spent beside larger objects
        self._was_part = False
        self._echo_of: set[Track] = set()
        self._frames, self._restless = 0, 0.0
        self._leg = _Leg(first)
        self._unbroken_from, self._unbroken_since = first.box, first.track.seen_at
        self._calm_area, self._calm_frames = first.area, 0
        self._judged = -math.inf, 0.0  # when its outline was last tested, and against what

    def expire(self, position: int) -> bool:
        """Forget what is too long before this frame. Returns whether anything is left."""
        while self.backlog and position - self.backlog[0].position >= self._most_frames:
            self.backlog.popleft()
        return bool(self.backlog)

    def is_credible(
        self,
        seen: Detection,
        others: Sequence[Detection],
        patch_of: Callable[[Detection], Patch],
        tick: float,
        is_sparse: bool,
    ) -> bool:
        """Call with each of its detections. `others` are the believed ones, largest first.

        Frames that are sparse show nothing of behaviour.
        """
        now = seen.track.seen_at
        self._follow(seen, tick)
        if self._is_part(seen, others):
            self._was_part = True
            return False
        limit = self._most_ghost_score(seen, patch_of, tick, is_sparse)
        if limit is not None and not is_sparse and self._may_be_clutter(seen):
            limit = CLEAR_OUTLINE
        wait = max(JUDGE_SECONDS, (now - seen.track.born_at) / 10)
        is_due = now - self._judged[0] >= min(wait, LONGEST_WAIT) - tick / 2
        if limit is None or not (is_due or limit > self._judged[1]):
            return False
        self._judged, patch = (now, limit), patch_of(seen)
        near = [one for one in others if _is_near(seen, one, ECHO_REACH)]
        self._echo_of &= {one.track for one in near}
        for one in near:
            if patch.sharpness < ECHO_SHARPNESS * patch_of(one).sharpness:
                self._echo_of.add(one.track)
        return not self._echo_of and patch.ghost_score < limit

    def _follow(self, seen: Detection, tick: float) -> None:
        if seen.box.gap(self._leg.latest.box) > self._factor:
            self._unbroken_from, self._unbroken_since = seen.box, seen.track.seen_at
            self._calm_frames = 0
        if self._frames and not self._leg.goes_on(seen, self._frame, self._factor, tick):
            self._leg = _Leg(seen)
        if not 1 / CALM_RATIO < seen.area / self._calm_area < CALM_RATIO:
            self._calm_area, self._calm_frames = seen.area, 0
        self._frames += 1
        self._calm_frames += 1
        self._restless += tick * (not seen.track.is_resting)

    def _may_be_clutter(self, seen: Detection) -> bool:
        travel = _travel(self._leg.start.box, seen.box, self._frame) / self._factor
        is_small = seen.area < (CLUTTER_SIZE * self._factor) ** 2
        return (
            is_small
            and travel < CLUTTER_TRAVEL
            and self._clutter.is_around(seen.track, seen.track.seen_at)
        )

    def _is_part(self, seen: Detection, others: Sequence[Detection]) -> bool:
        """The whole may have been believed a little later than the part appeared."""
        *_, width, height = seen.box
        is_figure = FIGURE_RATIOS[0] < height / width < FIGURE_RATIOS[1]
        is_figure &= seen.area >= max(
            (LARGE_SIZE * self._factor) ** 2, FIGURE_FILL * width * height
        )
        reach = FIGURE_REACH if is_figure else PART_REACH
        is_young = seen.track.seen_at - seen.track.born_at < SMALL_TRAVEL_SECONDS
        for one in takewhile(lambda one: one.area > THIN_RATIO * seen.area, others):
            if _is_near(seen, one, reach) and (
                one.area > PART_RATIO * seen.area
                or one.track.breadth > THIN_RATIO * seen.track.breadth
            ):
                frames = self._hosts.get(one.track, 0) + 1
                self._hosts[one.track] = self._frames if is_young else frames
            elif is_young and not is_figure and _is_near(seen, one, FIGURE_REACH):
                return True  # a piece that has just come off may yet join on again
        since = seen.track.seen_at - BACKLOG_SECONDS
        self._hosts = {host: count for host, count in self._hosts.items() if host.seen_at > since}
        return max(self._hosts.values(), default=0) > PART_SHARE * self._frames

    def _most_ghost_score(
        self, seen: Detection, patch_of: Callable[[Detection], Patch], tick: float, is_sparse: bool
    ) -> float | None:
        """What its outline must score for it to be believed now; None if that is too soon."""
        track, frame, size = seen.track, self._frame, math.sqrt(seen.area) / self._factor
        speed = math.hypot(track.vx, track.vy) / self._factor
        is_conspicuous = size >= LARGE_SIZE and (
            speed <= MOST_SPEED * size
            or (speed * tick < size and patch_of(seen).sharpness >= IN_FOCUS)
        )
        doubt = min(DOUBT_SHARE * self._restless, LONGEST_DOUBT)
        needed = max(TRAVEL_SECONDS if is_conspicuous else SMALL_TRAVEL_SECONDS, doubt)
        if track.seen_at - self._leg.since + 1.01 * tick >= needed:
            travel = _travel(self._leg.start.box, seen.box, frame) / self._factor
            if travel >= min(max(size, LEAST_TRAVEL), MOST_TRAVEL):
                return SURE_GHOST
        if track.seen_at - self._unbroken_since >= WANDER_SECONDS:
            travel = _travel(self._unbroken_from, seen.box, frame) / self._factor
            if travel >= WANDER * max(size, LEAST_TRAVEL):
                return FAINT_OUTLINE
        if may_be_text(seen.box, frame.height):
            return None
        if is_sparse:
            return 0.0
        if self._was_part and not is_conspicuous:  # a flaw that a passing object has uncovered
            return None
        calm = (self._calm_frames + 0.01) * tick
        if calm >= max(CALM_SECONDS, doubt):
            return FAINT_OUTLINE if is_conspicuous else CLEAR_OUTLINE
        is_prompt = is_conspicuous and self._calm_frames > 1 and calm >= max(CLEAR_SECONDS, doubt)
        return CLEAR_OUTLINE if is_prompt else None


def may_be_text(box: Box, frame_height: int) -> bool:
    band = TEXT_BAND * frame_height
    return box.y + box.height < band or box.y > frame_height - band


def _is_near(seen: Detection, host: Detection, reach: float) -> bool:
    return seen.box.gap(host.box) <= reach * host.track.size


def _travel(start: Box, end: Box, frame: Box) -> float:
    """How far opposite sides have both moved, so that a shape that only grows goes nowhere."""
    moves = []
    for axis in (0, 1):
        low, high = end[axis] - start[axis], sum(end[axis::2]) - sum(start[axis::2])
        if start[axis] == end[axis] == 0:  # the frame's edge hides that side
            low = high // 2
        elif sum(start[axis::2]) == sum(end[axis::2]) == frame[axis + 2]:
            high = low // 2
        moves.append(sorted((low, 0, high))[1])
    return math.hypot(*moves)
