"""Noticing a job that has stopped making progress."""

import time
from collections.abc import Callable

from niidmsl_cli.batch.task import Outcome
from niidmsl_cli.runtime.progress import Progress

# Long enough to index some hundred gigabytes of video, during which a job reports nothing.
STALL_TIMEOUT = 1800.0
SECONDS_BETWEEN_CHECKS = 0.25


class StallTimer:
    """Counts the time since a job last advanced. Ask `has_expired` at every check."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self.reset()

    def reset(self) -> None:
        self._idle, self._checked = 0.0, time.monotonic()

    def has_expired(self) -> bool:
        earlier, self._checked = self._checked, time.monotonic()
        # After a longer wait we were suspended, as by Ctrl-Z, and the job with us.
        self._idle += min(self._checked - earlier, 4 * SECONDS_BETWEEN_CHECKS)
        return self._idle > self._limit

    def failure(self) -> Outcome:
        return Outcome.failure(f"it made no progress for {self._limit:g} s (--stall-timeout)")


def on_advance(notify: Callable[[], None]) -> Progress:
    """A job also reports its progress while it waits; call `notify` only when that changes."""
    latest: tuple[str, int] | None = None

    def progress(stage: str, done: int, total: int | None) -> None:
        nonlocal latest
        if (stage, done) != latest:
            latest = stage, done
            notify()

    return progress
