"""Take into the background what has rested for --absorb-after, and ghosts that lie still.

It changes the first component of the basis, so what is absorbed goes on following the light.
"""

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import BLACK, WHITE
from niidmsl_cli.kernels.arrays import Bytes2, Floats2, Floats3
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.engine.adaptation.drift import per_unit_gain
from niidmsl_cli.scene.model.fitted import REST_PLANES

# A pixel rests while it stays within this many grey levels. A brief occlusion reduces its rest
# time, this many times as fast as it grew, instead of resetting it.
RESTING, SETBACK = np.float32(25), np.float32(4)
# A pixel that is foreground without a break for this many times --absorb-after is absorbed too.
RESTLESS = np.float32(3)
# In updates: how long a blob rests before it is tested for a ghost, or a place is seen bare again.
SETTLING = 4


class Absorption:
    def __init__(
        self, shape: tuple[int, ...], absorb_after: float, state: np.ndarray | None
    ) -> None:
        """It carries on from the `state` of an earlier one."""
        self._absorb_after = absorb_after
        self._state = np.zeros((REST_PLANES, *shape), np.float32) if state is None else state.copy()
        # A resting pixel's colour, and what absorbed objects added to the level. The clocks are
        # seconds at rest and in the foreground; updates at rest and showing what had been covered.
        self._held, self._absorbed, self._clocks = np.split(self._state, [3, 6])
        self._updates = 0
        self._any_absorbed = bool(self.places().any())

    def state(self) -> np.ndarray | None:
        """None if nothing is being timed or has been absorbed."""
        return self._state if self._any_absorbed or self._clocks.any() else None

    def places(self) -> np.ndarray:
        """Where the background holds an absorbed object."""
        return self._absorbed[1] != 0

    def rescale(self, factor: float) -> None:
        """The level has been multiplied by this."""
        self._absorbed *= np.float32(factor)

    def uncover(
        self, frame: np.ndarray, background: np.ndarray, gain: float
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The background with what absorbed objects had covered where they have gone, and where."""
        if not self._any_absorbed:
            return background, None
        return _uncovered(frame, background, self._absorbed, gain)

    def time_uncovered(self, places: np.ndarray | None) -> None:
        """Call for each frame, with the places that `uncover` gave."""
        if places is not None:
            bare = self._clocks[3]
            np.multiply(np.maximum(bare, 1e-3), places, out=bare)

    def update(
        self, level: np.ndarray, evidence: Evidence, mask: np.ndarray, gain: float, seconds: float
    ) -> np.ndarray:
        """`seconds` have passed since the last update. Returns where `level` was replaced."""
        frame, background = evidence.frame, evidence.background
        if cv2.hasNonZero(mask):  # the network may mark only part of a ghost, and so hide its edge
            mask = mask | evidence.around(mask)
        _time_rests(frame, dilated(mask), evidence.significance, seconds, self._held, self._clocks)
        rest, covered, settling, bare = self._clocks
        due = (rest >= self._absorb_after) | (covered >= RESTLESS * self._absorb_after)
        self._updates += 1
        gone = np.zeros_like(due)
        if self._any_absorbed:
            bare += bare > 0
            if (gone := bare > SETTLING).any():
                level[:, gone] -= self._absorbed[:, gone]
                self._absorbed[:, gone] = bare[gone] = 0
                self._any_absorbed = bool(self._absorbed[1].any())
        replaced = due
        if self._updates % (SETTLING // 2) == 0:
            replaced = due | _ghosts(evidence, mask, settling >= SETTLING)
        if replaced.any():
            change = (frame - background) * np.float32(per_unit_gain(gain))
            level += change * replaced
            self._absorbed += change * due
            self._clocks[:, replaced] = 0
            self._any_absorbed |= bool(due.any())
        return replaced | gone


def _ghosts(evidence: Evidence, mask: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """Blobs that lie still, and whose outline is in the background or that are only light."""
    found = np.zeros_like(settled)
    if not (settled & (mask > 0)).any():
        return found
    left, top, width, height = cv2.boundingRect(dilated(mask, ghosts.REACH))
    box = np.s_[top : top + height, left : left + width]
    frame, background = evidence.frame[:, *box], evidence.background[:, *box]
    blobs = ghosts.judge(mask[box], ghosts.edges(frame), ghosts.edges(background))
    unsettled = (1 - blobs.mean(settled[box])) * blobs.caution
    is_light = ghosts.shared_texture(blobs, frame, background) - unsettled > ghosts.ONLY_LIGHT
    found[box] = dilated(blobs.where((blobs.ghost - unsettled > ghosts.SURE_GHOST) | is_light), 2)
    return found


@kernel
def _time_rests(
    frame: Floats3,
    near: Bytes2,
    significance: Floats2,
    seconds: float,
    held: Floats3,
    clocks: Floats3,
) -> None:
    seen, kept, clock = frame.reshape(3, -1), held.reshape(3, -1), clocks.reshape(4, -1)
    occluded, evidence, step = near.reshape(-1), significance.reshape(-1), np.float32(seconds)
    for i in range(len(occluded)):
        if not occluded[i] and (evidence[i] < 1 or clock[1, i] == 0):
            clock[0, i] = clock[1, i] = clock[2, i] = 0
            continue
        clock[1, i] += step
        moved = np.float32(0)
        for channel in range(3):
            moved = max(moved, abs(seen[channel, i] - kept[channel, i]))
        pace = np.float32(1) if moved < RESTING else -SETBACK
        if clock[2, i] > 0:
            clock[0, i] += pace * step
            clock[2, i] += pace
        if clock[2, i] <= 0:
            clock[0, i], clock[2, i] = 0, 1e-3
            for channel in range(3):
                kept[channel, i] = seen[channel, i]


@kernel
def _uncovered(
    frame: Floats3, background: Floats3, absorbed: Floats3, gain: float
) -> tuple[np.ndarray, np.ndarray]:
    result, places = background.copy(), np.zeros(frame.shape[1:], np.bool_)
    seen, known, added = frame.reshape(3, -1), result.reshape(3, -1), absorbed.reshape(3, -1)
    is_bare, scale = places.reshape(-1), np.float32(gain)
    for i in range(len(is_bare)):
        if added[1, i] == 0:
            continue
        with_object = without = np.float32(0)
        for channel in range(3):
            gap = seen[channel, i] - known[channel, i]
            with_object += abs(gap)
            without += abs(gap + scale * added[channel, i])
        is_bare[i] = without < with_object
        for channel in range(3 if is_bare[i] else 0):
            covered = known[channel, i] - scale * added[channel, i]
            known[channel, i] = min(max(covered, BLACK), WHITE)
    return result, places
