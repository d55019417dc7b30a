"""Options that several commands share. Values are parsed, and defaults kept, by Settings."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from niidmsl_cli.errors import UsageError
from niidmsl_cli.options import values
from niidmsl_cli.options.address import is_stream, public_address, resembles_url
from niidmsl_cli.options.settings import (
    LABELS,
    MAX_THREADS,
    NOISE_KINDS,
    OUTPUT_GROUPS,
    OUTPUTS,
    QUESTIONS,
    SETTING_NAMES,
    USUAL_CLASSIFIER,
    Settings,
    option_name,
    parse_settings,
    read_toml,
)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _GivenPath(click.Path):
    """Refuses an unset shell variable, which would pass for the working directory, and a URL
    that would pass for a path and so be shown whole."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the name is empty", param, ctx)
        if resembles_url(str(value)) and not (self.allow_dash and is_stream(value)):
            wanted = (
                "a path, or a URL that starts with its scheme and ://"
                if self.allow_dash
                else "a path"
            )
            self.fail(f"expected {wanted}; got an address of {public_address(str(value))}", param)
        return super().convert(value, param, ctx)


# Whoever opens a path says what is wrong with it.
PATH = _GivenPath(path_type=Path, readable=False)
PATH_OR_TEXT = _GivenPath(readable=False)
# Kept as text, because a Path would spoil a URL.
FOOTAGE = _GivenPath(readable=False, allow_dash=True)

SELECTION = (
    "start",
    "end",
    "step",
    "first_frame",
    "fps",
    "start_clock",
    "time_pattern",
    "scale",
    "plane",
    "roi",
)
STREAM = ("timeout", "reconnect", "tls_verify")
SOLVER = ("rank", "noise", "iterations", "seed")
LEARNING = (*SOLVER, "fit_frames", "online", "paper")
MASKS = ("sensitivity", "absorb_after", "weights")
EVENTS = ("objects", "min_area", "min_duration", "merge_gap", "before", "after")
VIDEO = ("write", *SELECTION, *MASKS, *LEARNING, *EVENTS, *QUESTIONS, "threads")

_HELP = {
    "write": ("LIST", f"Comma-separated outputs: {', '.join(OUTPUTS)}; or default, all, none."),
    "start": (
        "FRAME|TIME",
        "First frame to process: a number, a time (12.5s, 00:01:30) or a time of day "
        "(T23:59:50, 2026-03-14T23:59:50).",
    ),
    "end": ("FRAME|TIME", "Last frame to process, included."),
    "step": ("N", "Process every Nth frame."),
    "first_frame": (
        "N",
        "Number of a video's first frame. Images keep the numbers in their names.",
    ),
    "fps": ("RATE", "Frames a second, in place of the input's timing. Once, or once per camera."),
    "offset": (
        "TIME",
        "When a camera's first frame was taken, on a shared clock. Once per camera.",
    ),
    "start_clock": (
        "DATETIME",
        "When the first frame was taken, such as 2026-03-14T23:59:48, in place of any time in its "
        "file's name or tags. Once, or once per camera.",
    ),
    "time_pattern": (
        "PATTERN|auto",
        "How the files' names and folders state their start, in strptime's codes, such as "
        "%y%m%d/%H%M%S. Once, or once per camera.",
    ),
    "scale": (
        "F|auto",
        "Work and write at this fraction of the size; auto is 1, or a model's own.",
    ),
    "plane": ("N|max", "Of a stack with depth: the plane to use, from 1, or the brightest values."),
    "aligned": ("", "The cameras see the same pixels; their evidence makes one mask for all."),
    "roi": (
        "FILE|X,Y,WIDTH,HEIGHT",
        "Region of interest: a mask image, JSON polygons or a rectangle. Once, or once per camera.",
    ),
    "background": ("PATH", "An image or clip of the empty scene. Once per camera."),
    "timeout": ("TIME", "A live stream that is silent for this long has broken."),
    "reconnect": ("TIME|auto", "How long to try to reconnect a stream; auto is six timeouts."),
    "tls_verify": ("", "Check a stream's certificate, as by default. Self-signed ones fail."),
    "sensitivity": ("X", "Higher finds more foreground, lower finds less."),
    "absorb_after": (
        "TIME|auto",
        "How long an object rests before it is background; auto is 5m, or more in a time-lapse.",
    ),
    "weights": ("FILE|auto", "The decision network's weights; auto is those in the package."),
    "rank": ("N|auto", "The highest rank that the fit may have."),
    "noise": ("KIND", f"Noise model or loss: {', '.join(NOISE_KINDS)}."),
    "iterations": ("N|auto", "The most iterations of the solver."),
    "seed": ("N", "Seed of the solver's random start."),
    "fit_frames": ("N|auto", "How many frames the model is learnt from."),
    "online": ("", "Use past frames only. Streams always do."),
    "paper": ("", "The published method alone: exact rank, all selected frames, no clean-up."),
    "objects": ("N", "This many objects are in view throughout, so there are exactly N tracks."),
    "min_area": ("PIXELS|auto", "The least area of an event or a box; auto is 4 per megapixel."),
    "min_duration": ("TIME", "Leave out shorter events."),
    "merge_gap": ("TIME", "Join events separated by no more than this."),
    "before": ("TIME", "How much a clip shows before its event."),
    "after": ("TIME", "How much a clip shows after its event."),
    "zones": ("FILE", "Named zones and lines, as the report saves them. Once per camera."),
    "bin": ("TIME", "The period of counts.csv, such as 15m. Without it, the whole time is one."),
    "pixel_size": (
        "LENGTH",
        "The width of one of the input's pixels, such as 0.4mm, for distances and speeds in that "
        "unit. Once, or once per camera.",
    ),
    "classify": ("", "Label the tracks with a pretrained detector. It needs the classify extra."),
    "classifier": ("NAME|DIR", f"Label them with this model, in place of {USUAL_CLASSIFIER}."),
    "label": ("LIST", "Keep only the tracks with these comma-separated labels."),
    "threads": ("N", "Cores to keep busy.  [default: all that are available]"),
}
_CHOICES = {"noise": NOISE_KINDS, "write": (*OUTPUTS, *OUTPUT_GROUPS), "label": LABELS}
_TYPES = {"FILE": PATH_OR_TEXT, "PATH": PATH}
_CONFIG_KEY = "niidmsl.config"


