"""Keep a background current: follow slow drift, absorb what rests, and drop ghosts.

All of it changes the first component of the basis, so it goes on following the light.
"""

import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.ghosts import edges, ghost_scores
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.scene.drift import DARK, Drift, per_unit_gain

# A pixel rests while it stays within this many grey levels. A passer-by only sets its clock back.
RESTING = np.float32(25)
SETBACK = np.float32(4)
# A pixel that is foreground without a break for this many times --absorb-after is absorbed too.
RESTLESS = np.float32(3)
# In seconds: how long a blob rests before it is tested for a ghost, or a place is seen bare again.
SETTLING = 1.0
SURE_GHOST = 0.3


class Upkeep:
    def __init__(self, level: np.ndarray, absorb_after: float) -> None:
        """`level` (3, h, w) is changed in place."""
        self._level, self._absorb_after = level, absorb_after
        self.drift = Drift(level)
        self._held = np.zeros_like(level)  # a resting pixel's colour
        self._absorbed = np.zeros_like(level)  # what absorbed objects added to the level
        # Seconds at rest, in the foreground, and showing what an absorbed object had covered.
        self._clocks = np.zeros((3, *level.shape[1:]), np.float32)
        self._any_absorbed = False
        self._until_ghost_test = SETTLING

    def relight(self, change: np.ndarray) -> None:
        """The level has been multiplied by `change`."""
        self.drift.anchor *= change
        self._absorbed *= change

    def uncover(self, frame: np.ndarray, background: np.ndarray, gain: float) -> bool:
        """Where an absorbed object has gone, put back what it covered. False if there is none."""
        if self._any_absorbed:
            _uncover(frame, background, self._absorbed, gain, self._clocks[2])
        return self._any_absorbed

    def update(
        self,
        frame: np.ndarray,
        background: np.ndarray,
        mask: np.ndarray,
        scores: np.ndarray,
        gain: float,
        seconds: float,
    ) -> np.ndarray:
        """`seconds` have passed since the last update. Returns where the level was replaced."""
        if gain < DARK / 2:
            return np.zeros(mask.shape, bool)
        self.drift.follow(frame, background, mask, scores, gain)
        _time_rests(frame, dilated(mask), scores, seconds, self._held, self._clocks)
        rest, covered, bare = self._clocks
        due = (rest >= self._absorb_after) | (covered >= RESTLESS * self._absorb_after)
        self._until_ghost_test -= seconds
        if self._until_ghost_test <= 0:
            self._until_ghost_test = SETTLING
            due |= _ghosts(frame, background, mask, rest)
        renewed = due
        if self._any_absorbed:
            bare += seconds * (bare > 0)
            gone = bare > SETTLING
            for planes in (self._level, self.drift.anchor):
                planes[:, gone] -= self._absorbed[:, gone]
            self._absorbed[:, gone] = bare[gone] = 0
            renewed = due | gone
            self._any_absorbed = bool(self._absorbed[1].any())
        if due.any():
            change = (frame[:, due] - background[:, due]) * per_unit_gain(gain)
            for planes in (self._level, self.drift.anchor, self._absorbed):
                planes[:, due] += change
            self._clocks[:, due] = 0
            self._any_absorbed = True
        return renewed


def _ghosts(
    frame: np.ndarray, background: np.ndarray, mask: np.ndarray, rest: np.ndarray
) -> np.ndarray:
    """Blobs that lie still and whose outline is in the background."""
    settled = rest >= SETTLING
    if not (settled & (mask > 0)).any():
        return np.zeros_like(settled)
    moving = np.subtract(settled, 1, dtype=np.float32)
    ghosts = ghost_scores(mask, edges(frame), edges(background), moving) > SURE_GHOST
    return dilated(ghosts).view(bool)


@kernel
def _time_rests(
    frame: np.ndarray,
    near: np.ndarray,
    scores: np.ndarray,
    seconds: float,
    held: np.ndarray,
    clocks: np.ndarray,
) -> None:
    seen, kept, clock = frame.reshape(3, -1), held.reshape(3, -1), clocks.reshape(3, -1)
    hidden, score, step = near.reshape(-1), scores.reshape(-1), np.float32(seconds)
    for i in range(len(score)):
        if not hidden[i] and score[i] < 1:
            clock[0, i] = clock[1, i] = 0
            continue
        clock[1, i] += step
        moved = np.float32(0)
        for channel in range(3):
            moved = max(moved, abs(seen[channel, i] - kept[channel, i]))
        if clock[0, i] > 0:
            clock[0, i] += step if moved < RESTING else -SETBACK * step
        if clock[0, i] <= 0:
            clock[0, i] = 1e-6
            for channel in range(3):
                kept[channel, i] = seen[channel, i]


@kernel
def _uncover(
    frame: np.ndarray, background: np.ndarray, absorbed: np.ndarray, gain: float, bare: np.ndarray
) -> None:
    seen, known, added = frame.reshape(3, -1), background.reshape(3, -1), absorbed.reshape(3, -1)
    clock, scale = bare.reshape(-1), np.float32(gain)
    for i in range(len(clock)):
        if added[1, i] == 0:
            continue
        with_object = without = np.float32(0)
        for channel in range(3):
            gap = seen[channel, i] - known[channel, i]
            with_object += abs(gap)
            without += abs(gap + scale * added[channel, i])
        if without < with_object:
            clock[i] = max(clock[i], 1e-6)
            for channel in range(3):
                covered = known[channel, i] - scale * added[channel, i]
                known[channel, i] = min(max(covered, np.float32(0)), np.float32(255))
        else:
            clock[i] = 0
