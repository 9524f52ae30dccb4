"""The `tokenfields` command. Each subcommand imports what it needs, so that the others start quickly."""

import inspect
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .geometry.errors import TokenfieldsError

app = typer.Typer(
    help="See how a language model's last layer divides hidden-state space among its tokens.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def build(
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="Where to write index.html.")
    ] = Path("site"),
    add: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="SOURCE",
            help="A vocabulary file, or a folder that analyze wrote. The page opens on the first.",
        ),
    ] = None,
) -> None:
    """Write the explorable as one self-contained HTML file."""
    from .page.build import build as build_page

    page, written = build_page(out, add or [])
    print(
        f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB)." if written else f"{page} is up to date.",
        file=sys.stderr,
    )


def analyze(
    source: Annotated[
        str, typer.Argument(help="A vocabulary file, a link, “toy”, a checkpoint folder or a Hub id.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the report, and not a summary.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="DIR", help="Write the report, the token table and the cells here."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Measure a vocabulary's fields, or a real model's head."""
    from .command.analyze import analyze as run

    defaults = inspect.signature(analyze).parameters
    run(
        source,
        as_json,
        out,
        {name: value for name, value in options.items() if value not in (defaults[name].default, [])},
    )


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(help="A folder that analyze wrote for a real model.")],
    source: Annotated[str | None, typer.Option(help="The model, if it has moved since.")] = None,
) -> None:
    """Recheck every reachability verdict from the model's weights."""
    from .checkpoints.verify import verify_analysis

    counts = verify_analysis(folder, source)
    print(
        "Every proof holds: " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items()) + "."
    )


def _register_analyze() -> None:
    """Typer reads a command's options from its signature, and most of these come from the schema."""
    from .command.options import analyze_options

    signature = inspect.signature(analyze)
    parameters = [*list(signature.parameters.values())[:-1], *analyze_options()]
    analyze.__dict__["__signature__"] = signature.replace(parameters=parameters)
    analyze.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command()(analyze)


def main() -> None:
    if sys.argv[1:2] != ["build"]:
        _register_analyze()
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TokenfieldsError, OSError) as error:
        from .tables.text import terminal_safe

        named = isinstance(error, OSError) and error.filename
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and named else str(error)
        )
        print("Error:", "\n".join(map(terminal_safe, message.split("\n"))), file=sys.stderr)
        sys.exit(2)
