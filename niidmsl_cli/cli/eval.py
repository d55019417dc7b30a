"""`niidmsl eval`: score any tool's masks."""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode, console, print_json
from niidmsl_cli.cli.options import PATH, PATH_OR_TEXT, console_options
from niidmsl_cli.cli.summary import show_summary
from niidmsl_cli.errors import UsageError
from niidmsl_cli.options.settings import parse_settings
lazy from niidmsl_cli.batch.evaluation import evaluate_data_set, pair_data_set
lazy from niidmsl_cli.scoring import evaluate

_METRIC_LABELS = {
    "f_measure": "F-measure",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "fpr": "False positive rate",
    "fnr": "False negative rate",
    "pwc": "Wrong pixels, %",
}


@click.command("eval")
@click.argument("masks", type=PATH)
@click.option("--truth", type=PATH, metavar="PATH", required=True, help="Ground truth or data set.")
@click.option("--first-frame", metavar="N", help="Number of a mask or truth video's first frame.")
@click.option("--step", metavar="N", help="The mask video holds every Nth frame.")
@click.option("--scale", metavar="F", help="The masks are this fraction of the truth's size.")
@click.option(
    "--roi",
    type=PATH_OR_TEXT,
    metavar="FILE|X,Y,WIDTH,HEIGHT",
    help="Score only a mask image, JSON polygons or a rectangle.",
)
@click.option("-o", "--out", type=PATH, metavar="DIR", help="Write a data set's summaries here.")
@click.option("--overwrite", is_flag=True, help="Replace earlier summaries in that folder.")
@console_options
def command(
    masks: Path,
    truth: Path,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    quiet: bool,
    verbose: bool,
    **options: str | None,
) -> ExitCode:
    """Score any tool's masks against ground truth.

    MASKS is a folder of numbered images, or a lossless video such as masks.mkv. If --truth is a
    data set, MASKS holds those of each video under its name, and the summary is that of `batch`.

    \b
      niidmsl eval masks.mkv --truth highway
      niidmsl eval results --truth dataset -o scores
    """
    chosen = parse_settings({name: value for name, value in options.items() if value is not None})
    (roi,) = chosen.pop("roi", [None])
    if pairings := pair_data_set(masks, truth):
        with console(quiet, verbose) as progress:
            summary = evaluate_data_set(pairings, chosen | {"roi": roi}, out, overwrite, progress)
        return show_summary(summary, out, as_json, quiet=False)
    if out:
        raise UsageError("--out takes a data set's summaries; for one video, use --json")
    with console(quiet, verbose) as progress:
        scorer = evaluate(masks, truth, roi=roi, progress=progress, **chosen)
    scores = scorer.scores()
    if as_json:
        print_json(scores)
    else:
        _print_table(scores)
    return ExitCode.PARTIAL if scorer.partial else ExitCode.DONE


def _print_table(scores: dict[str, Any]) -> None:
    rows = {
        label: "undefined" if scores[name] is None else f"{scores[name]:.4f}"
        for name, label in _METRIC_LABELS.items()
    }
    counts = (f"{scores[name]:,}" for name in ("tp", "fp", "fn", "tn"))
    rows["TP / FP / FN / TN"] = " / ".join(counts)
    rows["Frames scored"] = f"{scores['frames']:,}"
    rows["Truth convention"] = scores["convention"]
    for label, value in rows.items():
        click.echo(f"{label:<21}{value}")
