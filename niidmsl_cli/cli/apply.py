"""niidmsl apply"""

from pathlib import Path
from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode
from niidmsl_cli.cli.options import (
    EVENTS,
    FOOTAGE,
    MASKS,
    PATH,
    SELECTION,
    STREAM,
    console_options,
    output_options,
    setting_options,
)
from niidmsl_cli.cli.video import follow_option, separate, truth_option
from niidmsl_cli.options.settings import QUESTIONS


@click.command("apply", short_help="Use a saved model on new footage or a live stream.")
@click.argument("model", type=PATH)
@click.argument("inputs", metavar="INPUT...", type=FOOTAGE, nargs=-1, required=True)
@output_options
@truth_option
@setting_options("write", "aligned", *SELECTION, *STREAM, *MASKS, *EVENTS, *QUESTIONS, "threads")
@follow_option
@console_options
def command(model: Path, inputs: tuple[str, ...], **options: Any) -> ExitCode:
    """Use a saved model on new footage of the same scene, adapting as it goes.

    MODEL is a model.npz from --write model. INPUT is footage, - for standard input, or a stream's
    URL. A one-camera model is applied to each input; a model of several cameras takes one input
    for each. A folder of videos is one input. The model's --scale is used unless another is given.

    A live stream is written as it arrives. Ctrl-C ends it with playable videos and a report.

    \b
      niidmsl apply monday_niidmsl/model.npz tuesday.mp4
      niidmsl apply monday_niidmsl/model.npz rtsp://camera.example/live
    """
    return separate([[given] for given in inputs], options, model)
