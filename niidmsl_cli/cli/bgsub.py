"""niidmsl bgsub"""

import re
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

PER_CAMERA = (
    "--views",
    "--truth",
    "--background",
    "--roi",
    "--offset",
    "--fps",
    "--start-clock",
    "--time-pattern",
    "--zones",
    "--pixel-size",
)
_OPTION = re.compile(r"-[^\d.]")  # and not a negative offset


class _PerCameraCommand(click.Command):
    """Reads `--views a b` as `--views a --views b`, which is all that Click can parse."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        option = ""
        for argument in args:
            if _OPTION.match(argument):
                option = argument.partition("=")[0]
            elif option in PER_CAMERA and spelt_out[-1] != option:
                spelt_out.append(option)
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


@click.command(
    "bgsub", cls=_PerCameraCommand, short_help="Separate several cameras; each is a view."
)
@click.option(
    "--views",
    "cameras",
    type=FOOTAGE,
    multiple=True,
    required=True,
    metavar="INPUT...",
    help="For each camera: a video, a folder of videos or of numbered images, a TIFF stack, "
    "or a quoted pattern such as 'nvr/ch01_*'.",
)
@output_options
@long_job_options
@truth_option
@setting_options("aligned", "background", "offset", *VIDEO, *STREAM)
@follow_option
@console_options
def command(cameras: tuple[str, ...], **options: Any) -> ExitCode:
    """Separate background from foreground in several cameras that watch one scene.

    Each camera is a view. Cameras may differ in size, colour, rate and length; they are aligned
    by time. A per-camera option takes all the values that follow it, or can be repeated.

    \b
      niidmsl bgsub --views cam1.mp4 cam2.mp4 cam3.mp4 --rank 3
      niidmsl bgsub --views left.mp4 right.mp4 --offset 0 2.5s
      niidmsl bgsub --views colour.avi thermal.avi --aligned
    """
    return separate([[camera] for camera in cameras], options, views="cameras")
