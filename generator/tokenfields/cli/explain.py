"""`tokenfields explain`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from tokenfields.cli.flags import ByHand, Loading, ModelName, given, option, with_groups
from tokenfields.cli.output import emit, tell, terminal
from tokenfields.errors import TokenfieldsError
from tokenfields.text import decode, excerpt, plain_line_ends


@with_groups
def explain(
    model: ModelName,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help="The text. With - or none, standard input is read.")
    ] = None,
    versus: Annotated[
        list[str] | None, option("TOKEN", "A rival for the path, such as ' John'. Give one or two.")
    ] = None,
    at: Annotated[int | None, option("N", "The position of the path. Default: the last.")] = None,
    file: Annotated[
        Path | None, option("FILE", "Read the text from this file, or many from a .jsonl.", "--file", "-f")
    ] = None,
    chat: Annotated[bool, option(None, "Send the text as a user's message in a chat.", "--chat")] = False,
    continue_by: Annotated[int, option("N", "Let the model add up to N greedy tokens.", "--continue")] = 0,
    out: Annotated[
        Path | None, option("FILE", "Write a page (.html), the path (.svg) or .json.", "--out", "-o")
    ] = None,
    as_json: Annotated[
        bool, option(None, "Print JSON, or for a .jsonl a line of it for each.", "--json")
    ] = False,
    links: Annotated[
        bool | None,
        option(None, "Make links. Default: with --url, or in one text's JSON.", "--links/--no-links"),
    ] = None,
    url: Annotated[str | None, option("ADDRESS", "A hosted copy of the page, to start each link.")] = None,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Show why a model chose each token of a text, and how close it was.

    The text and its continuation can have 2,048 tokens, or as many as the model's context if that is less.
    """
    from tokenfields.cli.positions_table import print_positions
    from tokenfields.cli.prompts import explain_lines
    from tokenfields.models.explaining.records import JSON_LINES
    from tokenfields.models.explaining.request import Request
    from tokenfields.notebook.explanation import ENDINGS, Explainer
    from tokenfields.output.staging import checked_file

    if text is not None and file is not None:
        raise TokenfieldsError(f"Give the text or --file, not both. The text is “{excerpt(text)}”.")
    usual, explainer = (
        Request("a", chat, continue_by, versus, at),
        Explainer(model, url, given(loading, by_hand)),
    )
    if file is not None and file.suffix.lower() in JSON_LINES:
        if out is not None:
            raise TokenfieldsError(
                "--out writes one text. For many, use --json, and send its lines to a file."
            )
        return explain_lines(explainer, file, usual, as_json, url is not None if links is None else links)
    if out is not None:
        checked_file(out, ENDINGS)
    result = explainer.explain(replace(usual, text=_text(text, file)), with_progress=True)
    tell(result.notes)
    if as_json:
        emit(json.dumps(result.as_json(links is not False)) + "\n")
    else:
        with terminal() as console:
            print_positions(result, console, with_links=url is not None if links is None else links)
    if out is not None:
        size = result.save(out).stat().st_size
        shown = f"{size / 1e6:.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"
        tell([f"Wrote {out} ({shown})."])


def _text(text: str | None, file: Path | None) -> str:
    """Read the text. A file's line ends become plain newlines, and the one that closes it is dropped."""
    from tokenfields.models.explaining.request import MOST_CHARACTERS, MOST_TOKENS

    if text not in (None, "-"):
        return text
    if file is None and text is None and (sys.stdin is None or sys.stdin.isatty()):
        raise TokenfieldsError("Give the text after the model, with --file, or on standard input.")
    most = 4 * MOST_CHARACTERS
    with open(0 if file is None else file, "rb", closefd=file is not None) as stream:
        data = stream.read(most + 1)
    if len(data) > most:
        raise TokenfieldsError(
            f"{file or 'Standard input'} has over {most:,} bytes. The limit is {MOST_TOKENS:,} tokens."
        )
    return plain_line_ends(decode(data, str(file or "Standard input"))).removesuffix("\n")
