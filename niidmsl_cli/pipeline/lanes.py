"""Run ordered stages side by side on a fixed number of threads, in bounded memory.

A lane does one kind of work on batches, in order and on one thread at a time. It hands each
result to the lanes that follow it, and pauses while any of them is behind.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from niidmsl_cli.pipeline.interrupts import interrupts_held

# Enough to even out the stages' pace; more would only hold more frames in memory.
QUEUE_LENGTH = 2
SECONDS_BETWEEN_TICKS = 0.1

Batch = Sequence[Any]


class Lane:
    """The first lane of a chain: it takes its batches from an iterator."""

    def __init__(self, name: str, batches: Iterator[Batch]) -> None:
        self.name = name
        self.seconds = 0.0  # of processor time
        self.turns = 0
        self.followers: list[_Follower] = []
        self.is_busy = self.is_finished = False
        self._batches = batches

    def then(
        self,
        name: str,
        step: Callable[[Batch], Batch | None],
        finish: Callable[[], None] = lambda: None,
    ) -> "Lane":
        """Add a lane that calls `step` with each of this one's batches, then `finish`."""
        self.followers.append(_Follower(name, step, finish))
        return self.followers[-1]

    def chain(self) -> list["Lane"]:
        return [self, *(lane for follower in self.followers for lane in follower.chain())]

    def can_run(self) -> bool:
        has_room = all(len(lane.waiting) < QUEUE_LENGTH for lane in self.followers)
        return has_room and not (self.is_busy or self.is_finished)

    def urgency(self) -> float:
        """A slow lane sets the pace, and one that is behind would end up running alone."""
        return self.seconds / self.turns**2 if self.turns else math.inf

    def advance(self) -> tuple[Batch | None, bool]:
        """The next result, if any, and whether it is the last."""
        batch = next(self._batches, None)
        return batch, batch is None


class _Follower(Lane):
    def __init__(
        self, name: str, step: Callable[[Batch], Batch | None], finish: Callable[[], None]
    ) -> None:
        super().__init__(name, iter(()))
        self.waiting: deque[Batch | None] = deque()  # None marks the end
        self._step, self._finish = step, finish

    def can_run(self) -> bool:
        return bool(self.waiting) and super().can_run()

    def advance(self) -> tuple[Batch | None, bool]:
        batch = self.waiting.popleft()
        if batch is None:
            self._finish()
            return None, True
        return self._step(batch), False


def run_lanes(lanes: Sequence[Lane], threads: int, tick: Callable[[], None]) -> None:
    """Run the lanes to their end, calling `tick` now and then on the caller's thread.

    The first failure, or Ctrl-C, is raised here after every thread has stopped.
    """
    schedule = _Schedule(lanes)
    workers = [threading.Thread(target=schedule.work) for _ in range(min(threads, len(lanes)))]
    try:
        for worker in workers:
            worker.start()
        while not schedule.is_over.wait(SECONDS_BETWEEN_TICKS):
            tick()
    finally:
        with interrupts_held():
            schedule.stop()
            for worker in workers:
                if worker.is_alive():
                    worker.join()
    if schedule.failures:
        raise schedule.failures[0]
    tick()


class _Schedule:
    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.failures: list[BaseException] = []
        self.is_over = threading.Event()
        self._lanes = lanes
        self._changed = threading.Condition()

    def work(self) -> None:
        try:
            while lane := self._claim():
                started = time.thread_time()
                batch, is_last = lane.advance()
                lane.turns += 1
                lane.seconds += time.thread_time() - started
                self._hand_over(lane, batch, is_last)
        except BaseException as failure:
            self.failures.append(failure)
            self.stop()

    def stop(self) -> None:
        with self._changed:
            self.is_over.set()
            self._changed.notify_all()

    def _claim(self) -> Lane | None:
        with self._changed:
            while not self.is_over.is_set():
                if ready := [lane for lane in self._lanes if lane.can_run()]:
                    lane = max(ready, key=Lane.urgency)
                    lane.is_busy = True
                    self._changed.notify(len(ready) - 1)
                    return lane
                self._changed.wait()
            return None

    def _hand_over(self, lane: Lane, batch: Batch | None, is_last: bool) -> None:
        with self._changed:
            for follower in lane.followers:
                if batch:
                    follower.waiting.append(batch)
                if is_last:
                    follower.waiting.append(None)
            lane.is_busy, lane.is_finished = False, is_last
            if is_last and all(lane.is_finished for lane in self._lanes):
                self.stop()
