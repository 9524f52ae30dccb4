"""Ending a run that is told to stop."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_STATUS = 128 + signal.SIGTERM
_SECONDS_BETWEEN_TRIES = 0.5


@contextmanager
def stoppable() -> Iterator[None]:
    """Let SIGTERM unwind the block, as Ctrl-C does, so that it saves its progress and clears up its files.

    The signal becomes an exception wherever it finds the program. A finaliser or a library may drop that
    exception, or turn it into another, so it is raised again until the block has been left.
    """
    is_stopping = False

    def stop(_number: int, _frame: object) -> None:
        nonlocal is_stopping
        is_stopping = True
        sys.unraisablehook = lambda _: None
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_TRIES)
        if not _is_unwinding():
            sys.exit(_STATUS)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if is_stopping:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            sys.exit(_STATUS)
        signal.signal(signal.SIGTERM, before)


def _is_unwinding() -> bool:
    """Say whether the running code is clearing up on the way out, which must not be interrupted."""
    error = sys.exception()
    while error is not None and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None
