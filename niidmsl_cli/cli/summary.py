"""The summary of many videos, as `batch` and `eval` print it."""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode, print_json, printable


def show_summary(summary: dict[str, Any], out: Path | None, as_json: bool, quiet: bool) -> ExitCode:
    if as_json:
        print_json(summary)
    elif not quiet:
        _print_summary(summary, out)
    counts = summary["counts"]
    if counts["failed"] == len(summary["jobs"]):
        return ExitCode.FAILED
    return ExitCode.PARTIAL if counts["failed"] or counts["partial"] else ExitCode.DONE


def _print_summary(summary: dict[str, Any], out: Path | None) -> None:
    counts = summary["counts"]
    line = (
        f"Jobs: {counts['done']} done, {counts['partial']} done in part, {counts['failed']} failed"
    )
    click.echo(line + (f"; {counts['skipped']} from an earlier run" if counts["skipped"] else ""))
    means = [(printable(name), means) for name, means in summary["categories"].items()]
    if len(means) > 1:
        means.append(("Mean of videos", summary["mean_of_videos"]))
        means.append(("Mean of categories", summary["mean_of_categories"]))
    width = max((len(name) for name, _ in means), default=0)
    for name, scores in means:
        if scores["f_measure"] is not None:
            click.echo(f"  {name:<{width}}  F {scores['f_measure']:.3f}")
    if out:
        click.echo(printable(f"Summary: {out / 'summary.html'}"))
