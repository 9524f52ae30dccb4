"""A path through the layers for the terminal: its answer, and a short table of its largest steps."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenfields.explorer.texts.path_view import DIRECT_EFFECTS, signed
from tokenfields.explorer.texts.text_shapes import PathView

_LISTED = 6


def print_path(view: PathView, at: int, console: Console) -> None:
    steps, (winner, *rivals) = view["steps"], view["names"]
    by_size = sorted(range(len(steps)), key=lambda index: -abs(steps[index]["push"][0]))
    strongest = max(by_size, key=lambda index: steps[index]["push"][0])
    # One step is never left as all the others.
    listed = sorted({strongest, *by_size[: _LISTED + (len(steps) == _LISTED + 1)]})
    others = [step["push"] for index, step in enumerate(steps) if index not in listed]
    table = Table(box=None, pad_edge=False, padding=(0, 2, 0, 0), header_style="dim")
    table.add_column("step")
    for rival in rivals:
        table.add_column(Text(f"over {rival}"), justify="right")
    for index in listed:
        style = "bold" if index == strongest else None
        table.add_row(view["titles"][index], *map(signed, steps[index]["push"]), style=style)
    if others:
        sums = (signed(sum(column)) for column in zip(*others, strict=True))
        table.add_row(f"The other {len(others):,}" if len(others) > 1 else "The other one", *sums)
    table.add_row(Text(f"The lead of {winner}"), *map(signed, view["leads"]))
    console.print(Text(f"Position {at}: {view['answers'][0]}", "bold"), "", table, "", sep="\n")
    console.print(Text(f"Each number is what a step adds to the lead, in logits. {DIRECT_EFFECTS}", "dim"))
