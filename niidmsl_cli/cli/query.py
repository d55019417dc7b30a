"""niidmsl query"""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode, console
from niidmsl_cli.cli.options import (
    PATH,
    console_options,
    folder_options,
    given_settings,
    setting_options,
)
from niidmsl_cli.cli.video import show_result
from niidmsl_cli.errors import UsageError
from niidmsl_cli.options.settings import OUTPUTS, QUERY_OUTPUTS, QUERY_SETTINGS
lazy from niidmsl_cli.media.listing import camera_files
lazy from niidmsl_cli.pipeline.query import run_query

USUAL_OUTPUTS = ("report", "events", "tracks")


@click.command("query", short_help="Ask a finished run about zones, times or labels.")
@click.argument("run", type=PATH)
@folder_options("<run name>_query")
@click.option(
    "--footage",
    type=PATH,
    multiple=True,
    metavar="PATH",
    help="Where the footage is now, if it has moved. Once per camera.",
)
@setting_options(
    *QUERY_SETTINGS,
    write=f"Comma-separated outputs: {', '.join(QUERY_OUTPUTS)}; or default, all, none.  "
    f"[default: {', '.join(USUAL_OUTPUTS)}]",
    roi="Keep only what has its centroid in this region: a mask image, JSON polygons or a "
    "rectangle. Once, or once per camera.",
    min_area="Leave out an object while it is smaller than this.",
    min_duration="Leave out shorter events.",
    merge_gap="Join events separated by no more than this.",
    before="How much a clip shows before its event.",
    after="How much a clip shows after its event.",
)
@console_options
def command(run: Path, footage: tuple[Path, ...], **options: Any) -> ExitCode:
    """Make a run's events, tables and report again, for other zones, times, sizes or labels.

    RUN is the output folder of rgb, bgsub or apply, and is never changed. An option that is left
    out keeps the value that the run had. Only clips, the overlay and the synopsis need the footage.

    \b
      niidmsl query day --zones site.json --bin 15m -o counts
      niidmsl query day --classify --label person --start T22:00 --end T06:00 --write report,clips
      niidmsl query day --write synopsis
    """
    given = given_settings(options)
    named = {name.strip() for listed in options["write"] for name in listed.split(",")}
    if unusable := [name for name in OUTPUTS if name in named and name not in QUERY_OUTPUTS]:
        raise UsageError(f"--write {unusable[0]}: a query makes only {', '.join(QUERY_OUTPUTS)}")
    wanted = {*given.get("write", USUAL_OUTPUTS), *(USUAL_OUTPUTS if "default" in named else ())}
    given["write"] = tuple(name for name in QUERY_OUTPUTS if name in wanted)
    cameras = [camera_files([path]) for path in footage]
    moved = [one if isinstance(one, tuple) else (one,) for one in cameras]
    with console(options["quiet"], options["verbose"]) as progress:
        result = run_query(run, options["out"], given, moved, options["overwrite"], progress)
    return show_result(result, options)
