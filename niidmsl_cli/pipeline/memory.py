"""Refuse work that cannot fit in memory, before the system has to kill it."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from niidmsl_cli.errors import InputError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(needed: float, what: str, remedy: str) -> None:
    limit = _memory_limit()
    if needed > limit:
        raise InputError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory and the limit here is "
            f"{limit / 1e9:.1f} GB; {remedy}"
        )


def _memory_limit() -> float:
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
