"""`tokenfields explain`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tokenfields.cli.flags import as_flag
from tokenfields.cli.output import emit, terminal
from tokenfields.cli.running import Device, Dtype, Model, Revision
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.head.head import Norm
from tokenfields.text import decode, excerpt, terminal_safe

_BY_HAND = "Describing the head by hand, as for analyze"
_Tensor = Annotated[str | None, Option(metavar="NAME", rich_help_panel=_BY_HAND)]
_Number = Annotated[float | None, Option(metavar="X", rich_help_panel=_BY_HAND)]


def explain(
    model: Model,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help="The text. With - or none, standard input is read.")
    ] = None,
    file: Annotated[
        Path | None, Option("--file", "-f", metavar="FILE", help="Read the text from this file.")
    ] = None,
    chat: Annotated[
        bool, Option("--chat", help="Send the text as a user's message, through the chat template.")
    ] = False,
    continue_by: Annotated[
        int, Option("--continue", metavar="N", help="Let the model add up to N greedy tokens.")
    ] = 0,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.html", help="Write a page that opens on the text.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with a link for each position.")] = False,
    url: Annotated[
        str | None, Option(metavar="ADDRESS", help="A hosted copy of the page, to go before each link.")
    ] = None,
    revision: Revision = None,
    device: Device = None,
    dtype: Dtype = None,
    head_tensor: _Tensor = None,
    gain_tensor: _Tensor = None,
    norm_bias_tensor: _Tensor = None,
    head_bias_tensor: _Tensor = None,
    projection_tensor: _Tensor = None,
    norm: Annotated[Norm | None, Option(rich_help_panel=_BY_HAND)] = None,
    gain_offset: _Number = None,
    epsilon: _Number = None,
    logit_scale: _Number = None,
    softcap: _Number = None,
) -> None:
    """Show why a model chose each token of a text, and how close it was.

    The text and its continuation can have 2,048 tokens, or as many as the model's context if that is less.
    """
    given = locals().copy()
    from dataclasses import fields

    from tokenfields.cli.positions_table import print_positions
    from tokenfields.models.sources.layout import Layout
    from tokenfields.notebook import explanation

    if out is not None:
        explanation.checked_destination(out)
    result = explanation.explain(
        model,
        _text(text, file),
        chat=chat,
        continue_by=continue_by,
        url=url,
        revision=revision,
        device=device,
        dtype=dtype,
        **{field.name: given[field.name] for field in fields(Layout)},
    )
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
    """A file's line ends become plain newlines, and the one that closes it is not part of the text."""
    from tokenfields.models.explaining.passage import MOST_CHARACTERS, MOST_TOKENS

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
    return decode(data).text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
