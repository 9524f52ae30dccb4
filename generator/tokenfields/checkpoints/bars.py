"""Progress bars, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import SupportsInt

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

_LOG_SECONDS = 30.0


@contextmanager
def bar(text: str, total: int) -> Iterator[Callable[[SupportsInt], None]]:
    """Show a bar, and give the function that sets how much is done.

    A log cannot be redrawn, so it gets a line at the start, one now and then, and the bar's last state.
    """
    console = Console(stderr=True, highlight=False)
    columns = TextColumn("{task.description:<24}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    next_line = 0.0

    def show(done: SupportsInt) -> None:
        nonlocal next_line
        progress.update(task, completed=int(done))
        if not console.is_terminal and (now := time.monotonic()) >= next_line:
            console.print(f"{text}: {int(done):,} of {total:,} ..." if int(done) else f"{text} ...")
            next_line = now + _LOG_SECONDS

    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        task = progress.add_task(text, total=total)
        show(0)
        yield show
