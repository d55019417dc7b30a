"""The `niidmsl` program."""

import atexit
import glob
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from niidmsl_cli import errors
from niidmsl_cli.cli.console import ExitCode, say
from niidmsl_cli.options import values
from niidmsl_cli.options.address import public_address, resembles_url
from niidmsl_cli.runtime.interrupts import interrupts_unwrapped, repeat_lost_interrupt
from niidmsl_cli.runtime.library_logs import silence_libraries
from niidmsl_cli.runtime.resources import share_one_heap

# Each is a module of this package with a `command`, imported only when it is needed.
COMMANDS = ("bgsub", "rgb", "apply", "query", "eval", "batch", "fit", "completion")
_SHELL_LEAVES_WILDCARDS = sys.platform == "win32"


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"no command '{cmd_name}'; {values.did_you_mean(cmd_name, COMMANDS)}")
        return importlib.import_module(f"niidmsl_cli.cli.{cmd_name}").command


@click.group("niidmsl", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="niidmsl", message="niidmsl %(version)s")
def program() -> None:
    """Separate background from foreground in fixed-camera video, for one camera or several."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    if _SHELL_LEAVES_WILDCARDS:
        arguments = _expand_wildcards(arguments)
    try:
        with interrupts_unwrapped():
            return int(program.main(arguments, "niidmsl", standalone_mode=False) or ExitCode.DONE)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return ExitCode.WRONG_USAGE
    except SystemExit as ending:  # Click's, after completing a word or on a closed pipe
        return int(ending.code or ExitCode.DONE)
    except click.Abort, KeyboardInterrupt:
        say("Interrupted.")
        return ExitCode.INTERRUPTED
    except click.ClickException as error:
        message, code = error.format_message(), error.exit_code
    except errors.UsageError as error:
        message, code = str(error), ExitCode.WRONG_USAGE
    except (errors.NiidmslError, OSError) as error:
        message, code = str(error), ExitCode.FAILED
    except MemoryError:
        message, code = "out of memory; try --scale 0.5 or fewer --fit-frames", ExitCode.FAILED
    say(f"Error: {_without_secrets(message, arguments)}")
    return code


def _without_secrets(message: str, arguments: Sequence[str]) -> str:
    """A URL given in the wrong place is quoted in the error, as it was or as a path."""
    given = (word.partition("=")[2] if word.startswith("--") else word for word in arguments)
    for url in filter(resembles_url, given):
        for quoted in (url, repr(url)[1:-1], str(Path(url))):
            message = message.replace(quoted, public_address(url))
    return message


def _expand_wildcards(arguments: Sequence[str]) -> list[str]:
    """Do for `*` and `?` what Windows shells leave to programs.

    Click's own expansion is unsorted, and spoils names and URLs that hold `[]`, `%` or `$`.
    """
    expanded = []
    for argument in arguments:
        is_pattern = set(argument) & set("*?") and not resembles_url(argument)
        matches = glob.glob(argument.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded


def main() -> None:
    # The work runs on our own threads; the libraries' pools would only spin against them.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    share_one_heap()
    silence_libraries()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = repeat_lost_interrupt
    code: int = ExitCode.FAILED

    # Unloading Numba and the rest takes 11% of a run on `pond.mp4` and 14% of a small `fit`.
    @atexit.register  # registered first, so it runs after the libraries' own handlers
    def skip_unloading_modules() -> None:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)

    code = run(sys.argv[1:])
    sys.exit(code)
