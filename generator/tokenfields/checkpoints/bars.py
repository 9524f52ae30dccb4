"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import SupportsInt

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def bar(text: str, total: int) -> Iterator[Callable[[SupportsInt], None]]:
    """Show a bar, and give the function that sets how much is done. A log gets only its last state."""
    columns = TextColumn("{task.description:<24}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(text, total=total)
        yield lambda done: progress.update(task, completed=int(done))
