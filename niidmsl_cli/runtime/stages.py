"""Run the stages of a pipeline side by side on a fixed number of threads, in bounded memory.

A stage does one kind of work on batches. It hands the results in order to the stages that follow
it, and pauses while any of them is behind. Most stages take one batch at a time.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from niidmsl_cli.runtime.interrupts import interrupts_held

# Enough to even out the stages' pace; more would only hold more frames in memory.
QUEUE_LENGTH = 2
# The most batches that a stage without an order works on at once.
MOST_AT_ONCE = 4
SECONDS_BETWEEN_TICKS = 0.1

Batch = Sequence[Any]


class StageTime(NamedTuple):
    name: str
    is_ordered: bool
    seconds: float  # of processor time


@dataclass
class _Turn:
    """A stage's work on one batch."""

    batch: Batch | None = None  # what it takes, and then what it gives
    is_last: bool = False
    is_done: bool = False


class Stage:
    """The first stage of a chain: it takes its batches from an iterator."""

    def __init__(self, name: str, batches: Iterator[Batch], is_ordered: bool = True) -> None:
        self._name, self.is_ordered = name, is_ordered
        self._seconds = 0.0
        self.is_finished = False
        self._turns = 0
        self._followers: list[_Follower] = []
        self._under_way: deque[_Turn] = deque()
        self._batches = batches

    def then(
        self,
        name: str,
        step: Callable[[Batch], Batch | None],
        finish: Callable[[], None] = lambda: None,
        *,
        is_ordered: bool = True,
    ) -> Stage:
        """Add a stage that calls `step` with each of this one's batches, then `finish`."""
        self._followers.append(_Follower(name, step, finish, is_ordered))
        return self._followers[-1]

    def chain(self) -> list[Stage]:
        return [self, *(stage for follower in self._followers for stage in follower.chain())]

    def time(self) -> StageTime:
        return StageTime(self._name, self.is_ordered, self._seconds)

    def can_run(self) -> bool:
        if self.is_finished or len(self._under_way) >= (1 if self.is_ordered else MOST_AT_ONCE):
            return False
        return all(len(stage.waiting) < QUEUE_LENGTH for stage in self._followers)

    def urgency(self) -> float:
        """A slow stage sets the pace, and one that is behind would end up running alone."""
        return self._seconds / self._turns**2 if self._turns else math.inf

    def begin(self) -> _Turn:
        self._under_way.append(turn := _Turn())
        return turn

    def work(self, turn: _Turn) -> None:
        turn.batch = next(self._batches, None)
        turn.is_last = turn.batch is None

    def end(self, turn: _Turn, seconds: float) -> None:
        turn.is_done = True
        self._turns += 1
        self._seconds += seconds
        while self._under_way and self._under_way[0].is_done:
            oldest = self._under_way.popleft()
            self.is_finished = oldest.is_last
            if oldest.batch or oldest.is_last:
                for follower in self._followers:
                    follower.waiting.append(oldest.batch)


class _Follower(Stage):
    def __init__(
        self,
        name: str,
        step: Callable[[Batch], Batch | None],
        finish: Callable[[], None],
        is_ordered: bool,
    ) -> None:
        super().__init__(name, iter(()), is_ordered)
        self.waiting: deque[Batch | None] = deque()  # None marks the end
        self._step, self._finish = step, finish

    def can_run(self) -> bool:
        if not self.waiting or (self.waiting[0] is None and self._under_way):
            return False
        return super().can_run()

    def begin(self) -> _Turn:
        turn = super().begin()
        turn.batch = self.waiting.popleft()
        turn.is_last = turn.batch is None
        return turn

    def work(self, turn: _Turn) -> None:
        if turn.batch is None:
            self._finish()
        else:
            turn.batch = self._step(turn.batch)


def run_stages(stages: Sequence[Stage], threads: int, tick: Callable[[], None]) -> None:
    """Run the stages to their end, calling `tick` now and then on the caller's thread.

    The first failure, or Ctrl-C, is raised here after every thread has stopped.
    """
    schedule = _Schedule(stages)
    useful = sum(1 if stage.is_ordered else MOST_AT_ONCE for stage in stages)
    workers = [threading.Thread(target=schedule.work) for _ in range(min(threads, useful))]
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
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.failures: list[BaseException] = []
        self.is_over = threading.Event()
        self._stages = stages
        self._changed = threading.Condition()

    def work(self) -> None:
        try:
            while self._take_turn():
                pass
        except BaseException as failure:
            self.failures.append(failure)
            self.stop()

    def stop(self) -> None:
        with self._changed:
            self.is_over.set()
            self._changed.notify_all()

    def _take_turn(self) -> bool:
        with self._changed:
            while not (ready := [stage for stage in self._stages if stage.can_run()]):
                if self.is_over.is_set():
                    break
                self._changed.wait()
            if self.is_over.is_set():
                return False
            stage = max(ready, key=Stage.urgency)
            turn = stage.begin()
            # Taking a batch may leave another for this stage, and makes room for the one before.
            if len(ready) > 1 or any(one.can_run() for one in self._stages):
                self._changed.notify()
        started = time.thread_time()
        stage.work(turn)
        with self._changed:
            stage.end(turn, time.thread_time() - started)
            if stage.is_finished and all(one.is_finished for one in self._stages):
                self.stop()
        return True
