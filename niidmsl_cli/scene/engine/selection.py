"""Decide which of a camera's scenes a frame shows, and when a new one begins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

import cv2
import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.opening import open_scene
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.engine.stabiliser import Stabiliser
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.engine.upkeep import LiveScene, Origin
from niidmsl_cli.scene.learning.grouping import most_scenes
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import (
    MUCH_CHANGED,
    Comparison,
    Thumbnail,
    Verdict,
    compare,
    is_card,
)

# With evidence in this share of the frame, ask whether the scene or the camera has changed.
DISTURBED = MUCH_CHANGED / 2
# An object that may come to fill the view first covers this share of it. Less change than that is
# not worth a search for a better scene either.
LARGE_OBJECT = 0.08
# In frames: the time between searches for another scene, and how long a moved camera must rest.
SETTLING_FRAMES = 25
# A picture that drifts from its first frames on is a pan, if so many such drifts would leave it.
EARLY_DRIFTS = 4

_Mask = Callable[[], np.ndarray]


class _State(Enum):
    """What a frame shows of the present scene."""

    SHOWN = "the scene, perhaps with objects in it"
    FILLED = "an object that has come to hide it"
    RELIT = "the same view in another light"
    GONE = "another view, or a card"


@dataclass
class _Visit:
    """The present stay in one scene."""

    scene: LiveScene
    stabiliser: Stabiliser
    first_frame: int
    until_search: int = 0  # frames
    calmest: float = 0.0  # the least disturbance since the last search
    filled_for: int = 0  # frames
    disturbance: float = 0.0  # of the frame before

    def is_far(self) -> bool:
        return self.stabiliser.is_far(EARLY_DRIFTS if self.scene.is_warming_up else 1)

    def begins_search(self, disturbance: float) -> bool:
        """A scene of much noise, or one that is still learning it, would explain anything."""
        self.until_search -= 1
        self.calmest = min(self.calmest, disturbance)
        has_risen = disturbance > max(DISTURBED, self.calmest + DISTURBED / 2)
        if is_due := self.until_search <= 0 or has_risen or self.scene.is_warming_up:
            self.until_search, self.calmest = SETTLING_FRAMES, disturbance
        return is_due


class Selection:
    def __init__(self, scenes: list[Scene], setup: ViewSetup, timeline: Timeline) -> None:
        self.library = [LiveScene(scene, setup) for scene in scenes]  # the latest used first
        self._setup, self._timeline = setup, timeline
        self._visit: _Visit | None = None
        self._cards = {
            one for one in self.library if is_card(one.background.typical_rendering().image)
        }

    @property
    def current(self) -> LiveScene | None:
        return self._visit.scene if self._visit else None

    def observe(self, frame: Frame, mask: _Mask) -> Sighting | None:
        """The frame beside its scene, which is then `current`; None for a card or a blank screen.

        `mask` is that of the frame before.
        """
        if (visit := self._visit) is None:
            return self._recognise(frame, 1) or self._begin(frame, None, mask)
        seen = visit.stabiliser.observe(frame)
        disturbance = seen.evidence.disturbance
        searches = visit.begins_search(disturbance)
        if searches and (visit.scene.is_warming_up or disturbance > DISTURBED):
            seen = visit.stabiliser.try_pose(seen)
        state, most_changed = self._diagnose(visit, seen, mask, searches)
        visit.disturbance = disturbance
        visit.filled_for = 0 if state is _State.SHOWN else visit.filled_for + 1
        if most_changed and (better := self._recognise(frame, most_changed)):
            return better
        match state:
            case _State.SHOWN:
                return self._follow_camera(visit, seen, mask)
            case _State.FILLED:
                return seen
            case _:
                return self._begin(frame, seen if state is _State.RELIT else None, mask)

    def drop_cards(self) -> None:
        """Once footage has begun, the cards before it turn out to have been no scenes."""
        if self.current not in self._cards:
            while self._cards:
                self.library.remove(card := self._cards.pop())
                if card.number is not None:
                    self._timeline.disown(card.number)

    def _diagnose(
        self, visit: _Visit, seen: Sighting, mask: _Mask, searches: bool
    ) -> tuple[_State, float]:
        """With the share of change below which another known scene is to be preferred."""
        is_new, suits_light = visit.scene.is_warming_up, visit.scene.background.suits_light(seen)
        if suits_light and not searches and seen.evidence.disturbance < MUCH_CHANGED:
            return _State.SHOWN, 0
        found = self._compare(seen, not is_new)
        if suits_light and found.verdict is Verdict.SAME:
            if is_new:  # a known scene is better than a new one if it will do at all
                return _State.SHOWN, MUCH_CHANGED
            return _State.SHOWN, found.changed / 2 * (searches and found.changed > LARGE_OBJECT)
        if found.shows_edges:
            return _State.RELIT, 1
        # What comes to hide a scene gradually is an object and its shadow, unless it stays.
        is_filled = (
            visit.disturbance > MUCH_CHANGED
            and cv2.countNonZero(mask()) > LARGE_OBJECT * mask().size
            and visit.filled_for + 1 < 2 * SETTLING_FRAMES
            and not self._shows_card(seen.frame)
        )
        return (_State.FILLED, found.changed / 2) if is_filled else (_State.GONE, 1)

    def _follow_camera(self, visit: _Visit, seen: Sighting, mask: _Mask) -> Sighting | None:
        """Start afresh where the camera has turned far away, or has come to rest after a nudge."""
        stabiliser, old, frame = visit.stabiliser, visit.scene, seen.frame
        if visit.is_far():
            if stabiliser.moves > SETTLING_FRAMES / 2 and not old.is_warming_up:
                self._timeline.add_movement(visit.first_frame, frame.number)
            return self._recognise(frame, 1) or self._begin(frame, seen, mask)
        fit = old.background.scene
        if not stabiliser.is_on or stabiliser.rested < SETTLING_FRAMES or fit.shakes:
            return seen
        if seen.pose.is_still:
            stabiliser.is_on = False
            return seen
        self.library.remove(old)
        new = open_scene(frame, self._setup, Origin.NUDGE, (seen, mask()), like=fit)
        new.number, new.nudges = old.number, seen.pose.after(old.nudges)
        return self._enter(self._new_visit(new, frame)).observe(frame)

    def _recognise(self, frame: Frame, most_changed: float) -> Sighting | None:
        """Resume the other scene that explains the frame best, if one explains enough of it."""
        candidates = []
        for scene in self.library:
            if scene is not self.current:
                visit = self._new_visit(scene, frame)
                seen = visit.stabiliser.observe(frame)
                if seen.evidence.disturbance > DISTURBED:  # a preset never returns exactly
                    seen = visit.stabiliser.try_pose(seen)
                found = self._compare(seen, not scene.is_warming_up)
                fits = found.verdict is Verdict.SAME and found.changed < most_changed
                if fits and scene.background.suits_light(seen) and not visit.is_far():
                    candidates.append((seen.evidence.disturbance + found.changed, visit, seen))
        if not candidates:
            return None
        _, visit, seen = min(candidates, key=lambda candidate: candidate[0])
        self._enter(visit)
        return seen

    def _begin(self, frame: Frame, same_view: Sighting | None, mask: _Mask) -> Sighting | None:
        """A new scene, unless this is a card that interrupts footage."""
        is_blank = same_view is None and self._shows_card(frame)
        footage = (one for one in self.library if not (one in self._cards or one.is_warming_up))
        if is_blank and any(footage):
            return None
        origin = Origin.INTERRUPTION if self.library or is_blank else Origin.FIRST
        new = open_scene(frame, self._setup, origin, (same_view, mask()) if same_view else None)
        if is_blank:
            self._cards.add(new)
        return self._enter(self._new_visit(new, frame)).observe(frame)

    def _new_visit(self, scene: LiveScene, frame: Frame) -> _Visit:
        return _Visit(scene, Stabiliser(scene.background, self._setup), frame.number)

    def _enter(self, visit: _Visit) -> Stabiliser:
        others = [one for one in self.library if not (one is visit.scene or one.is_provisional)]
        self._timeline.give_up()
        self.library = [visit.scene, *others][: most_scenes(self._setup.format)]
        for paused in self.library[1:]:
            paused.pause(len(self.library))
        self._cards &= set(self.library)
        self._visit = visit
        return visit.stabiliser

    def _compare(self, seen: Sighting, is_learnt: bool) -> Comparison:
        """With a region of interest, a scene lasts as long as the region or the frame shows it."""
        pictures = Thumbnail(seen.evidence.background), Thumbnail(seen.evidence.whole_frame)
        found = compare(*pictures)
        # A crowd on a plain floor can hide all of its few edges, but leaves the floor as it was.
        is_floor_seen = max(found.changed, seen.evidence.disturbance) < MUCH_CHANGED and is_learnt
        if found.verdict is Verdict.OTHER and is_floor_seen:
            return replace(found, verdict=Verdict.SAME)
        if found.verdict is not Verdict.SAME and self._setup.region is not None:
            inside = compare(*pictures, self._setup.region)
            return inside if inside.verdict is Verdict.SAME else found
        return found

    def _shows_card(self, frame: Frame) -> bool:
        return is_card(self._setup.format.display(frame.pixels(self._setup.factor)))
