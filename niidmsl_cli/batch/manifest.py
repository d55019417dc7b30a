"""A TOML file that lists jobs, each with its cameras, truth and settings."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from niidmsl_cli.batch.discovery import truth_beside
from niidmsl_cli.batch.task import Entry
from niidmsl_cli.errors import UsageError
from niidmsl_cli.media import listing
from niidmsl_cli.media.opening import recording_name
from niidmsl_cli.options import values
from niidmsl_cli.options.address import public_address, resembles_url
from niidmsl_cli.options.settings import SETTING_NAMES, Settings, parse_settings, read_toml
from niidmsl_cli.pipeline.job import Job

_JOB_KEYS = ("name", "category", "input", "views", "truth")


def read_manifest(path: Path, chosen: Mapping[str, Any]) -> list[Entry]:
    """The manifest's jobs. `chosen` wins over a job's settings, and those over `[settings]`."""
    document = read_toml(path)
    shared, jobs = document.pop("settings", {}), document.pop("job", None)
    for key in document:
        raise UsageError(f"{path}: unknown key '{key}'; a manifest holds [settings] and [[job]]")
    is_list = isinstance(jobs, list) and jobs and all(isinstance(job, dict) for job in jobs)
    if not is_list or not isinstance(shared, dict):
        raise UsageError(f"{path}: expected an optional [settings] table, then [[job]] tables")
    shared = _settings(shared, path)
    entries = []
    for position, table in enumerate(jobs, 1):
        try:
            entries.append(_entry(table, shared, chosen, path))
        except (UsageError, ValueError) as error:
            problem = str(error).removeprefix(f"{path}: ")
            raise UsageError(f"{path}: job {position}: {problem}") from None
    return entries


def _entry(
    table: dict[str, Any], shared: dict[str, Any], chosen: Mapping[str, Any], path: Path
) -> Entry:
    for key in table:
        if key not in _JOB_KEYS and key.replace("-", "_") not in SETTING_NAMES:
            hint = values.did_you_mean(key, (*_JOB_KEYS, *SETTING_NAMES))
            raise UsageError(f"unknown key '{key}'; {hint}")
    if ("input" in table) == ("views" in table):
        raise UsageError('give either input = "one.mp4" or views = ["cam1.mp4", "cam2.mp4"]')
    inputs = _cameras(table, path)
    truths = _paths(table["truth"], "truth", path) if "truth" in table else _truths_beside(inputs)
    own = _settings({key: value for key, value in table.items() if key not in _JOB_KEYS}, path)
    views: dict[str, Any] = {"views": "channels" if "input" in table else "cameras"}
    settings = Settings(**shared | own | dict(chosen) | views)
    Job(inputs, settings=settings, truths=truths)  # checks that each camera has its values
    name = PurePosixPath(
        _folder_name(table, "category", path.stem),
        _folder_name(table, "name", recording_name(inputs[0])),
    )
    return Entry(name, inputs, truths, settings)


def _settings(table: dict[str, Any], path: Path) -> dict[str, Any]:
    if "threads" in table:
        raise UsageError(f"{path}: threads is set for the whole batch, with --threads")
    return parse_settings(table, path)


def _cameras(table: dict[str, Any], manifest: Path) -> tuple[Path | tuple[Path, ...], ...]:
    """A list in place of a camera's path holds its recording's files."""
    key = "input" if "input" in table else "views"
    cameras = table[key] if key == "views" and isinstance(table[key], list) else [table[key]]
    if [] in cameras:
        raise UsageError(f"{key}: a camera's list of files is empty")
    return tuple(listing.camera_files(_paths(camera, key, manifest)) for camera in cameras)


def _paths(given: Any, key: str, manifest: Path) -> tuple[Path, ...]:
    try:
        paths = values.several(values.path)(given)
    except ValueError as error:
        raise UsageError(f"{key}: {error}") from None
    return tuple(manifest.absolute().parent / path for path in paths)


def _truths_beside(inputs: tuple[Path | tuple[Path, ...], ...]) -> tuple[Path, ...]:
    truths = tuple(filter(None, (truth_beside(one) for one in inputs if isinstance(one, Path))))
    return truths if len(truths) == len(inputs) else ()


def _folder_name(table: dict[str, Any], key: str, default: str) -> str:
    name = str(table.get(key, default))
    if not name or name.startswith(".") or set(name) & set("/\\\0") or resembles_url(name):
        raise UsageError(
            f"{key} '{public_address(name)}' must be a folder's name, with no slash or leading dot"
        )
    return name
