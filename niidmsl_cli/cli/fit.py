"""niidmsl fit"""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import console, print_json, printable
from niidmsl_cli.cli.options import (
    PATH,
    SOLVER,
    console_options,
    output_options,
    setting_options,
    settings_from,
)
lazy from niidmsl_cli.matrices import run_fit


@click.command("fit", short_help="Fit any matrices that share their columns.")
@click.argument("files", metavar="VIEW...", nargs=-1, required=True, type=PATH)
@output_options
@click.option("--transpose", is_flag=True, help="Samples are rows, in inputs and reconstructions.")
@setting_options(*SOLVER, "threads")
@console_options
def command(files: tuple[Path, ...], transpose: bool, **options: Any) -> None:
    """Split matrices that share their columns into a low-rank part and noise.

    Each VIEW is a .npy, .mat or .csv matrix with one column per sample and NaN for missing
    entries. FILE.mat:NAME picks a variable, and a cell array gives a view for each cell.

    \b
      niidmsl fit left.npy right.npy --rank 3
      niidmsl fit data.mat:X --transpose
    """
    settings = settings_from(options)
    with console(options["quiet"], options["verbose"]) as progress:
        result = run_fit(
            files,
            options["out"],
            settings,
            transpose=transpose,
            overwrite=options["overwrite"],
            progress=progress,
        )
    model = result.report["model"]
    if options["as_json"]:
        print_json(result.report)
    elif not options["quiet"]:
        for view in model["views"]:
            parts = (f"{one['variance']:.3g} ({one['weight']:.1%})" for one in view["components"])
            click.echo(printable(f"{view['name']}: noise variance {', '.join(parts)}"))
        click.echo(printable(f"Done at rank {model['rank']}. Results are in {result.out}"))
