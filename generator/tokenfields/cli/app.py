"""The entry point: choosing a command, and turning a mistake into one message."""

import io
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from tokenfields.cli.flags import as_flag
from tokenfields.cli.stopping import stoppable
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.text import terminal_safe

#: Each is a function of that name, in a file of that name, with an underscore for a hyphen.
COMMANDS = ("build", "explain", "compare", "fix-gauge", "prune", "analyze", "verify")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("tokenfields", version("tokenfields"))
        raise typer.Exit


def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """See how a language model's last layer divides hidden-state space among its tokens."""


def application(chosen: str = "") -> typer.Typer:
    """Make the Typer application. If a command is chosen, only its file is imported, which is quicker."""
    app = typer.Typer(
        callback=_common,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        function = name.replace("-", "_")
        app.command()(getattr(import_module(f"tokenfields.cli.{function}"), function))
    return app


def main() -> NoReturn:
    """Run the command. Whatever the user can put right ends in one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has β, or a label's script
    arguments = sys.argv[1:] or ["--help"]
    try:
        with stoppable():
            status = application(arguments[0])(arguments, prog_name="tokenfields", standalone_mode=False)
        sys.exit(status or 0)
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}. See --help.")
    except TokenfieldsError as error:
        _fail(worded(error.message, as_flag))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        _fail("There is not enough memory.")


def _fail(message: str) -> NoReturn:
    print("Error:", "\n".join(map(terminal_safe, message.split("\n"))), file=sys.stderr)
    sys.exit(2)
