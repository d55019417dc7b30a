"""From what the user named to tasks, each with an output folder of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from niidmsl_cli.batch.discovery import discover
from niidmsl_cli.batch.ledger import fingerprint
from niidmsl_cli.batch.manifest import read_manifest
from niidmsl_cli.batch.task import Entry, Task
from niidmsl_cli.errors import InputError
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.job import Job


def plan(
    sources: Sequence[Path], out: Path, chosen: Mapping[str, Any], also_write: tuple[str, ...] = ()
) -> list[Task]:
    """`chosen` holds the settings that the user gave for all jobs."""
    entries = list(dict.fromkeys(entry for path in sources for entry in _entries(path, chosen)))
    tasks = []
    for entry, name in zip(entries, _distinct(entries), strict=True):
        settings = replace(entry.settings, write=entry.settings.write + also_write).from_anywhere()
        job = Job(entry.inputs, out.absolute() / name, settings, entry.truths, overwrite=True)
        tasks.append(Task(name, job, out.absolute(), fingerprint(job)))
    return tasks


def _entries(source: Path, chosen: Mapping[str, Any]) -> list[Entry]:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if source.suffix.lower() == ".toml":
        return read_manifest(source, chosen)
    return discover(source, replace(Settings(**chosen), views="channels"))


def _distinct(entries: Sequence[Entry]) -> Iterator[PurePosixPath]:
    """Names that differ even where case does not count, and none of which holds another."""
    taken = {str(parent).casefold() for entry in entries for parent in entry.name.parents}
    repeats: dict[str, Iterator[int]] = {}
    for entry in entries:
        name = entry.name
        numbers = repeats.setdefault(str(name).casefold(), count(2))
        while str(name).casefold() in taken:
            name = entry.name.with_name(f"{entry.name.name}-{next(numbers)}")
        taken.add(str(name).casefold())
        yield name
