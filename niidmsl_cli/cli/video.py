"""What the commands that separate footage have in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from niidmsl_cli.address import is_stream
from niidmsl_cli.cli.console import ExitCode, console, print_json, printable
from niidmsl_cli.cli.options import PATH, settings_from
from niidmsl_cli.pipeline.job import JOB_FILES, Job, JobResult

truth_option = click.option(
    "--truth",
    type=PATH,
    multiple=True,
    metavar="PATH",
    help="Ground truth to score against, once per camera. It never changes a mask.",
)


def separate(
    footage: tuple[str, ...], options: Mapping[str, Any], model: Path | None = None, **fixed: Any
) -> ExitCode:
    settings = settings_from(options, **fixed)
    from niidmsl_cli.pipeline.run import run_job

    inputs = tuple(given if is_stream(given) else Path(given) for given in footage)
    job = Job(inputs, options["out"], settings, options["truth"], options["overwrite"], model)
    with console(options["quiet"], options["verbose"]) as progress:
        result = run_job(job, progress)
    if options["as_json"]:
        print_json(result.report)
    elif not options["quiet"]:
        for line in _summary(result):
            click.echo(printable(line))
    if result.interrupted:
        return ExitCode.INTERRUPTED
    return ExitCode.PARTIAL if result.partial else ExitCode.DONE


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
        lines.append(line)
    state = {"complete": "Done", "partial": "Done in part", "interrupted": "Interrupted"}
    lines.append(
        f"{state[report['status']]} after {report['timings']['total']:.1f} s, "
        f"at rank {report['model']['rank']}. Results are in {result.out}"
    )
    if "report" in report["settings"]["write"]:
        lines.append(f"Open {result.out / JOB_FILES['report']} to look through them.")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
