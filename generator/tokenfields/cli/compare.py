"""`tokenfields compare`."""

import json
import warnings
from pathlib import Path
from typing import Annotated

from rich.console import Console, JustifyMethod
from rich.table import Column, Table
from rich.text import Text
from typer import Argument

from tokenfields.cli.flags import ByHand, Loading, ModelName, Positions, Texts, given, option, with_groups
from tokenfields.cli.output import emit, plain_table, tell, terminal
from tokenfields.models.comparing.parting import Parting
from tokenfields.models.comparing.record import (
    ComparisonRecord,
    parting_words,
    percent,
    shares,
    titles,
    totals,
)
from tokenfields.text import excerpt, terminal_safe, visible


@with_groups
def compare(
    model: ModelName,
    other: Annotated[
        str | None, Argument(metavar="[OTHER]", help="A GGUF file, a fine-tune or a fixed copy of MODEL.")
    ] = None,
    other_dtype: Annotated[
        str | None, option("NAME", "The other's precision. Default: bfloat16, or with OTHER as --dtype.")
    ] = None,
    text: Texts = None,
    states: Positions = None,
    prompts: Annotated[
        list[str] | None, option("TEXT", "Find where two continuations of this part; repeatable.", "--prompt")
    ] = None,
    chat: Annotated[bool, option(None, "Send each prompt as a user's message in a chat.", "--chat")] = False,
    out: Annotated[Path | None, option("FILE", "Write a report (.html) or .json.", "--out", "-o")] = None,
    as_json: Annotated[bool, option(None, "Print JSON, and not a summary.", "--json")] = False,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Measure how far a rounded or changed model is from MODEL, and name the cause.

    MODEL is the reference, and runs in float32 on any device, unless --dtype says otherwise.
    """
    from tokenfields.notebook.comparison import ENDINGS, compare
    from tokenfields.output.staging import checked_file

    if out is not None:
        checked_file(out, ENDINGS)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are told below, with flags.
        result = compare(
            model,
            other,
            other_dtype=other_dtype,
            text=text or (),
            states=states,
            prompts=prompts or (),
            chat=chat,
            **given(loading, by_hand),
        )
    tell(result.notes)
    if as_json:
        emit(json.dumps(result.as_json()) + "\n")
    else:
        with terminal() as console:
            _print(result.report, console)
    if out is not None:
        result.save(out)
        tell([f"Wrote {out}."])


def _print(record: ComparisonRecord, console: Console) -> None:
    reference, other = map(terminal_safe, titles(record))
    console.print(Text(f"{other}, against {reference}", "bold"))
    console.print(Text(f"{record['text']} {record['positions']:,} positions were compared.\n"))
    console.print(_table(totals(record)))
    if record["alone"]:
        console.print("\nGreedy tokens changed if only this differed:")
        console.print(
            _table([(f"  {name}", percent(each)) for name, each in shares(record["alone"]).items()])
        )
    else:
        console.print(Text(f"\n{record['no_split']}"))
    for parting in record["prompts"]:
        _print_parting(parting, console)
    console.print(Text("\nAdvice", "bold"))
    console.print(_table([("-", sentence) for sentence in record["advice"]], "left"))


def _print_parting(parting: Parting, console: Console) -> None:
    console.print(
        Text.assemble("\n", (excerpt(parting["prompt"], 200), "bold"), excerpt(parting["shared"], 600))
    )
    console.print(Text(parting_words(parting)))
    if not parting["picks"]:
        return
    rows = [
        (name, visible(pick["token"]), *map(percent, pick["probabilities"]), pick["continuation"])
        for name, pick in zip(("  reference", "  other"), parting["picks"], strict=True)
    ]
    chances = (Column(name, justify="right") for name in ("reference", "other"))
    console.print(plain_table(rows, Column(), Column("picks"), *chances, Column("and writes")))


def _table(rows: list[tuple[str, str]], justify: JustifyMethod = "right") -> Table:
    table = Table.grid(Column(), Column(justify=justify), padding=(0, 2))
    for row in rows:
        table.add_row(*map(Text, row))
    return table
