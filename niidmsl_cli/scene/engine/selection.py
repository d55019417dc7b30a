"""Decide which of a camera's scenes a frame shows, and when a new one begins."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.registration import STILL
from niidmsl_cli.scene.engine.background import Background, Observation
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.engine.opening import open_scene
from niidmsl_cli.scene.engine.stabiliser import Stabiliser
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.learning.grouping import most_scenes
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import (
    FEW,
    MANY,
    Comparison,
    Thumbnail,
    Verdict,
    compare,
    is_card,
)

# With evidence in this share of the frame, ask whether the scene or the camera has changed.
DISTURBED = MANY / 2
# In frames: the time between searches for another scene, and how long a moved camera must rest.
SETTLING_FRAMES = 25

_Mask = Callable[[], np.ndarray]


@dataclass
class _Visit:
    """The present stay in one scene."""

    stabiliser: Stabiliser
    first_frame: int
    until_search: int = 0  # frames
    calmest: float = 0.0  # the least disturbance since the last search
    occluded_for: int = 0  # frames
    disturbances: tuple[float, float] = (0, 0)  # of the frame before, and of this one

    @property
    def background(self) -> Background:
        return self.stabiliser.background


class Selection:
    def __init__(self, scenes: list[Scene], camera: Camera) -> None:
        self.timeline = Timeline()
        self.library = [Background(scene, camera) for scene in scenes]  # the latest used first
        self._camera = camera
        self._visit: _Visit | None = None
        self._cards = {one for one in self.library if is_card(one.typical_image())}

    @property
    def current(self) -> Background | None:
        return self._visit.background if self._visit else None

    def observe(self, frame: Frame, mask: _Mask) -> Observation | None:
        """The frame beside its scene, which is then `current`; None for a card or a blank screen.

        `mask` is that of the frame before.
        """
        if (visit := self._visit) is None:
            return self._recognise(frame, 1) or self._begin(frame, None, mask)
        seen = visit.stabiliser.observe(frame)
        disturbance = seen.evidence.disturbance
        visit.disturbances = visit.disturbances[1], disturbance
        visit.until_search -= 1
        visit.calmest = min(visit.calmest, disturbance)
        # A scene of much noise, or one that is still learning it, would explain anything.
        is_due = visit.until_search <= 0 or visit.background.is_warming_up
        if is_due or disturbance > DISTURBED or not visit.background.suits_light(seen):
            return self._explain(visit, seen, mask)
        visit.occluded_for = 0
        return self._follow_camera(visit, seen, mask)

    def drop_cards(self) -> None:
        """Once footage has begun, the cards before it turn out to have been no scenes."""
        if self.current not in self._cards:
            while self._cards:
                self.library.remove(card := self._cards.pop())
                if card.number is not None:
                    self.timeline.disown(card.number)

    def _explain(self, visit: _Visit, seen: Observation, mask: _Mask) -> Observation | None:
        """What differs is objects, or else the camera's position, the light or the view is new."""
        disturbance, frame = seen.evidence.disturbance, seen.frame
        is_new = visit.background.is_warming_up
        searches = is_new or visit.until_search <= 0 or disturbance > visit.calmest + DISTURBED / 2
        if searches:
            visit.until_search, visit.calmest = SETTLING_FRAMES, disturbance
        if is_new or (searches and disturbance > DISTURBED):
            seen = visit.stabiliser.try_motion(seen)
        elif not searches and disturbance < MANY and visit.background.suits_light(seen):
            visit.occluded_for = 0
            return self._follow_camera(visit, seen, mask)
        found = self._compare(seen, not is_new)
        if found.verdict is Verdict.SAME and visit.background.suits_light(seen):
            visit.occluded_for = 0
            # A known scene is better than a new one if it will do at all.
            most_changed = MANY if is_new else found.changed / 2
            is_worthwhile = searches and most_changed > FEW / 2
            better = self._recognise(frame, most_changed) if is_worthwhile else None
            return better or self._follow_camera(visit, seen, mask)
        # What comes to hide a scene gradually is an object and its shadow, unless it stays.
        was_occluded = visit.disturbances[0] > MANY and cv2.countNonZero(mask()) > FEW * mask().size
        if not found.shows_edges and was_occluded:
            visit.occluded_for += 1
            if visit.occluded_for < 2 * SETTLING_FRAMES and not self._shows_card(frame):
                return self._recognise(frame, found.changed / 2) or seen
        same_view = seen if found.shows_edges else None
        return self._recognise(frame, 1) or self._begin(frame, same_view, mask)

    def _follow_camera(self, visit: _Visit, seen: Observation, mask: _Mask) -> Observation | None:
        """Start afresh where the camera has turned far away, or has come to rest after a nudge."""
        stabiliser, old, frame = visit.stabiliser, visit.background, seen.frame
        if stabiliser.is_far():
            if stabiliser.moves > SETTLING_FRAMES / 2 and not old.is_warming_up:
                self.timeline.add_movement(visit.first_frame, frame.number)
            return self._recognise(frame, 1) or self._begin(frame, seen, mask)
        if not stabiliser.is_on or stabiliser.rested < SETTLING_FRAMES or old.scene.shakes:
            return seen
        if seen.motion is STILL:
            stabiliser.is_on = False
            return seen
        self.library.remove(old)
        new = open_scene(frame, self._camera, (seen, mask()), like=old.scene)
        new.number = old.number  # the same scene, a few pixels along
        return self._enter(Stabiliser(new, self._camera), frame).observe(frame)

    def _recognise(self, frame: Frame, most_changed: float) -> Observation | None:
        """Resume the other scene that explains the frame best, if one explains enough of it."""
        candidates = []
        for scene in self.library:
            if scene is not self.current:
                stabiliser = Stabiliser(scene, self._camera)
                seen = stabiliser.observe(frame)
                if seen.evidence.disturbance > DISTURBED:  # a preset never returns exactly
                    seen = stabiliser.try_motion(seen)
                found = self._compare(seen, not scene.is_warming_up)
                fits = found.verdict is Verdict.SAME and found.changed < most_changed
                if fits and scene.suits_light(seen) and not stabiliser.is_far():
                    candidates.append((seen.evidence.disturbance + found.changed, stabiliser, seen))
        if not candidates:
            return None
        _, stabiliser, seen = min(candidates, key=lambda candidate: candidate[0])
        self._enter(stabiliser, frame)
        return seen

    def _begin(
        self, frame: Frame, same_view: Observation | None, mask: _Mask
    ) -> Observation | None:
        """A new scene, unless this is a card that interrupts footage."""
        is_blank = same_view is None and self._shows_card(frame)
        footage = (one for one in self.library if not (one in self._cards or one.is_warming_up))
        if is_blank and any(footage):
            return None
        new = open_scene(frame, self._camera, (same_view, mask()) if same_view else None)
        if is_blank:
            self._cards.add(new)
        return self._enter(Stabiliser(new, self._camera), frame).observe(frame)

    def _enter(self, stabiliser: Stabiliser, frame: Frame) -> Stabiliser:
        entered = stabiliser.background
        others = [one for one in self.library if not (one is entered or one.is_provisional)]
        self.timeline.give_up()
        self.library = [entered, *others][: most_scenes(self._camera.format)]
        for paused in self.library[1:]:
            paused.pause(len(self.library))
        self._cards &= set(self.library)
        self._visit = _Visit(stabiliser, frame.number)
        return stabiliser

    def _compare(self, seen: Observation, is_learnt: bool) -> Comparison:
        """With a region of interest, a scene lasts as long as the region or the frame shows it."""
        pictures = Thumbnail(seen.evidence.background), Thumbnail(seen.evidence.whole_frame)
        found = compare(*pictures)
        # A crowd on a plain floor can hide all of its few edges, but leaves the floor as it was.
        is_floor_seen = max(found.changed, seen.evidence.disturbance) < MANY and is_learnt
        if found.verdict is Verdict.OTHER and is_floor_seen:
            return replace(found, verdict=Verdict.SAME)
        if found.verdict is not Verdict.SAME and self._camera.region is not None:
            inside = compare(*pictures, self._camera.region)
            return inside if inside.verdict is Verdict.SAME else found
        return found

    def _shows_card(self, frame: Frame) -> bool:
        return is_card(self._camera.format.display(frame.pixels(self._camera.factor)))
