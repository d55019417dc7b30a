"""Generates docs/cli.md from the commands' own help. Run it with `make cli-docs`."""

from pathlib import Path

import click

from niidmsl_cli.cli.main import COMMANDS, program

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
INTRODUCTION = """\
# Command line

Generated from the code by `make cli-docs`. Results go to standard output; progress and messages
go to standard error. [outputs.md](outputs.md) describes the files, and [inputs.md](inputs.md)
the formats, limits and exit codes.

## Times and frame numbers

A time is `12.5s`, `500ms`, `5m`, `2h`, `01:30` or `00:01:30`. A bare number is a frame number in
`--start` and `--end`, and seconds elsewhere. An image keeps the number in its file name; video
frames count from `--first-frame`. With `--offset`, times in `--start` and `--end` are on the
clock that the cameras share.

## Config files

`--config FILE` reads options from TOML. Keys are the long option names, with hyphens or
underscores. Flags win over the file, and relative paths start from the file's folder. A setting
that the command does not use is ignored, so one file can serve `rgb` and `apply`; an unknown key
is an error. Inputs, `--json`, `-q` and `-v` stay on the command line.

```toml
rank = 3
start = "1.5s"
absorb-after = "10m"
write = ["report", "mask-frames"]
```
"""


def render():
    root = click.Context(
        program, info_name="niidmsl", terminal_width=100, **program.context_settings
    )
    contexts = [root]
    for name in COMMANDS:
        contexts.append(click.Context(program.get_command(root, name), root, name))
    sections = [f"## {one.command_path}\n\n```text\n{one.get_help()}\n```\n" for one in contexts]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
