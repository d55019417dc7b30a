"""Refuse work that cannot fit in memory, before the system has to kill it."""

from niidmsl_cli.errors import InputError
from niidmsl_cli.runtime.resources import memory_limit


def require_memory(needed: float, what: str, remedy: str) -> None:
    limit = memory_limit()
    if needed > limit:
        raise InputError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory and the limit here is "
            f"{limit / 1e9:.1f} GB; {remedy}"
        )