def setting_options(*names: str, **helps: str) -> Decorator:
    """Add an option for each named setting, and --config. Read them with `settings_from`.

    `helps` replace the usual help of an option, and its default.
    """
    config = click.option(
        "--config",
        type=PATH,
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=_load_config,
        help="TOML file of options, such as rank = 3. Flags win.",
    )
    return _stacked(*(_setting_option(name, helps.get(name)) for name in names), config)


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user chose, in the config file or, winning, by flags."""
    flags = {
        name: value
        for name, value in options.items()
        if name in SETTING_NAMES and value not in (None, ())
    }
    return click.get_current_context().meta.get(_CONFIG_KEY, {}) | parse_settings(flags)


def settings_from(options: Mapping[str, Any], **fixed: Any) -> Settings:
    return Settings(**given_settings(options) | fixed)


def _stacked(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _setting_option(name: str, own_help: str | None) -> Decorator:
    metavar, text = _HELP[name]
    default = getattr(Settings, name)
    option = option_name(name)
    if isinstance(default, bool):
        return click.option(f"{option}/--no-{option[2:]}", default=None, help=text)
    if shown := _shown_default(name, metavar, default):
        text += f"  [default: {shown}]"
    return click.option(
        option,
        metavar=metavar,
        help=own_help or text,
        multiple=isinstance(default, tuple),
        type=_TYPES.get(metavar.partition("|")[0], str),
        shell_complete=_completer(_CHOICES[name]) if name in _CHOICES else None,
    )


def _shown_default(name: str, metavar: str, default: Any) -> str:
    if name == "threads":  # depends on the machine
        return ""
    if default is None:
        return "auto" if metavar.endswith("auto") else ""
    if isinstance(default, tuple):
        return ", ".join(default)
    if isinstance(default, float):
        return f"{default:g}s" if metavar == "TIME" else f"{default:g}"
    return str(default)


def _completer(words: tuple[str, ...]) -> Callable[[click.Context, Any, str], list[str]]:
    def complete(context: click.Context, parameter: Any, typed: str) -> list[str]:
        earlier, comma, last = typed.rpartition(",")
        return [earlier + comma + word for word in words if word.startswith(last)]

    return complete


def _load_config(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    if path is None or context.resilient_parsing:
        return
    table = read_toml(path)
    parsers: dict[str, Callable[[Any], Any]] = {
        "out": lambda value: path.parent / values.path(value),
        "truth": lambda value: [path.parent / one for one in values.several(values.path)(value)],
        "overwrite": values.flag,
        "resume": values.flag,
        "jobs": values.whole(1, MAX_THREADS),
        "scheduler": str,
        "stall_timeout": values.positive_seconds,
        "export_cdnet": values.flag,
        "follow": values.flag,
    }
    if "views" in table:
        raise UsageError(f"{path}: views: name the inputs on the command line")
    context.default_map = {}
    for key in list(table):
        if (name := key.replace("-", "_")) in parsers:
            try:
                context.default_map[name] = parsers[name](table.pop(key))
            except ValueError as error:
                raise UsageError(f"{path}: {key}: {error}") from None
    used = {option.name for option in context.command.params}
    settings = parse_settings(table, path, parsers)
    context.meta[_CONFIG_KEY] = {name: value for name, value in settings.items() if name in used}


# Passes `out` (None when not given) and `overwrite`.
def folder_options(default: str) -> Decorator:
    text = f"Output folder.  [default: {default}]"
    return _stacked(
        click.option("-o", "--out", type=PATH, metavar="DIR", help=text),
        click.option("--overwrite", is_flag=True, help="Allow earlier results to be replaced."),
    )


output_options = folder_options("<input name>_niidmsl")


# Passes `jobs` and `scheduler`, which are None when not given.
def worker_options(jobs_help: str) -> Decorator:
    return _stacked(
        click.option(
            "-j", "--jobs", type=click.IntRange(1, MAX_THREADS), metavar="N", help=jobs_help
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."),
    )


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    if jobs and scheduler:
        raise UsageError("--jobs counts local processes; leave it out with --scheduler")


# Passes `resume` too.
long_job_options = _stacked(
    click.option(
        "--resume",
        is_flag=True,
        help="Carry on after an interruption, or take in a recording's new files.",
    ),
    worker_options("Split long footage in time over this many local processes.  [default: 1]"),
)

# Passes `as_json`, `quiet` and `verbose`.
console_options = _stacked(
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors."),
    click.option("-v", "--verbose", is_flag=True, help="Show details and timings."),
)
