"""Progress of long steps, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.status import Status
from rich.text import Text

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
