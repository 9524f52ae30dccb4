"""`tokenfields explain`."""

import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument

from tokenfields.cli.flags import ByHand, Loading, ModelName, as_flag, given, option, with_groups
from tokenfields.cli.output import emit, terminal
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.text import decode, excerpt, plain_line_ends, terminal_safe


@with_groups
def explain(
    model: ModelName,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help="The text. With - or none, standard input is read.")
    ] = None,
    file: Annotated[Path | None, option("FILE", "Read the text from this file.", "--file", "-f")] = None,
    chat: Annotated[bool, option(None, "Send the text as a user's message in a chat.", "--chat")] = False,
    continue_by: Annotated[int, option("N", "Let the model add up to N greedy tokens.", "--continue")] = 0,
    out: Annotated[Path | None, option("FILE.html", "Write a page of the text.", "--out", "-o")] = None,
    as_json: Annotated[bool, option(None, "Print JSON, with a link for each position.", "--json")] = False,
    url: Annotated[str | None, option("ADDRESS", "A hosted copy of the page, to start each link.")] = None,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Show why a model chose each token of a text, and how close it was.

    The text and its continuation can have 2,048 tokens, or as many as the model's context if that is less.
    """
    from tokenfields.cli.positions_table import print_positions
    from tokenfields.notebook import explanation

    if out is not None:
        explanation.checked_destination(out)
    with warnings.catch_warnings():  # The notes are printed below, with their options spelt as flags.
        warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
        text, opening = _text(text, file), given(loading, by_hand)
        result = explanation.explain(model, text, chat=chat, continue_by=continue_by, url=url, **opening)
    for note in result.notes:
        print(terminal_safe(worded(note, as_flag)), file=sys.stderr)
    if as_json:
        emit(json.dumps(result.as_json()) + "\n")
    else:
        with terminal() as console:
            print_positions(result, console, with_links=url is not None)
    if out is not None:
        size = result.save(out).stat().st_size
        print(terminal_safe(f"Wrote {out} ({size / 1e6:.1f} MB)."), file=sys.stderr)


def _text(text: str | None, file: Path | None) -> str:
    """Read the text. A file's line ends become plain newlines, and the one that closes it is dropped."""
    from tokenfields.models.explaining.sequence import MOST_CHARACTERS, MOST_TOKENS

    if text is not None and file is not None:
        raise TokenfieldsError(f"Give the text or --file, not both. The text is “{excerpt(text)}”.")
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
