"""What the commands that separate footage have in common."""

import json
import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode, console, print_json, printable
from niidmsl_cli.cli.options import PATH, check_workers, given_settings, settings_from
from niidmsl_cli.errors import UsageError
from niidmsl_cli.options.address import is_stream
from niidmsl_cli.options.settings import LABELS
from niidmsl_cli.pipeline.job import JOB_FILES, Input, Job, JobResult
lazy from niidmsl_cli.events.types import Event, Phase
lazy from niidmsl_cli.media.listing import camera_files
lazy from niidmsl_cli.outputs.tables import event_message
lazy from niidmsl_cli.parts.means import Means
lazy from niidmsl_cli.parts.run import run_in_parts
lazy from niidmsl_cli.pipeline.run import run_job
lazy from niidmsl_cli.pipeline.streaming import CameraRun

MOST_TOTALS = 12  # of a camera's lines and zones, on the terminal
_printing = threading.Lock()  # each camera's events come on a thread of its own

truth_option = click.option(
    "--truth",
    type=PATH,
    multiple=True,
    metavar="PATH",
    help="Ground truth to score against, once per camera. It never changes a mask.",
)
follow_option = click.option(
    "--follow", is_flag=True, help="Print a line of JSON as each event starts and ends."
)


def separate(
    cameras: Sequence[Sequence[str]],
    options: Mapping[str, Any],
    model: Path | None = None,
    **fixed: Any,
) -> ExitCode:
    settings = settings_from(options, **fixed)
    inputs = tuple(map(_as_input, cameras))
    job = Job(inputs, options["out"], settings, options["truth"], options["overwrite"], model)
    follows = options["follow"]
    if follows and settings.label != LABELS:
        raise UsageError("--follow tells of events before they have labels; leave out --label")
    watch = _print_events if follows else None
    with console(options["quiet"], options["verbose"]) as progress:
        if model:
            result = run_job(job, progress, watch)
        else:
            check_workers(options["jobs"], options["scheduler"])
            threads = given_settings(options).get("threads")
            means = Means(options["resume"], options["jobs"], options["scheduler"], threads)
            result = run_in_parts(job, means, progress, watch)
    return show_result(result, options)


def show_result(result: JobResult, options: Mapping[str, Any]) -> ExitCode:
    follows = options.get("follow", False)
    if options["as_json"] and follows:
        _print_line(result.report)
    elif options["as_json"]:
        print_json(result.report)
    elif not options["quiet"]:
        for line in _summary(result):
            click.echo(printable(line), err=follows)
    if result.interrupted:
        return ExitCode.INTERRUPTED
    return ExitCode.PARTIAL if result.partial else ExitCode.DONE


def _as_input(given: Sequence[str]) -> Input:
    if not any(map(is_stream, given)):
        return camera_files([Path(one) for one in given])
    if len(given) > 1:
        raise UsageError("a stream cannot be joined to other inputs; `bgsub` takes several cameras")
    return given[0]


def _print_events(run: CameraRun) -> None:
    def listen(phase: Phase, event: Event) -> None:
        if not _print_line(event_message(run.camera.name, phase, event)) and run.camera.is_live:
            signal.raise_signal(signal.SIGINT)  # nothing else would end the run

    run.events.listeners.append(listen)


def _print_line(record: Mapping[str, Any]) -> bool:
    """False if the reader has just gone, as `head` does. The files are still finished."""
    with _printing:
        try:
            click.echo(json.dumps(record))
        except BrokenPipeError:
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            return False
    return True


def _summary(result: JobResult) -> list[str]:
    report = result.report
    lines = []
    for camera in report["cameras"]:
        line = (
            f"{camera['name']}: {_counted(camera['frames'], 'frame')} of "
            f"{camera['width']}x{camera['height']}, {_counted(camera['events'], 'event')}"
        )
        scores = camera["scores"] or {}
        names = {"f_measure": "F-measure", "precision": "precision", "recall": "recall"}
        for key, name in names.items():
            if scores.get(key) is not None:
                line += f", {name} {scores[key]:.3f}"
        if scores and scores["f_measure"] is None:
            line += "; the truth shows no foreground, so there is no F-measure"
        lines += [line, *_totals(camera)]
    state = {"complete": "Done", "partial": "Done in part", "interrupted": "Interrupted"}
    rank = f", at rank {report['model']['rank']}" if report["model"] else ""
    lines.append(
        f"{state[report['status']]} after {report['timings']['total']:.1f} s{rank}. "
        f"Results are in {result.out}"
    )
    if "report" in report["settings"]["write"]:
        lines.append(f"Open {result.out / JOB_FILES['report']} to look through them.")
    return lines


def _totals(camera: Mapping[str, Any]) -> list[str]:
    totals = [
        *(
            f"  {name}: {n['left']:,} left, {n['right']:,} right"
            for name, n in camera.get("lines", {}).items()
        ),
        *(
            f"  {name}: {_counted(zone['visits'], 'visit')}, {zone['time_spent']:,.1f} s"
            for name, zone in camera.get("zones", {}).items()
        ),
    ]
    return totals[:MOST_TOTALS] + ["  The rest are in counts.csv."] * (len(totals) > MOST_TOTALS)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
