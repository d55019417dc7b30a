"""The cores and memory that this process may use, within its container or SLURM job."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
_SLURM_MEMORY_UNIT = 2**20
_M_ARENA_MAX = -8  # from malloc.h


def available_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    limits.append(_slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE"))
    for group in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # absent, or "max"
                quota, period = " ".join((group / name).read_text() for name in names).split()
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


def memory_limit() -> float:
    """In bytes; infinite where it is not known."""
    limits: list[float] = [math.inf, _slurm("MEM_PER_NODE") * _SLURM_MEMORY_UNIT]
    limits.append(_slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE") * _SLURM_MEMORY_UNIT)
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int((group / name).read_text()))
    return min(limit for limit in limits if limit > 0)


def share_one_heap() -> None:
    """For a process of our own. With a heap for each thread, 1080p on 16 takes 1.2 GB, not 0.8."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """After a fit, whose freed arrays would count as ours for the rest of the job."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            getattr(ctypes.CDLL(None), function)(*arguments)


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of our cgroup and of those above it, in either version: all their limits hold."""
    with suppress(OSError):
        for line in os.fsdecode(MEMBERSHIP.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = CGROUPS / controller if controllers else CGROUPS
                group = PurePosixPath(path.lstrip("/"))
                yield from (root / folder for folder in (group, *group.parents))
