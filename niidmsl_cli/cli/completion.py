"""niidmsl completion"""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion", short_help="Print the script that completes commands in a shell.")
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options. Load it in the shell's start-up file:

    \b
      eval "$(niidmsl completion bash)"    # ~/.bashrc
      eval "$(niidmsl completion zsh)"     # ~/.zshrc
      niidmsl completion fish | source     # ~/.config/fish/config.fish
    """
    program = context.find_root().command
    click.echo(SHELLS[shell](program, {}, "niidmsl", "_NIIDMSL_COMPLETE").source())
