"""Progress of long steps, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from typing import SupportsInt

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.status import Status
from rich.text import Text

_LOG_SECONDS = 30.0
_spinner: ContextVar[Status | None] = ContextVar("spinner", default=None)


@contextmanager
def step(text: str) -> Iterator[None]:
    """Show `text` while the block runs: with a spinner on a terminal, as a plain line elsewhere.

    Steps may be nested. The text is never read as markup.
    """
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.print(Text(f"{text} ..."))
        yield
        return

    started = time.monotonic()
    with _spinning(console, text) as status:
        yield
        status.console.print(
            Text.assemble(("✓ ", "green"), text, (f"  {time.monotonic() - started:.1f} s", "dim"))
        )


@contextmanager
def _spinning(console: Console, text: str) -> Iterator[Status]:
    """Start a spinner, or borrow the enclosing step's, since a terminal has room for only one."""
    if (outer := _spinner.get()) is not None:
        previous = outer.status
        outer.update(Text(text))
        try:
            yield outer
        finally:
            outer.update(previous)
        return

    with console.status(Text(text)) as status:
        token = _spinner.set(status)
        try:
            yield status
        finally:
            _spinner.reset(token)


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


def quietly() -> AbstractContextManager[object]:
    """Hide progress in a notebook, where each line is a display that would be saved with the result.

    Warnings and errors still get through, and outside a notebook nothing changes.
    """
    if "ipykernel" not in sys.modules:
        return nullcontext()
    capture: AbstractContextManager[object] = import_module("IPython.utils.capture").capture_output(
        stdout=False, stderr=False
    )
    return capture
