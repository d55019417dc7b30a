"""niidmsl rgb"""

from typing import Any

import click

from niidmsl_cli.cli.console import ExitCode
from niidmsl_cli.cli.options import (
    FOOTAGE,
    STREAM,
    VIDEO,
    console_options,
    long_job_options,
    output_options,
    setting_options,
)
from niidmsl_cli.cli.video import follow_option, separate, truth_option


@click.command("rgb", short_help="Separate one video; R, G and B are the views.")
@click.argument("footage", metavar="INPUT...", type=FOOTAGE, nargs=-1, required=True)
@output_options
@long_job_options
@truth_option
@setting_options("background", *VIDEO, *STREAM)
@follow_option
@console_options
def command(footage: tuple[str, ...], **options: Any) -> ExitCode:
    """Separate background from foreground in one camera's footage. R, G and B are the views.

    INPUT is a video file, a folder of numbered images, a TIFF stack, or a sequence folder with
    input/ beside groundtruth/. Several videos, or a folder of them, are one recording. INPUT may
    also be a stream's URL, or - for standard input.

    \b
      niidmsl rgb video.mp4
      niidmsl rgb nvr/ --start T22:00 --end T06:00 --write default,clips
      niidmsl rgb rtsp://camera.example/live --follow
      niidmsl rgb highway/input --truth highway --write mask-frames
    """
    return separate([footage], options, views="channels")
