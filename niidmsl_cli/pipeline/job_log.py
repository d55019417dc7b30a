"""A job's timings and warnings."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

logger = logging.getLogger(__name__)


class JobLog:
    """Each warning is logged once, as soon as it is known."""

    def __init__(self) -> None:
        self.timings: dict[str, float] = {}
        self.warnings: list[str] = []
        self._logged: set[str] = set()
        self._started, self._used = time.perf_counter(), time.process_time()

    @property
    def processor_seconds(self) -> float:
        return time.process_time() - self._used

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started, used = time.perf_counter(), time.process_time()
        yield
        now = time.perf_counter()
        self.timings.pop("total", None)
        self.timings |= {stage: round(now - started, 3), "total": round(now - self._started, 3)}
        used = time.process_time() - used
        logger.debug("%s: %.2f s, using %.2f s of processor time", stage, now - started, used)

    def warn(self, warnings: Sequence[str]) -> None:
        """The last call gives the report's list, since counts in earlier ones may have grown."""
        self.warnings = list(dict.fromkeys(warnings))
        for warning in self.warnings:
            if warning not in self._logged:
                self._logged.add(warning)
                logger.warning("%s", warning)
