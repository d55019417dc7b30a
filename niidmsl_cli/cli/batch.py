"""`niidmsl batch`: many jobs, on this machine or a cluster."""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.batch.workers.stalls import STALL_TIMEOUT
from niidmsl_cli.cli.console import ExitCode, console
from niidmsl_cli.cli.options import (
    PATH,
    VIDEO,
    check_workers,
    console_options,
    given_settings,
    output_options,
    setting_options,
    worker_options,
)
from niidmsl_cli.cli.summary import show_summary
from niidmsl_cli.options import values
from niidmsl_cli.pipeline.job import default_out
lazy from niidmsl_cli.batch.run import run_batch
lazy from niidmsl_cli.media.listing import camera_name


@click.command("batch")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=PATH)
@output_options
@worker_options("Local processes, which share the cores.  [default: one per core and GB of memory]")
@click.option(
    "--stall-timeout",
    type=values.positive_seconds,
    default=STALL_TIMEOUT,
    metavar="TIME",
    help=f"Fail a job that makes no progress for this long.  [default: {STALL_TIMEOUT / 60:g}m]",
)
@click.option(
    "--export-cdnet", is_flag=True, help="Also write results/<category>/<video>/bin000001.png."
)
@setting_options(*VIDEO)
@console_options
def command(
    sources: tuple[Path, ...],
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
    stall_timeout: float,
    export_cdnet: bool,
    as_json: bool,
    quiet: bool,
    verbose: bool,
    **options: Any,
) -> ExitCode:
    """Process many videos, and score those that have truth.

    A SOURCE is a folder of videos, a data-set tree, one video or a TOML manifest. A rerun skips
    the jobs that finished with the same inputs and settings, even with --overwrite.
    --threads counts per job.
    """
    chosen = given_settings(options)
    check_workers(jobs, scheduler)
    out = out or default_out(camera_name(sources[0]))
    with console(quiet, verbose) as progress:
        summary = run_batch(
            sources,
            out,
            chosen,
            jobs=jobs,
            scheduler=scheduler,
            stall_timeout=stall_timeout,
            overwrite=overwrite,
            export_cdnet=export_cdnet,
            progress=progress,
        )
    return show_summary(summary, out, as_json, quiet)
