"""Where a long job is cut.

The cuts depend on the footage before them alone, so they stay where they are as a recording grows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.sample_choice import opening
from niidmsl_cli.scene.recorded_time import longest_step

# A part has at least this many seconds of footage, and this many frames to be worth its fit.
PART_SECONDS, PART_FRAMES = 300.0, 600
# The frames before a part that it follows too, so that it knows the objects that are in view.
RUN_IN_SECONDS, RUN_IN_FRAMES = 20.0, 60
# A part learns from the footage before its run-in, over this many times --absorb-after. An object
# that has rested for less than that setting is then still seen to arrive.
MEMORY = 1.25
# Footage of up to this many parts is not cut, and a tail of less than this share is no part.
MOST_UNCUT, LEAST_TAIL = 2.05, 0.2


@dataclass(frozen=True)
class Share:
    """One camera's frames in a part, as positions among its selected frames."""

    camera: int
    studied: range  # to learn from
    run_in: range
    own: range
    is_last: bool

    @property
    def reach(self) -> slice:
        """Every frame that its results depend on."""
        return slice(self.studied.start, max(self.studied.stop, self.own.stop))

    def of(self, camera: Camera) -> Camera:
        """The camera as this part sees it. A picture of the empty scene holds only at first."""
        return replace(
            camera,
            selected=camera.selected[self.run_in.start : self.own.stop],
            studied=camera.selected[self.studied.start : self.studied.stop],
            run_in=len(self.run_in),
            background=None if self.studied.start else camera.background,
            notes=[],
            losses=[],
        )


@dataclass(frozen=True)
class Part:
    number: int  # from 1
    shares: tuple[Share, ...]  # of the cameras that have frames in it

    @property
    def frames(self) -> int:
        return sum(len(share.own) for share in self.shares)


def plan_parts(cameras: Sequence[Camera]) -> list[Part]:
    """There is only one for short footage."""
    cuts = _cuts(cameras)
    shares = [_shares(index, camera, cuts) for index, camera in enumerate(cameras)]
    return [
        Part(number, tuple(share for share in own if share.own))
        for number, own in enumerate(zip(*shares, strict=True), 1)
    ]


def _cuts(cameras: Sequence[Camera]) -> list[float]:
    """The times, on the shared clock, at which each part but the first starts."""
    clocks = [camera.clock for camera in cameras]
    times = np.sort(np.concatenate(clocks))
    elapsed = _recorded(times, max(map(_period, clocks)))
    frames = PART_FRAMES * len(cameras)

    def parts_after(start: int) -> float:
        return min((elapsed[-1] - elapsed[start]) / PART_SECONDS, (len(times) - start) / frames)

    cuts, start = list[float](), 0
    while parts_after(start) > (1 + LEAST_TAIL if cuts else MOST_UNCUT):
        start = max(int(elapsed.searchsorted(elapsed[start] + PART_SECONDS - 1e-3)), start + frames)
        cuts.append(float(times[min(start, len(times) - 1)]))
    return cuts


def _shares(index: int, camera: Camera, cuts: Sequence[float]) -> list[Share]:
    clock, settings = camera.clock, camera.settings
    period = _period(clock)
    elapsed, opened = _recorded(clock, period), len(opening(camera))
    memory = MEMORY * (settings.absorb_after or settings.usual_rest(1 / period))

    def back(position: int, seconds: float, frames: int) -> int:
        reached = int(elapsed.searchsorted(elapsed[min(position, len(clock) - 1)] - seconds))
        return max(min(reached, position - frames), 0)

    shares = []
    for first, stop in pairwise([0, *clock.searchsorted(cuts).tolist(), len(clock)]):
        start = back(first, RUN_IN_SECONDS, RUN_IN_FRAMES)
        studied = range(back(start, memory, PART_FRAMES), start)
        if not (studied.start or settings.online):
            studied = range(max(start, opened))
        run_in, own = range(start, first), range(first, stop)
        shares.append(Share(index, studied, run_in, own, stop == len(clock)))
    return shares


def _period(times: np.ndarray) -> float:
    return float(np.median(np.diff(times[:PART_FRAMES]))) or 1.0 if len(times) > 1 else 1.0


def _recorded(times: np.ndarray, period: float) -> np.ndarray:
    return np.append(0, np.minimum(np.diff(times), longest_step(period)).cumsum())
