"""Standard output, which may be a closed pipe or a full disk."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tokenfields.cli.flags import as_flag
from tokenfields.errors import Message, TokenfieldsError, worded
from tokenfields.output.staging import Changes
from tokenfields.text import terminal_safe


def emit(text: str) -> None:
    if sys.stdout is None:
        raise TokenfieldsError("Cannot write to standard output: it is closed.")
    try:
        # In pieces, since one large write that is cut short reports no error.
        for start in range(0, len(text), 4096):
            sys.stdout.write(text[start : start + 4096])
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise TokenfieldsError(f"Cannot write to standard output: {error.strerror}.") from None


@contextmanager
def terminal() -> Iterator[Console]:
    """Yield a console whose text goes out through `emit`."""
    console = Console()
    with console.capture() as captured:
        yield console
    emit(captured.get())


def plain_table(rows: Iterable[Sequence[str]], *columns: Column) -> Table:
    """Make a table without lines, whose cells are never read as markup."""
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*(Text(terminal_safe(cell)) for cell in row))
    return table


def table_of_figures(rows: Sequence[Sequence[str]]) -> Table:
    """Make a table whose first row is its header, and whose first column names each row's figures."""
    first, *others = rows[0]
    return plain_table(rows[1:], Column(first), *(Column(name, justify="right") for name in others))


def tell(notes: Iterable[str | Message], place: str = "") -> None:
    """Print notes on standard error, each after its `place`, with the options that they mention as flags."""
    for note in notes:
        print(terminal_safe(place + worded(note, as_flag)), file=sys.stderr)


def tell_changes(folder: Path, changes: Changes) -> None:
    """Say on standard error what was written, and what became of the files that were there."""
    sentences = [
        ("Wrote", changes.written, f"to {folder}"),
        ("Replaced", changes.replaced, "of an earlier run"),
        ("Removed", changes.removed, "of an earlier run"),
    ]
    for verb, names, rest in sentences:
        if names:
            listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
            tell([f"{verb} {listed} {rest}."])
